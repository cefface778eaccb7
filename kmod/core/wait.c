// SPDX-License-Identifier: GPL-2.0-only
/*
 * Idle workers, and event loops that poll the queue's fd.
 *
 * No worker sleeps beside an unclaimed entry. It joins the idle list only if it
 * finds the ring empty under the queue's lock, each later entry wakes one
 * worker under that lock, and a woken worker always goes back to claim.
 *
 * Workers that sleep elsewhere have a stand-in: an entry with no task, which
 * stays last on the idle list, and is told of each worker that should be woken.
 */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/task_work.h>
#include <linux/time_namespace.h>

#include "extension.h"
#include "muxer.h"
#include "ring.h"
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

static void muxq_leave_idle(struct muxq_queue *q, struct wait_queue_entry *wait)
{
	/* The last access: the entry is on its worker's stack. */
	list_del_init_careful(&wait->entry);
	if (list_empty(&q->idle) && !(q->flags & MUXQ_QUEUE_POLLED))
		muxq_change_flags(q, 0, MUXQ_SHARED_NEED_WAKE);
}

static struct wait_queue_entry *muxq_first_idle(struct muxq_queue *q)
{
	return list_first_entry(&q->idle, struct wait_queue_entry, entry);
}

static noinline void muxq_tell_stand_in(struct muxq_queue *q, int sync)
{
	struct wait_queue_entry *wait = muxq_first_idle(q);

	wait->func(wait, TASK_NORMAL, sync, NULL);
	/* It may have nobody to wake, and then pollers would never hear. */
	if (q->flags & MUXQ_QUEUE_POLLED && !(q->flags & MUXQ_QUEUE_STOPPED))
		muxq_muxer_call(q);
}

/**
 * muxq_wake_worker() - wake the most recently idle worker
 * @q: a queue that has one, with its spinlock held
 * @sync: a hint to the scheduler
 */
void muxq_wake_worker(struct muxq_queue *q, int sync)
{
	struct wait_queue_entry *wait;

	lockdep_assert_held(&q->lock);
	wait = muxq_first_idle(q);
	if (unlikely(!wait->private)) {
		muxq_tell_stand_in(q, sync);
		return;
	}
	muxq_count(q, MUXQ_STAT_WORKER_WAKEUPS, 1);
	trace_muxq_wake(q, wait->private);
	default_wake_function(wait, TASK_NORMAL, sync, NULL);
	muxq_leave_idle(q, wait);
}

/**
 * muxq_call_worker() - have a worker run the extension, some time after this call
 * @q: the queue
 *
 * Context: any.
 */
void muxq_call_worker(struct muxq_queue *q)
{
	unsigned long flags;

	spin_lock_irqsave(&q->lock, flags);
	if (!(q->flags & MUXQ_SHARED_CALLED)) {
		muxq_change_flags(q, MUXQ_SHARED_CALLED, 0);
		if (!list_empty(&q->idle))
			muxq_wake_worker(q, 0);
		else if (q->flags & MUXQ_QUEUE_POLLED)
			muxq_muxer_call(q);
	}
	spin_unlock_irqrestore(&q->lock, flags);
}

static void muxq_run_extension(struct muxq_queue *q, u32 keep, bool all)
{
	struct muxq_extension *extension = muxq_extension_of(q);

	if (READ_ONCE(q->flags) & MUXQ_SHARED_CALLED) {
		spin_lock_irq(&q->lock);
		muxq_change_flags(q, 0, MUXQ_SHARED_CALLED);
		spin_unlock_irq(&q->lock);
	}
	extension->ops->run(extension, keep, all);
}

/**
 * muxq_flush_extension() - for a worker that enters its wait and may not look
 * @q: the queue
 *
 * It may have left work for the extension to find at this wait, such as a reply.
 */
void muxq_flush_extension(struct muxq_queue *q)
{
	if (READ_ONCE(q->extension))
		muxq_run_extension(q, 0, false);
}

/* From here on, releases kick. Returns whether work came before that. */
static bool muxq_ask_for_kicks(struct muxq_queue *q)
{
	muxq_change_flags(q, MUXQ_SHARED_NEED_WAKE, 0);
	/* Rule E: pairs with the write to the return ring. */
	smp_mb();
	return muxq_unserved(q);
}

