/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_MUXER_H
#define _MUXQ_MUXER_H

#include "queue.h"

typedef void muxq_queue_fn(struct muxq_queue *q);

void muxq_muxer_call(struct muxq_queue *q);
void muxq_muxer_put(struct muxq_queue *q);
void muxq_muxers_preempt(void);
int muxq_muxers_init(muxq_queue_fn *serve, muxq_queue_fn *release);
void muxq_muxers_exit(void);

#endif /* _MUXQ_MUXER_H */
