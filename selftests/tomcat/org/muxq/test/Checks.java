// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertEquals;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

import org.junit.rules.Timeout;

/** What the test classes share. Time limits are for an emulated machine. */
final class Checks {
    private Checks() {
    }

    static Timeout timeout() {
        return Timeout.builder().withTimeout(10, TimeUnit.MINUTES).build();
    }

    static <T> void eventually(T expected, Callable<T> actual) throws Exception {
        long start = System.nanoTime();
        T found = actual.call();

        while (!expected.equals(found) && System.nanoTime() - start < TimeUnit.MINUTES.toNanos(1)) {
            Thread.sleep(10);
            found = actual.call();
        }
        assertEquals(expected, found);
    }

    /** Leaves out /proc and /sys, where the JVM's own threads read its limits now and then. */
    static List<String> openFiles() throws IOException {
        List<String> names = new ArrayList<>();

        for (File fd : new File("/proc/self/fd").listFiles()) {
            try {
                names.add(Files.readSymbolicLink(fd.toPath()).toString());
            } catch (NoSuchFileException closedSince) {
                continue;
            }
        }
        names.removeIf(name -> name.matches("/(proc|sys)/.*"));
        names.sort(null);
        return names;
    }

    static List<String> threads(String part) {
        return Thread.getAllStackTraces().keySet().stream().map(Thread::getName)
                .filter(name -> name.contains(part)).collect(Collectors.toList());
    }
}
