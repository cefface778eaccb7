// SPDX-License-Identifier: MIT
package org.muxq.tomcat;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.RejectedExecutionException;

import org.apache.tomcat.util.net.NioChannel;
import org.apache.tomcat.util.net.NioEndpoint;
import org.apache.tomcat.util.net.SecureNioChannel;
import org.apache.tomcat.util.net.SendfileDataBase;
import org.apache.tomcat.util.net.SendfileKeepAliveState;
import org.apache.tomcat.util.net.SendfileState;
import org.apache.tomcat.util.net.SocketEvent;
import org.muxq.ClosedQueueException;
import org.muxq.Event;
import org.muxq.Queue;

/** The NIO connector's socket, with each of its uses of the poller replaced. */
final class Connection extends NioEndpoint.NioSocketWrapper implements Work.Claimable, Runnable {
    private final SocketChannel socket;
    private final boolean secure;
    private final Interest interest = new Interest();
    private final Blocking blocking;
    /** Of the claim, from the take until the same worker runs this. */
    private int events;
    private volatile boolean closing;

    Connection(SocketChannel socket, NioChannel channel, MuxqEndpoint endpoint) {
        super(channel, endpoint);
        this.socket = socket;
        secure = channel instanceof SecureNioChannel;
        blocking = new Blocking(socket);
    }

    void join(Queue queue) throws IOException {
        interest.join(queue, socket, this);
    }

    @Override
    public Runnable claimed(Event event) {
        events = event.events();
        return this;
    }

    /** Handles one event of the queue, in the worker that took it. */
    @Override
    public void run() {
        try {
            try {
                int ready = interest.deliver(events);

                if (ready != 0 && getSendfileData() != null && resumeSendfile()) {
                    return;
                }
                if (ready == Event.OUT) {
                    tell(writeOperation, SocketEvent.OPEN_WRITE, false);
                } else if (ready != 0) {
                    // Whatever reads may go on to wait for the write.
                    if (ready != Event.IN) {
                        tell(writeOperation, SocketEvent.OPEN_WRITE, true);
                    }
                    tell(readOperation, SocketEvent.OPEN_READ, false);
                }
            } finally {
                interest.done();
            }
        } catch (IOException e) {
            fail(e);
        }
    }

    /** Ends a wait for the socket that has gone on for longer than its timeout. */
    void checkTimeouts(long now) {
        int wanted = interest.wanted();

        try {
            if (isOverdue(wanted & Event.IN, now - getLastRead(), getReadTimeout())) {
                timeOut(readOperation);
            } else if (isOverdue(wanted & Event.OUT, now - getLastWrite(), getWriteTimeout())) {
                timeOut(writeOperation);
            }
        } catch (IOException e) {
            fail(e);
        }
    }

    @Override
    public void registerReadInterest() {
        want(Event.IN);
    }

    @Override
    public void registerWriteInterest() {
        want(Event.OUT);
    }

    @Override
    public int read(boolean block, byte[] to, int offset, int length) throws IOException {
        long since = block ? System.nanoTime() : 0;
        int before;
        int count;

        do {
            before = interest.beforeRead();
            count = super.read(false, to, offset, length);
        } while (count == 0 && length > 0 && awaitInput(before, block, since));
        return count;
    }

    @Override
    public int read(boolean block, ByteBuffer to) throws IOException {
        long since = block ? System.nanoTime() : 0;
        int before;
        int count;

        do {
            before = interest.beforeRead();
            count = super.read(false, to);
        } while (count == 0 && to.hasRemaining() && awaitInput(before, block, since));
        return count;
    }

    @Override
    public SendfileDataBase createSendfileData(String name, long start, long length) {
        return new Sendfile(name, start, length);
    }

    @Override
    public SendfileState processSendfile(SendfileDataBase data) {
        Sendfile file = (Sendfile) data;
        NioChannel channel = getSocket();

        setSendfileData(file);
        try {
            if (blocking.send(file, channel)) {
                updateLastWrite();
            }
            if (!file.isSent(channel)) {
                registerWriteInterest();
                return SendfileState.PENDING;
            }
            setSendfileData(null);
            file.close();
            return SendfileState.DONE;
        } catch (IOException e) {
            MuxqEndpoint.LOG.debug("Cannot send a file", e);
            return SendfileState.ERROR;
        } catch (RuntimeException e) {
            MuxqEndpoint.LOG.error("Cannot send a file", e);
            return SendfileState.ERROR;
        }
    }

