// SPDX-License-Identifier: MIT
package org.muxq;

import java.io.IOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectableChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;

/** libmuxq's calls as they are. They are in jni.c, which checks these numbers. */
final class Native {
    static final int ENOENT = 2;
    static final int EINTR = 4;
    static final int EAGAIN = 11;
    static final int ESHUTDOWN = 108;

    static final int IN = 0x1;
    static final int OUT = 0x4;
    static final int ERR = 0x8;
    static final int HUP = 0x10;
    static final int POSTED = 1 << 16;
    static final int LEVEL = 1 << 24;

    static final int BUSY = 1;
    static final int GONE = 2;

    /* Where take() puts the parts of an event. */
    static final int TOKEN = 0;
    static final int HANDLE = 1;
    static final int EVENTS = 2;
    static final int VALUE = 3;
    static final int FIELDS = 4;

    private static final String LIBRARY = "muxq_jni";

    private static volatile boolean loaded;

    private Native() {
    }

    /** Loads the library that lies beside this jar, or else that of java.library.path. */
    static void load() throws IOException {
        if (loaded) {
            return;
        }
        try {
            Path beside = besideJar();
            if (beside != null && Files.exists(beside)) {
                System.load(beside.toString());
            } else {
                System.loadLibrary(LIBRARY);
            }
        } catch (UnsatisfiedLinkError | URISyntaxException e) {
            throw new IOException("muxq cannot load its native library. Install the package"
                    + " muxq-tomcat, or put libmuxq_jni.so and libmuxq.so.1 beside the jar: "
                    + e.getMessage(), e);
        }
        loaded = true;
    }

    private static Path besideJar() throws IOException, URISyntaxException {
        CodeSource code = Native.class.getProtectionDomain().getCodeSource();
        URL jar = code == null ? null : code.getLocation();

        if (jar == null || !"file".equals(jar.getProtocol())) {
            return null;
        }
        return Path.of(jar.toURI()).toRealPath().resolveSibling(System.mapLibraryName(LIBRARY));
    }

    static int check(int result, String action) throws IOException {
        if (result < 0) {
            throw new IOException("muxq cannot " + action + ": " + describe(result));
        }
        return result;
    }

    static int fdOf(SelectableChannel channel) throws ClosedChannelException {
        if (!channel.isOpen()) {
            throw new ClosedChannelException();
        }
        int fd = fd(channel);
        if (fd < 0) {
            throw new IllegalArgumentException("not one of the JDK's channels: " + channel);
        }
        return fd;
    }

    private static native int fd(SelectableChannel channel);

    private static native String describe(int error);

    static native int poll(int fd, int events, int timeoutMillis);

    static native int open(int backend, long[] result);

    static native void close(long queue);

    static native int backend(long queue);

    static native int add(long queue, int fd, int events, int token, long[] result);

    static native int addTimer(long queue, long afterNanos, long intervalNanos, int token,
            long[] result);

    static native int modify(long queue, long source, int events);

    static native int remove(long queue, long source);

    static native int release(long queue, long source, boolean again);

    static native int take(long queue, long timeoutNanos, long[] result);

    static native int post(long queue, long value);

    static native int stop(long queue);
}
