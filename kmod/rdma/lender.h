/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The receive buffers that gangs share, which sysfs and the parameters call the pool.
 * Their lender says how many each borrower may have, and queues its work when that
 * changes. It never waits for one, or takes its mutex: what does not come back in
 * time is written off, and replaced.
 *
 * A lender lives as long as it has borrowers. Its lock protects it and them.
 */
#ifndef _MUXQ_RDMA_LENDER_H
#define _MUXQ_RDMA_LENDER_H

#include "rdma.h"
#include "sched/gangs/switch.h"

struct muxq_borrower {
	struct muxq_lender *lender;
	struct muxq_gang *gang;
	struct delayed_work *work;
	struct list_head link;
	u32 share; /* read without the lock */
	u32 held, written_off;
	unsigned long used_at; /* written without the lock */
	unsigned long due; /* if it is late */
	bool wants, starved; /* as muxq_lender_want() was last told */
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

extern atomic_long_t muxq_pool_figures[MUXQ_NR_POOL_FIGURES];
extern const struct attribute_group *muxq_pool_groups[];
extern unsigned int muxq_recall_timeout_ms;

int muxq_lender_join(struct muxq_borrower *borrower);
void muxq_lender_leave(struct muxq_borrower *borrower);
void muxq_lender_want(struct muxq_borrower *borrower, bool wants, bool starved);
void *muxq_lender_borrow(struct muxq_borrower *borrower);
void muxq_lender_repay(struct muxq_borrower *borrower, void *buffer);

#endif /* _MUXQ_RDMA_LENDER_H */
