// SPDX-License-Identifier: MIT
package org.muxq.test;

import static java.net.http.HttpClient.Version.HTTP_1_1;
import static java.net.http.HttpClient.Version.HTTP_2;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.OutputStream;
import java.net.SocketTimeoutException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.util.List;

import org.apache.catalina.connector.Connector;
import org.apache.coyote.AbstractProtocol;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Each way to use a connection, with more bytes than its socket holds. */
public final class ProtocolsTest {
    private static final String SMALL_SOCKETS = "socket.txBufSize=65536";
    private static final byte[] BODY = Server.bytes(600_000, 2);

    @Rule
    public final Timeout timeout = Checks.timeout();

    @Test
    public void servesEachKindOfRequestOnEachProtocol() throws Exception {
        try (Server server = new Server(SMALL_SOCKETS)) {
            Connector tls = server.addTlsConnector(SMALL_SOCKETS);

            server.start();
            for (Connector connector : List.of(server.connector, tls)) {
                for (var version : List.of(HTTP_1_1, HTTP_2)) {
                    Exchanges client = new Exchanges(version, connector);

                    for (String path : List.of("/echo", "/async", "/nonblocking")) {
                        client.echo(path, BODY);
                    }
                    client.download();
                }
                new Exchanges(HTTP_1_1, connector).webSocket(new byte[1], BODY, new byte[9], BODY);
            }
        }
    }

    @Test
    public void answersPipelinedRequestsInOrderBehindAFile() throws Exception {
        try (Server server = new Server(SMALL_SOCKETS).start(); Peer peer = server.connect()) {
            peer.send(Peer.request("/a", 0) + Peer.request("/file", 0) + Peer.request("/b", 0));
            assertEquals("/a", peer.text());
            assertArrayEquals(Server.FILE, peer.body());
            assertEquals("/b", peer.text());

            // This one is still in the socket when the file ends.
            peer.ask("/file");
            peer.in.mark(1);
            peer.in.read();
            peer.in.reset();
            peer.ask("/c");
            assertArrayEquals(Server.FILE, peer.body());
            assertEquals("/c", peer.text());
        }
    }

    @Test
    public void missesNoByteThatComesAlone() throws Exception {
        try (Server server = new Server().start(); Peer peer = server.connect()) {
            for (String path : List.of("/echo", "/async", "/nonblocking", "/echo")) {
                for (byte b : (Peer.request(path, 5) + "hello").getBytes()) {
                    peer.send(new byte[] {b});
                    Thread.sleep(1);
                }
                assertEquals("hello", peer.text());
            }
            peer.ask("/last").socket.shutdownOutput();
            assertEquals("/last", peer.text());
            assertEquals(-1, peer.in.read());
        }
    }

    @Test
    public void servesAUnixSocket() throws Exception {
        try (Server server = new Server("connectionTimeout=-1")) {
            Path path = server.base.resolve("socket");

            server.connector.setProperty("unixDomainSocketPath", path.toString());
            server.start();
            try (Peer peer = new Peer(UnixDomainSocketAddress.of(path))) {
                assertArrayEquals(BODY,
                        peer.send(Peer.request("/echo", BODY.length)).send(BODY).body());
                assertArrayEquals(Server.FILE, peer.ask("/file").body());

                // A stop does not wait for a peer that has stopped reading.
                assertTrue(peer.ask("/endless").in.read() > 0);
                Thread.sleep(300);
                server.connector.stop();
                assertEquals(0, server.pages.running.get());
            }
        }
    }

    @Test
    public void timesOutAReaderThatNeverMakesTheSocketWritable() throws Exception {
        try (Server server = new Server("connectionTimeout=1000").start();
                Peer peer = server.connect().ask("/endless")) {
            for (int i = 0; i < 300 && server.pages.failures.isEmpty(); i++) {
                peer.in.readNBytes(10_000);
                Thread.sleep(100);
            }
            assertEquals(SocketTimeoutException.class,
                    server.pages.failures.remove().getCause().getClass());
        }
    }

    @Test
    public void timesOutEachKindOfWait() throws Exception {
        try (Server server = new Server("connectionTimeout=1500", SMALL_SOCKETS).start();
                Peer silent = server.connect();
                Peer kept = server.connect().ask("/a");
                Peer inHeader = server.connect().send("GET / HT");
                Peer inBody = server.connect().send(Peer.request("/echo", 9));
                Peer notReading = server.connect().ask("/endless");
                Peer notReadingFile = server.connect().ask("/file")) {
            var protocol = (AbstractProtocol<?>) server.connector.getProtocolHandler();

            assertEquals("/a", kept.text());
            for (int i = 0; i < 2; i++) {
                assertEquals(SocketTimeoutException.class,
                        server.pages.failures.take().getCause().getClass());
            }
            // The acceptor counts the one that it waits for.
            Checks.eventually(1L, protocol::getConnectionCount);
            for (Peer peer : List.of(silent, kept, inHeader, inBody, notReading, notReadingFile)) {
                long rest = peer.in.transferTo(OutputStream.nullOutputStream());
                assertTrue(rest < Server.FILE.length);
            }
        }
    }
}
