// SPDX-License-Identifier: GPL-2.0-only
/* The groups, the cores and the jobs: finding them, and calling for a period or a scan. */
#include "sched/thread.h"
#include "table.h"

struct muxq_cores muxq_cores = {
	.groups_below_demand = LIST_HEAD_INIT(muxq_cores.groups_below_demand),
	.period_us = MUXQ_PERIOD_DEFAULT_US,
};

LIST_HEAD(muxq_group_jobs);

/* By the id of the cgroup. */
static DEFINE_XARRAY(muxq_group_job_table);

/* Periods reorder the groups, so this needs the spinlock. */
struct muxq_group *muxq_group_find(const char *name, u32 *index)
{
	lockdep_assert_held(&muxq_sched_lock);
	for (*index = 0; *index < muxq_cores.allot.nr_shares; ++*index)
		if (!strcmp(kobject_name(&muxq_group_at(*index)->kobj), name))
			return muxq_group_at(*index);
	return NULL;
}

/**
 * muxq_job_of() - find the job that a thread is part of
 * @task: the thread
 * @cache: zeroed at the start of the RCU section
 *
 * Return: the job or NULL. Only muxq_jobs_mutex keeps it alive.
 */
struct muxq_job *muxq_job_of(struct task_struct *task,
			     struct muxq_job_cache *cache)
{
	struct cgroup *cgrp = task_dfl_cgroup(task);

	if (cgrp == cache->cgrp)
		return cache->job;
	*cache = (struct muxq_job_cache){ cgrp };
	for (; cgrp && !cache->job; cgrp = cgroup_parent(cgrp))
		cache->job = xa_load(&muxq_group_job_table, cgroup_id(cgrp));
	return cache->job;
}

/**
 * muxq_group_job_add() - list a new job
 * @job: the job
 *
 * Return: 0, -ENOMEM, or -EEXIST if a thread could then be in two groups.
 */
int muxq_group_job_add(struct muxq_job *job)
{
	struct cgroup *cgrp = job->cgroup.cgrp;
	struct muxq_job *other;
	int err = -ENOMEM;

	for_each_job_in_a_group(other)
		if (cgroup_is_descendant(other->cgroup.cgrp, cgrp) ||
		    cgroup_is_descendant(cgrp, other->cgroup.cgrp))
			return -EEXIST;

	if (zalloc_cpumask_var(&job->open, GFP_KERNEL_ACCOUNT) &&
	    zalloc_cpumask_var(&job->reach, GFP_KERNEL_ACCOUNT))
		err = xa_insert(&muxq_group_job_table, cgroup_id(cgrp), job,
				GFP_KERNEL_ACCOUNT);
	list_add(&job->scheduler_link, &muxq_group_jobs);
	if (err)
		muxq_group_job_remove(job);
	return err;
}

void muxq_group_job_remove(struct muxq_job *job)
{
	list_del(&job->scheduler_link);
	xa_erase(&muxq_group_job_table, cgroup_id(job->cgroup.cgrp));
	free_cpumask_var(job->open);
	free_cpumask_var(job->reach);
}

void muxq_period_arm(u32 at_least_us)
{
	hrtimer_start(&muxq_cores.timer,
		      (u64)max(muxq_cores.period_us, at_least_us) *
			      NSEC_PER_USEC,
		      MUXQ_TIMER_REL);
}

/**
 * muxq_period_start() - see to it that periods run; they stop when demand ends
 */
void muxq_period_start(void)
{
	lockdep_assert_held(&muxq_sched_lock);
	muxq_cores.had_demand = true;
	if (!muxq_cores.ticking)
		muxq_period_arm(0);
	muxq_cores.ticking = true;
}

/**
 * muxq_period_now() - begin a period at once, if possible where it disturbs no worker
 */
void muxq_period_now(void)
{
	unsigned int cpu, here = smp_processor_id();

	muxq_cores.ticking = true;
	for_each_cpu_wrap(cpu, cpu_online_mask, here)
		if (muxq_cpu_open(cpu) && !muxq_cores.holders[cpu].team)
			break;
	muxq_call_period(cpu < nr_cpu_ids ? cpu : here);
}

/**
 * muxq_scan_soon() - have the jobs scanned, as soon as its cost allows
 *
 * Context: any, while there are jobs in groups.
 */
void muxq_scan_soon(void)
{
	s64 delay = READ_ONCE(muxq_cores.next_scan) - ktime_get_ns();

	queue_delayed_work(muxq_jobs_wq, &muxq_cores.scan,
			   delay > 0 ? nsecs_to_jiffies(delay) : 0);
}
