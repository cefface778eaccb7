/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Groups, and who holds each core. muxq_sched_lock protects all of this.
 *
 * A core is held by one worker, which pins itself there. It may also be held by a
 * job, whose team counts the cores that it has as RUNNING, and those that it lacks
 * as wanted.
 *
 * cores.c answers each change of demand at once, with an idle core or a borrowed
 * one. period.c evens out the rest, and scan.c measures the jobs.
 */
#ifndef _MUXQ_SCHED_GROUPS_TABLE_H
#define _MUXQ_SCHED_GROUPS_TABLE_H

#include <linux/kobject.h>
#include <linux/workqueue.h>

#include "core/threaded.h"
#include "policy.h"
#include "sched/job.h"

/* CPU time in nanoseconds. */
struct muxq_bill {
	u64 entitled, borrowed, lent;
	u64 lend_clock; /* the ledger's, when @lent was settled */
};

struct muxq_group {
	struct kobject kobj; /* has the name, and frees the group */
	struct muxq_share share;
	kuid_t owner;
	const char *cgroup; /* the path that group.c has for it, or NULL */
	u32 cores;
	u32 napping; /* of those, while muxq_end_naps() gives them up */
	u64 evictions;
	struct muxq_bill bill;
	struct list_head teams;
	struct list_head teams_below_demand;
	struct list_head demand_link; /* while a team is on that list */
	unsigned long cpus[]; /* the share's */
};

struct muxq_holder {
	struct muxq_team *team; /* or NULL, if nobody holds the core */
	struct muxq_worker *worker; /* or NULL, if a job does */
};

struct muxq_cores {
	cpumask_t managed;
	cpumask_t usable; /* managed, and online */
	cpumask_t idle; /* usable, and not held */
	struct muxq_holder *holders;
	struct muxq_allotment allot; /* has the shares of all groups */
	struct list_head groups_below_demand;
	u32 jobs;

	struct hrtimer timer;
	struct muxq_threaded due;
	u32 period_us;
	u64 periods;
	bool ticking; /* the timer or a thread will bring another period on time */
	bool had_demand; /* since the last, a core has been given or asked for */

	struct delayed_work scan;
	u64 next_scan; /* belongs to the scan, and is read by anyone */

	/* Demand has found no idle core, so nobody naps. Read without the lock. */
	bool scarce ____cacheline_aligned_in_smp;
};

/* For a walk over the tasks, most of which have the cgroup of the one before. */
struct muxq_job_cache {
	struct cgroup *cgrp;
	struct muxq_job *job;
};

extern struct muxq_cores muxq_cores;
/* Under muxq_jobs_mutex. */
extern struct list_head muxq_group_jobs;

#define for_each_job_in_a_group(job) \
	list_for_each_entry(job, &muxq_group_jobs, scheduler_link)

static inline struct muxq_group *muxq_group_of(struct muxq_share *share)
{
	return container_of(share, struct muxq_group, share);
}

static inline struct muxq_group *muxq_group_at(u32 index)
{
	return muxq_group_of(muxq_cores.allot.shares[index]);
}

static inline struct muxq_group *muxq_holding_group(unsigned int cpu)
{
	struct muxq_team *team = muxq_cores.holders[cpu].team;

	return team ? team->group : NULL;
}

static inline int muxq_group_surplus(const struct muxq_group *group)
{
	return (int)group->cores - (int)group->share.entitlement;
}

/* Its job gets the cores then, and the bill. */
static inline bool muxq_is_in_job(const struct muxq_worker *worker)
{
	return time_before(jiffies, worker->job_until);
}

/* A worker that may use no managed core would never get one. */
static inline bool muxq_needs_core(struct muxq_worker *worker)
{
	return !muxq_is_in_job(worker) &&
	       cpumask_intersects(to_cpumask(worker->allowed),
				  &muxq_cores.usable);
}

static inline bool muxq_pinned_to(struct muxq_worker *worker, unsigned int cpu)
{
	/* Anyone may change the affinity, so even a locked answer could be stale. */
	return data_race(
		cpumask_equal(&worker->task->cpus_mask, cpumask_of(cpu)));
}

struct muxq_group *muxq_group_find(const char *name, u32 *index);
struct muxq_job *muxq_job_of(struct task_struct *task,
			     struct muxq_job_cache *cache);
int muxq_group_job_add(struct muxq_job *job);
void muxq_group_job_remove(struct muxq_job *job);
void muxq_period_arm(u32 at_least_us);
void muxq_period_start(void);
void muxq_period_now(void);
void muxq_scan_soon(void);

#endif /* _MUXQ_SCHED_GROUPS_TABLE_H */
