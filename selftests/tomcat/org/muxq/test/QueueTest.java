// SPDX-License-Identifier: MIT
package org.muxq.test;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.IllegalBlockingModeException;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReferenceArray;

import com.sun.management.ThreadMXBean;
import org.junit.After;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import org.junit.rules.Timeout;
import org.muxq.Backend;
import org.muxq.ClosedQueueException;
import org.muxq.Event;
import org.muxq.Queue;
import org.muxq.Source;

/** The Java library. */
public final class QueueTest {
    @Rule
    public final Timeout timeout = Checks.timeout();
    @Rule
    public final TemporaryFolder folder = new TemporaryFolder();

    private final Event event = new Event();
    private final List<Pipe> pipes = new ArrayList<>();
    private Queue queue;

    @Before
    public void open() throws IOException {
        queue = Queue.open();
    }

    @After
    public void close() throws IOException {
        queue.close();
        for (Pipe pipe : pipes) {
            pipe.source().close();
            pipe.sink().close();
        }
    }

    @Test
    public void runsOnTheBackendThatIsAskedFor() {
        assertEquals(Backend.valueOf(System.getenv("MUXQ_BACKEND").toUpperCase(Locale.ROOT)),
                queue.backend());
    }

    @Test
    public void deliversASourceToOneOwnerAtATime() throws IOException {
        Pipe pipe = readablePipe();
        Source source = queue.add(pipe.source(), Event.IN, "mine");

        assertTrue(queue.take(event, Queue.FOREVER));
        assertSame(source, event.source());
        assertEquals("mine", source.attachment());
        assertEquals(Event.IN, event.events());
        pipe.sink().write(ByteBuffer.allocate(1));
        assertFalse(queue.take(event, 1_000_000));
        assertTrue(source.release());
        assertTrue(queue.take(event, 0));
        assertTrue(source.release());
        assertFalse(queue.take(event, 0));

        source.modify(Event.IN | Event.LEVEL);
        for (int i = 0; i < 3; i++) {
            assertTrue(queue.take(event, 0));
            assertTrue(source.release());
        }
        assertTrue(queue.take(event, 0));
        assertFalse(source.remove());
        assertFalse(source.release());
        assertFalse(queue.take(event, 0));
    }

    @Test
    public void tellsManySourcesApart() throws IOException {
        Set<Source> sources = new HashSet<>();

        for (int i = 0; i < 300; i++) {
            Source source = queue.add(readablePipe().source(), Event.IN, i);
            assertTrue(i % 3 == 0 ? source.remove() : sources.add(source));
        }
        while (queue.take(event, 0)) {
            assertTrue(sources.remove(event.source()));
            event.source().release();
        }
        assertEquals(Set.of(), sources);
    }

    @Test
    public void deliversPostsInOrderAndTimers() throws IOException {
        assertTrue(queue.post(Long.MIN_VALUE) && queue.post(7));
        for (long value : new long[] {Long.MIN_VALUE, 7}) {
            assertTrue(queue.take(event, 0));
            assertNull(event.source());
            assertEquals(Event.POSTED, event.events());
            assertEquals(value, event.value());
        }

        Source timer = queue.addTimer(Duration.ofMillis(1), Duration.ZERO, null);
        assertTrue(queue.take(event, Queue.FOREVER));
        assertSame(timer, event.source());
        assertEquals(1, event.value());
        timer.release();
    }

