// SPDX-License-Identifier: MIT
package org.muxq;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.IllegalBlockingModeException;
import java.nio.channels.SelectableChannel;
import java.time.Duration;

/**
 * A muxq queue. Each ready source goes to one thread, and to no other until it has been released.
 * Any thread may call any method, {@link #close} included.
 */
public final class Queue implements AutoCloseable {
    /** A timeout that never comes. So is any other negative number. */
    public static final long FOREVER = -1;

    final Gate gate;
    final Sources sources = new Sources();

    private final Backend backend;

    private Queue(long address) {
        gate = new Gate(address);
        backend = Backend.values()[Native.backend(address)];
    }

    /** Opens a queue on the module if that can be used, and else on epoll. */
    public static Queue open() throws IOException {
        return open(Backend.ANY);
    }

    /** Opens a queue on the given backend, or fails. */
    public static Queue open(Backend backend) throws IOException {
        long[] address = new long[1];

        Native.load();
        Native.check(Native.open(backend.ordinal(), address),
                backend == Backend.KERNEL ? "open a queue on /dev/muxq" : "open a queue");
        return new Queue(address[0]);
    }

    /**
     * Waits for one channel, in the calling thread and with no queue, as poll(2) does.
     * Shutting the channel down ends the wait. Closing it does not.
     *
     * @return the events that are true of it, or 0 after the timeout or a signal
     */
    public static int poll(SelectableChannel channel, int events, int timeoutMillis)
            throws IOException {
        Native.load();
        int ready = Native.poll(Native.fdOf(channel), events, timeoutMillis);
        return ready == -Native.EINTR ? 0 : Native.check(ready, "poll a channel");
    }

    /** Returns {@link Backend#KERNEL} or {@link Backend#EPOLL}. */
    public Backend backend() {
        return backend;
    }

    /**
     * Watches a non-blocking channel. It is delivered if it is ready now, and after each change.
     *
     * @param events {@link Event#IN}, {@link Event#OUT} and {@link Event#LEVEL}
     */
    public Source add(SelectableChannel channel, int events, Object attachment)
            throws IOException {
        if (channel.isBlocking()) {
            throw new IllegalBlockingModeException();
        }
        int fd = Native.fdOf(channel);
        Source source = add(attachment,
                (address, token, handle) -> Native.add(address, fd, events, token, handle));

        // The fd may be another file's by now.
        if (!channel.isOpen()) {
            source.remove();
            throw new ClosedChannelException();
        }
        return source;
    }

    /** Adds a source that is delivered after a delay, and then at an interval unless that is 0. */
    public Source addTimer(Duration delay, Duration interval, Object attachment)
            throws IOException {
        long first = Math.max(delay.toNanos(), 0);
        long every = interval.toNanos();

        return add(attachment,
                (address, token, handle) -> Native.addTimer(address, first, every, token, handle));
    }

    /**
     * Claims one event, and allocates nothing. An interrupt does not end the wait: a close does.
     *
     * @return false after the timeout
     * @throws IllegalStateException if another thread is waiting with this event
     */
    public boolean take(Event event, long timeoutNanos) throws IOException {
        if (!event.inUse.compareAndSet(false, true)) {
            throw new IllegalStateException("another thread is waiting with this event");
        }
        try {
            long[] fields = event.fields;

            event.source = null;
            if (!await(fields, timeoutNanos)) {
                return false;
            }
            if (fields[Native.HANDLE] != 0) {
                Source source = sources.find(fields[Native.TOKEN]);

                if (source.handle == 0) {
                    source.handle = fields[Native.HANDLE];
                }
                source.claimed.setRelease(true);
                event.source = source;
            }
            return true;
        } finally {
            event.inUse.setRelease(false);
        }
    }

    /**
     * Queues an event that has no source and needs no release. Posts keep their order.
     *
     * @return false if the queue has no room, which is for 65,536
     */
    public boolean post(long value) throws IOException {
        long address = gate.enter();
        try {
            int result = Native.post(address, value);
            return result != -Native.EAGAIN && Native.check(result, "post") == 0;
        } finally {
            gate.leave();
        }
    }

    /**
     * Frees the queue, and leaves its channels open. Every call from now on, and every take that
     * is waiting, throws {@link ClosedQueueException}.
     */
    @Override
    public void close() {
        gate.close();
    }

    private boolean await(long[] fields, long timeoutNanos) throws IOException {
        long start = timeoutNanos > 0 ? System.nanoTime() : 0;
        long address = gate.enter();
        int count;

        try {
            count = Native.take(address, timeoutNanos, fields);
            while (count == -Native.EINTR) {
                long left = Math.max(timeoutNanos - (System.nanoTime() - start), 0);
                count = Native.take(address, timeoutNanos > 0 ? left : timeoutNanos, fields);
            }
        } finally {
            gate.leave();
        }
        if (count == -Native.ESHUTDOWN) {
            throw new ClosedQueueException();
        }
        return Native.check(count, "wait") > 0;
    }

    private interface Addition {
        int make(long address, int token, long[] handle);
    }

    private Source add(Object attachment, Addition addition) throws IOException {
        long[] handle = new long[1];
        long address = gate.enter();
        try {
            Source source = sources.create(this, attachment);
            int result = addition.make(address, source.token, handle);

            if (result < 0) {
                sources.free(source);
            }
            Native.check(result, "add a source");
            source.handle = handle[0];
            return source;
        } finally {
            gate.leave();
        }
    }
}
