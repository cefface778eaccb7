// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.EOFException;
import java.io.FileInputStream;
import java.io.IOException;

import org.apache.tomcat.util.net.NioChannel;
import org.apache.tomcat.util.net.NioEndpoint;
import org.apache.tomcat.util.net.SecureNioChannel;

/** A range of a file on its way to a socket. Tomcat closes the file if the connection ends. */
final class Sendfile extends NioEndpoint.SendfileData {
    Sendfile(String name, long start, long count) {
        super(name, start, count);
    }

    /** Sends what the socket will take. Returns whether that was anything. */
    boolean sendTo(NioChannel channel) throws IOException {
        if (fchannel == null) {
            fchannel = new FileInputStream(fileName).getChannel();
        }
        if (channel.getOutboundRemaining() > 0) {
            return channel.flushOutbound();
        }

        long sent = fchannel.transferTo(pos, length,
                channel instanceof SecureNioChannel ? channel : channel.getIOChannel());
        if (sent == 0 && length > 0 && pos >= fchannel.size()) {
            throw new EOFException("The file ends " + length + " bytes early: " + fileName);
        }
        pos += sent;
        length -= sent;
        return sent > 0;
    }

    boolean isSent(NioChannel channel) {
        return length <= 0 && channel.getOutboundRemaining() == 0;
    }

    void close() throws IOException {
        if (fchannel != null) {
            fchannel.close();
        }
    }
}
