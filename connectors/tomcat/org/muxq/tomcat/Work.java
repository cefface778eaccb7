// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import org.apache.tomcat.util.threads.TaskQueue;
import org.muxq.ClosedQueueException;
import org.muxq.Event;
import org.muxq.Queue;

/**
 * The task queue of Tomcat's thread pool, whose idle threads wait on muxq. They get ready
 * connections straight from there. Tasks are kept here, and a post stands for each.
 */
@SuppressWarnings("serial")
final class Work extends TaskQueue {
    /** The attachment of each source. */
    interface Claimable {
        /** Returns what a worker is to run for the event, which ends the claim. */
        Runnable claimed(Event event);
    }

    private static final ThreadLocal<Event> EVENT = ThreadLocal.withInitial(Event::new);
    /** Tomcat allows an idle time of 0, with which the threads that it keeps would spin. */
    private static final long MIN_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Queue queue;
    /** Tasks whose posts have not fitted in the queue. */
    private final AtomicInteger unposted = new AtomicInteger();
    private Workers workers;

    Work(Queue queue) {
        this.queue = queue;
    }

    void setWorkers(Workers pool) {
        workers = pool;
    }

    /** Returns an attachment that runs a task for each event of a timer. */
    Claimable repeating(Runnable task) {
        return event -> () -> {
            try {
                // Another queue of this user may have had all the room for posts.
                postBacklog();
                task.run();
            } finally {
                try {
                    event.source().release();
                } catch (IOException e) {
                    failUnlessClosed(e);
                }
            }
        };
    }

    /** Ends every wait. Tasks can still be taken. */
    void close() {
        queue.close();
    }

    @Override
    public boolean offer(Runnable task) {
        // The pool starts a thread for a task that its queue refuses.
        if (workers.isStarter(task) || !super.offer(task)) {
            return false;
        }
        post();
        return true;
    }

    @Override
    public boolean force(Runnable task) {
        return false;
    }

    @Override
    public Runnable take() throws InterruptedException {
        // As an interrupt cannot end a wait, each ends by itself to see if its thread is due to go.
        return poll(workers.getKeepAliveTime(TimeUnit.NANOSECONDS), TimeUnit.NANOSECONDS);
    }

    /** To the pool, null says that the thread was idle. An interrupt has it check again. */
    @Override
    public Runnable poll(long timeout, TimeUnit unit) throws InterruptedException {
        Event event = EVENT.get();
        boolean taken;

        workers.beginWait();
        try {
            taken = queue.take(event, Math.max(unit.toNanos(timeout), MIN_WAIT_NANOS));
        } catch (IOException e) {
            failUnlessClosed(e);
            return poll();
        } finally {
            workers.endWait();
        }

        if (!taken) {
            workers.renewThreadIfDue();
            return null;
        }
        if (workers.hasTooMany()) {
            putBack(event);
            throw new InterruptedException();
        }
        workers.keepOneWaiting();
        if (event.source() != null) {
            return ((Claimable) event.source().attachment()).claimed(event);
        }
        postBacklog();
        Runnable task = poll();
        if (task == null) {
            // It has been cancelled.
            throw new InterruptedException();
        }
        return task;
    }

    private void putBack(Event event) {
        if (event.source() == null) {
            post();
            return;
        }
        try {
            event.source().requeue();
        } catch (IOException e) {
            failUnlessClosed(e);
        }
    }

    private boolean post() {
        try {
            if (queue.post(0)) {
                return true;
            }
        } catch (IOException e) {
            MuxqEndpoint.LOG.debug("A task has to wait for its post", e);
        }
        unposted.incrementAndGet();
        return false;
    }

    private void postBacklog() {
        boolean room = true;

        while (room && unposted.get() > 0 && unposted.getAndUpdate(n -> Math.max(n - 1, 0)) > 0) {
            room = post();
        }
    }

    private static void failUnlessClosed(IOException e) {
        if (!(e instanceof ClosedQueueException)) {
            throw new UncheckedIOException(e);
        }
    }
}
