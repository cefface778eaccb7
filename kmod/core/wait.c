// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waiting in the kernel: a worker's wait, and an event loop's poll of the queue's fd.
 *
 * Workers that something else schedules sleep elsewhere, and run no lane. All their
 * events go by the shared ring. They have a stand-in: a wait queue entry that is told,
 * under the queue's lock, of each worker that should be woken.
 */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/task_work.h>
#include <linux/time_namespace.h>

#include "runner.h"
#include "serve.h"
#include "wait.h"

/**
 * muxq_clock_offset() - how far the caller's CLOCK_MONOTONIC is ahead of ours
 *
 * Return: nanoseconds, which are 0 outside time namespaces.
 */
s64 muxq_clock_offset(void)
{
	struct timespec64 offset = {};

	timens_add_monotonic(&offset);
	return timespec64_to_ns(&offset);
}

static void muxq_run_extension(struct muxq_queue *q,
			       struct muxq_claimer claimer, bool all)
{
	struct muxq_extension *extension = muxq_extension_of(q);

	if (READ_ONCE(q->flags) & MUXQ_SHARED_CALLED) {
		spin_lock_irq(&q->lock);
		muxq_change_flags(q, 0, MUXQ_SHARED_CALLED);
		spin_unlock_irq(&q->lock);
	}
	extension->ops->run(extension, claimer, all);
}

/**
 * muxq_flush_extension() - for a worker that enters its wait and may take no work
 * @q: the queue
 *
 * It may have left work for the extension to find at this wait, such as a reply.
 */
void muxq_flush_extension(struct muxq_queue *q)
{
	if (READ_ONCE(q->extension))
		muxq_run_extension(q, MUXQ_NO_CLAIMER, false);
}

/**
 * muxq_begin_wait() - count a wait, and put its deadline on our clock
 * @q: the queue, or NULL
 * @args: checked arguments
 * @until: room for the deadline
 *
 * Return: @until, or NULL if there is no deadline.
 */
__always_inline ktime_t *muxq_begin_wait(struct muxq_queue *q,
					 const struct muxq_sleep *args,
					 ktime_t *until)
{
	if (q)
		muxq_count(q, MUXQ_STAT_WAITS, 1);
	if (args->deadline_ns == MUXQ_NO_DEADLINE)
		return NULL;
	if (check_sub_overflow(args->deadline_ns, muxq_clock_offset(), until))
		*until = KTIME_MAX;
	*until = max_t(ktime_t, *until, 1);
	return until;
}

static __always_inline bool muxq_has_entries(struct muxq_queue *q,
					     struct muxq_lane *lane)
{
	if (!lane)
		return !muxq_ring_empty(&q->ring);
	return !muxq_ring_empty(&lane->ring) || muxq_has_common_entries(q);
}

/* Returns the error that ends a wait whatever it has found, or 0. */
static __always_inline int muxq_wait_error(struct muxq_queue *q)
{
	if (muxq_stopped(q))
		return -ESHUTDOWN;
	return signal_pending(current) ? -ERESTARTNOHAND : 0;
}

/**
 * muxq_find_work() - what a waiting worker does while it may take work
 * @q: the queue
 * @claimer: the caller
 * @expired: whether its deadline has passed
 *
 * Return: 0 if it should try to claim, an error, or MUXQ_NOTHING_YET.
 */
__always_inline int muxq_find_work(struct muxq_queue *q,
				   struct muxq_claimer claimer, bool expired)
{
	bool served = READ_ONCE(q->extension), at_hand = false;
	int err;

	/* Before any way out: we may have been woken to do these. */
	if (unlikely(served)) {
		at_hand = !(READ_ONCE(q->flags) & MUXQ_SHARED_CALLED) &&
			  muxq_has_entries(q, claimer.lane);
		if (!at_hand)
			muxq_run_extension(q, claimer, false);
	}
	if (unlikely(muxq_unserved(q)) &&
	    !(READ_ONCE(q->flags) & MUXQ_SHARED_ALWAYS) && muxq_trylock(q)) {
		muxq_serve(q, claimer);
		muxq_unlock(q);
		served = true;
	}

	err = muxq_wait_error(q);
	/* Even if another has claimed it: we must not sleep on that. */
	if (err || at_hand || muxq_has_entries(q, claimer.lane))
		return err;
	if (expired)
		return -ETIME;
	/*
	 * We may have dropped the last reference to a socket, which stays open
	 * until this task goes back to user space.
	 */
	return served && task_work_pending(current) ? 0 : MUXQ_NOTHING_YET;
}

