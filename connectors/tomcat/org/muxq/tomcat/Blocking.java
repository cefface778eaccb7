// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;

import org.apache.tomcat.util.net.NioChannel;
import org.muxq.Event;
import org.muxq.Queue;

/**
 * Where a thread waits to read or write in the middle of a request. It cannot wait for a worker to
 * tell it, since every worker may be doing the same. So it polls the socket itself.
 */
final class Blocking {
    private final SocketChannel socket;
    private int readers;
    private int writers;
    private boolean closed;

    Blocking(SocketChannel socket) {
        this.socket = socket;
    }

    /**
     * Waits for Event.IN or Event.OUT.
     *
     * @param since when the wait began, by System.nanoTime()
     * @param timeoutMillis from then, or 0 or less for none
     */
    void await(int event, long since, long timeoutMillis) throws IOException {
        int ready = 0;

        // A full socket takes a little now and then without being ready, which is no progress.
        while (ready == 0) {
            long left = timeoutMillis - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - since);

            if (timeoutMillis > 0 && left <= 0) {
                throw new SocketTimeoutException();
            }
            ready = poll(event, timeoutMillis > 0 ? (int) Math.min(left, Integer.MAX_VALUE) : -1);
        }
        // The NIO connector's waits drop an interrupt too.
        Thread.interrupted();
    }

    boolean isReady(int event) throws IOException {
        return poll(event, 0) != 0;
    }

    /** The JDK's sendfile uses the fd with no lock against a close. */
    boolean send(Sendfile file, NioChannel channel) throws IOException {
        count(Event.OUT, 1);
        try {
            return file.sendTo(channel);
        } finally {
            count(Event.OUT, -1);
        }
    }

    /** Ends all waits. Until they have ended, the fd's number must not go to another socket. */
    synchronized void close() throws IOException {
        closed = true;
        // A unix socket wakes a writer only once both directions are shut.
        if (readers + writers > 0) {
            socket.shutdownInput();
        }
        if (writers > 0) {
            socket.shutdownOutput();
        }

        boolean interrupted = false;
        while (readers + writers > 0) {
            try {
                wait();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private int poll(int event, int timeoutMillis) throws IOException {
        count(event, 1);
        try {
            return Queue.poll(socket, event, timeoutMillis);
        } finally {
            count(event, -1);
        }
    }

    /** Throws once the socket is closing, so that its shutdown is not taken for the peer's. */
    private synchronized void count(int event, int change) throws ClosedChannelException {
        if (!closed || change < 0) {
            readers += event == Event.IN ? change : 0;
            writers += event == Event.OUT ? change : 0;
        }
        if (closed) {
            notifyAll();
            throw new ClosedChannelException();
        }
    }
}
