// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import org.apache.tomcat.util.threads.TaskThreadFactory;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;

/**
 * Tomcat's thread pool, so that its sizes, its figures and the renewal of threads after a
 * redeployment are Tomcat's. That pool grows when it is handed a task and has no idle thread.
 * Nobody hands this one a request, so it starts a thread whenever its last idle one gets work.
 */
final class Workers extends ThreadPoolExecutor {
    private final Work work;
    /** Threads that wait on the queue, or have been started to. */
    private final AtomicInteger waiting = new AtomicInteger();
    private final Runnable starter = waiting::decrementAndGet;

    private Workers(MuxqEndpoint endpoint, Work work) {
        super(0, endpoint.getMaxThreads(), endpoint.getThreadsMaxIdleTime(), TimeUnit.MILLISECONDS,
                work);
        this.work = work;
    }

    static Workers start(MuxqEndpoint endpoint, Work work) {
        Workers pool = new Workers(endpoint, work);
        ThreadFactory threads = new TaskThreadFactory(endpoint.getName() + "-exec-",
                endpoint.getDaemon(), endpoint.getThreadPriority());

        work.setWorkers(pool);
        pool.setThreadFactory(worker -> threads.newThread(() -> {
            try {
                worker.run();
            } finally {
                pool.keepOneWaiting();
            }
        }));
        pool.setCorePoolSize(endpoint.getMinSpareThreads());
        if (pool.prestartAllCoreThreads() == 0) {
            pool.keepOneWaiting();
        }
        return pool;
    }

    void beginWait() {
        waiting.incrementAndGet();
    }

    void endWait() {
        waiting.decrementAndGet();
    }

    void keepOneWaiting() {
        if (waiting.get() > 0 || getPoolSizeNoLock() >= getMaximumPoolSize() || isShutdown()
                || !waiting.compareAndSet(0, 1)) {
            return;
        }
        try {
            execute(starter);
        } catch (RejectedExecutionException | OutOfMemoryError e) {
            // The caller may hold an event, and has to go on with it.
            waiting.decrementAndGet();
        }
    }

    /** Whether maxThreads has been lowered, and threads that waited have yet to see that. */
    boolean hasTooMany() {
        return getPoolSizeNoLock() > getMaximumPoolSize();
    }

    boolean isStarter(Runnable task) {
        return task == starter;
    }

    void renewThreadIfDue() {
        stopCurrentThreadIfNeeded();
    }

    @Override
    public void setMaximumPoolSize(int size) {
        super.setMaximumPoolSize(size);
        keepOneWaiting();
    }

    @Override
    public int getSubmittedCount() {
        return getActiveCount() + work.size();
    }

    @Override
    public void shutdown() {
        super.shutdown();
        work.close();
    }

    @Override
    public List<Runnable> shutdownNow() {
        List<Runnable> left = super.shutdownNow();
        work.close();
        return left;
    }

    /** Leaves out the count of submitted tasks, which connections have not added to. */
    @Override
    protected void afterExecute(Runnable task, Throwable failure) {
        if (failure == null) {
            stopCurrentThreadIfNeeded();
        }
    }
}