/* A worker in muxq_wait(). */
struct muxq_waiter {
	struct muxq_lane *lane; /* that it runs, or NULL */
	u32 ticket;
	ktime_t *deadline;
	bool expired;
};

/* Keeps @lane if the waiter's ticket is still good for it, or else tries for this CPU's. */
static __always_inline void muxq_check_lane(struct muxq_queue *q,
					    struct muxq_waiter *waiter,
					    struct muxq_lane *lane)
{
	if (unlikely(!lane || !muxq_lane_held_with(lane, waiter->ticket))) {
		lane = muxq_lane_here(q);
		waiter->ticket = muxq_lane_take(lane);
		if (!waiter->ticket)
			lane = NULL;
	}
	waiter->lane = lane;
}

/* Returns as muxq_find_work() does. */
static noinline int muxq_check_all_work(struct muxq_queue *q,
					struct muxq_lane *lane, u32 max,
					bool expired)
{
	int ret;

	if (!lane) {
		muxq_flush_extension(q);
		ret = muxq_wait_error(q);
		if (ret || expired)
			return ret ?: -ETIME;
		return task_work_pending(current) ? 0 : MUXQ_NOTHING_YET;
	}

	muxq_lane_set_off_cpu(lane, false);
	ret = muxq_find_work(q, (struct muxq_claimer){ lane, max }, expired);
	/* The timer runs while any lane has entries to spare. */
	if (ret == MUXQ_NOTHING_YET && muxq_timer_running(q) &&
	    (single_task_running() || !muxq_lane_cpu_is_busy(lane)) &&
	    muxq_ask_for_offer(lane))
		return 0;
	return ret;
}

/* Gives up the lane and sleeps, unless it has an entry. May come back with another. */
static __always_inline void muxq_sleep(struct muxq_queue *q,
				       struct muxq_waiter *waiter)
{
	struct muxq_lane *here = muxq_lane_here(q);
	struct muxq_sleeper sleeper = {};

	if (unlikely(waiter->lane != here) && waiter->lane)
		muxq_vacate(waiter->lane, waiter->ticket);
	if (READ_ONCE(q->several_workers))
		muxq_lane_note_load(here);

	spin_lock_irq(&here->lock);
	if (muxq_lane_held_with(here, waiter->ticket)) {
		if (unlikely(!muxq_ring_empty(&here->ring))) {
			spin_unlock_irq(&here->lock);
			return;
		}
		muxq_lane_end_ticket(here, waiter->ticket);
	}
	muxq_lane_add_sleeper(here, &sleeper);
	/* Rule E, and its barrier pairs with muxq_announce() too. */
	set_current_state(TASK_INTERRUPTIBLE);
	spin_unlock_irq(&here->lock);

	/* With a sleeper to wake, the timer must skip no ticks. */
	if (unlikely(READ_ONCE(q->patience.slow)) &&
	    xchg(&q->patience.slow, false))
		hrtimer_start(&q->patience.timer, q->patience.ns / 2,
			      MUXQ_TIMER_REL);
	/* This may well wake the caller. */
	if (unlikely(muxq_has_common_work(q)))
		muxq_pass_on(here);
	trace_muxq_sleep(q, current);
	/* muxq_stop() sets this before it takes the lane's lock. */
	if (unlikely(muxq_stopped(q)))
		__set_current_state(TASK_RUNNING);
	else if (waiter->deadline)
		waiter->expired = !schedule_hrtimeout_range(
			waiter->deadline, READ_ONCE(current->timer_slack_ns),
			HRTIMER_MODE_ABS);
	else
		schedule();

	/* Pairs with muxq_lane_remove_sleeper(). */
	if (unlikely(smp_load_acquire(&sleeper.ticket) == MUXQ_TICKET_HELD)) {
		/* No waker had taken it off the list. */
		spin_lock_irq(&here->lock);
		if (sleeper.ticket == MUXQ_TICKET_HELD)
			muxq_lane_remove_sleeper(here, &sleeper, 0);
		spin_unlock_irq(&here->lock);
	}
	waiter->ticket = sleeper.ticket;
	muxq_check_lane(q, waiter, sleeper.lane);
}

