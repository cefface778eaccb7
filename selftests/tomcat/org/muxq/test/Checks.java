// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertEquals;

import java.io.File;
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

    static int openFiles() {
        return new File("/proc/self/fd").list().length;
    }

    static List<String> threads(String part) {
        return Thread.getAllStackTraces().keySet().stream().map(Thread::getName)
                .filter(name -> name.contains(part)).collect(Collectors.toList());
    }
}
