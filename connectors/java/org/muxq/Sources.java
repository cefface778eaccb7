// SPDX-License-Identifier: MIT
package org.muxq;

import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** A queue's sources by their tokens. Finding one takes no lock. */
final class Sources {
    private volatile AtomicReferenceArray<Source> table = new AtomicReferenceArray<>(64);
    private final ArrayDeque<Integer> freed = new ArrayDeque<>();
    private int used;

    Source find(long token) {
        return table.get((int) token);
    }

    synchronized Source create(Queue queue, Object attachment) {
        Source source = new Source(queue, freed.isEmpty() ? used++ : freed.pop(), attachment);

        if (source.token == table.length()) {
            AtomicReferenceArray<Source> larger = new AtomicReferenceArray<>(2 * source.token);
            for (int i = 0; i < source.token; i++) {
                larger.setPlain(i, table.get(i));
            }
            table = larger;
        }
        table.set(source.token, source);
        return source;
    }

    synchronized void free(Source source) {
        table.set(source.token, null);
        freed.push(source.token);
    }
}
