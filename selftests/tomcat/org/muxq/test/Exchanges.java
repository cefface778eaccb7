// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;

import java.io.ByteArrayOutputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

import org.apache.catalina.connector.Connector;

/** Requests from the JDK's client, each with a check of its reply. */
final class Exchanges {
    private static final long PATIENCE_SECONDS = 300;

    private final HttpClient client;
    private final Connector connector;

    Exchanges(HttpClient.Version version, Connector connector) throws Exception {
        client = Server.client(version);
        this.connector = connector;
        // Without TLS, this one upgrades the connection to HTTP/2.
        expect("/first".getBytes(), HttpRequest.newBuilder(Server.uri(connector, "/first")));
    }

    void echo(String path, byte[] body) throws Exception {
        expect(body, HttpRequest.newBuilder(Server.uri(connector, path))
                .POST(HttpRequest.BodyPublishers.ofByteArray(body)));
    }

    void download() throws Exception {
        expect(Server.FILE, HttpRequest.newBuilder(Server.uri(connector, "/file")));
    }

    void webSocket(byte[]... messages) throws Exception {
        URI uri = URI.create(Server.uri(connector, "/socket").toString().replace("http", "ws"));
        BlockingQueue<byte[]> replies = new LinkedBlockingQueue<>();
        WebSocket socket = client.newWebSocketBuilder().buildAsync(uri, new WebSocket.Listener() {
            private final ByteArrayOutputStream message = new ByteArrayOutputStream();

            @Override
            public CompletionStage<?> onBinary(WebSocket from, ByteBuffer data, boolean last) {
                byte[] part = new byte[data.remaining()];

                data.get(part);
                message.writeBytes(part);
                if (last) {
                    replies.add(message.toByteArray());
                    message.reset();
                }
                from.request(1);
                return null;
            }
        }).get(PATIENCE_SECONDS, TimeUnit.SECONDS);

        for (byte[] message : messages) {
            socket.sendBinary(ByteBuffer.wrap(message), true)
                    .get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        }
        for (byte[] message : messages) {
            assertArrayEquals(message, replies.poll(PATIENCE_SECONDS, TimeUnit.SECONDS));
        }
        socket.sendClose(WebSocket.NORMAL_CLOSURE, "").get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    }

    private void expect(byte[] body, HttpRequest.Builder request) throws Exception {
        HttpResponse<byte[]> reply =
                client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                        .get(PATIENCE_SECONDS, TimeUnit.SECONDS);

        assertEquals(200, reply.statusCode());
        assertEquals(client.version(), reply.version());
        assertArrayEquals(body, reply.body());
    }
}
