// SPDX-License-Identifier: MIT
package org.muxq;

import java.io.IOException;

/** The queue has been closed. */
public final class ClosedQueueException extends IOException {
    private static final long serialVersionUID = 1L;

    ClosedQueueException() {
        super("the muxq queue is closed");
    }
}
