/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The receive pool of gangs. The pool says how many buffers each borrower may
 * have, and queues its work when that changes. It never waits for one, or takes
 * its mutex: what does not come back in time is written off, and replaced.
 *
 * A pool lives as long as it has borrowers. Its lock protects it and them.
 */
#ifndef _MUXQ_RDMA_POOL_H
#define _MUXQ_RDMA_POOL_H

#include <linux/spinlock.h>
#include <linux/sysfs.h>
#include <linux/workqueue.h>

#include "sched/gangs/turns.h"

struct muxq_gang_pool {
	struct list_head link; /* these two are under muxq_pools_mutex */
	u32 borrowers;
	struct muxq_gang *owner; /* of a fixed part; NULL if gangs take turns */
	u32 size;
	struct notifier_block turns;
	struct delayed_work sharing;

	spinlock_t lock;
	struct list_head line; /* borrowers that want or hold, or lately did */
	void *free; /* each of these buffers starts with the next one's address */
	u32 nr_free, lent;
	bool crowded; /* more want a buffer than there are, so each loan is brief */
	bool lacking; /* somebody waits for a buffer to come back */
};

struct muxq_borrower {
	struct muxq_gang_pool *pool;
	struct muxq_gang *gang;
	struct delayed_work *work;
	struct list_head link;
	u32 share; /* read without the lock */
	u32 held, written_off;
	unsigned long used_at; /* written without the lock */
	unsigned long due; /* if it is late */
	bool wants, starved; /* as muxq_pool_want() was last told */
	bool refused; /* there was no buffer for its share */
	bool late; /* it holds more than its share */
	bool present, fresh; /* for one pass over the line */
};

enum muxq_pool_figure {
	MUXQ_POOL_LENT,
	MUXQ_POOL_RECALLS,
	MUXQ_POOL_REPLACED,
	MUXQ_POOL_DISCONNECTS,
	MUXQ_NR_POOL_FIGURES,
};

/* pool.c */
extern atomic_long_t muxq_pool_figures[MUXQ_NR_POOL_FIGURES];
extern const struct attribute_group *muxq_pool_groups[];
extern unsigned int muxq_recall_timeout_ms;
int muxq_pool_join(struct muxq_borrower *borrower);
void muxq_pool_leave(struct muxq_borrower *borrower);

/* share.c */
void muxq_pool_divide(struct work_struct *work);
void muxq_pool_want(struct muxq_borrower *borrower, bool wants, bool starved);
void *muxq_pool_borrow(struct muxq_borrower *borrower);
void muxq_pool_repay(struct muxq_borrower *borrower, void *buffer);

/* Runs the work soon, even if it was set for later. Context: any. */
static inline void muxq_hasten(struct delayed_work *work)
{
	mod_delayed_work(system_highpri_wq, work, 0);
}

static inline void muxq_pool_push(struct muxq_gang_pool *pool, void *buffer)
{
	*(void **)buffer = pool->free;
	pool->free = buffer;
	pool->nr_free++;
}

/* Returns NULL if no buffer is free. */
static inline void *muxq_pool_pop(struct muxq_gang_pool *pool)
{
	void *buffer = pool->free;

	if (buffer) {
		pool->free = *(void **)buffer;
		pool->nr_free--;
	}
	return buffer;
}

#endif /* _MUXQ_RDMA_POOL_H */
