// SPDX-License-Identifier: GPL-2.0-only
/*
 * The timer that bounds how long work waits for a runner that stays busy.
 *
 * Claims are made in user space, so it samples them. It ticks twice in a queue's
 * patience: the first tick after a claim notes it, and the second acts. Cancelling
 * would cost more than a tick, so it runs until a tick finds nothing waiting.
 */
#include <linux/hash.h>

#include "compat/compat.h"
#include "dispatch.h"
#include "patience.h"

/*
 * A runner that waits for a CPU gets this many times the patience. Another worker
 * would only join it in the run queue, unless a CPU is idle and so takes offers.
 */
#define MUXQ_OFF_CPU_FACTOR 8
#define MUXQ_STALL_LIMIT (2 * MUXQ_OFF_CPU_FACTOR)

/* A lane's load is its mean depth over about this many ticks, times that many. */
#define MUXQ_LOAD_TICKS 32

/* With nobody to wake, it only moves work between runners, and skips ticks. */
#define MUXQ_SLOW_TICKS 8

/* What a tick books: several times what it costs. */
#define MUXQ_TICK_NS 20000
#define MUXQ_LANE_NS 500
#define MUXQ_USER_BITS 6

static DEFINE_PER_CPU(ktime_t, muxq_booked[1 << MUXQ_USER_BITS]);

/* Takes the lane from a runner that has stalled, if it is @wanted or has entries. */
static void muxq_check_runner(struct muxq_lane *lane, u32 depth, bool wanted)
{
	struct muxq_lane_history *history = &lane->history;
	u32 ticket = READ_ONCE(lane->ticket);
	bool off_cpu = READ_ONCE(lane->off_cpu);
	u64 progress = muxq_ring_head(&lane->ring) + ticket +
		       READ_ONCE(lane->ring.ends->elsewhere);

	if (progress != history->progress)
		history->stalled = 0;
	history->progress = progress;
	if (history->stalled < MUXQ_STALL_LIMIT)
		history->stalled += off_cpu ? 1 : MUXQ_OFF_CPU_FACTOR;

	if (history->stalled < MUXQ_STALL_LIMIT || !(depth || wanted))
		return;
	muxq_lane_set_busy(lane, true);
	if (muxq_vacate(lane, ticket & ~MUXQ_TICKET_HELD)) {
		muxq_count(lane->queue, MUXQ_STAT_OVERDUE, 1);
		trace_muxq_overdue(&lane->ring, depth);
	}
}

/* Moves sources from the deepest lane, once it has long been twice as deep as another. */
static void muxq_balance(struct muxq_lane *most, struct muxq_lane *least)
{
	u32 high = most->history.load, low = least->history.load;
	u32 count = (high - low) / MUXQ_LOAD_TICKS / 2;

	if (high < 2 * low + MUXQ_LANE_DEEP * MUXQ_LOAD_TICKS)
		return;
	most->history.load -= count * MUXQ_LOAD_TICKS;
	least->history.load += count * MUXQ_LOAD_TICKS;
	muxq_make_offer(most, count);
	muxq_lane_wake(least, 0);
}

/* With no worker at all, the first to come finds the work, and the second starts this. */
static bool muxq_needs_timing(struct muxq_queue *q)
{
	u32 flags =
		READ_ONCE(q->flags) &
		(MUXQ_QUEUE_POLLED | MUXQ_SHARED_FULL | MUXQ_QUEUE_NO_MUXER);
	bool workers = flags == MUXQ_QUEUE_POLLED &&
		       muxq_returns_pending(&q->returns);
	bool deferred = muxq_has_deferred(q);
	struct muxq_lane *lane;

	muxq_for_each_lane(lane, q) {
		if (muxq_lane_has_runner(lane) &&
		    (deferred || !muxq_ring_empty(&lane->ring)))
			return true;
		workers |= muxq_lane_has_runner(lane) ||
			   muxq_lane_has_sleeper(lane);
	}
	return workers && muxq_has_common_work(q);
}

