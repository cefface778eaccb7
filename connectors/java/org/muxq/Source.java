// SPDX-License-Identifier: MIT
package org.muxq;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/** A channel or a timer in a queue. Any thread may call any method. */
public final class Source {
    final int token;
    /** Whichever comes first sets this: the end of the add, or the first take. */
    volatile long handle;
    /** In C, a release by anyone but the owner may free a timer that a take is still using. */
    final AtomicBoolean claimed = new AtomicBoolean();

    private final Queue queue;
    private final Object attachment;

    Source(Queue queue, int token, Object attachment) {
        this.queue = queue;
        this.token = token;
        this.attachment = attachment;
    }

    /** Returns what was given when it was added. */
    public Object attachment() {
        return attachment;
    }

    /** Replaces the events to watch for. The source is then delivered if it is ready. */
    public void modify(int events) throws IOException {
        long address = queue.gate.enter();
        try {
            Native.check(Native.modify(address, handle, events), "modify a source");
        } finally {
            queue.gate.leave();
        }
    }

    /**
     * Ends the claim that a take made, so that the source can be delivered again.
     *
     * @return false if it was removed meanwhile
     * @throws IllegalStateException if no take has returned it since its last release
     */
    public boolean release() throws IOException {
        return release(false);
    }

    /** As {@link #release()}, and delivers it again behind the others, ready or not. */
    public boolean requeue() throws IOException {
        return release(true);
    }

    /**
     * Takes it out of its queue. Do this before closing its channel. A repeat does nothing.
     *
     * @return false if it was removed before, or is claimed, and so its owner has to release it
     */
    public boolean remove() throws IOException {
        int result;
        long address = queue.gate.enter();
        try {
            result = Native.remove(address, handle);
        } finally {
            queue.gate.leave();
        }
        if (result == -Native.ENOENT || Native.check(result, "remove a source") == Native.BUSY) {
            return false;
        }
        queue.sources.free(this);
        return true;
    }

    private boolean release(boolean again) throws IOException {
        int result;
        long address = queue.gate.enter();
        try {
            if (!claimed.compareAndSet(true, false)) {
                throw new IllegalStateException("the source is not claimed");
            }
            result = Native.release(address, handle, again);
        } finally {
            queue.gate.leave();
        }
        if (Native.check(result, "release a source") != Native.GONE) {
            return true;
        }
        queue.sources.free(this);
        return false;
    }
}
