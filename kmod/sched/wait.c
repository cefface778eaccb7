// SPDX-License-Identifier: GPL-2.0-only
/*
 * A worker's wait: for work, and for a core to do it on.
 *
 * A team's sleepers are not on their queue's lanes. It has one stand-in for them, for
 * as long as the team lasts. So the core is found by whoever brings the work, and
 * nobody has to be woken only to be told to wait.
 */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "core/extension.h"
#include "core/wait.h"
#include "gang.h"

/**
 * muxq_pass_on_stop() - if a team's queue is stopped, wake one of its sleepers
 * @team: the team
 *
 * Each worker calls this as it leaves its wait, and so all are woken in the end.
 */
void muxq_pass_on_stop(struct muxq_team *team)
{
	struct muxq_worker *worker;

	worker = list_first_entry_or_null(&team->workers[MUXQ_ASLEEP],
					  struct muxq_worker, link);
	if (worker && muxq_stopped(team->queue))
		wake_up_process(worker->task);
}

/**
 * muxq_stand_in_wake() - a queue has work for one more worker, or has stopped
 * @wait: the team's stand-in
 * @mode: unused
 * @sync: unused
 * @key: unused
 *
 * Context: any, with the queue's spinlock held.
 * Return: 0.
 */
int muxq_stand_in_wake(struct wait_queue_entry *wait, unsigned int mode,
		       int sync, void *key)
{
	struct muxq_team *team = container_of(wait, struct muxq_team, stand_in);
	bool stopped = muxq_stopped(team->queue);

	/* Pairs with muxq_team_recount(): it sees the work, or this its store. */
	smp_mb();
	/* Spares a flood the global lock. Sleepers come under the queue's. */
	if (READ_ONCE(team->all_wanted) && !stopped)
		return 0;

	spin_lock(&muxq_sched.lock);
	if (stopped) {
		muxq_pass_on_stop(team);
	} else {
		muxq_set_wanted(team, team->wanted + 1);
		muxq_feed(team);
	}
	spin_unlock(&muxq_sched.lock);
	return 0;
}

/**
 * muxq_team_recount() - measure the work that waits in a team's queue
 * @team: the team
 */
void muxq_team_recount(struct muxq_team *team)
{
	if (!team->count[MUXQ_ASLEEP])
		return;
	WRITE_ONCE(team->all_wanted, false);
	/* Pairs with the barrier in muxq_stand_in_wake(). */
	smp_mb();
	muxq_set_wanted(team, muxq_work_waiting(team->queue,
						team->count[MUXQ_ASLEEP]));
}

static bool muxq_may_go_on(struct muxq_worker *worker)
{
	return READ_ONCE(worker->state) == MUXQ_RUNNING &&
	       !READ_ONCE(worker->turn_over);
}

static bool muxq_may_look(struct muxq_worker *worker)
{
	return muxq_may_go_on(worker) || READ_ONCE(worker->guest);
}

static void muxq_park(struct muxq_worker *worker, bool idle)
{
	struct muxq_team *team = worker->team;
	int cpu = worker->core;

	muxq_switch_obeyed(&worker->switching);
	if (worker->state == MUXQ_STRAY && team->group) {
		muxq_bill_stray(worker);
		/* It is in nobody's way on a CPU that is not managed. */
		WRITE_ONCE(worker->guest,
			   !idle && !team->group->cores &&
				   !cpumask_test_cpu(smp_processor_id(),
						     &muxq_sched.usable));
		if (worker->guest)
			return;
	}
	if (worker->state != MUXQ_ASLEEP)
		muxq_give_up(worker, MUXQ_ASLEEP);
	if (!idle)
		muxq_team_recount(team);
	muxq_set_wanted(team, idle ? 0 : max(team->wanted, 1U));
	/* The end of a turn is a matter within the group. */
	muxq_offer(cpu, idle ? NULL : team->group);
	muxq_feed(team);
}

/* Returns whether the worker should sleep, and then has set its task's state. */
static bool muxq_prepare_to_sleep(struct muxq_worker *worker, bool idle)
{
	unsigned long flags;
	bool asleep;

	spin_lock_irqsave(&muxq_sched.lock, flags);
	if (worker->state != MUXQ_GONE && (idle || !muxq_may_look(worker)))
		muxq_park(worker, idle);
	asleep = worker->state == MUXQ_ASLEEP && !muxq_is_stale(worker) &&
		 !muxq_stopped(worker->team->queue);
	if (asleep)
		__set_current_state(TASK_INTERRUPTIBLE);
	spin_unlock_irqrestore(&muxq_sched.lock, flags);
	return asleep;
}