    @Test
    public void allocatesNothingForAnEvent() throws IOException {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        int rounds = 10_000;

        queue.add(readablePipe().source(), Event.IN, null);
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < rounds; i++) {
            assertTrue(queue.take(event, Queue.FOREVER) && event.source().requeue());
        }
        assertTrue(threads.getCurrentThreadAllocatedBytes() - before < rounds);
    }

    @Test
    public void answersMisuseWithExceptions() throws IOException {
        Pipe pipe = readablePipe();
        Source source = queue.add(pipe.source(), Event.IN, null);

        assertThrows(NullPointerException.class, () -> queue.take(null, 0));
        assertThrows(NullPointerException.class, () -> queue.add(null, Event.IN, null));
        assertThrows(IllegalBlockingModeException.class, () -> queue.add(pipe.sink(), 0, null));
        assertEquals("muxq cannot add a source: File exists", assertThrows(IOException.class,
                () -> queue.add(pipe.source(), Event.IN, null)).getMessage());
        assertThrows(IOException.class, () -> source.modify(-1));
        assertThrows(IllegalStateException.class, source::release);
        assertTrue(source.remove());
        assertFalse(source.remove());
        assertThrows(IllegalStateException.class, source::requeue);
        pipe.source().close();
        assertThrows(ClosedChannelException.class, () -> queue.add(pipe.source(), 0, null));

        queue.close();
        assertThrows(ClosedQueueException.class, () -> queue.take(event, 0));
        assertThrows(ClosedQueueException.class, () -> queue.post(0));
        assertThrows(ClosedQueueException.class, source::remove);
    }

    /** The threads share one Event, end one another's claims, and have the queue closed on them. */
    @Test
    public void survivesRandomCallsAndACloseFromManyThreads() throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();

        for (int i = 0; i < 4; i++) {
            readablePipe();
        }
        queue.close();
        List<String> files = Checks.openFiles();
        for (int round = 0; round < 40; round++) {
            var sources = new AtomicReferenceArray<Source>(2 * pipes.size());
            List<Future<?>> callers = new ArrayList<>();

            queue = Queue.open();
            for (int i = 0; i < 6; i++) {
                Random random = new Random(round * 6 + i);
                callers.add(threads.submit(() -> callUntilClosed(random, sources)));
            }
            Thread.sleep(20);
            queue.close();
            for (Future<?> caller : callers) {
                caller.get();
            }
        }
        threads.shutdown();
        assertEquals(files, Checks.openFiles());
    }

    @Test
    public void saysWhatToInstallWithoutItsNativeLibrary() throws Exception {
        URL jar = Queue.class.getProtectionDomain().getCodeSource().getLocation();
        Path alone = Files.copy(Path.of(jar.toURI()), folder.getRoot().toPath().resolve("a.jar"));

        try (var loader = new URLClassLoader(new URL[] {alone.toUri().toURL()}, null)) {
            var open = loader.loadClass(Queue.class.getName()).getMethod("open");

            for (int attempt = 0; attempt < 2; attempt++) {
                Throwable cause = assertThrows(Exception.class, () -> open.invoke(null)).getCause();
                assertTrue(cause.getMessage().contains("Install the package muxq-tomcat"));
            }
        }
    }

    private void callUntilClosed(Random random, AtomicReferenceArray<Source> sources) {
        while (true) {
            int index = random.nextInt(sources.length());
            Source source = sources.get(index);
            int call = random.nextInt(source == null ? 3 : 7);

            try {
                if (call == 0) {
                    sources.set(index, index < pipes.size()
                            ? queue.add(pipes.get(index).source(), Event.IN, null)
                            : queue.addTimer(Duration.ZERO, Duration.ZERO, null));
                } else if (call == 1) {
                    queue.take(random.nextBoolean() ? event : new Event(),
                            random.nextInt(50) == 0 ? Queue.FOREVER : 1000);
                } else if (call == 2) {
                    queue.post(0);
                } else if (call == 3) {
                    source.modify(random.nextBoolean() ? Event.IN | Event.LEVEL : random.nextInt());
                } else if (call == 4) {
                    source.remove();
                } else {
                    boolean unused = call == 5 ? source.release() : source.requeue();
                }
            } catch (ClosedQueueException e) {
                return;
            } catch (IOException e) {
                assertTrue(e.getMessage().startsWith("muxq cannot"));
            } catch (IllegalStateException e) {
                assertTrue(call == 1 || call > 4);
            }
        }
    }

    private Pipe readablePipe() throws IOException {
        Pipe pipe = Pipe.open();

        pipes.add(pipe);
        pipe.source().configureBlocking(false);
        pipe.sink().write(ByteBuffer.allocate(1));
        return pipe;
    }
}
