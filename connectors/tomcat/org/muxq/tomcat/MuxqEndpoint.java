// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Locale;

import org.apache.juli.logging.Log;
import org.apache.juli.logging.LogFactory;
import org.apache.tomcat.util.ExceptionUtils;
import org.apache.tomcat.util.collections.SynchronizedStack;
import org.apache.tomcat.util.net.NioChannel;
import org.apache.tomcat.util.net.NioEndpoint;
import org.apache.tomcat.util.net.SecureNioChannel;
import org.apache.tomcat.util.net.SocketBufferHandler;
import org.apache.tomcat.util.net.SocketEvent;
import org.apache.tomcat.util.net.SocketProcessorBase;
import org.apache.tomcat.util.net.SocketWrapperBase;
import org.muxq.Backend;
import org.muxq.Queue;

/** Starts and stops the queue and its workers, and makes a connection of each accepted socket. */
public final class MuxqEndpoint extends NioEndpoint {
    static final Log LOG = LogFactory.getLog(MuxqEndpoint.class);

    private Backend wanted = Backend.ANY;
    private String unknownBackend;
    private volatile Queue queue;
    private volatile Work work;
    /** Of closed connections, for their buffers. */
    private volatile SynchronizedStack<NioChannel> spareChannels;

    MuxqEndpoint() {
    }

    /** Takes "kernel" or "epoll" to insist on one, or "any". */
    public void setBackend(String name) {
        try {
            wanted = Backend.valueOf(name.strip().toUpperCase(Locale.ROOT));
            unknownBackend = null;
        } catch (IllegalArgumentException e) {
            // From here, Tomcat would log it and start all the same.
            unknownBackend = name;
        }
    }

    /** Returns the backend in use, or while stopped the one that is asked for. */
    public String getBackend() {
        Queue open = queue;
        return (open == null ? wanted : open.backend()).name().toLowerCase(Locale.ROOT);
    }

    @Override
    public int getKeepAliveCount() {
        return connections.size();
    }

    /** A connector that cannot start must not take its port, where clients would hang. */
    @Override
    public void bind() throws Exception {
        openQueue().close();
        super.bind();
    }

    @Override
    public void startInternal() throws Exception {
        if (running) {
            return;
        }
        queue = openQueue();
        running = true;
        paused = false;
        int spares = socketProperties.getActualBufferPool(
                isSSLEnabled() ? 2 * getSniParseLimit() : 0);
        spareChannels = new SynchronizedStack<>(SynchronizedStack.DEFAULT_SIZE, spares);
        initializeConnectionLatch();

        work = new Work(queue);
        setExecutor(Workers.start(this, work));
        internalExecutor = true;
        Duration interval = timeoutInterval();
        queue.addTimer(interval, interval, work.repeating(this::checkTimeouts));
        startAcceptorThread();
        LOG.info("Connector [" + getName() + "] runs on muxq, backend [" + getBackend() + "]");
    }

    @Override
    public void stopInternal() {
        pause();
        if (!running) {
            return;
        }
        running = false;
        if (acceptor != null) {
            acceptor.stopMillis(100 + 2 * socketProperties.getUnlockTimeout());
        }
        connections.values().forEach(SocketWrapperBase::close);
        shutdownExecutor();
        queue.close();
        queue = null;
        for (NioChannel spare = spareChannels.pop(); spare != null; spare = spareChannels.pop()) {
            spare.free();
        }
    }

    @Override
    protected boolean setSocketOptions(SocketChannel socket) {
        Connection connection = null;
        try {
            NioChannel channel = spareChannels.pop();
            if (channel == null) {
                SocketBufferHandler buffers = new SocketBufferHandler(
                        socketProperties.getAppReadBufSize(), socketProperties.getAppWriteBufSize(),
                        socketProperties.getDirectBuffer());
                channel = isSSLEnabled() ? new SecureNioChannel(buffers, this)
                        : new NioChannel(buffers);
            }
            Connection made = new Connection(socket, channel, this);
            channel.reset(socket, made);
            connections.put(socket, made);
            connection = made;

            socket.configureBlocking(false);
            if (getUnixDomainSocketPath() == null) {
                socketProperties.setProperties(socket.socket());
            }
            connection.setReadTimeout(getConnectionTimeout());
            connection.setWriteTimeout(getConnectionTimeout());
            connection.setKeepAliveLeft(getMaxKeepAliveRequests());
            connection.join(queue);
            // A stop that has begun may have missed this one.
            return running;
        } catch (Throwable t) {
            ExceptionUtils.handleThrowable(t);
            if (running) {
                LOG.error("Connector [" + getName() + "] cannot set up a connection", t);
            }
            if (connection == null) {
                destroySocket(socket);
            }
            return false;
        }
    }

    @Override
    protected SocketProcessorBase<NioChannel> createSocketProcessor(
            SocketWrapperBase<NioChannel> connection, SocketEvent event) {
        return new SocketTask(getHandler(), connection, event);
    }

    @Override
    protected SynchronizedStack<NioChannel> getNioChannels() {
        return spareChannels;
    }

    private Queue openQueue() throws IOException {
        refuseIf(!internalExecutor, "executor", "its own threads wait on the queue");
        refuseIf(getUseVirtualThreads(), "useVirtualThreads", "its threads wait in the kernel");
        refuseIf(getMaxQueueSize() != Integer.MAX_VALUE, "maxQueueSize",
                "requests wait in the kernel's queue, which maxConnections bounds");
        refuseIf(getPollerThreadPriority() != Thread.NORM_PRIORITY, "pollerThreadPriority",
                "it has no poller thread");
        refuseIf(unknownBackend != null, "backend",
                "[" + unknownBackend + "] is none of kernel, epoll and any");
        return Queue.open(wanted);
    }

    private static void refuseIf(boolean set, String attribute, String reason) {
        if (set) {
            throw new IllegalArgumentException(
                    "The muxq connector cannot honour the attribute " + attribute + ": " + reason);
        }
    }

    /** The NIO connector checks at the one interval under load, and at the other when idle. */
    private Duration timeoutInterval() {
        long idle = getSelectorTimeout() > 0 ? getSelectorTimeout() : Long.MAX_VALUE;
        long millis = Math.min(idle, socketProperties.getTimeoutInterval());
        return Duration.ofMillis(Math.max(millis, 10));
    }

    private void checkTimeouts() {
        long now = System.currentTimeMillis();

        for (SocketWrapperBase<NioChannel> connection : connections.values()) {
            ((Connection) connection).checkTimeouts(now);
        }
    }
}
