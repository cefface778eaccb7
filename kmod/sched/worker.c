// SPDX-License-Identifier: GPL-2.0-only
/* Joining and leaving a team, and where each worker may run. */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "module.h"
#include "sched.h"

#define MUXQ_REFRESH_BATCH 32
/* Longer than the longest time between two censuses. */
#define MUXQ_JOB_LEASE (2 * HZ)

static DEFINE_HASHTABLE(muxq_workers, 10);

/**
 * muxq_worker_find() - look a task up
 * @task: the task
 *
 * Return: its worker, which the lock keeps alive, or NULL.
 */
struct muxq_worker *muxq_worker_find(const struct task_struct *task)
{
	struct muxq_worker *worker;

	lockdep_assert_held(&muxq_sched.lock);
	hash_for_each_possible(muxq_workers, worker, by_task,
			       (unsigned long)task)
		if (worker->task == task)
			return worker;
	return NULL;
}

/*
 * The team's CPUs only grow, until a refresh has every worker say anew where it
 * may run. Too many cost nothing but a core that is offered in vain.
 */
static void muxq_read_affinity(struct muxq_worker *worker)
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
	team->confined |= !cpumask_subset(&muxq_sched.usable, allowed);
	worker->generation = team->generation;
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

	WRITE_ONCE(team->generation, team->generation + 1);
	team->refreshed = jiffies;
	team->confined = false;
	cpumask_clear(cpus);

	for (state = 0; state < MUXQ_GONE; state++) {
		list_for_each_entry(worker, &team->workers[state], link) {
			const struct cpumask *old = to_cpumask(worker->allowed);

			cpumask_or(cpus, cpus, old);
			team->confined |=
				!cpumask_subset(&muxq_sched.usable, old);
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
 * muxq_worker_unpinned() - MUXQ_IOC_WORKER_UNPINNED
 * @worker: the caller
 */
void muxq_worker_unpinned(struct muxq_worker *worker)
{
	int cpu;

	spin_lock_irq(&muxq_sched.lock);
	cpu = worker->core;
	if (worker->state != MUXQ_GONE)
		muxq_read_affinity(worker);
	if (cpu != MUXQ_NO_CORE &&
	    !cpumask_test_cpu(cpu, to_cpumask(worker->allowed))) {
		muxq_give_up(worker, MUXQ_STRAY);
		muxq_offer(cpu, NULL);
	}
	spin_unlock_irq(&muxq_sched.lock);
}

/**
 * muxq_worker_seen_in_job() - if a task is a worker, leave it to its job for now
 * @task: a thread of a job in a group
 */
void muxq_worker_seen_in_job(struct task_struct *task)
{
	struct muxq_worker *worker;

	spin_lock_irq(&muxq_sched.lock);
	worker = muxq_worker_find(task);
	if (worker && worker->state != MUXQ_GONE && worker->team->group) {
		bool pinned = !muxq_is_in_job(worker);

		worker->job_until = jiffies + MUXQ_JOB_LEASE;
		worker->team->job_until = worker->job_until;
		if (pinned) {
			WRITE_ONCE(worker->generation,
				   worker->team->generation - 1);
			muxq_ask_to_yield(worker);
		}
	}
	spin_unlock_irq(&muxq_sched.lock);
}

static void muxq_worker_free(struct kref *ref)
{
	struct muxq_worker *worker = container_of(ref, struct muxq_worker, ref);

	put_page(virt_to_page(worker->page));
	put_task_struct(worker->task);
	kfree(worker);
}

/**
 * muxq_worker_put() - drop a reference, in process context
 * @worker: the worker
 */
void muxq_worker_put(struct muxq_worker *worker)
{
	kref_put(&worker->ref, muxq_worker_free);
}

static struct muxq_worker *muxq_worker_alloc(struct muxq_team *team)
{
	struct muxq_worker *worker;

	worker = kzalloc(sizeof(*worker) + cpumask_size(), GFP_KERNEL_ACCOUNT);
	if (!worker)
		return NULL;
	worker->page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!worker->page) {
		kfree(worker);
		return NULL;
	}
	worker->page->flags = MUXQ_WORKER_YIELD;
	worker->task = get_task_struct(current);
	worker->team = team;
	worker->core = MUXQ_NO_CORE;
	worker->billed_ns = READ_ONCE(current->se.sum_exec_runtime);
	worker->job_until = jiffies;
	if (team->group && muxq_caller_is_in_job()) {
		worker->job_until += MUXQ_JOB_LEASE;
		worker->page->flags |= MUXQ_WORKER_IN_JOB;
	}
	if (team->cosched)
		worker->usual = MUXQ_LEVEL_PROMPT;
	kref_init(&worker->ref);
	INIT_LIST_HEAD(&worker->call);
	init_completion(&worker->restored);
	return worker;
}

static int muxq_worker_enter(struct muxq_worker *worker)
{
	struct muxq_worker *old = muxq_worker_find(current);
	struct muxq_team *team = worker->team;

	if (old)
		return old->state == MUXQ_GONE ? -EAGAIN : -EBUSY;
	if (!muxq_charge(team->quota, &muxq_user_workers, 1))
		return -EMFILE;

	hash_add(muxq_workers, &worker->by_task, (unsigned long)current);
	list_add(&worker->link, &team->workers[MUXQ_AWAY]);
	team->count[MUXQ_AWAY]++;
	muxq_read_affinity(worker);
	muxq_sched.coscheduled += team->cosched;
	muxq_adjust(worker);
	return 0;
}

/**
 * muxq_worker_join() - make the caller a worker
 * @team: its team
 *
 * Return: the worker, or an error pointer: -EBUSY if the caller is one already,
 * -EAGAIN if it has left but is not yet restored, and -EMFILE at the user's limit.
 */
struct muxq_worker *muxq_worker_join(struct muxq_team *team)
{
	struct muxq_worker *worker = muxq_worker_alloc(team);
	int err;

	if (!worker)
		return ERR_PTR(-ENOMEM);
	spin_lock_irq(&muxq_sched.lock);
	err = muxq_worker_enter(worker);
	spin_unlock_irq(&muxq_sched.lock);
	if (!err)
		return worker;
	muxq_worker_put(worker);
	return ERR_PTR(err);
}

/**
 * muxq_worker_leave() - take a worker out of its team, if it is still in it
 * @worker: the worker
 *
 * @worker->restored completes once the task has its own settings back.
 */
void muxq_worker_leave(struct muxq_worker *worker)
{
	struct muxq_team *team = worker->team;
	int cpu;

	spin_lock_irq(&muxq_sched.lock);
	cpu = worker->core;
	if (worker->state == MUXQ_ASLEEP)
		wake_up_process(worker->task);
	if (worker->state != MUXQ_GONE) {
		muxq_give_up(worker, MUXQ_GONE);
		list_del(&worker->link);
		team->count[MUXQ_GONE]--;
		muxq_uncharge(team->quota, &muxq_user_workers, 1);
		muxq_sched.coscheduled -= team->cosched;
		muxq_adjust(worker);

		/* It may have been woken for work that it never claimed. */
		muxq_team_recount(team);
		muxq_offer(cpu, NULL);
		muxq_feed(team);
		muxq_pass_on_stop(team);
	}
	spin_unlock_irq(&muxq_sched.lock);
}
