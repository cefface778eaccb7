// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import org.apache.coyote.http11.Http11NioProtocol;

/**
 * What a Connector's protocol attribute names. Its threads and MBeans keep the NIO connector's
 * names, so that whatever watches them goes on working.
 */
public final class Http11MuxqProtocol extends Http11NioProtocol {
    /** Makes a handler with the NIO connector's defaults. */
    public Http11MuxqProtocol() {
        super(new MuxqEndpoint());
    }
}
