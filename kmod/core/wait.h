/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_WAIT_H
#define _MUXQ_WAIT_H

#include <linux/poll.h>

#include "queue.h"

s64 muxq_clock_offset(void);
void muxq_wake_worker(struct muxq_queue *q, int sync);
int muxq_wait(struct muxq_queue *q, const struct muxq_sleep *args);
int muxq_serve_now(struct muxq_queue *q, u32 max);
void muxq_stop(struct muxq_queue *q);
__poll_t muxq_poll(struct muxq_queue *q, struct file *file, poll_table *table);

#endif /* _MUXQ_WAIT_H */
