// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;

import org.apache.coyote.AbstractProtocol;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** The attributes that size the pool mean what they mean for the NIO connector. */
public final class PoolTest {
    @Rule
    public final Timeout timeout = Checks.timeout();

    private final List<Peer> peers = new ArrayList<>();
    private Server server;

    @After
    public void close() throws Exception {
        for (Peer peer : peers) {
            peer.close();
        }
        server.close();
    }

    @Test
    public void growsToMaxThreadsAndShrinksToMinSpareThreads() throws Exception {
        server = new Server("minSpareThreads=2", "maxThreads=12", "threadsMaxIdleTime=300").start();
        assertEquals(2, server.pool().getPoolSize());
        send(20, Peer.request("/wait", 0));
        expectRunning(12);
        assertEquals(12, server.pool().getActiveCount());
        finishWaits();
        Checks.eventually(2, server.pool()::getPoolSize);
        Checks.eventually(0, server.pool()::getSubmittedCount);
    }

    @Test
    public void followsMaxThreadsWhenItChanges() throws Exception {
        server = new Server("minSpareThreads=1", "maxThreads=3").start();
        send(8, Peer.request("/wait", 0));
        expectRunning(3);
        protocol().setMaxThreads(7);
        expectRunning(7);
        finishWaits();

        protocol().setMaxThreads(2);
        send(8, Peer.request("/wait", 0));
        expectRunning(2);
        finishWaits();
    }

    @Test
    public void keepsAThreadWaitingWhileTheOthersBlock() throws Exception {
        server = new Server("minSpareThreads=0", "threadsMaxIdleTime=50").start();
        send(3, Peer.request("/wait", 0));
        expectRunning(3);
        try (Peer late = server.connect()) {
            assertEquals("/late", late.ask("/late").text());
        }
        finishWaits();
    }

    @Test
    public void idlesWithAnIdleTimeOfZero() throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();

        server = new Server("minSpareThreads=0", "threadsMaxIdleTime=0").start();
        long before = threads.getTotalStartedThreadCount();
        long start = System.nanoTime();
        Thread.sleep(1000);
        long started = threads.getTotalStartedThreadCount() - before;
        assertTrue(started + " threads", started < 5 + (System.nanoTime() - start) / 100_000_000);
    }

    @Test
    public void readsBodiesWhileEveryThreadIsBusy() throws Exception {
        server = new Server("minSpareThreads=2", "maxThreads=2").start();
        send(2, Peer.request("/echo", 2));
        expectRunning(2);
        for (Peer peer : peers) {
            assertEquals("ok", peer.send("ok").text());
        }
    }

    @Test
    public void doesNotTimeOutRequestsThatWaitForAThread() throws Exception {
        server = new Server("minSpareThreads=1", "maxThreads=1", "connectionTimeout=2000",
                "socket.timeoutInterval=50").start();
        send(1, Peer.request("/wait", 0));
        expectRunning(1);
        // Behind the timer in the queue.
        send(3, Peer.request("/wait", 0));
        Thread.sleep(2500);
        finishWaits();
    }

    @Test
    public void acceptsNoMoreThanMaxConnections() throws Exception {
        server = new Server("maxConnections=2").start();
        send(3, Peer.request("/wait", 0));
        expectRunning(2);
        server.pages.gate.release(3);
        try (Peer first = peers.remove(0)) {
            assertEquals("waited", first.text());
        }
        assertEquals("waited", peers.get(1).text());
    }

    @Test
    public void runsMoreTasksThanTheQueueHasRoomFor() throws Exception {
        CountDownLatch left = new CountDownLatch(70_000);

        server = new Server("minSpareThreads=1", "maxThreads=1").start();
        send(1, Peer.request("/wait", 0));
        expectRunning(1);
        for (long i = left.getCount(); i > 0; i--) {
            server.pool().execute(left::countDown);
        }
        assertEquals(70_000, server.pool().getQueue().size());
        finishWaits();
        left.await();
    }

    @Test
    public void renewsIdleThreadsAfterARedeployment() throws Exception {
        server = new Server("minSpareThreads=4", "maxThreads=4", "threadsMaxIdleTime=200").start();
        server.pool().setThreadRenewalDelay(10);
        List<String> old = Checks.threads("-exec-");

        assertFalse(old.isEmpty());
        Thread.sleep(10);
        server.tomcat.getHost().removeChild(server.tomcat.addContext("/other", null));
        Checks.eventually(true, () -> Collections.disjoint(old, Checks.threads("-exec-")));
        try (Peer peer = server.connect()) {
            assertTrue(peer.ask("/thread").text().contains("-exec-"));
        }
    }

    private AbstractProtocol<?> protocol() {
        return (AbstractProtocol<?>) server.connector.getProtocolHandler();
    }

    private void send(int count, String request) throws IOException {
        for (int i = 0; i < count; i++) {
            peers.add(server.connect().send(request));
        }
    }

    /** Expects that many, and a little later still no more. */
    private void expectRunning(int count) throws Exception {
        Checks.eventually(count, server.pages.running::get);
        Thread.sleep(400);
        assertEquals(count, server.pages.running.get());
    }

    private void finishWaits() throws Exception {
        server.pages.gate.release(peers.size());
        while (!peers.isEmpty()) {
            try (Peer peer = peers.remove(0)) {
                assertEquals("waited", peer.text());
            }
        }
        Checks.eventually(1L, protocol()::getConnectionCount);
    }
}
