/* SPDX-License-Identifier: MIT */
/*
 * The files that the module cannot watch, such as a terminal or a signalfd. They are
 * in an epoll instance of the library's own, which is one hidden source. Each is a
 * source with no fd, and whoever claims that instance has them delivered.
 */
#ifndef MUXQ_KERNEL_WATCHER_H
#define MUXQ_KERNEL_WATCHER_H

#include "queue.h"

int muxq_watcher_add(struct muxq *q, int fd, uint32_t events, uint64_t token,
		     muxq_source *source);
void muxq_watcher_catch_up(struct muxq *q);
void muxq_watcher_free(struct muxq *q, struct muxq_watcher *watcher);

#endif /* MUXQ_KERNEL_WATCHER_H */