static void muxq_check_lanes(struct muxq_queue *q)
{
	struct muxq_lane *lane, *most = NULL, *least = NULL;
	struct muxq_patience *patience = &q->patience;
	bool common = muxq_has_common_work(q), any_idle = true;
	bool wanted = common || muxq_has_deferred(q);
	u64 progress = muxq_ring_head(&q->ring) + READ_ONCE(q->batches);

	muxq_for_each_lane(lane, q) {
		struct muxq_lane_history *history = &lane->history;
		u32 depth = muxq_ring_depth(&lane->ring);

		history->load +=
			depth - DIV_ROUND_UP(history->load, MUXQ_LOAD_TICKS);
		WRITE_ONCE(history->behind,
			   muxq_ring_before(&lane->ring, history->tail));
		history->tail = READ_ONCE(lane->ring.tail);

		if (muxq_lane_has_runner(lane)) {
			if (history->behind && any_idle)
				any_idle = muxq_wake_any(lane, true);
			muxq_check_runner(lane, depth, wanted);
		} else if (!muxq_lane_has_sleeper(lane)) {
			continue;
		}
		if (!most || history->load > most->history.load)
			most = lane;
		if (!least || history->load < least->history.load)
			least = lane;
	}
	if (most != least)
		muxq_balance(most, least);

	/* Runners get to it when they have been once through their lanes. */
	if (common && patience->waiting && progress == patience->progress &&
	    !muxq_wake_any(muxq_lane_here(q), false) && muxq_unserved(q) &&
	    !(READ_ONCE(q->flags) & MUXQ_SHARED_FULL))
		muxq_call_muxer_or_pollers(q);
	patience->waiting = common;
	patience->progress = progress;
}

/* Returns whether the timer has stopped, or another CPU has started it anew. */
static bool muxq_timer_stop(struct muxq_queue *q)
{
	struct muxq_lane *lane;

	WRITE_ONCE(q->shared->timing, 0);
	/* Rule E, and pairs with the barrier in muxq_timer_start(). */
	atomic_xchg(&q->patience.timing, 0);
	muxq_for_each_lane(lane, q)
		if (READ_ONCE(lane->limit))
			muxq_lane_reset_limit(lane);
	if (READ_ONCE(q->flags) & MUXQ_QUEUE_NO_MUXER && muxq_unserved(q))
		muxq_tell_pollers(q);

	if (!muxq_needs_timing(q) || atomic_xchg(&q->patience.timing, 1))
		return true;
	WRITE_ONCE(q->shared->timing, 1);
	return false;
}

/*
 * A user can keep any number of timers going, at no cost to its cgroup. So each tick books
 * time on its CPU, and the next comes when that user's bookings there have run out.
 */
static ktime_t muxq_next_tick(struct muxq_queue *q, u32 ticks)
{
	u32 bucket = hash_32(__kuid_val(q->payer), MUXQ_USER_BITS);
	ktime_t *booked = raw_cpu_ptr(&muxq_booked[bucket]);
	ktime_t now = ktime_get();

	*booked = max(*booked, now) + MUXQ_TICK_NS + q->nr_lanes * MUXQ_LANE_NS;
	return max_t(ktime_t, *booked, now + (u64)q->patience.ns / 2 * ticks);
}

static void muxq_patience_check(struct muxq_threaded *tick)
{
	struct muxq_queue *q =
		container_of(tick, struct muxq_queue, patience.tick);
	struct muxq_patience *patience = &q->patience;
	struct hrtimer *timer = &patience->timer;
	u32 return_head = READ_ONCE(q->returns.head);
	bool requeues = return_head != patience->return_head;

	if (muxq_stopped(q))
		return;
	WRITE_ONCE(patience->slow, false);
	muxq_check_lanes(q);

	/* While sources are being requeued, it spares each release a kick. */
	patience->return_head = return_head;
	if (!requeues && !muxq_needs_timing(q) && muxq_timer_stop(q))
		return;

	if (!atomic_read(&q->sleepers)) {
		hrtimer_start(timer, muxq_next_tick(q, MUXQ_SLOW_TICKS),
			      MUXQ_TIMER_ABS);
		/* Pairs with the barrier in muxq_sleep(). */
		smp_store_mb(patience->slow, true);
		if (!atomic_read(&q->sleepers))
			return;
	}
	WRITE_ONCE(patience->slow, false);
	hrtimer_start(timer, muxq_next_tick(q, 1), MUXQ_TIMER_ABS);
}

/* A sleeper may start the timer meanwhile, so this cannot just return a restart. */
static enum hrtimer_restart muxq_patience_tick(struct hrtimer *timer)
{
	struct muxq_patience *patience =
		container_of(timer, struct muxq_patience, timer);

	muxq_threaded_call(&patience->tick, muxq_patience_check);
	return HRTIMER_NORESTART;
}

/**
 * muxq_patience_init() - prepare a queue's timer
 * @q: a new queue
 * @ns: its patience
 */
void muxq_patience_init(struct muxq_queue *q, u32 ns)
{
	q->patience.ns = ns;
	muxq_threaded_init(&q->patience.tick, raw_smp_processor_id());
	hrtimer_setup(&q->patience.timer, muxq_patience_tick, CLOCK_MONOTONIC,
		      MUXQ_TIMER_REL);
}
