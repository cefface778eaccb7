/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_PATIENCE_H
#define _MUXQ_PATIENCE_H

#include <linux/atomic.h>

#include "threaded.h"

struct muxq_queue;

/* What the timer has seen of a lane. */
struct muxq_lane_history {
	u64 progress; /* at the last tick: changes with each claim and each runner */
	u64 tail; /* likewise */
	u32 stalled; /* how long there has been no progress */
	u32 load; /* a moving sum of its depth */
	bool behind; /* it has an entry that it had a tick before */
};

struct muxq_patience {
	atomic_t timing; /* whoever sets it starts the timer */
	u32 ns;
	int slow; /* it skips ticks, since no worker sleeps */
	struct hrtimer timer;
	struct muxq_threaded tick;
	unsigned long kicked; /* jiffies */

	/* At the last tick. */
	u64 progress;
	u32 return_head;
	bool waiting; /* there was common work */
};

void muxq_patience_init(struct muxq_queue *q, u32 ns);
void muxq_patience_start(struct muxq_queue *q);
void muxq_patience_hurry(struct muxq_queue *q);
void muxq_patience_kicked(struct muxq_queue *q);
void muxq_patience_cancel(struct muxq_queue *q);

static inline bool muxq_patience_timing(const struct muxq_patience *patience)
{
	return atomic_read(&patience->timing);
}

#endif /* _MUXQ_PATIENCE_H */
