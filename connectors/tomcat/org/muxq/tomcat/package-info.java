// SPDX-License-Identifier: MIT
/**
 * Tomcat's NIO connector with muxq in place of its poller thread.
 *
 * <p>A worker waits in {@code Work}, gets a {@code Connection}, and runs its request. Only public
 * and protected members of Tomcat are used, so that an update of Tomcat does not break this.
 *
 * <p>Lock order: Tomcat's lock of a connection, then the connection's {@code Interest}.
 */
package org.muxq.tomcat;