static noinline void muxq_add_second_worker(struct muxq_queue *q)
{
	struct muxq_lane *lane;

	WRITE_ONCE(q->several_workers, true);
	muxq_timer_start(q);
	/* The first may have blocked long ago. If not, it gets a lane back at its next wait. */
	muxq_for_each_lane(lane, q)
		muxq_vacate(lane, READ_ONCE(lane->ticket) & ~MUXQ_TICKET_HELD);
}

/*
 * While a queue has one worker there is nobody else to wake, so nothing watches that one
 * block or stay busy. Nor would anything free a lane that it lost track of, so the queue
 * keeps its ticket. Returns whether the caller is that worker.
 */
static __always_inline bool muxq_is_only_worker(struct muxq_queue *q)
{
	if (READ_ONCE(q->several_workers))
		return false;
	if (likely(READ_ONCE(q->only_worker) == current) ||
	    !cmpxchg(&q->only_worker, NULL, current))
		return true;
	muxq_add_second_worker(q);
	return false;
}

/**
 * muxq_wait() - wait until the caller runs a lane, and has something to claim
 * @q: the queue
 * @args: checked arguments
 *
 * Return: a ticket, which may be early. Otherwise the caller runs no lane, and this is
 * 0, -ETIME, -ESHUTDOWN or -ERESTARTNOHAND.
 */
int muxq_wait(struct muxq_queue *q, struct muxq_sleep args)
{
	struct muxq_waiter waiter = { .ticket = args.ticket &
						~MUXQ_TICKET_HELD };
	struct muxq_runner *runner = NULL;
	ktime_t until;
	int ret;

	waiter.deadline = muxq_begin_wait(q, &args, &until);
	if (muxq_is_only_worker(q))
		waiter.ticket = q->only_ticket;
	else
		runner = muxq_runner_enter(q, &waiter.ticket);

	muxq_check_lane(q, &waiter, muxq_lane_numbered(q, waiter.ticket));
	/* Most often there is nothing to check, and a sleep makes sure of that. */
	if (unlikely(READ_ONCE(q->extension) || muxq_unserved(q) ||
		     !muxq_ring_empty(&q->ring) || muxq_timer_running(q)))
		ret = muxq_check_all_work(q, waiter.lane, args.max, false);
	else
		ret = MUXQ_NOTHING_YET;

	while (ret == MUXQ_NOTHING_YET) {
		muxq_sleep(q, &waiter);
		if (likely(waiter.lane &&
			   !muxq_ring_empty(&waiter.lane->ring) &&
			   !(READ_ONCE(q->flags) &
			     (MUXQ_SHARED_CALLED | MUXQ_SHARED_UNSERVED))))
			ret = muxq_wait_error(q);
		else
			ret = muxq_check_all_work(q, waiter.lane, args.max,
						  waiter.expired);
	}

	if (unlikely(ret) && waiter.lane) {
		muxq_vacate(waiter.lane, waiter.ticket);
		waiter.lane = NULL;
	}
	if (likely(waiter.lane)) {
		muxq_lane_set_off_cpu(waiter.lane, false);
		ret = waiter.ticket;
	}
	if (!READ_ONCE(q->several_workers)) {
		q->only_ticket = waiter.ticket;
		return ret;
	}

	/* It starts with its lane, even if it was woken for something else. */
	if (waiter.lane && !muxq_ring_empty(&waiter.lane->ring) &&
	    muxq_has_common_work(q))
		muxq_timer_start(q);
	muxq_runner_exit(runner, waiter.lane, waiter.ticket);
	return ret;
}

/**
 * muxq_serve_now() - the kernel's part of a wait with a zero timeout
 * @q: the queue
 * @max: how many entries the caller will try to claim
 *
 * Return: 1 if a backlog remains, else 0.
 */
int muxq_serve_now(struct muxq_queue *q, u32 max)
{
	struct muxq_claimer claimer = { .max = max };
	bool more;

	muxq_count(q, MUXQ_STAT_WAITS, 1);
	if (READ_ONCE(q->extension))
		muxq_run_extension(q, claimer, true);
	muxq_lock(q);
	more = muxq_serve(q, claimer);
	muxq_unlock(q);
	return more;
}

/**
 * muxq_poll() - poll the queue's own fd
 * @q: the queue
 * @file: its file
 * @table: the poller's table
 *
 * Return: readable if a wait has something to do, or the queue is stopped.
 */
