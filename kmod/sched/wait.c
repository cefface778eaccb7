// SPDX-License-Identifier: GPL-2.0-only
/*
 * A worker's wait: for work, and for permission to do it.
 *
 * A team's sleepers are not on their queue's lanes. It has one stand-in for them, for
 * as long as the team lasts. So whoever brings the work gets the permission, and
 * nobody has to be woken only to be told to wait.
 */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "core/extension.h"
#include "core/wait.h"
#include "wait.h"

static bool muxq_wake_napper(struct muxq_team *team)
{
	struct muxq_worker *worker;
	bool woken = false;

	while (!woken && !list_empty(&team->nappers)) {
		worker = list_first_entry(&team->nappers, struct muxq_worker,
					  nap_link);
		woken = atomic_xchg(&worker->napping, 0);
		if (woken && wake_up_process(worker->task))
			muxq_count(team->queue, MUXQ_STAT_WORKER_WAKEUPS, 1);
		/* From here on it may leave its wait: see muxq_worker_sleep(). */
		list_del_init_careful(&worker->nap_link);
	}
	return woken;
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

	if (muxq_wake_napper(team) && !stopped)
		return 0;

	/* Pairs with muxq_team_recount(): it sees the work, or this its store. */
	smp_mb();
	/* Spares a flood the global lock. Sleepers come under the queue's. */
	if (READ_ONCE(team->all_wanted) && !stopped)
		return 0;

	spin_lock(&muxq_sched_lock);
	if (stopped) {
		muxq_pass_on_stop(team);
	} else {
		muxq_set_wanted(team, team->wanted + 1);
		team->scheduler->meet_demand(team);
	}
	spin_unlock(&muxq_sched_lock);
	return 0;
}

static bool muxq_may_run(struct muxq_worker *worker)
{
	return READ_ONCE(worker->state) == MUXQ_RUNNING &&
	       !READ_ONCE(worker->must_yield);
}

static bool muxq_may_take_work(struct muxq_worker *worker)
{
	return muxq_may_run(worker) || READ_ONCE(worker->guest);
}

/* Returns whether an idle worker should nap, and then has set its task's state. */
static bool muxq_nap(struct muxq_worker *worker)
{
	struct muxq_team *team = worker->team;

	__set_current_state(TASK_INTERRUPTIBLE);
	if (!READ_ONCE(worker->page->flags) && team->scheduler->may_nap(team)) {
		/* Pairs with muxq_set_state(), and with whoever forbids naps. */
		atomic_xchg(&worker->napping, 1);
		if (!READ_ONCE(worker->page->flags) &&
		    team->scheduler->may_nap(team)) {
			list_add(&worker->nap_link, &team->nappers);
			return true;
		}
		atomic_set(&worker->napping, 0);
	}
	__set_current_state(TASK_RUNNING);
	return false;
}

/* Returns whether the worker should sleep, and then has set its task's state. */
static bool muxq_prepare_to_sleep(struct muxq_worker *worker, bool idle)
{
	unsigned long flags;
	bool asleep;

	spin_lock_irqsave(&muxq_sched_lock, flags);
	if (worker->state != MUXQ_GONE && (idle || !muxq_may_take_work(worker)))
		worker->team->scheduler->park(worker, idle);
	asleep = worker->state == MUXQ_ASLEEP && !worker->stale &&
		 !muxq_stopped(worker->team->queue);
	if (asleep)
		__set_current_state(TASK_INTERRUPTIBLE);
	spin_unlock_irqrestore(&muxq_sched_lock, flags);
	return asleep;
}

/* Returns whether @deadline, if there is one, has passed. */
static bool muxq_worker_sleep(struct muxq_worker *worker, ktime_t *deadline)
{
	struct muxq_queue *q = worker->team->queue;
	bool idle, asleep, expired;

	spin_lock_irq(&q->lock);
	idle = muxq_nothing_to_do(q);
	asleep = (idle && muxq_nap(worker)) ||
		 muxq_prepare_to_sleep(worker, idle);
	spin_unlock_irq(&q->lock);

	if (!asleep) {
		cond_resched();
		return deadline && ktime_get() >= *deadline;
	}
	expired = !schedule_hrtimeout_range(
		deadline, READ_ONCE(current->timer_slack_ns), HRTIMER_MODE_ABS);
	if (!list_empty_careful(&worker->nap_link)) {
		spin_lock_irq(&q->lock);
		list_del_init(&worker->nap_link);
		/* Pairs with muxq_end_nap(): if that came first, the page shows it. */
		atomic_xchg(&worker->napping, 0);
		spin_unlock_irq(&q->lock);
	}
	return expired;
}

/* Returns how the wait of a worker with no permission ends, or MUXQ_NOTHING_YET. */
static int muxq_check_parked(struct muxq_worker *worker, bool expired)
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
	return READ_ONCE(worker->stale) ? 0 : MUXQ_NOTHING_YET;
}

/* Whatever the result, the worker is about to run its program again. */
static void muxq_end_wait(struct muxq_worker *worker, int result)
{
	struct muxq_team *team = worker->team;
	u32 flags;

	if (worker->state == MUXQ_GONE)
		return;
	worker->immovable = false;
	worker->waking = false;
	if (worker->state != MUXQ_RUNNING)
		muxq_set_state(worker,
			       result == -ESHUTDOWN ? MUXQ_AWAY : MUXQ_STRAY);
	muxq_pass_on_stop(team);
	flags = team->scheduler->resume(worker);
	if (!muxq_may_run(worker))
		flags |= MUXQ_WORKER_YIELD;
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
	struct muxq_claimer claimer = { .max = args->max };
	bool entering, expired = false;
	int ret;

	for (entering = true;; entering = false) {
		if (muxq_may_take_work(worker)) {
			ret = muxq_find_work(q, claimer, expired);
		} else {
			if (entering)
				muxq_flush_extension(q);
			ret = muxq_check_parked(worker, expired);
		}
		if (ret != MUXQ_NOTHING_YET)
			break;
		expired = muxq_worker_sleep(worker, deadline);
		/* It need not give up a core that it has only just got. */
		WRITE_ONCE(worker->must_yield, false);
	}

	/* A stop wakes one napper, and each wakes the next. */
	if (unlikely(muxq_stopped(q))) {
		spin_lock_irq(&q->lock);
		muxq_wake_napper(worker->team);
		spin_unlock_irq(&q->lock);
	}
	if (READ_ONCE(worker->page->flags)) {
		spin_lock_irq(&muxq_sched_lock);
		muxq_end_wait(worker, ret);
		spin_unlock_irq(&muxq_sched_lock);
	}
	return ret;
}