/**
 * muxq_nothing_to_do() - whether a worker may sleep
 * @q: the queue, with its spinlock held, and the worker or a stand-in idle on it
 *
 * Return: true if whatever comes from now on will call muxq_wake_worker().
 */
__always_inline bool muxq_nothing_to_do(struct muxq_queue *q)
{
	if (q->flags & (MUXQ_QUEUE_STOPPED | MUXQ_SHARED_CALLED) ||
	    !muxq_ring_empty(q))
		return false;
	if (!muxq_ask_for_kicks(q))
		return true;
	if (!(q->flags & MUXQ_QUEUE_ALWAYS))
		return mutex_is_locked(&q->serve_mutex);
	muxq_muxer_call(q);
	return true;
}

/* Joins the idle list, unless there is something better to do than sleep. */
static bool muxq_enter_idle(struct muxq_queue *q, struct wait_queue_entry *wait)
{
	list_add(&wait->entry, &q->idle);
	if (!muxq_nothing_to_do(q)) {
		muxq_leave_idle(q, wait);
		return false;
	}
	__set_current_state(TASK_INTERRUPTIBLE);
	return true;
}

/* Returns whether @deadline, if there is one, has passed. */
static bool muxq_sleep(struct muxq_queue *q, ktime_t *deadline)
{
	DECLARE_WAITQUEUE(wait, current);
	bool idle, expired = false;

	spin_lock_irq(&q->lock);
	idle = muxq_enter_idle(q, &wait);
	spin_unlock_irq(&q->lock);
	if (!idle) {
		cond_resched();
		return deadline && ktime_get() >= *deadline;
	}

	trace_muxq_sleep(q, current);
	if (deadline)
		expired = !schedule_hrtimeout_range(
			deadline, READ_ONCE(current->timer_slack_ns),
			HRTIMER_MODE_ABS);
	else
		schedule();

	/* Pairs with list_del_init_careful() in muxq_leave_idle(). */
	if (!list_empty_careful(&wait.entry)) {
		spin_lock_irq(&q->lock);
		muxq_leave_idle(q, &wait);
		spin_unlock_irq(&q->lock);
	}
	return expired;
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

/**
 * muxq_look() - what a waiting worker does while it is awake
 * @q: the queue
 * @max: how many entries it will try to claim
 * @expired: whether its deadline has passed
 *
 * Return: the result of its wait, or MUXQ_NOTHING_YET.
 */
__always_inline int muxq_look(struct muxq_queue *q, u32 max, bool expired)
{
	bool served = READ_ONCE(q->extension), at_hand = false;
	u32 flags;

	/* Before any way out: we may have been woken to do these. */
	if (unlikely(served)) {
		at_hand = !(READ_ONCE(q->flags) & MUXQ_SHARED_CALLED) &&
			  !muxq_ring_empty(q);
		if (!at_hand)
			muxq_run_extension(q, max, false);
	}
	flags = READ_ONCE(q->flags);
	if (!(flags & MUXQ_QUEUE_ALWAYS) && muxq_unserved(q) &&
	    muxq_trylock(q)) {
		muxq_serve(q, MUXQ_WORKER, max);
		muxq_unlock(q);
		served = true;
	}

	if (flags & MUXQ_QUEUE_STOPPED)
		return -ESHUTDOWN;
	if (signal_pending(current))
		return -ERESTARTNOHAND;
	/* Even if another has claimed it: we must not sleep on that. */
	if (at_hand || !muxq_ring_empty(q))
		return 0;
	if (expired)
		return -ETIME;
	/*
	 * We may have dropped the last reference to a socket, which stays open
	 * until this task goes back to user space.
	 */
	return served && task_work_pending(current) ? 0 : MUXQ_NOTHING_YET;
}

/**
 * muxq_wait() - wait for an entry in the event ring
 * @q: the queue
 * @args: checked arguments
 *
 * Return: 0, which may be early, or -ETIME, -ESHUTDOWN or -ERESTARTNOHAND.
 */
int muxq_wait(struct muxq_queue *q, const struct muxq_sleep *args)
{
	ktime_t until, *deadline = muxq_begin_wait(q, args, &until);
	bool expired = false;
	int ret;

	while ((ret = muxq_look(q, args->max, expired)) == MUXQ_NOTHING_YET)
		expired = muxq_sleep(q, deadline);
	return ret;
}

/**
 * muxq_work_waiting() - count what no worker has claimed, for a scheduler
 * @q: the queue
 * @limit: the most that is of interest
 *
 * Context: any.
 * Return: at most @limit, and no more than a guess, since the process can lie.
 */
u32 muxq_work_waiting(struct muxq_queue *q, u32 limit)
{
	static const struct muxq_figure depth = { NULL, BIT(MUXQ_STAT_DEPTH) };
	/* Rule B: pairs with a claim, so that the tail is not the older. */
	u64 head = smp_load_acquire(&q->shared->head);
	u64 count = min_t(u64, READ_ONCE(q->tail) - head, limit);

	count += !!(READ_ONCE(q->flags) & MUXQ_SHARED_CALLED);
	if (count < limit && muxq_unserved(q))
		count += muxq_figure_total(&depth, &q->selectors->stats) ?: 1;
	return min_t(u64, count, limit);
}

/**
 * muxq_stand_in_of() - find a queue's stand-in
 * @q: the queue, with its spinlock held
 *
 * Return: the entry, or NULL.
 */
struct wait_queue_entry *muxq_stand_in_of(struct muxq_queue *q)
{
	struct wait_queue_entry *last;

	if (list_empty(&q->idle))
		return NULL;
	last = list_last_entry(&q->idle, struct wait_queue_entry, entry);
	return last->private ? NULL : last;
}

/**
 * muxq_stand_in() - put an entry on the idle list for good
 * @q: the queue
 * @wait: has a function and no task, and is on no list
 *
 * Return: 0, or -EBUSY if the queue has a stand-in.
 */
int muxq_stand_in(struct muxq_queue *q, struct wait_queue_entry *wait)
{
	int err = -EBUSY;

	spin_lock_irq(&q->lock);
	if (!muxq_stand_in_of(q)) {
		list_add_tail(&wait->entry, &q->idle);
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
	muxq_leave_idle(q, wait);
	spin_unlock_irq(&q->lock);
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
	bool more;

	muxq_count(q, MUXQ_STAT_WAITS, 1);
	if (READ_ONCE(q->extension))
		muxq_run_extension(q, max, true);
	muxq_lock(q);
	more = muxq_serve(q, MUXQ_WORKER, max);
	muxq_unlock(q);
	return more;
}

/**
 * muxq_stop() - end all waits, now and later
 * @q: the queue
 */
void muxq_stop(struct muxq_queue *q)
{
	struct muxq_extension *extension;

	spin_lock_irq(&q->lock);
	muxq_change_flags(q, MUXQ_QUEUE_STOPPED, 0);
	while (!list_empty(&q->idle)) {
		bool last = !muxq_first_idle(q)->private;

		muxq_wake_worker(q, 0);
		if (last)
			break;
		/* There may be any number of them. Let interrupts in. */
		spin_unlock_irq(&q->lock);
		cond_resched();
		spin_lock_irq(&q->lock);
	}
	spin_unlock_irq(&q->lock);
	wake_up_poll(&q->pollers, EPOLLIN | EPOLLRDNORM);

	/* Pairs with muxq_extend(): one that comes later sees the flag. */
	smp_mb();
	extension = muxq_extension_of(q);
	if (extension)
		extension->ops->stop(extension);
}

/**
 * muxq_poll() - poll the queue's own fd
 * @q: the queue
 * @file: its file
 * @table: the poller's table
 *
 * An epoll instance stays on the wait queue without calling again. So from the
 * first poll on, the queue is treated as if someone were always asleep on it.
 *
 * Return: readable if a wait has something to do, or the queue is stopped.
 */
__poll_t muxq_poll(struct muxq_queue *q, struct file *file, poll_table *table)
{
	unsigned long flags;
	bool ready;

	poll_wait(file, &q->pollers, table);

	spin_lock_irqsave(&q->lock, flags);
	if (!(q->flags & MUXQ_QUEUE_POLLED)) {
		muxq_change_flags(q, MUXQ_QUEUE_POLLED, 0);
		if (muxq_ask_for_kicks(q))
			muxq_muxer_call(q);
	}
	ready = q->flags & (MUXQ_QUEUE_STOPPED | MUXQ_SHARED_CALLED) ||
		!muxq_ring_empty(q);
	spin_unlock_irqrestore(&q->lock, flags);

	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}
