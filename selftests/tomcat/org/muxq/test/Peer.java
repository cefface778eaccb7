// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertEquals;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;

/** An HTTP/1.1 client that sends and reads only when it is told to. */
final class Peer implements AutoCloseable {
    final SocketChannel socket;
    final InputStream in;

    Peer(SocketAddress server) throws IOException {
        socket = SocketChannel.open(server);
        if (server instanceof InetSocketAddress) {
            socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
            // So that a large reply fills the server's socket.
            socket.setOption(StandardSocketOptions.SO_RCVBUF, 128 << 10);
        }
        in = new BufferedInputStream(Channels.newInputStream(socket));
    }

    static String request(String path, int length) {
        return (length > 0 ? "POST " : "GET ") + path + " HTTP/1.1\r\nHost: localhost\r\n"
                + "Content-Length: " + length + "\r\n\r\n";
    }

    Peer send(byte[] bytes) throws IOException {
        socket.write(ByteBuffer.wrap(bytes));
        return this;
    }

    Peer send(String text) throws IOException {
        return send(text.getBytes());
    }

    Peer ask(String path) throws IOException {
        return send(request(path, 0));
    }

    /** Reads a reply, which must have the status 200. */
    byte[] body() throws IOException {
        int length = 0;

        assertEquals("HTTP/1.1 200", line());
        for (String header = line(); !header.isEmpty(); header = line()) {
            if (header.startsWith("Content-Length: ")) {
                length = Integer.parseInt(header.split(" ")[1]);
            }
        }
        return in.readNBytes(length);
    }

    String text() throws IOException {
        return new String(body());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private String line() throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();

        for (int c = in.read(); c != '\n'; c = in.read()) {
            if (c < 0) {
                throw new EOFException();
            }
            line.write(c);
        }
        return line.toString().strip();
    }
}