__poll_t muxq_poll(struct muxq_queue *q, struct file *file, poll_table *table)
{
	struct muxq_lane *lane;
	unsigned long flags;
	bool ready;

	poll_wait(file, &q->pollers, table);

	spin_lock_irqsave(&q->lock, flags);
	if (!(q->flags & MUXQ_QUEUE_POLLED) && table && table->_qproc) {
		muxq_count_sleepers(q, 1);
		/* Rule E: this is a barrier. */
		muxq_change_flags(q, MUXQ_QUEUE_POLLED, 0);
		muxq_for_each_lane(lane, q)
			muxq_lane_reset_limit(lane);
	}
	ready = q->flags & (MUXQ_QUEUE_STOPPED | MUXQ_SHARED_CALLED) ||
		!muxq_ring_empty(&q->ring);
	if (muxq_unserved(q) && q->flags & MUXQ_QUEUE_NO_MUXER)
		ready = true;
	else if (muxq_unserved(q))
		muxq_muxer_call(q);
	spin_unlock_irqrestore(&q->lock, flags);

	muxq_for_each_lane(lane, q)
		ready |= !muxq_ring_empty(&lane->ring);
	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}

/**
 * muxq_stop() - end all waits, now and later
 * @q: the queue
 */
void muxq_stop(struct muxq_queue *q)
{
	struct muxq_extension *extension;
	struct muxq_lane *lane;

	spin_lock_irq(&q->lock);
	muxq_change_flags(q, MUXQ_QUEUE_STOPPED, 0);
	if (q->stand_in)
		muxq_wake_worker(q);
	spin_unlock_irq(&q->lock);
	muxq_for_each_lane(lane, q)
		muxq_lane_stop(lane);
	wake_up_poll(&q->pollers, EPOLLIN | EPOLLRDNORM);

	/* Pairs with muxq_extend(): one that comes later sees the flag. */
	smp_mb();
	extension = muxq_extension_of(q);
	if (extension)
		extension->ops->stop(extension);
}

/**
 * muxq_stand_in() - give a queue a stand-in
 * @q: the queue
 * @wait: has a function
 *
 * Return: 0, or -EBUSY if it has one.
 */
int muxq_stand_in(struct muxq_queue *q, struct wait_queue_entry *wait)
{
	int err = -EBUSY;

	spin_lock_irq(&q->lock);
	if (!q->stand_in) {
		q->stand_in = wait;
		muxq_count_sleepers(q, 1);
		err = 0;
	}
	spin_unlock_irq(&q->lock);
	return err;
}

/**
 * muxq_stand_down() - undo muxq_stand_in(), whether or not it succeeded
 * @q: the queue
 * @wait: the entry, whose function is not running once this returns
 */
void muxq_stand_down(struct muxq_queue *q, struct wait_queue_entry *wait)
{
	spin_lock_irq(&q->lock);
	if (q->stand_in == wait) {
		q->stand_in = NULL;
		muxq_count_sleepers(q, -1);
	}
	spin_unlock_irq(&q->lock);
}

/**
 * muxq_nothing_to_do() - whether a worker that has a stand-in may sleep
 * @q: the queue, with its spinlock held
 *
 * Return: true if the stand-in will be told of whatever comes from now on.
 */
bool muxq_nothing_to_do(struct muxq_queue *q)
{
	if (q->flags & (MUXQ_QUEUE_STOPPED | MUXQ_SHARED_CALLED) ||
	    !muxq_ring_empty(&q->ring))
		return false;
	if (!muxq_unserved(q))
		return true;
	if (!(q->flags & MUXQ_SHARED_ALWAYS))
		return mutex_is_locked(&q->serve_mutex);
	muxq_muxer_call(q);
	return true;
}

/**
 * muxq_work_waiting() - count what none of a stand-in's workers has claimed
 * @q: the queue
 * @limit: the most that is of interest
 *
 * Context: any.
 * Return: at most @limit, and no more than a guess, since the process can lie.
 */
u32 muxq_work_waiting(struct muxq_queue *q, u32 limit)
{
	static const struct muxq_figure depth = { NULL, BIT(MUXQ_STAT_DEPTH) };
	u64 count = muxq_ring_depth(&q->ring);

	count += !!(READ_ONCE(q->flags) & MUXQ_SHARED_CALLED);
	if (count < limit && muxq_unserved(q))
		count += muxq_figure_total(&depth, q->stats) ?: 1;
	return min_t(u64, count, limit);
}
