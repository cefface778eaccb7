/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_POLL_H
#define _MUXQ_POLL_H

#include <linux/poll.h>

#include "queue.h"

void muxq_poll_init(struct muxq_queue *q);
__poll_t muxq_poll(struct muxq_queue *q, struct file *file, poll_table *table);

#endif /* _MUXQ_POLL_H */
