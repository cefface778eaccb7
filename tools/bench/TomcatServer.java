// SPDX-License-Identifier: MIT
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.util.logging.Level;
import java.util.logging.Logger;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * The server that tomcat.c measures. Its arguments are a protocol, and NAME=VALUE for each of its
 * connectors. It prints their ports. Then it answers each line of its input with the milliseconds
 * that it has spent compiling.
 */
public final class TomcatServer {
    private static final byte[] BODY = "Hello, world!\n".getBytes();

    private TomcatServer() {
    }

    /** Serves until its input ends. */
    public static void main(String[] args) throws IOException, LifecycleException {
        Tomcat tomcat = new Tomcat();

        Logger.getLogger("").setLevel(Level.SEVERE);
        tomcat.setBaseDir(Files.createTempDirectory("tomcat").toString());
        for (int i = 1; i < args.length; i++) {
            Connector connector = new Connector(args[0]);
            String[] attribute = args[i].split("=");

            connector.setThrowOnFailure(true);
            connector.setPort(0);
            connector.setProperty("address", "127.0.0.1");
            connector.setProperty("maxKeepAliveRequests", "-1");
            connector.setProperty("connectionTimeout", "-1");
            connector.setProperty(attribute[0], attribute[1]);
            tomcat.getService().addConnector(connector);
        }
        Tomcat.addServlet(tomcat.addContext("", null), "hello", new Hello()).addMapping("/");
        tomcat.start();

        for (Connector connector : tomcat.getService().findConnectors()) {
            System.out.println(connector.getLocalPort());
        }
        while (System.in.read() >= 0) {
            System.out.println(ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
        }
        System.exit(0);
    }

    @SuppressWarnings("serial")
    private static final class Hello extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            if (request.getServletPath().equals("/slow")) {
                try {
                    Thread.sleep(20);
                } catch (InterruptedException e) {
                    throw new IOException(e);
                }
            }
            response.setContentType("text/plain");
            response.setContentLength(BODY.length);
            response.getOutputStream().write(BODY);
        }
    }
}
