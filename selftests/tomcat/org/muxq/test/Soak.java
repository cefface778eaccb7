// SPDX-License-Identifier: MIT
package org.muxq.test;

import static java.net.http.HttpClient.Version.HTTP_1_1;
import static java.net.http.HttpClient.Version.HTTP_2;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import org.apache.catalina.connector.Connector;
import org.apache.coyote.AbstractProtocol;
import org.junit.Test;

/** Many kinds of client at once, for as many seconds as the property muxq.seconds says. */
public final class Soak {
    private static final int SECONDS = Integer.getInteger("muxq.seconds");
    private static final String WRK_CHECK = "function response(status, headers, body)\n"
            + "if status ~= 200 or body ~= '/wrk' then print('wrong reply') os.exit(1) end end";

    private long end;

    private interface Step {
        void take(Random random) throws Exception;
    }

    @Test
    public void everyReplyIsRight() throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Callable<String>> clients = new ArrayList<>();

        // No timeout may cover for an event that was lost.
        try (Server server = new Server("connectionTimeout=-1", "socket.txBufSize=65536")) {
            Connector tls = server.addTlsConnector("connectionTimeout=-1");
            Path script = Files.writeString(server.base.resolve("check.lua"), WRK_CHECK);

            server.start();
            for (Connector connector : List.of(server.connector, tls)) {
                clients.add(() -> wrk(connector, script));
                clients.add(repeat("h2load", random -> h2load(connector)));
                addJavaClients(connector, clients);
            }
            clients.add(repeat("resets", random -> reset(server, random)));

            end = System.nanoTime() + TimeUnit.SECONDS.toNanos(SECONDS);
            for (var done : threads.invokeAll(clients, SECONDS + 600, TimeUnit.SECONDS)) {
                System.err.println("soak: " + done.get());
            }
            Checks.eventually(0, server.pool()::getSubmittedCount);
            // The JDK's clients keep a few open.
            Checks.eventually(true, () -> ((AbstractProtocol<?>) server.connector
                    .getProtocolHandler()).getConnectionCount() < 8);
        }
        threads.shutdown();
        Checks.eventually(List.of(), () -> Checks.threads("-exec-"));
        for (String name : Checks.openFiles()) {
            assertTrue(name, !name.matches(".*(/files/file|/dev/muxq).*"));
        }
    }

    private void addJavaClients(Connector connector, List<Callable<String>> clients)
            throws Exception {
        for (var version : List.of(HTTP_1_1, HTTP_2)) {
            Exchanges client = new Exchanges(version, connector);

            clients.add(repeat(connector.getScheme() + " " + version, random -> {
                if (random.nextInt(50) == 0) {
                    client.download();
                }
                client.echo(List.of("/echo", "/async", "/nonblocking").get(random.nextInt(3)),
                        message(random));
            }));
        }
        Exchanges client = new Exchanges(HTTP_1_1, connector);
        clients.add(repeat(connector.getScheme() + " WebSocket",
                random -> client.webSocket(message(random), message(random), message(random))));
    }

    private static byte[] message(Random random) {
        return Server.bytes(1 + random.nextInt(1 << random.nextInt(20)), random.nextLong());
    }

    private Callable<String> repeat(String name, Step step) {
        return () -> {
            Random random = new Random(name.hashCode());
            int count = 0;

            do {
                step.take(random);
                count++;
            } while (System.nanoTime() - end < 0);
            return name + ", " + count + " times";
        };
    }

    /** A peer that goes away in the middle of a request or of a reply. */
    private static void reset(Server server, Random random) throws Exception {
        List<String> requests = List.of(Peer.request("/file", 0), Peer.request("/endless", 0),
                Peer.request("/echo", 9), Peer.request("/nonblocking", 9), "GET / HT");

        try (Peer peer = server.connect().send(requests.get(random.nextInt(requests.size())))) {
            peer.socket.setOption(StandardSocketOptions.SO_LINGER, random.nextInt(2) - 1);
            Thread.sleep(random.nextInt(50));
        }
        server.pages.failures.clear();
    }

    private static String wrk(Connector connector, Path script) throws Exception {
        String output = run("wrk", "-t1", "-c32", "-d" + SECONDS, "--timeout", "60", "-s",
                script.toString(), Server.uri(connector, "/wrk").toString());
        Matcher count = Pattern.compile("[1-9]\\d* requests").matcher(output);

        assertTrue(output, count.find() && !output.contains("errors"));
        return connector.getScheme() + " wrk, " + count.group();
    }

    /** It cannot show bodies, so this checks each status, and the sum of their lengths. */
    private static void h2load(Connector connector) throws Exception {
        String output =
                run("h2load", "-n400", "-c4", "-m8", Server.uri(connector, "/h2").toString());

        assertTrue(output, output.contains("400 2xx") && output.contains("(1200) data"));
    }

    private static String run(String... command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes());

        assertEquals(output, 0, process.waitFor());
        return output;
    }
}
