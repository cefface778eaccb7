// SPDX-License-Identifier: GPL-2.0-only
/* What one lane needs off the path of most events. lane.h has the rest. */
#include <linux/hash.h>
#include <linux/kernel_stat.h>
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/tick.h>

#include "lane.h"

/**
 * muxq_lane_init() - make a lane vacant
 * @q: a new queue
 * @lane: one of its lanes, whose ring is ready
 */
void muxq_lane_init(struct muxq_queue *q, struct muxq_lane *lane)
{
	spin_lock_init(&lane->lock);
	lane->queue = q;
	lane->cpu = lane - q->lanes;
	lane->busy_until = jiffies;
	/* A thread may bring a ticket from another queue. */
	lane->ticket = (hash_32(q->id, 31) & ~MUXQ_LANE_MASK) |
		       lane->ring.number;
	lane->ring.ends->ticket = lane->ticket;
}

/**
 * muxq_lane_raise_limit() - let the next entries go by with no more ado
 * @lane: a lane that has a runner, with its lock held
 * @depth: how many entries it has
 * @count: how many of them are new
 *
 * The limit lasts until the lane could be full, deep or twice as deep, or until the
 * timer stops or the runner goes.
 *
 * Return: what the lane needs now.
 */
enum muxq_lane_need muxq_lane_raise_limit(struct muxq_lane *lane, u32 depth,
					  u32 count)
{
	struct muxq_queue *q = lane->queue;
	u32 most = lane->ring.mask + 1;

	lockdep_assert_held(&lane->lock);
	if (READ_ONCE(q->several_workers))
		most = min_t(u32, most,
			     BIT(fls(depth | (MUXQ_LANE_DEEP - 1))) - 1);
	if (!(READ_ONCE(q->flags) & MUXQ_QUEUE_POLLED))
		WRITE_ONCE(lane->limit, lane->ring.tail - depth + most);

	if (depth >= MUXQ_LANE_DEEP &&
	    fls(depth - min(depth, count)) < fls(depth))
		return MUXQ_NEEDS_HELP;
	return MUXQ_NEEDS_TIMER;
}

/**
 * muxq_lane_note_load() - judge whether this CPU has time to spare
 * @here: the lane of a worker that has run out of work
 *
 * A module cannot ask whether another CPU is idle. This one is busy if a task waits for it
 * now, and it has not been idle since the last time that one did.
 */
void muxq_lane_note_load(struct muxq_lane *here)
{
	bool busy = !single_task_running();

	if (busy) {
		u64 idle_us = get_cpu_idle_time_us(here->cpu, NULL);

		busy = xchg(&here->idle_us, idle_us) == idle_us;
	}
	muxq_lane_set_busy(here, busy);
}

/**
 * muxq_lane_reset_limit() - have a lane's next entry go by muxq_lane_commit()
 * @lane: the lane, whose publishers have all finished or will see the caller's stores
 */
void muxq_lane_reset_limit(struct muxq_lane *lane)
{
	unsigned long flags;

	spin_lock_irqsave(&lane->lock, flags);
	WRITE_ONCE(lane->limit, 0);
	spin_unlock_irqrestore(&lane->lock, flags);
}

/**
 * muxq_lane_wake() - wake a vacant lane's own sleeper
 * @lane: the lane
 * @sync: a hint to the scheduler
 *
 * Return: whether one was woken.
 */
bool muxq_lane_wake(struct muxq_lane *lane, int sync)
{
	unsigned long flags;
	bool woken;

	if (muxq_lane_has_runner(lane) || !muxq_lane_has_sleeper(lane))
		return false;
	spin_lock_irqsave(&lane->lock, flags);
	woken = muxq_lane_wake_from(lane, lane, sync);
	spin_unlock_irqrestore(&lane->lock, flags);
	return woken;
}

/**
 * muxq_lane_stop() - end the ticket of a stopped queue's lane, and wake its sleepers
 * @lane: the lane
 */
void muxq_lane_stop(struct muxq_lane *lane)
{
	struct muxq_sleeper *sleeper;

	spin_lock_irq(&lane->lock);
	if (muxq_lane_has_runner(lane))
		muxq_lane_end_ticket(lane, READ_ONCE(lane->ticket));
	while ((sleeper = muxq_lane_first_sleeper(lane))) {
		wake_up_process(sleeper->task);
		muxq_lane_remove_sleeper(lane, sleeper, 0);
		/* There may be any number of them. Let interrupts in. */
		spin_unlock_irq(&lane->lock);
		cond_resched();
		spin_lock_irq(&lane->lock);
	}
	spin_unlock_irq(&lane->lock);
}

/**
 * muxq_queue_harvest() - count the delays of all timed entries that have been claimed
 * @q: the queue
 */
void muxq_queue_harvest(struct muxq_queue *q)
{
	struct muxq_lane *lane;

	muxq_ring_harvest(&q->ring);
	muxq_for_each_lane(lane, q)
		muxq_ring_harvest(&lane->ring);
}