/* Returns whether @deadline, if there is one, has passed. */
static bool muxq_worker_sleep(struct muxq_worker *worker, ktime_t *deadline)
{
	struct muxq_queue *q = worker->team->queue;
	bool asleep;

	spin_lock_irq(&q->lock);
	asleep = muxq_prepare_to_sleep(worker, muxq_nothing_to_do(q));
	spin_unlock_irq(&q->lock);

	if (asleep)
		return !schedule_hrtimeout_range(
			deadline, READ_ONCE(current->timer_slack_ns),
			HRTIMER_MODE_ABS);
	cond_resched();
	return deadline && ktime_get() >= *deadline;
}

/* For a worker with no core: what muxq_look() is for one that has one. */
static int muxq_look_parked(struct muxq_worker *worker, bool expired)
{
	struct muxq_queue *q = worker->team->queue;

	if (READ_ONCE(worker->state) == MUXQ_GONE)
		return -ESRCH;
	if (muxq_stopped(q))
		return -ESHUTDOWN;
	if (signal_pending(current))
		return -ERESTARTNOHAND;
	if (expired)
		return -ETIME;
	return muxq_is_stale(worker) ? 0 : MUXQ_NOTHING_YET;
}

/* For a worker whose wait ends with no leave to run. */
static enum muxq_state muxq_state_after(struct muxq_team *team, int result)
{
	if (result == -ESHUTDOWN)
		return MUXQ_AWAY;
	/* Being frozen with its gang's job is not having work. */
	if (team->gang && READ_ONCE(current->jobctl) & JOBCTL_TRAP_FREEZE)
		return MUXQ_BLOCKED;
	return MUXQ_STRAY;
}

/* Whatever the result, the worker is about to run its program again. */
static void muxq_end_wait(struct muxq_worker *worker, int result)
{
	struct muxq_team *team = worker->team;
	u32 flags = 0;

	if (worker->state == MUXQ_GONE)
		return;
	worker->immovable = false;
	worker->waking = false;
	muxq_switch_obeyed(&worker->switching);
	if (worker->state != MUXQ_RUNNING)
		muxq_set_state(worker, muxq_state_after(team, result));
	muxq_pass_on_stop(team);
	muxq_feed(team);
	if (team->gang && worker->state == MUXQ_STRAY)
		muxq_gang_has_latecomer();

	if (!muxq_may_go_on(worker))
		flags |= MUXQ_WORKER_YIELD;
	if (muxq_is_stale(worker)) {
		flags |= MUXQ_WORKER_UNPIN | MUXQ_WORKER_YIELD;
	} else if (worker->core != MUXQ_NO_CORE &&
		   (worker->moved || !muxq_pinned_to(worker, worker->core))) {
		worker->moved = false;
		WRITE_ONCE(worker->page->cpu, worker->core);
		flags |= MUXQ_WORKER_PIN;
	}
	WRITE_ONCE(worker->page->flags, flags);
}

/**
 * muxq_worker_wait() - MUXQ_IOC_WORKER_WAIT
 * @worker: the caller
 * @args: checked arguments
 *
 * Return: 0, an error of muxq_wait(), or -ESRCH if the worker has left meanwhile.
 */
int muxq_worker_wait(struct muxq_worker *worker, const struct muxq_sleep *args)
{
	struct muxq_queue *q = worker->team->queue;
	ktime_t until, *deadline = muxq_begin_wait(q, args, &until);
	struct muxq_taker taker = { .max = args->max };
	bool entering, expired = false;
	int ret;

	for (entering = true;; entering = false) {
		if (muxq_may_look(worker)) {
			ret = muxq_look(q, taker, expired);
		} else {
			if (entering)
				muxq_flush_extension(q);
			ret = muxq_look_parked(worker, expired);
		}
		if (ret != MUXQ_NOTHING_YET)
			break;
		expired = muxq_worker_sleep(worker, deadline);
		/* A turn cannot be over before it has begun. */
		WRITE_ONCE(worker->turn_over, false);
	}

	spin_lock_irq(&muxq_sched.lock);
	muxq_end_wait(worker, ret);
	spin_unlock_irq(&muxq_sched.lock);
	return ret;
}
