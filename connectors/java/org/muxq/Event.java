// SPDX-License-Identifier: MIT
package org.muxq;

import java.util.concurrent.atomic.AtomicBoolean;

/** What {@link Queue#take} fills in. Each worker keeps one, and uses it again. */
public final class Event {
    /** There is input, its end, or a connection to accept; or a timer has expired. */
    public static final int IN = Native.IN;
    /** There is room to write. */
    public static final int OUT = Native.OUT;
    /** The channel has an error. This need not be asked for. */
    public static final int ERR = Native.ERR;
    /** The channel has ended in both directions. This need not be asked for. */
    public static final int HUP = Native.HUP;
    /** The event is from {@link Queue#post}. */
    public static final int POSTED = Native.POSTED;
    /** For an add or a modify: deliver the source after each release while it is ready. */
    public static final int LEVEL = Native.LEVEL;

    final long[] fields = new long[Native.FIELDS];
    final AtomicBoolean inUse = new AtomicBoolean();
    Source source;

    /** Makes room for one event. */
    public Event() {
    }

    /** Returns the source, which the worker must release, or null for a posted event. */
    public Source source() {
        return source;
    }

    /** Returns {@link #IN} and so on. */
    public int events() {
        return (int) fields[Native.EVENTS];
    }

    /** Returns the posted value, or how often a timer has expired. */
    public long value() {
        return fields[Native.VALUE];
    }
}
