// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.logging.Logger;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;

import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.StandardService;
import org.apache.coyote.AbstractProtocol;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Starting, watching, pausing and stopping the connector. */
public final class LifecycleTest {
    @Rule
    public final Timeout timeout = Checks.timeout();

    @Test
    public void logsItsBackendAndStartsNoPoller() throws Exception {
        Logger log = Logger.getLogger("org.muxq.tomcat.MuxqEndpoint");
        List<String> lines = new ArrayList<>();

        log.setFilter(record -> lines.add(record.getMessage()));
        try (Server server = new Server().start()) {
            assertEquals(1, lines.size());
            assertTrue(lines.get(0).endsWith("backend [" + System.getenv("MUXQ_BACKEND") + "]"));
            assertEquals(List.of(), Checks.threads("Poller"));
            assertNotNull(server.pool());
        } finally {
            log.setFilter(null);
        }
    }

    @Test
    public void refusesByNameWhatItCannotHonour() throws Exception {
        for (String attribute : List.of("useVirtualThreads=true", "maxQueueSize=10",
                "pollerThreadPriority=9", "backend=kqueue")) {
            String[] parts = attribute.split("=");
            expectRefusal(parts[0], connector -> connector.setProperty(parts[0], parts[1]));
        }
        expectRefusal("executor",
                connector -> connector.getProtocolHandler().setExecutor(Runnable::run));
    }

    @Test
    public void showsTheNioConnectorsFigures() throws Exception {
        try (Server server = new Server()) {
            Connector stock = server.addConnector("HTTP/1.1");

            server.start();
            try (Peer idle = server.connect().ask("/a");
                    Peer busy = server.connect().ask("/wait")) {
                assertEquals("/a", idle.text());
                Checks.eventually(1, server.pages.running::get);
                Checks.eventually(List.of(1, 10, 2, 3L, System.getenv("MUXQ_BACKEND")), () -> {
                    Map<String, Object> now = attributes(server.connector);
                    return List.of(now.get("currentThreadsBusy"), now.get("currentThreadCount"),
                            now.get("keepAliveCount"), now.get("connectionCount"),
                            now.get("backend"));
                });
                server.pages.gate.release();
                assertEquals("waited", busy.text());
            }

            Map<String, Object> missing = attributes(stock);
            missing.keySet().removeAll(attributes(server.connector).keySet());
            assertEquals(Map.of(), missing);
        }
    }

    @Test
    public void pausesAndResumes() throws Exception {
        try (Server server = new Server().start()) {
            server.connector.pause();
            try (Peer peer = server.connect().ask("/a")) {
                Thread.sleep(300);
                assertEquals(0, peer.socket.socket().getInputStream().available());
                server.connector.resume();
                assertEquals("/a", peer.text());
            }
        }
    }

    @Test
    public void aGracefulStopLetsARequestEnd() throws Exception {
        try (Server server = new Server("bindOnInit=false").start();
                Peer peer = server.connect().send(Peer.request("/echo", 2))) {
            StandardService service = (StandardService) server.tomcat.getService();

            Checks.eventually(1, server.pages.running::get);
            service.setGracefulStopAwaitMillis(300_000);
            CompletableFuture<Void> stopped = CompletableFuture.runAsync(() -> {
                try {
                    service.stop();
                } catch (LifecycleException e) {
                    throw new IllegalStateException(e);
                }
            });
            Checks.eventually(-1, server.connector::getLocalPort);
            assertEquals("ok", peer.send("ok").text());
            peer.socket.shutdownOutput();
            stopped.get();
        }
    }

    @Test
    public void aStopEndsBlockedRequestsAndLeavesNoThreadOrFile() throws Exception {
        try (Server server = new Server("connectionTimeout=-1", "socket.txBufSize=65536").start()) {
            List<String> before = List.of();

            for (int round = 0; round < 4; round++) {
                try (Peer idle = server.connect().ask("/a");
                        Peer reading = server.connect().send(Peer.request("/echo", 2));
                        Peer writing = server.connect().ask("/endless");
                        Peer file = server.connect().ask("/file")) {
                    assertEquals("/a", idle.text());
                    assertTrue(writing.in.read() > 0 && file.in.read() > 0);
                    Checks.eventually(2, server.pages.running::get);
                    Thread.sleep(200);
                    server.connector.stop();
                    Checks.eventually(List.of(), () -> Checks.threads("http-nio"));
                    assertEquals(-1, idle.in.read());
                    assertEquals(-1, reading.in.read());
                }
                List<String> left = Checks.openFiles();

                // The first has had classes loaded.
                before = round == 0 ? List.copyOf(left) : before;
                before.forEach(left::remove);
                assertEquals(List.of(), left);
                server.connector.start();
            }
        }
    }

    private static void expectRefusal(String name, Consumer<Connector> setting) throws Exception {
        Connector connector = new Connector(Server.MUXQ);

        connector.setPort(0);
        connector.setProperty("address", "127.0.0.1");
        setting.accept(connector);
        String message = assertThrows(IllegalArgumentException.class,
                ((AbstractProtocol<?>) connector.getProtocolHandler())::start).getMessage();
        assertTrue(message, message.contains("the attribute " + name + ":"));
        assertEquals(-1, connector.getLocalPort());
    }

    private static Map<String, Object> attributes(Connector connector) throws Exception {
        MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
        int index = ((AbstractProtocol<?>) connector.getProtocolHandler()).getNameIndex();
        ObjectName name = new ObjectName(
                "Tomcat:type=ThreadPool,name=\"http-nio-127.0.0.1-auto-" + index + "\"");
        Map<String, Object> values = new TreeMap<>();

        for (MBeanAttributeInfo attribute : beans.getMBeanInfo(name).getAttributes()) {
            String[] one = {attribute.getName()};

            for (var value : beans.getAttributes(name, one).asList()) {
                values.put(value.getName(), value.getValue());
            }
        }
        return values;
    }
}
