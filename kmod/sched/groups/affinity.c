// SPDX-License-Identifier: GPL-2.0-only
/* Where the workers of a group may run. */
#include "affinity.h"

#define MUXQ_REFRESH_BATCH 32
/* Longer than the longest time between two scans. */
#define MUXQ_JOB_LEASE (2 * HZ)

/**
 * muxq_read_affinity() - note where the caller may run
 * @worker: the caller
 *
 * The team's CPUs only grow, until a refresh has every worker say anew where it
 * may run. Too many cost nothing but a core that is offered in vain.
 */
void muxq_read_affinity(struct muxq_worker *worker)
{
	struct cpumask *allowed = to_cpumask(worker->allowed);
	struct muxq_team *team = worker->team;

	/* Another task may be setting it, and could as well do so just after. */
	data_race(cpumask_and(allowed, &current->cpus_mask, cpu_active_mask));
	/* What it has now is its job's. If that ends, pinning it will tell. */
	if (muxq_is_in_job(worker)) {
		cpumask_copy(allowed, cpu_active_mask);
		team->job_until = worker->job_until;
	}
	cpumask_or(to_cpumask(team->cpus), to_cpumask(team->cpus), allowed);
	team->confined |= !cpumask_subset(&muxq_cores.usable, allowed);
	WRITE_ONCE(worker->stale, false);
	worker->move_to = MUXQ_NO_CORE;
}

/**
 * muxq_team_refresh() - have each worker of a team find out where it may run
 * @team: a team in a group
 */
void muxq_team_refresh(struct muxq_team *team)
{
	struct cpumask *cpus = to_cpumask(team->cpus);
	struct muxq_worker *worker;
	u32 left = MUXQ_REFRESH_BATCH;
	enum muxq_state state;

	team->refreshed = jiffies;
	team->confined = false;
	cpumask_clear(cpus);

	for (state = 0; state < MUXQ_GONE; state++) {
		list_for_each_entry(worker, &team->workers[state], link) {
			const struct cpumask *old = to_cpumask(worker->allowed);

			cpumask_or(cpus, cpus, old);
			team->confined |=
				!cpumask_subset(&muxq_cores.usable, old);
			WRITE_ONCE(worker->stale, true);
			muxq_ask_to_yield(worker);
		}
	}

	/* Those that have slept longest. The next refresh will take others. */
	list_for_each_entry_reverse(worker, &team->workers[MUXQ_ASLEEP], link) {
		if (!team->wanted || !left--)
			break;
		wake_up_process(worker->task);
	}
}

/**
 * muxq_leave_to_job() - for now, let a worker's job get its cores and its bill
 * @worker: a thread of a job in a group
 */
void muxq_leave_to_job(struct muxq_worker *worker)
{
	worker->job_until = jiffies + MUXQ_JOB_LEASE;
	worker->team->job_until = worker->job_until;
}

/**
 * muxq_worker_seen_in_job() - if a task is a group's worker, leave it to its job
 * @task: a thread of a job in a group
 */
void muxq_worker_seen_in_job(struct task_struct *task)
{
	struct muxq_worker *worker;

	spin_lock_irq(&muxq_sched_lock);
	worker = muxq_worker_find(task);
	if (worker && worker->state != MUXQ_GONE && worker->team->group) {
		if (!muxq_is_in_job(worker)) {
			WRITE_ONCE(worker->stale, true);
			muxq_ask_to_yield(worker);
		}
		muxq_leave_to_job(worker);
	}
	spin_unlock_irq(&muxq_sched_lock);
}
