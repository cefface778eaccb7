/* SPDX-License-Identifier: GPL-2.0-only */
/* A scheduled thread. team.h has the rules. */
#ifndef _MUXQ_SCHED_WORKER_H
#define _MUXQ_SCHED_WORKER_H

#include <linux/completion.h>
#include <linux/cpumask.h>
#include <linux/kref.h>
#include <linux/spinlock.h>

#include "muxq_sched_abi.h"
#include "task.h"

#define MUXQ_NO_CORE (-1)

struct muxq_team;

extern spinlock_t muxq_sched_lock;

enum muxq_state {
	MUXQ_AWAY,
	MUXQ_ASLEEP,
	MUXQ_RUNNING,
	MUXQ_STRAY,
	MUXQ_BLOCKED,
	MUXQ_GONE,
	MUXQ_NR_STATES,
};

struct muxq_worker {
	/* Set up once. */
	struct task_struct *task;
	struct muxq_team *team;
	struct muxq_worker_page *page;
	enum muxq_level usual; /* while it is not demoted */
	struct kref ref;
	struct rcu_head rcu;

	struct hlist_node by_task; /* until it has left, and is restored */
	struct list_head link; /* in its team, by state */
	enum muxq_state state;
	u64 runtime_ns; /* at the last muxq_is_blocked() */
	bool guest; /* until its wait ends */
	bool new_stray; /* as are all after it in its list */
	bool must_yield; /* it gives up its core at its next wait */
	bool demoted;
	bool waking; /* it has been told to run, and is still in its wait */
	bool stale; /* it has to find out anew where it may run */

	struct list_head nap_link; /* under the queue's lock */
	atomic_t napping; /* whoever clears it says what becomes of the worker */

	/* For the scheduling threads. */
	struct list_head call;
	enum muxq_level level;
	int move_to;
	bool moved; /* by us; its own call will check that against its cpuset */
	bool immovable; /* a move has failed since its last wait */
	bool adjusting;
	struct muxq_settings settings; /* belongs to whoever set @adjusting */
	struct completion restored;

	/* In a gang. */
	bool switching; /* it has yet to do what the last switch asked */

	/* In a group. */
	int core;
	u32 stalls; /* periods in a row in which it was runnable, and did not run */
	u64 billed_ns; /* its CPU time at its last bill */
	unsigned long job_until; /* in jiffies; see muxq_is_in_job() */
	unsigned long allowed[]; /* its own affinity, within its cpuset */
};

/* Until its wait clears this, a worker takes no short cut. */
static inline void muxq_ask_to_yield(struct muxq_worker *worker)
{
	WRITE_ONCE(worker->page->flags,
		   worker->page->flags | MUXQ_WORKER_YIELD);
}

struct muxq_worker *muxq_worker_alloc(struct muxq_team *team, bool cosched);
void muxq_worker_put(struct muxq_worker *worker);
struct muxq_worker *muxq_worker_find(const struct task_struct *task);
void muxq_worker_list(struct muxq_worker *worker);
void muxq_worker_unlist(struct muxq_worker *worker);
u32 muxq_count_coscheduled(void);
bool muxq_is_blocked(struct muxq_worker *worker);

#endif /* _MUXQ_SCHED_WORKER_H */
