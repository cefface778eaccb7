// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;

import org.muxq.Event;
import org.muxq.Queue;
import org.muxq.Source;

/**
 * What Tomcat waits for on one socket, kept as a source of the queue.
 *
 * <p>Tomcat asks to be told once when it can read or write, whether or not it can already. That is
 * a level-triggered source, which costs a check after each release. But mostly it has just read
 * until there was nothing left. Then the next edge is all that it needs, and a request costs muxq
 * no system call.
 *
 * <p>A worker keeps its claim until Tomcat asks for something, or is done. So the packets of a body
 * that it is reading wake nobody else.
 */
final class Interest {
    private Source source;
    private boolean closed;
    private boolean claimed;
    /** Event.IN and Event.OUT, as Tomcat has asked and has not been told. */
    private int wanted = Event.IN;
    private int mask = Event.IN;

    /** Counts events. Only a read that began after the last can show that no edge is lost. */
    private volatile int deliveries;
    private volatile int drainedAt;

    synchronized void join(Queue queue, SocketChannel socket, Object attachment)
            throws IOException {
        if (closed) {
            throw new ClosedChannelException();
        }
        source = queue.add(socket, mask, attachment);
    }

    /** Call before a read. Returns what to pass to {@link #drained}. */
    int beforeRead() {
        return deliveries;
    }

    /** The read has found the socket empty. */
    void drained(int beforeRead) {
        drainedAt = beforeRead;
    }

    synchronized int wanted() {
        return wanted;
    }

    synchronized void add(int events) throws IOException {
        wanted |= events;
        watch();
    }

    /** Gives up everything, if any of these events is still wanted. Returns whether one was. */
    synchronized boolean expire(int events) {
        if ((wanted & events) == 0) {
            return false;
        }
        wanted = 0;
        return true;
    }

    /** Takes over a claim. Returns what Tomcat is to be told. Call {@link #done} after that. */
    synchronized int deliver(int events) throws IOException {
        int told = (events & (Event.ERR | Event.HUP)) != 0 ? wanted : wanted & events;

        claimed = true;
        deliveries++;
        wanted &= ~told;
        // The worker may be about to wait for the other direction.
        if (wanted != 0) {
            watch();
        }
        return told;
    }

    synchronized void done() throws IOException {
        if (claimed) {
            watch();
        }
    }

    synchronized void close() throws IOException {
        closed = true;
        wanted = 0;
        if (source != null) {
            source.remove();
            done();
        }
    }

    /** Brings the source into line with what is wanted, and ends the claim. */
    private void watch() throws IOException {
        int next;

        if (wanted == 0) {
            next = mask == Event.IN ? mask : 0;
        } else if (wanted == Event.IN && drainedAt == deliveries) {
            next = Event.IN;
        } else {
            next = wanted | Event.LEVEL;
        }
        if (next != mask && !closed) {
            source.modify(next);
            mask = next;
        }
        if (claimed) {
            claimed = false;
            source.release();
        }
    }
}
