/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SELECTOR_H
#define _MUXQ_SELECTOR_H

/* local_lock.h needs this first, on arm64 and on PREEMPT_RT. */
#include <linux/spinlock.h>

#include <linux/local_lock.h>

#include "queue.h"

#define MUXQ_SELECTOR_ENTRIES 64

/* One CPU's way into one queue. That CPU writes, and any server reads. */
struct muxq_selector {
	local_lock_t lock;
	u64 clock_ns; /* the last reading, when it was made, and its users since */
	u32 clock_jiffies;
	u32 clock_uses;

	u32 tail ____cacheline_aligned_in_smp;
	u32 head;
	bool active; /* on the queue's list, or about to be drained */
	struct list_head link;
	struct llist_head overflow;
	struct muxq_item *ring[MUXQ_SELECTOR_ENTRIES];
};

int muxq_selectors_create(struct muxq_queue *q);
int muxq_wakeup(struct wait_queue_entry *wait, unsigned int mode, int sync,
		void *key);
void muxq_selector_drain(struct muxq_queue *q, struct muxq_selector *sel);

#endif /* _MUXQ_SELECTOR_H */
