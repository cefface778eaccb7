// SPDX-License-Identifier: MIT
/**
 * One queue of ready channels, timers and posted values that any thread may take from.
 * Start at {@link org.muxq.Queue}.
 */
package org.muxq;
