// SPDX-License-Identifier: GPL-2.0-only
/* The groups and the cores, and calling for a period or a census. */
#include "board.h"
#include "sched/job.h"
#include "sched/thread.h"

struct muxq_cores muxq_cores = {
	.hungry_groups = LIST_HEAD_INIT(muxq_cores.hungry_groups),
	.period_us = MUXQ_PERIOD_DEFAULT_US,
};

/* Periods reorder the groups, so this needs the spinlock. */
struct muxq_group *muxq_group_find(const char *name, u32 *index)
{
	lockdep_assert_held(&muxq_sched_lock);
	for (*index = 0; *index < muxq_cores.board.nr_claims; ++*index)
		if (!strcmp(kobject_name(&muxq_group_at(*index)->kobj), name))
			return muxq_group_at(*index);
	return NULL;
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
	muxq_cores.stirred = true;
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
 * muxq_census_soon() - have a census taken, as soon as its cost allows
 *
 * Context: any, while there are jobs in groups.
 */
void muxq_census_soon(void)
{
	s64 delay = READ_ONCE(muxq_cores.next_census) - ktime_get_ns();

	queue_delayed_work(muxq_jobs_wq, &muxq_cores.census,
			   delay > 0 ? nsecs_to_jiffies(delay) : 0);
}
