// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping a job's threads to its group's cores, as a cpuset would.
 *
 * set_cpus_allowed_ptr() ignores cpusets, so we read each thread's. Nothing is
 * remembered of a thread: its CPUs follow from its cpuset, its own affinity and
 * its job's cores. So if one of those changes under us, the next pass mends it.
 */
#include <linux/sched/isolation.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "job.h"

/* Room for those that start between the count and the collection. */
#define MUXQ_SPARE_THREADS 64

struct muxq_thread {
	struct task_struct *task;
	struct muxq_job *job;
};

/* Under muxq_jobs_mutex. */
static cpumask_t muxq_usable, muxq_cpuset, muxq_target, muxq_scratch;

/* Returns how many threads the jobs that are confining have, and takes up to @room. */
static u32 muxq_collect(struct muxq_thread *threads, u32 room)
{
	struct task_struct *process, *task;
	struct cgroup *cgrp = NULL;
	struct muxq_job *job = NULL;
	u32 count = 0;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (task_dfl_cgroup(task) != cgrp) {
			cgrp = task_dfl_cgroup(task);
			job = muxq_job_of(cgrp);
		}
		if (!job || !job->confining ||
		    READ_ONCE(task->policy) == SCHED_DEADLINE ||
		    READ_ONCE(task->flags) & (PF_EXITING | PF_NO_SETAFFINITY))
			continue;
		if (count < room)
			threads[count] =
				(struct muxq_thread){ get_task_struct(task),
						      job };
		count++;
	}
	rcu_read_unlock();
	return count;
}

/* Narrows @cpus to those that @to has, unless none would be left. */
static bool muxq_narrow(struct cpumask *cpus, const struct cpumask *to)
{
	return cpumask_intersects(cpus, to) && cpumask_and(cpus, cpus, to);
}

/* Sets muxq_target for the threads of @job that have the CPUs muxq_cpuset. */
static void muxq_aim(struct muxq_job *job, bool releasing)
{
	const struct cpumask *ordinary = housekeeping_cpumask(HK_TYPE_DOMAIN);

	cpumask_copy(&muxq_target, &muxq_cpuset);
	if (releasing) {
		muxq_narrow(&muxq_target, ordinary);
		return;
	}
	/* isolcpus= keeps tasks off a CPU, unless it is managed too. */
	cpumask_or(&muxq_scratch, ordinary, &muxq_usable);
	muxq_narrow(&muxq_target, &muxq_scratch);
	cpumask_or(job->reach, job->reach, &muxq_target);

	cpumask_andnot(&muxq_scratch, &muxq_target, &muxq_usable);
	if (!muxq_narrow(&muxq_target, job->open))
		muxq_narrow(&muxq_target, &muxq_scratch);
}

static void muxq_keep_to_target(struct task_struct *task)
{
	bool there;

	cpumask_copy(&muxq_scratch, &muxq_target);
	raw_spin_lock_irq(&task->pi_lock);
	/* From Linux 6.2, this is what it asked of sched_setaffinity(). */
	if (task->user_cpus_ptr)
		muxq_narrow(&muxq_scratch, task->user_cpus_ptr);
	there = cpumask_equal(&task->cpus_mask, &muxq_scratch);
	raw_spin_unlock_irq(&task->pi_lock);
	if (!there)
		set_cpus_allowed_ptr(task, &muxq_scratch);
}

static bool muxq_intrudes(struct task_struct *task, struct muxq_job *job)
{
	/* Anyone may change the affinity, so even a locked answer could be stale. */
	data_race(cpumask_and(&muxq_scratch, &task->cpus_mask, &muxq_usable));
	return !cpumask_subset(&muxq_scratch, job->open);
}

static void muxq_confine_threads(struct muxq_thread *threads, u32 count,
				 bool releasing)
{
	struct cgroup_subsys_state *css, *last = NULL;
	bool known = false;
	u32 i;

	for (i = 0; i < count; i++) {
		struct task_struct *task = threads[i].task;
		struct muxq_job *job = threads[i].job;

		css = muxq_get_cpuset(task);
		if (!i || css != last || job != threads[i - 1].job) {
			known = muxq_cgroup_cpuset(&job->cgroup, css,
						   &muxq_cpuset);
			if (known)
				muxq_aim(job, releasing);
		}
		if (last)
			css_put(last);
		last = css;

		muxq_worker_seen_in_job(task);
		if (known)
			muxq_keep_to_target(task);
		if (muxq_intrudes(task, job)) {
			job->intruders++;
			job->intruder_runnable |= task_is_running(task);
		}
		put_task_struct(task);
		cond_resched();
	}
	if (last)
		css_put(last);
}

/**
 * muxq_confine() - set the CPUs of the threads of each job that is confining
 * @releasing: give them all that their cpusets have
 */
void muxq_confine(bool releasing)
{
	struct muxq_thread *threads;
	struct muxq_job *job;
	u32 room, count;

	lockdep_assert_held(&muxq_jobs_mutex);
	for_each_job_in_a_group(job) {
		if (!job->confining)
			continue;
		cpumask_clear(job->reach);
		job->intruders = 0;
		job->intruder_runnable = false;
	}
	spin_lock_irq(&muxq_sched.lock);
	cpumask_copy(&muxq_usable, &muxq_sched.usable);
	spin_unlock_irq(&muxq_sched.lock);

	room = muxq_collect(NULL, 0) + MUXQ_SPARE_THREADS;
	threads = kvmalloc_array(room, sizeof(*threads), GFP_KERNEL);
	if (!threads)
		return;
	count = muxq_collect(threads, room);
	muxq_confine_threads(threads, min(count, room), releasing);
	kvfree(threads);

	for_each_job_in_a_group(job) {
		if (!job->confining)
			continue;
		job->confined_at = ktime_get_ns();
		spin_lock_irq(&muxq_sched.lock);
		muxq_set_job_cpus(job->team, job->reach);
		spin_unlock_irq(&muxq_sched.lock);
	}
}
