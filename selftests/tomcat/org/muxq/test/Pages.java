// SPDX-License-Identifier: MIT
package org.muxq.test;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.websocket.OnMessage;
import jakarta.websocket.server.ServerEndpoint;

/** A page for each way in which a servlet uses its connection. */
@SuppressWarnings("serial")
public final class Pages extends HttpServlet {
    /** /wait takes a permit. */
    final Semaphore gate = new Semaphore(0);
    /** Requests that are in {@link #service}. */
    final AtomicInteger running = new AtomicInteger();
    final BlockingQueue<IOException> failures = new LinkedBlockingQueue<>();

    Pages() {
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
        running.incrementAndGet();
        try {
            switch (request.getServletPath()) {
                case "/echo":
                    send(response, request.getInputStream().readAllBytes());
                    break;
                case "/nonblocking":
                    request.getInputStream().setReadListener(new Relay(request.startAsync()));
                    break;
                case "/async":
                    AsyncContext later = request.startAsync();
                    later.start(() -> later.dispatch("/echo"));
                    break;
                case "/endless":
                    for (int i = 0; i < Integer.MAX_VALUE; i++) {
                        response.getOutputStream().write(Server.FILE);
                    }
                    break;
                case "/thread":
                    send(response, Thread.currentThread().getName().getBytes());
                    break;
                case "/wait":
                    gate.acquireUninterruptibly();
                    send(response, "waited".getBytes());
                    break;
                default:
                    send(response, request.getServletPath().getBytes());
            }
        } catch (IOException e) {
            failures.add(e);
            throw e;
        } finally {
            running.decrementAndGet();
        }
    }

    private static void send(HttpServletResponse response, byte[] body) throws IOException {
        response.setContentLength(body.length);
        response.getOutputStream().write(body);
    }

    /** Sends each message back, from the thread that received it. */
    @ServerEndpoint("/socket")
    public static final class Echo {
        /** For Tomcat. */
        public Echo() {
        }

        /** Returns the reply. */
        @OnMessage(maxMessageSize = 8 << 20)
        public ByteBuffer reply(ByteBuffer message) {
            return message;
        }
    }

    /** Reads a body and sends it back, and never blocks. */
    private static final class Relay implements ReadListener, WriteListener {
        private final AsyncContext exchange;
        private final ByteArrayOutputStream received = new ByteArrayOutputStream();
        private ByteBuffer unsent;

        Relay(AsyncContext exchange) {
            this.exchange = exchange;
            exchange.setTimeout(0);
        }

        @Override
        public void onDataAvailable() throws IOException {
            ServletInputStream in = exchange.getRequest().getInputStream();
            byte[] part = new byte[8192];

            while (!in.isFinished() && in.isReady()) {
                received.write(part, 0, Math.max(in.read(part), 0));
            }
        }

        @Override
        public void onAllDataRead() throws IOException {
            unsent = ByteBuffer.wrap(received.toByteArray());
            exchange.getResponse().setContentLength(unsent.remaining());
            exchange.getResponse().getOutputStream().setWriteListener(this);
        }

        @Override
        public void onWritePossible() throws IOException {
            ServletOutputStream out = exchange.getResponse().getOutputStream();

            while (out.isReady()) {
                int length = Math.min(unsent.remaining(), 8192);

                if (length == 0) {
                    exchange.complete();
                    return;
                }
                out.write(unsent.array(), unsent.position(), length);
                unsent.position(unsent.position() + length);
            }
        }

        @Override
        public void onError(Throwable error) {
            exchange.complete();
        }
    }
}
