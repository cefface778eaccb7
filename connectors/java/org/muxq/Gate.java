// SPDX-License-Identifier: MIT
package org.muxq;

import java.util.concurrent.atomic.AtomicIntegerArray;

/** Counts the threads that are using a queue's address, so that a close can wait for them. */
final class Gate {
    /* One count would be a cache line that every worker writes for every event. */
    private static final int COUNTS = 64;
    private static final int INTS_PER_LINE = 16;

    private final AtomicIntegerArray counts = new AtomicIntegerArray(COUNTS * INTS_PER_LINE);
    private final long address;
    private volatile boolean shut;

    Gate(long address) {
        this.address = address;
    }

    /** Returns the address, which is good until {@link #leave}. */
    long enter() throws ClosedQueueException {
        counts.incrementAndGet(ownCount());
        if (shut) {
            leave();
            throw new ClosedQueueException();
        }
        return address;
    }

    void leave() {
        counts.decrementAndGet(ownCount());
    }

    /** Stops the queue, and frees it once every thread has left. */
    synchronized void close() {
        if (shut) {
            return;
        }
        shut = true;
        Native.stop(address);
        for (int i = 0; i < counts.length(); i += INTS_PER_LINE) {
            while (counts.get(i) != 0) {
                Thread.yield();
            }
        }
        Native.close(address);
    }

    /* A subclass of Thread could make its id change between enter() and leave(). */
    private static int ownCount() {
        return (System.identityHashCode(Thread.currentThread()) & COUNTS - 1) * INTS_PER_LINE;
    }
}
