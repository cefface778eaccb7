// SPDX-License-Identifier: MIT
package org.muxq.test;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Comparator;
import java.util.Random;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

import jakarta.websocket.server.ServerContainer;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.core.ThreadLocalLeakPreventionListener;
import org.apache.catalina.servlets.DefaultServlet;
import org.apache.catalina.startup.Tomcat;
import org.apache.coyote.http2.Http2Protocol;
import org.apache.tomcat.util.net.SSLHostConfig;
import org.apache.tomcat.util.net.SSLHostConfigCertificate;
import org.apache.tomcat.util.threads.ThreadPoolExecutor;
import org.apache.tomcat.websocket.server.WsSci;

/** An embedded Tomcat on loopback, which serves {@link Pages} and the file /file. */
final class Server implements AutoCloseable {
    static final String MUXQ = "org.muxq.tomcat.Http11MuxqProtocol";
    static final byte[] FILE = bytes(6 << 20, 1);

    private static final Logger TOMCAT_LOG = Logger.getLogger("org.apache");
    private static final Path KEYSTORE = Path.of(System.getProperty("muxq.keystore"));
    private static final String PASSWORD = "testing";

    final Tomcat tomcat = new Tomcat();
    final Pages pages = new Pages();
    final Path base = Files.createTempDirectory("muxq");
    final Connector connector;
    final Context context;

    /** Takes attributes of the connector, each as NAME=VALUE. */
    Server(String... attributes) throws IOException {
        TOMCAT_LOG.setLevel(Level.WARNING);
        tomcat.setBaseDir(base.toString());
        tomcat.getServer().addLifecycleListener(new ThreadLocalLeakPreventionListener());
        connector = addConnector(System.getProperty("tomcat.test.protocol", MUXQ), attributes);

        Path files = Files.createDirectory(base.resolve("files"));
        Files.write(files.resolve("file"), FILE);
        context = tomcat.addContext("", files.toString());
        Tomcat.addServlet(context, "files", new DefaultServlet()).addMapping("/file");
        var servlet = Tomcat.addServlet(context, "pages", pages);
        servlet.setAsyncSupported(true);
        servlet.addMapping("/");
        context.addServletContainerInitializer(new WsSci(), null);
    }

    static byte[] bytes(int length, long seed) {
        byte[] bytes = new byte[length];

        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    static HttpClient client(HttpClient.Version version) throws IOException {
        try {
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            SSLContext tls = SSLContext.getInstance("TLS");

            trust.init(KeyStore.getInstance(KEYSTORE.toFile(), PASSWORD.toCharArray()));
            tls.init(null, trust.getTrustManagers(), null);
            return HttpClient.newBuilder().version(version).sslContext(tls).build();
        } catch (GeneralSecurityException e) {
            throw new IOException(e);
        }
    }

    static URI uri(Connector on, String path) {
        return URI.create(on.getScheme() + "://127.0.0.1:" + on.getLocalPort() + path);
    }

    Connector addConnector(String protocol, String... attributes) {
        Connector added = new Connector(protocol);

        added.setThrowOnFailure(true);
        added.setPort(0);
        added.setProperty("address", "127.0.0.1");
        added.addUpgradeProtocol(new Http2Protocol());
        for (String attribute : attributes) {
            String[] parts = attribute.split("=", 2);
            if (!added.setProperty(parts[0], parts[1])) {
                throw new IllegalArgumentException(attribute);
            }
        }
        tomcat.getService().addConnector(added);
        return added;
    }

    Connector addTlsConnector(String... attributes) {
        Connector added = addConnector(connector.getProtocolHandlerClassName(), attributes);
        SSLHostConfig host = new SSLHostConfig();
        var key = new SSLHostConfigCertificate(host, SSLHostConfigCertificate.Type.EC);

        key.setCertificateKeystoreFile(KEYSTORE.toString());
        key.setCertificateKeystorePassword(PASSWORD);
        host.addCertificate(key);
        added.addSslHostConfig(host);
        added.setProperty("SSLEnabled", "true");
        added.setScheme("https");
        return added;
    }

    Server start() throws Exception {
        tomcat.start();
        ((ServerContainer) context.getServletContext()
                .getAttribute(ServerContainer.class.getName())).addEndpoint(Pages.Echo.class);
        return this;
    }

    Peer connect() throws IOException {
        return new Peer(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), connector.getLocalPort()));
    }

    ThreadPoolExecutor pool() {
        return (ThreadPoolExecutor) connector.getProtocolHandler().getExecutor();
    }

    @Override
    public void close() throws LifecycleException {
        pages.gate.release(1000);
        tomcat.stop();
        tomcat.destroy();
        try (Stream<Path> files = Files.walk(base)) {
            files.sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
