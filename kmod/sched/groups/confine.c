// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping a job's threads to its group's cores, as a cpuset would.
 *
 * set_cpus_allowed_ptr() ignores cpusets, so we read each thread's. Its CPUs follow
 * from that, its own affinity and its job's cores. So if one of those changes under
 * us, the next pass mends it. A process that has left its job gets its CPUs back.
 */
#include <linux/sched/isolation.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "affinity.h"
#include "compat/compat.h"
#include "confine.h"
#include "cores.h"

/* Room for those that have started since they were counted. */
#define MUXQ_SPARE_THREADS 64
/* Longer than the longest time between two passes for a job. */
#define MUXQ_LATELY_NS (2 * NSEC_PER_SEC)

struct muxq_thread {
	struct task_struct *task;
	struct muxq_job *job;
	bool releasing;
};

/* Under muxq_jobs_mutex. */
static cpumask_t muxq_usable, muxq_cpuset, muxq_target, muxq_scratch;
/* The job of each process at that job's last pass, by the id of the process. */
static DEFINE_XARRAY(muxq_confined);

/* For a process that is in no job: the one whose CPUs it still has, or has inherited. */
static struct muxq_job *muxq_job_left(struct task_struct *process, u64 now)
{
	u64 forked_at = U64_MAX;
	struct muxq_job *job;

	for (;;) {
		job = xa_load(&muxq_confined, process->tgid);
		if (job)
			return forked_at > job->confined_at ? job : NULL;
		forked_at = process->start_time;
		if (forked_at + MUXQ_LATELY_NS < now || !process->tgid)
			return NULL;
		process = READ_ONCE(
			rcu_dereference(process->real_parent)->group_leader);
	}
}

/* Returns how many threads the jobs that are confining have, and takes up to @room. */
static u32 muxq_collect(struct muxq_thread *threads, u32 room, bool releasing)
{
	struct muxq_job_cache cache = {};
	struct task_struct *process, *task;
	u64 now = ktime_get_ns();
	u32 count = 0;

	rcu_read_lock();
	for_each_process_thread(process, task) {
		struct muxq_job *in = muxq_job_of(task, &cache);
		struct muxq_job *job = in ?: muxq_job_left(process, now);

		if (!job || !job->confining ||
		    READ_ONCE(task->policy) == SCHED_DEADLINE ||
		    READ_ONCE(task->flags) & (PF_EXITING | PF_NO_SETAFFINITY))
			continue;
		if (count < room)
			threads[count] =
				(struct muxq_thread){ get_task_struct(task),
						      job, releasing || !in };
		count++;
	}
	rcu_read_unlock();
	return count;
}

/* Returns them all with references held, or NULL. @count begins as a guess. */
static struct muxq_thread *muxq_collect_all(u32 *count, bool releasing)
{
	struct muxq_thread *threads;
	u32 room;

	for (;;) {
		room = 2 * *count + MUXQ_SPARE_THREADS;
		threads = kvmalloc_array(room, sizeof(*threads), GFP_KERNEL);
		*count = threads ? muxq_collect(threads, room, releasing) : 0;
		if (*count <= room)
			return threads;
		while (room--)
			put_task_struct(threads[room].task);
		kvfree(threads);
	}
}

/* Narrows @cpus to those that @to has, unless none would be left. */
static bool muxq_narrow(struct cpumask *cpus, const struct cpumask *to)
{
	return cpumask_intersects(cpus, to) && cpumask_and(cpus, cpus, to);
}

/* Sets muxq_target for the threads of @job that have the CPUs muxq_cpuset. */
static void muxq_set_target(struct muxq_job *job, bool releasing)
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

/* Returns whether its CPUs have changed. */
static bool muxq_keep_to_target(struct task_struct *task, bool releasing)
{
	/* From Linux 6.2, this is what it asked of sched_setaffinity(). */
	const struct cpumask *own;
	bool there;

	raw_spin_lock_irq(&task->pi_lock);
	own = task->user_cpus_ptr;
	/* Once released, it may have isolated CPUs too. */
	cpumask_copy(&muxq_scratch,
		     own && releasing ? &muxq_cpuset : &muxq_target);
	if (own)
		muxq_narrow(&muxq_scratch, own);
	there = cpumask_equal(&task->cpus_mask, &muxq_scratch);
	raw_spin_unlock_irq(&task->pi_lock);
	return !there && !set_cpus_allowed_ptr(task, &muxq_scratch);
}

static bool muxq_intrudes(struct task_struct *task, struct muxq_job *job)
{
	/* Anyone may change the affinity, so even a locked answer could be stale. */
	data_race(cpumask_and(&muxq_scratch, &task->cpus_mask, &muxq_usable));
	return !cpumask_subset(&muxq_scratch, job->open);
}

static void muxq_confine_threads(struct muxq_thread *threads, u32 count,
				 bool ending)
{
	struct cgroup_subsys_state *css, *last = NULL;
	bool known = false;
	u32 i;

	for (i = 0; i < count; i++) {
		struct task_struct *task = threads[i].task;
		struct muxq_job *job = threads[i].job;
		bool releasing = threads[i].releasing, changed;

		css = muxq_get_cpuset(task);
		if (!i || css != last || job != threads[i - 1].job ||
		    releasing != threads[i - 1].releasing) {
			known = muxq_cgroup_cpuset(&job->cgroup, css,
						   &muxq_cpuset);
			if (known)
				muxq_set_target(job, releasing);
		}
		if (last)
			css_put(last);
		last = css;

		if (!releasing)
			muxq_worker_seen_in_job(task);
		changed = known && muxq_keep_to_target(task, releasing);
		/* One that has left may have forked just before. */
		if (!releasing || (changed && !ending))
			xa_store(&muxq_confined, task->tgid, job, GFP_KERNEL);
		if (!releasing && muxq_intrudes(task, job)) {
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
	u64 now = ktime_get_ns();
	struct muxq_thread *threads;
	struct muxq_job *job;
	unsigned long id;
	u32 count = 0;

	lockdep_assert_held(&muxq_jobs_mutex);
	for_each_job_in_a_group(job) {
		if (!job->confining)
			continue;
		count += job->threads;
		cpumask_clear(job->reach);
		job->intruders = 0;
		job->intruder_runnable = false;
	}
	spin_lock_irq(&muxq_sched_lock);
	cpumask_copy(&muxq_usable, &muxq_cores.usable);
	spin_unlock_irq(&muxq_sched_lock);

	threads = muxq_collect_all(&count, releasing);
	xa_for_each(&muxq_confined, id, job)
		if (job->confining)
			xa_erase(&muxq_confined, id);
	if (!threads)
		return;
	muxq_confine_threads(threads, count, releasing);
	kvfree(threads);

	for_each_job_in_a_group(job) {
		if (!job->confining)
			continue;
		job->confined_at = now;
		spin_lock_irq(&muxq_sched_lock);
		muxq_set_job_cpus(job->team, job->reach);
		spin_unlock_irq(&muxq_sched_lock);
	}
}