    @Override
    protected void doWrite(boolean block, ByteBuffer from) throws IOException {
        if (closing) {
            // The close has ended a blocked read, and the peer must get no error page for that.
            throw new ClosedChannelException();
        }
        if (block && previousIOException != null) {
            // Part of the buffer may have gone, and to send it again would corrupt the stream.
            throw new IOException(previousIOException);
        }
        super.doWrite(false, from);
        if (block && unsent(from) > 0) {
            finishWrite(from);
        }
    }

    @Override
    protected void doClose() {
        closing = true;
        try {
            try {
                interest.close();
            } finally {
                blocking.close();
            }
        } catch (IOException e) {
            MuxqEndpoint.LOG.debug("Error in closing a connection", e);
        } finally {
            super.doClose();
        }
    }

    /** Resumes the asynchronous operation if there is one, or else tells the protocol. */
    private void tell(Runnable operation, SocketEvent event, boolean inAnotherThread) {
        if (operation == null) {
            if (!getEndpoint().processSocket(this, event, inAnotherThread)) {
                close();
            }
        } else if (!inAnotherThread) {
            operation.run();
        } else {
            try {
                execute(operation);
            } catch (RejectedExecutionException stopping) {
                close();
            }
        }
    }

    private void want(int event) {
        try {
            interest.add(event);
        } catch (IOException e) {
            fail(e);
        }
    }

    private void fail(IOException e) {
        if (!(e instanceof ClosedQueueException || e instanceof ClosedChannelException)) {
            MuxqEndpoint.LOG.error("Closing a connection that cannot be watched", e);
        }
        close();
    }

    /** A socket that is ready has been kept waiting by this server, and not by its peer. */
    private boolean isOverdue(int event, long waited, long timeout) throws IOException {
        return event != 0 && timeout > 0 && waited > timeout && !blocking.isReady(event)
                && interest.expire(event);
    }

    private void timeOut(Runnable operation) {
        setError(new SocketTimeoutException());
        tell(operation, SocketEvent.ERROR, true);
    }

    /** Follows a read that had room and got nothing. Returns whether to read again. */
    private boolean awaitInput(int beforeRead, boolean block, long since) throws IOException {
        // TLS also gives nothing for part of a record, whose rest may be in the socket.
        if (!secure) {
            interest.drained(beforeRead);
        }
        if (block) {
            blocking.await(Event.IN, since, getReadTimeout());
        }
        return block;
    }

    private int unsent(ByteBuffer from) {
        return from.remaining() + getSocket().getOutboundRemaining();
    }

    private void finishWrite(ByteBuffer from) throws IOException {
        long since = System.nanoTime();

        try {
            while (unsent(from) > 0) {
                int before = from.remaining();

                blocking.await(Event.OUT, since, getWriteTimeout());
                super.doWrite(false, from);
                if (from.remaining() < before) {
                    since = System.nanoTime();
                }
            }
        } catch (SocketTimeoutException e) {
            previousIOException = e;
            throw e;
        }
    }

    /** Returns false if there is no file to send after all. */
    private boolean resumeSendfile() {
        // The request that began this may not have ended yet.
        getLock().lock();
        try {
            SendfileDataBase file = getSendfileData();
            if (file == null) {
                return false;
            }
            SendfileState state = processSendfile(file);
            if (state == SendfileState.PENDING) {
                return true;
            }
            if (state == SendfileState.ERROR
                    || file.keepAliveState == SendfileKeepAliveState.NONE) {
                close();
            } else if (file.keepAliveState == SendfileKeepAliveState.PIPELINED) {
                tell(null, SocketEvent.OPEN_READ, false);
            } else {
                registerReadInterest();
            }
            return true;
        } finally {
            getLock().unlock();
        }
    }
}
