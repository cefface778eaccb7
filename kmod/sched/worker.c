// SPDX-License-Identifier: GPL-2.0-only
/* Making, finding and freeing workers. */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "worker.h"

__cacheline_aligned_in_smp DEFINE_SPINLOCK(muxq_sched_lock);

static DEFINE_HASHTABLE(muxq_workers, 10);
static u32 muxq_coscheduled;

/**
 * muxq_worker_alloc() - make a worker of the caller, in no list yet
 * @team: its team
 * @cosched: whether it gets a short slice
 *
 * Return: the worker, or NULL.
 */
struct muxq_worker *muxq_worker_alloc(struct muxq_team *team, bool cosched)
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
	worker->usual = cosched ? MUXQ_LEVEL_PROMPT : MUXQ_LEVEL_OWN;
	worker->core = MUXQ_NO_CORE;
	worker->move_to = MUXQ_NO_CORE;
	kref_init(&worker->ref);
	INIT_LIST_HEAD(&worker->nap_link);
	INIT_LIST_HEAD(&worker->call);
	init_completion(&worker->restored);
	return worker;
}

static void muxq_worker_free(struct kref *ref)
{
	struct muxq_worker *worker = container_of(ref, struct muxq_worker, ref);

	put_page(virt_to_page(worker->page));
	put_task_struct(worker->task);
	kfree_rcu(worker, rcu);
}

/**
 * muxq_worker_put() - drop a reference, in process context
 * @worker: the worker
 */
void muxq_worker_put(struct muxq_worker *worker)
{
	kref_put(&worker->ref, muxq_worker_free);
}

/**
 * muxq_worker_find() - look a task up
 * @task: the task
 *
 * Context: under muxq_sched_lock, or RCU.
 * Return: its worker or NULL. Under RCU it may have lost its last reference.
 */
struct muxq_worker *muxq_worker_find(const struct task_struct *task)
{
	struct muxq_worker *worker;

	hash_for_each_possible_rcu(muxq_workers, worker, by_task,
				   (unsigned long)task,
				   lockdep_is_held(&muxq_sched_lock))
		if (worker->task == task)
			return worker;
	return NULL;
}

void muxq_worker_list(struct muxq_worker *worker)
{
	lockdep_assert_held(&muxq_sched_lock);
	hash_add_rcu(muxq_workers, &worker->by_task,
		     (unsigned long)worker->task);
	muxq_coscheduled += worker->usual == MUXQ_LEVEL_PROMPT;
}

/**
 * muxq_worker_unlist() - forget a worker, unless that has been done
 * @worker: one that has left, and has its own settings back
 */
void muxq_worker_unlist(struct muxq_worker *worker)
{
	lockdep_assert_held(&muxq_sched_lock);
	if (!hash_hashed(&worker->by_task))
		return;
	hash_del_rcu(&worker->by_task);
	muxq_coscheduled -= worker->usual == MUXQ_LEVEL_PROMPT;
	complete_all(&worker->restored);
}

u32 muxq_count_coscheduled(void)
{
	return muxq_coscheduled;
}

/**
 * muxq_is_blocked() - whether a worker that is not in its wait has no use for a CPU
 * @worker: the worker
 *
 * A worker keeps its core through short sleeps in a handler. Kept through
 * long ones, the core might be just what the awaited thing needs.
 *
 * Return: true if it sleeps, and has not run since the last call.
 */
bool muxq_is_blocked(struct muxq_worker *worker)
{
	unsigned int state = READ_ONCE(worker->task->__state);
	u64 before = worker->runtime_ns;

	worker->runtime_ns = READ_ONCE(worker->task->se.sum_exec_runtime);
	return state != TASK_RUNNING && state != TASK_WAKING &&
	       worker->runtime_ns == before;
}
