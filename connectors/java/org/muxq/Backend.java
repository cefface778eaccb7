// SPDX-License-Identifier: MIT
package org.muxq;

/** What a queue runs on. The order is that of libmuxq's enum muxq_backend. */
public enum Backend {
    /** To open a queue with: $MUXQ_BACKEND, else the module if it can be used, else epoll. */
    ANY,
    /** The module, muxq.ko. */
    KERNEL,
    /** epoll, which needs no module. */
    EPOLL
}
