// SPDX-License-Identifier: GPL-2.0-only
/*
 * The jobs in groups, once a period: their bills, their demand, and where their
 * threads may run. A module cannot list a cgroup, so this walks over every task.
 */
#include <linux/sched/signal.h>

#include "job.h"

/* With so many tasks that a census is slow, it takes one part in this of a CPU. */
#define MUXQ_CENSUS_SPACING 20
/* A census that was only kept waiting must not put the next off for long. */
#define MUXQ_CENSUS_GAP_MAX_NS (200 * NSEC_PER_MSEC)
/* How often to look for what nothing reports: a new thread, or a changed cpuset. */
#define MUXQ_RECOUNT_NS (100 * NSEC_PER_MSEC)

static void muxq_census(struct work_struct *work);
static DECLARE_DELAYED_WORK(muxq_census_work, muxq_census);
static u64 muxq_next_census;

/**
 * muxq_census_soon() - have a census taken, as soon as its cost allows
 *
 * Context: any, while there are jobs in groups.
 */
void muxq_census_soon(void)
{
	s64 delay = READ_ONCE(muxq_next_census) - ktime_get_ns();

	queue_delayed_work(muxq_jobs_wq, &muxq_census_work,
			   delay > 0 ? nsecs_to_jiffies(delay) : 0);
}

static void muxq_count_threads(void)
{
	struct task_struct *process, *task;
	struct cgroup *cgrp = NULL;
	struct muxq_job *job = NULL;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (task_dfl_cgroup(task) != cgrp) {
			cgrp = task_dfl_cgroup(task);
			job = muxq_job_of(cgrp);
		}
		if (!job || READ_ONCE(task->flags) & PF_EXITING)
			continue;
		job->threads++;
		job->runnable += task_is_running(task);
		job->on_cpu |= READ_ONCE(task->on_cpu);
	}
	rcu_read_unlock();
}

/* Returns whether it may have work, or is due to be counted anyway. */
static bool muxq_census_begin(struct muxq_job *job, u64 now)
{
	bool had_work = job->runnable;

	job->elapsed_ns = now - job->measured_at ?: 1;
	job->used_ns = muxq_job_measure(job);
	job->confining = now - job->confined_at >= MUXQ_RECOUNT_NS;
	job->threads = 0;
	job->runnable = 0;
	job->on_cpu = false;
	return job->used_ns || had_work || job->confining;
}

static void muxq_census_demand(struct muxq_job *job)
{
	struct muxq_team *team = job->team;
	struct muxq_group *group = team->group;
	u32 cores = DIV64_U64_ROUND_CLOSEST(job->used_ns, job->elapsed_ns);

	muxq_bill_use(group, job->used_ns, max(cores, group->cores));
	job->confining |= job->threads && !team->threads;
	team->threads = job->threads;
	/* Frozen threads cannot show that they have work. */
	if (job->frozen_until)
		return;
	/* A throttled thread is runnable, but has no use for a core. */
	if (!job->used_ns && !job->on_cpu)
		job->runnable = 0;
	muxq_set_job_demand(team, muxq_job_demand(job->runnable, job->used_ns,
						  job->elapsed_ns,
						  group->claim.entitlement));
}

/* The cores that a group has, and those that it would get if it asked. */
static void muxq_open_cores(struct muxq_group *group, struct cpumask *open)
{
	unsigned int cpu;

	cpumask_clear(open);
	for_each_cpu(cpu, &muxq_sched.usable) {
		struct muxq_group *holder = muxq_holding_group(cpu);

		if (!holder || holder == group ||
		    (muxq_group_surplus(group) < 0 &&
		     muxq_group_surplus(holder) > 0))
			__cpumask_set_cpu(cpu, open);
	}
}

/* A job that has nowhere to run but on the cores of others is frozen for most of the time. */
static void muxq_census_place(struct muxq_job *job, u64 now)
{
	const struct cpumask *cpus = to_cpumask(job->team->cpus);
	static cpumask_t open;
	u64 pause = 0;

	muxq_open_cores(job->team->group, &open);
	job->confining |= !cpumask_equal(&open, job->open);
	cpumask_copy(job->open, &open);

	if (!cpumask_empty(cpus) && cpumask_subset(cpus, &muxq_sched.usable) &&
	    !cpumask_intersects(cpus, &open)) {
		if (now < job->frozen_until)
			return;
		if (!job->frozen_until)
			pause = muxq_intruder_pause(job->used_ns,
						    job->elapsed_ns);
	}
	if (pause || job->frozen_until)
		muxq_freezer_set(job->freezer, pause, NULL);
	job->frozen_until = pause ? now + pause : 0;
}

static void muxq_census(struct work_struct *work)
{
	u64 now;
	bool counting = false, confining = false;
	struct muxq_job *job;

	mutex_lock(&muxq_jobs_mutex);
	muxq_jobs_sweep();
	now = ktime_get_ns();
	for_each_job_in_a_group(job) counting |= muxq_census_begin(job, now);
	if (counting)
		muxq_count_threads();

	for_each_job_in_a_group(job)
	{
		spin_lock_irq(&muxq_sched.lock);
		if (counting)
			muxq_census_demand(job);
		spin_unlock_irq(&muxq_sched.lock);
	}
	for_each_job_in_a_group(job)
	{
		spin_lock_irq(&muxq_sched.lock);
		muxq_census_place(job, now);
		spin_unlock_irq(&muxq_sched.lock);
		confining |= job->confining;
	}
	if (confining)
		muxq_confine(false);

	WRITE_ONCE(muxq_next_census,
		   now + min_t(u64,
			       (ktime_get_ns() - now) * MUXQ_CENSUS_SPACING,
			       MUXQ_CENSUS_GAP_MAX_NS));
	mutex_unlock(&muxq_jobs_mutex);
}

/**
 * muxq_census_release() - settle a job's bill, and give its threads their CPUs back
 * @job: one in a group, which is about to end
 */
void muxq_census_release(struct muxq_job *job)
{
	u64 used = muxq_job_measure(job);
	struct muxq_job *other;

	spin_lock_irq(&muxq_sched.lock);
	muxq_bill_use(job->team->group, used, job->team->group->cores);
	muxq_set_job_demand(job->team, 0);
	spin_unlock_irq(&muxq_sched.lock);

	if (!muxq_cgroup_populated(&job->cgroup))
		return;
	for_each_job_in_a_group(other) other->confining = other == job;
	/* The second time, for what was forked during the first. */
	muxq_confine(true);
	muxq_confine(true);
}

/**
 * muxq_census_exit() - stop, once there are no jobs
 */
void muxq_census_exit(void)
{
	cancel_delayed_work_sync(&muxq_census_work);
}
