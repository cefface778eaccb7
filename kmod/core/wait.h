/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_WAIT_H
#define _MUXQ_WAIT_H

#include "dispatch.h"

s64 muxq_clock_offset(void);
int muxq_wait(struct muxq_queue *q, struct muxq_sleep args);
int muxq_serve_now(struct muxq_queue *q, u32 max);
__poll_t muxq_poll(struct muxq_queue *q, struct file *file, poll_table *table);
void muxq_stop(struct muxq_queue *q);

/* For workers that sleep elsewhere, run no lane, and have a stand-in. */
#define MUXQ_NOTHING_YET 1

int muxq_stand_in(struct muxq_queue *q, struct wait_queue_entry *wait);
void muxq_stand_down(struct muxq_queue *q, struct wait_queue_entry *wait);
ktime_t *muxq_begin_wait(struct muxq_queue *q, const struct muxq_sleep *args,
			 ktime_t *until);
void muxq_flush_extension(struct muxq_queue *q);
int muxq_find_work(struct muxq_queue *q, struct muxq_claimer claimer,
		   bool expired);
bool muxq_nothing_to_do(struct muxq_queue *q);
u32 muxq_work_waiting(struct muxq_queue *q, u32 limit);

#endif /* _MUXQ_WAIT_H */
