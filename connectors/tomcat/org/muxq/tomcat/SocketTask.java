// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.IOException;
import java.nio.channels.SelectionKey;

import org.apache.juli.logging.Log;
import org.apache.juli.logging.LogFactory;
import org.apache.tomcat.util.ExceptionUtils;
import org.apache.tomcat.util.net.AbstractEndpoint.Handler;
import org.apache.tomcat.util.net.NioChannel;
import org.apache.tomcat.util.net.NioEndpoint;
import org.apache.tomcat.util.net.SocketEvent;
import org.apache.tomcat.util.net.SocketProcessorBase;
import org.apache.tomcat.util.net.SocketWrapperBase;

/** Gives one event of a connection to the TLS handshake, or after that to Tomcat's protocol. */
final class SocketTask extends SocketProcessorBase<NioChannel> {
    /* The name that Tomcat's manual gives for debugging handshakes. */
    private static final Log HANDSHAKES =
            LogFactory.getLog(NioEndpoint.class.getName() + ".handshake");

    private final Handler<NioChannel> protocol;

    SocketTask(Handler<NioChannel> protocol, SocketWrapperBase<NioChannel> connection,
            SocketEvent event) {
        super(connection, event);
        this.protocol = protocol;
    }

    @Override
    protected void doRun() {
        try {
            boolean open = socketWrapper.getSocket().isHandshakeComplete() ? serve(event)
                    : shakeHands();
            if (!open) {
                socketWrapper.close();
            }
        } catch (Throwable t) {
            socketWrapper.close();
            ExceptionUtils.handleThrowable(t);
            MuxqEndpoint.LOG.error("Error in serving a connection", t);
        }
    }

    private boolean serve(SocketEvent what) {
        return protocol.process(socketWrapper, what) != Handler.SocketState.CLOSED;
    }

    private boolean shakeHands() {
        boolean readable = event == SocketEvent.OPEN_READ;
        boolean writable = event == SocketEvent.OPEN_WRITE;

        try {
            switch (readable || writable ? socketWrapper.getSocket().handshake(readable, writable)
                    : -1) {
                case 0:
                    // The first request may have come with the handshake's last bytes.
                    return serve(SocketEvent.OPEN_READ);
                case SelectionKey.OP_READ:
                    socketWrapper.registerReadInterest();
                    return true;
                case SelectionKey.OP_WRITE:
                    socketWrapper.registerWriteInterest();
                    return true;
                default:
                    break;
            }
        } catch (IOException e) {
            if (HANDSHAKES.isDebugEnabled()) {
                HANDSHAKES.debug("Handshake failed for client connection from IP address ["
                        + socketWrapper.getRemoteAddr() + "] and port ["
                        + socketWrapper.getRemotePort() + "]", e);
            }
        }
        serve(SocketEvent.CONNECT_FAIL);
        return false;
    }
}
