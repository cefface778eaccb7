// SPDX-License-Identifier: GPL-2.0-only
/*
 * The jobs in groups, once a period: their bills, their demand, and where their
 * threads may run. A module cannot list a cgroup, so this walks over every task.
 */
#include <linux/sched/signal.h>

#include "billing.h"
#include "confine.h"
#include "cores.h"
#include "scan.h"

/* With so many tasks that a scan is slow, it takes one part in this of a CPU. */
#define MUXQ_SCAN_SPACING 20
/* A scan that was only kept waiting must not put the next off for long. */
#define MUXQ_SCAN_GAP_MAX_NS (200 * NSEC_PER_MSEC)
/* How often to check for what nothing reports: a new thread, or a changed cpuset. */
#define MUXQ_RECOUNT_NS (100 * NSEC_PER_MSEC)

static void muxq_count_threads(void)
{
	struct task_struct *process, *task;
	struct muxq_job_cache cache = {};

	rcu_read_lock();
	for_each_process_thread(process, task) {
		struct muxq_job *job = muxq_job_of(task, &cache);

		if (!job || READ_ONCE(task->flags) & PF_EXITING)
			continue;
		job->threads++;
		job->runnable += task_is_running(task);
		job->on_cpu |= READ_ONCE(task->on_cpu);
	}
	rcu_read_unlock();
}

/* Returns whether it may have work, or is due to be counted anyway. */
static bool muxq_scan_begin(struct muxq_job *job, u64 now)
{
	job->elapsed_ns = now - job->measured_at ?: 1;
	job->used_ns = muxq_job_measure(job);
	job->confining = now - job->confined_at >= MUXQ_RECOUNT_NS;
	job->threads = 0;
	job->runnable = 0;
	job->on_cpu = false;
	return job->used_ns || job->demand || job->confining;
}

static void muxq_scan_demand(struct muxq_job *job)
{
	struct muxq_team *team = job->team;
	struct muxq_group *group = team->group;
	/* Linux counts CPU time by the tick, so a job can seem to have had more. */
	u32 cores = DIV64_U64_ROUND_CLOSEST(job->used_ns,
					    job->elapsed_ns + TICK_NSEC);

	job->confining |= job->threads && !team->threads;
	/* A throttled thread is runnable, but has no use for a core. */
	if (!job->used_ns && !job->on_cpu)
		job->runnable = 0;

	spin_lock_irq(&muxq_sched_lock);
	muxq_bill_use(group, job->used_ns, max(cores, group->cores));
	team->threads = job->threads;
	/* Frozen threads cannot show that they have work. */
	if (!job->frozen_until)
		job->demand = muxq_job_demand(job->runnable, job->used_ns,
					      job->elapsed_ns,
					      group->share.entitlement);
	muxq_set_job_demand(team, job->demand);
	spin_unlock_irq(&muxq_sched_lock);
}

/* Opens to a job the cores that its group has, and those that it would get if it asked. */
static void muxq_scan_place(struct muxq_job *job)
{
	struct muxq_group *group = job->team->group;
	static cpumask_t open;
	unsigned int cpu;

	spin_lock_irq(&muxq_sched_lock);
	cpumask_clear(&open);
	for_each_cpu(cpu, &muxq_cores.usable) {
		struct muxq_group *holder = muxq_holding_group(cpu);

		if (!holder || holder == group ||
		    (muxq_group_surplus(group) < 0 &&
		     muxq_group_surplus(holder) > 0))
			__cpumask_set_cpu(cpu, &open);
	}
	spin_unlock_irq(&muxq_sched_lock);
	job->confining |= !cpumask_equal(&open, job->open) ||
			  (job->intruders && job->used_ns);
	cpumask_copy(job->open, &open);
}

/* A job that works on the cores of others is frozen for most of the time. */
static void muxq_scan_pause(struct muxq_job *job, u64 now)
{
	u64 pause = 0;

	if (job->intruders && now < job->frozen_until)
		return;
	if (!job->frozen_until && job->intruders &&
	    (job->intruder_runnable || job->intruders >= job->team->threads))
		pause = muxq_intruder_pause(job->used_ns, job->elapsed_ns);
	if (pause || job->frozen_until)
		muxq_freezer_set(job->freezer, pause, NULL);
	job->frozen_until = pause ? now + pause : 0;
}

static void muxq_scan_jobs(struct work_struct *work)
{
	bool counting = false, confining = false;
	struct muxq_job *job;
	u64 now, gap;

	/* It was asked for while the last one was under way. */
	if (ktime_get_ns() + TICK_NSEC < muxq_cores.next_scan) {
		muxq_scan_soon();
		return;
	}

	mutex_lock(&muxq_jobs_mutex);
	muxq_jobs_sweep();
	now = ktime_get_ns();
	muxq_jobs_update_usage();
	for_each_job_in_a_group(job)
		counting |= muxq_scan_begin(job, now);
	if (counting) {
		muxq_count_threads();
		for_each_job_in_a_group(job)
			muxq_scan_demand(job);
	}

	for_each_job_in_a_group(job) {
		muxq_scan_place(job);
		confining |= job->confining;
	}
	if (confining)
		muxq_confine(false);
	for_each_job_in_a_group(job)
		muxq_scan_pause(job, now);
	mutex_unlock(&muxq_jobs_mutex);

	gap = min_t(u64, (ktime_get_ns() - now) * MUXQ_SCAN_SPACING,
		    MUXQ_SCAN_GAP_MAX_NS);
	WRITE_ONCE(muxq_cores.next_scan, ktime_get_ns() + gap);
}

/**
 * muxq_scan_release() - settle a job's bill, and give its threads their CPUs back
 * @job: one in a group, which is about to end
 */
void muxq_scan_release(struct muxq_job *job)
{
	struct muxq_job *other;
	u64 used;

	muxq_jobs_update_usage();
	used = muxq_job_measure(job);
	spin_lock_irq(&muxq_sched_lock);
	muxq_bill_use(job->team->group, used, job->team->group->cores);
	muxq_set_job_demand(job->team, 0);
	spin_unlock_irq(&muxq_sched_lock);

	for_each_job_in_a_group(other)
		other->confining = other == job;
	muxq_confine(true);
	/* For what was forked meanwhile. */
	if (muxq_cgroup_populated(&job->cgroup))
		muxq_confine(true);
}

void __init muxq_scan_init(void)
{
	INIT_DELAYED_WORK(&muxq_cores.scan, muxq_scan_jobs);
}

/**
 * muxq_scan_exit() - stop, once there are no jobs
 */
void muxq_scan_exit(void)
{
	cancel_delayed_work_sync(&muxq_cores.scan);
}
