// SPDX-License-Identifier: GPL-2.0-only
/* Finding a worker beyond one lane. dispatch.h has the rules. */
#include <linux/cpumask.h>
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/topology.h>

#include "dispatch.h"

/**
 * muxq_timer_start() - have the timer watch work that the caller has left to wait
 * @q: the queue
 *
 * Context: any.
 */
void muxq_timer_start(struct muxq_queue *q)
{
	struct muxq_patience *patience = &q->patience;

	/* Pairs with muxq_timer_stop(), and with a second worker's call of this. */
	smp_mb();
	if (!READ_ONCE(q->several_workers) || muxq_timer_running(q))
		return;

	/* From the exchange on, others count on the timer. */
	preempt_disable();
	if (!atomic_xchg(&patience->timing, 1)) {
		WRITE_ONCE(q->shared->timing, 1);
		hrtimer_start(&patience->timer, patience->ns / 2,
			      MUXQ_TIMER_REL);
	}
	preempt_enable();
}

/* Step @i of a walk over the lanes that starts at @near, and keeps to its node first. */
static struct muxq_lane *muxq_lane_near(struct muxq_lane *near, u32 i)
{
	struct muxq_queue *q = near->queue;
	struct muxq_lane *lane = &q->lanes[(near->cpu + i) % q->nr_lanes];
	bool local = lane == near ||
		     (cpu_possible(lane->cpu) && cpu_possible(near->cpu) &&
		      cpu_to_node(lane->cpu) == cpu_to_node(near->cpu));

	return local == (i < q->nr_lanes) ? lane : NULL;
}

static bool muxq_is_free(const struct muxq_lane *lane, bool idle_cpu)
{
	return !muxq_lane_has_runner(lane) && cpu_online(lane->cpu) &&
	       !(idle_cpu && muxq_lane_cpu_is_busy(lane));
}

static bool muxq_may_run(const struct muxq_sleeper *sleeper,
			 const struct muxq_lane *lane)
{
	/* An affinity that is changing just now costs no more than one misplaced runner. */
	return data_race(
		cpumask_test_cpu(lane->cpu, &sleeper->task->cpus_mask));
}

/* Wakes a sleeper of @from into a free lane that it may run on, within @steps of @near. */
static bool muxq_lend_sleeper(struct muxq_lane *from, struct muxq_lane *near,
			      u32 steps, bool idle_cpu)
{
	struct muxq_sleeper *sleeper;
	struct muxq_lane *lane;
	unsigned long flags;
	bool woken = false;
	u32 i;

	spin_lock_irqsave(&from->lock, flags);
	sleeper = muxq_lane_first_sleeper(from);
	for (i = 0; sleeper && !woken && i < steps; i++) {
		lane = muxq_lane_near(near, i);
		woken = lane && muxq_is_free(lane, idle_cpu) &&
			muxq_may_run(sleeper, lane) &&
			muxq_lane_wake_from(lane, from, 0);
	}
	spin_unlock_irqrestore(&from->lock, flags);
	return woken;
}

/**
 * muxq_wake_any() - wake a sleeper into a vacant lane
 * @near: where to start the search
 * @idle_cpu: only for a lane whose CPU seems to have nothing to do
 *
 * Return: whether one was woken.
 */
bool muxq_wake_any(struct muxq_lane *near, bool idle_cpu)
{
	struct muxq_lane *lane, *lender = NULL;
	struct muxq_queue *q = near->queue;
	bool any_free = false;
	u32 i;

	if (!atomic_read(&q->sleepers))
		return false;
	for (i = 0; i < 2 * q->nr_lanes; i++) {
		lane = muxq_lane_near(near, i);
		if (!lane)
			continue;
		if (!(idle_cpu && muxq_lane_cpu_is_busy(lane)) &&
		    muxq_lane_wake(lane, 0))
			return true;
		if (!lender && muxq_lane_has_sleeper(lane))
			lender = lane;
		any_free |= muxq_is_free(lane, idle_cpu);
	}
	return lender && any_free &&
	       muxq_lend_sleeper(lender, near, 2 * q->nr_lanes, idle_cpu);
}

/**
 * muxq_wake_worker() - get a worker for common work that has been announced
 * @q: the queue, with its spinlock held
 *
 * Return: whether a worker was woken, or a stand-in told.
 */
bool muxq_wake_worker(struct muxq_queue *q)
{
	struct muxq_lane *here = muxq_lane_here(q);

	lockdep_assert_held(&q->lock);
	if (q->stand_in) {
		q->stand_in->func(q->stand_in, TASK_NORMAL, 0, NULL);
		return true;
	}
	if (muxq_lane_wake(here, 0) || muxq_wake_any(here, false))
		return true;
	muxq_timer_start(q);
	return false;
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
		muxq_wake_worker(q);
		muxq_tell_pollers(q);
	}
	spin_unlock_irqrestore(&q->lock, flags);
}

/* A module cannot see the run queue, so any other task there may be a worker. */
static bool muxq_worker_on_this_cpu(struct muxq_queue *q)
{
	return !is_idle_task(current) &&
	       (current->mm == q->mm || !single_task_running());
}

/**
 * muxq_find_server() - see to it that unserved work is served
 * @q: the queue, with its spinlock held
 * @lane: the lane that the work will go to, if that is known
 * @sync: a hint to the scheduler
 *
 * A sleeper has to be woken for the work in any case, so a muxer would only add a
 * switch. A runner serves when it has been once through its lane. A muxer spares it
 * that system call, but not at the price of a worker's CPU.
 */
void muxq_find_server(struct muxq_queue *q, struct muxq_lane *lane, int sync)
{
	lockdep_assert_held(&q->lock);

	if (!(q->flags & MUXQ_SHARED_ALWAYS)) {
		bool woken = lane ? muxq_lane_wake(lane, sync) : false;

		if (!woken && lane && muxq_lane_has_runner(lane))
			muxq_timer_start(q);
		else if (!woken)
			woken = muxq_wake_worker(q);
		/* A stand-in may have nobody to wake, and then pollers would never hear. */
		if (!(q->flags & MUXQ_QUEUE_POLLED) &&
		    (woken || muxq_worker_on_this_cpu(q)))
			return;
	}
	muxq_call_muxer_or_pollers(q);
}

/**
 * muxq_shared_commit() - show the shared ring's new entries, and wake workers
 * @q: the queue, with its spinlock held
 * @count: how many have been written at the tail
 * @keep: how many of them the caller is about to claim
 */
void muxq_shared_commit(struct muxq_queue *q, u32 count, u32 keep)
{
	muxq_ring_commit(&q->ring, q->ring.tail + count);
	muxq_announce(q);
	muxq_tell_pollers(q);
	while (count-- > keep && muxq_wake_worker(q))
		;
}

/**
 * muxq_make_offer() - let any runner take a lane's oldest entries
 * @lane: the lane
 * @count: the most to offer
 *
 * Whoever claims one becomes its source's lane, and so this moves sources.
 */
void muxq_make_offer(struct muxq_lane *lane, u32 count)
{
	struct muxq_queue *q = lane->queue;
	unsigned long flags;
	u32 depth;
	u64 end;

	spin_lock_irqsave(&lane->lock, flags);
	depth = muxq_ring_depth(&lane->ring);
	count = min(depth, count);
	end = lane->ring.tail - depth + count;
	if ((s64)(end - lane->offered) > 0) {
		WRITE_ONCE(lane->offered, end);
		/* Rule A: pairs with the library's load, as a tail does. */
		smp_store_release(&lane->ring.ends->offered, end);
	}
	spin_unlock_irqrestore(&lane->lock, flags);

	muxq_count(q, MUXQ_STAT_OFFERS, 1);
	trace_muxq_offer(&lane->ring, count);
	atomic_inc_return((atomic_t *)&q->shared->offers); /* Rule I */
	muxq_announce(q);
	muxq_timer_start(q);
}

/**
 * muxq_find_offers() - the slow part of muxq_has_offers()
 * @q: the queue
 * @offers: their count, as it was before this call
 *
 * Return: whether any lane has offered entries left.
 */
bool muxq_find_offers(struct muxq_queue *q, u32 offers)
{
	struct muxq_lane *lane;

	muxq_for_each_lane(lane, q)
		if (muxq_ring_before(&lane->ring, READ_ONCE(lane->offered)))
			return true;
	WRITE_ONCE(q->offers_taken, offers);
	return false;
}

/**
 * muxq_ask_for_offer() - get work from a lane that is deep, or whose entries wait long
 * @own: the caller's lane, which is empty, and whose CPU has nothing else to do
 *
 * Return: whether entries have been offered.
 */
bool muxq_ask_for_offer(struct muxq_lane *own)
{
	struct muxq_lane *lane;
	u32 i, depth, share;

	for (i = 0; i < 2 * own->queue->nr_lanes; i++) {
		lane = muxq_lane_near(own, i);
		depth = lane && lane != own ? muxq_ring_depth(&lane->ring) : 0;
		if (!depth || (depth < MUXQ_LANE_DEEP &&
			       !READ_ONCE(lane->history.behind)))
			continue;

		share = DIV_ROUND_UP(depth, 2);
		muxq_make_offer(lane, share);
		while (share > MUXQ_LANE_DEEP && muxq_wake_any(lane, true))
			share -= MUXQ_LANE_DEEP;
		return true;
	}
	return false;
}

/**
 * muxq_finish_commit() - finish what muxq_lane_commit() began
 * @lane: the lane
 * @need: what that returned, if it was not MUXQ_NEEDS_NOTHING
 */
void muxq_finish_commit(struct muxq_lane *lane, enum muxq_lane_need need)
{
	struct muxq_queue *q = lane->queue;
	struct muxq_lane *from;
	u32 i;

	for (i = 0; need == MUXQ_NEEDS_RUNNER && i < 2 * q->nr_lanes &&
		    muxq_is_free(lane, false);
	     i++) {
		from = muxq_lane_near(lane, i);
		if (from && muxq_lane_has_sleeper(from))
			muxq_lend_sleeper(from, lane, 1, false);
	}
	if (need == MUXQ_NEEDS_RUNNER && !muxq_lane_has_runner(lane)) {
		muxq_make_offer(lane, U32_MAX);
		/* For one that went to sleep before it could see the offer. */
		muxq_wake_any(lane, false);
		return;
	}

	muxq_timer_start(q);
	if (need == MUXQ_NEEDS_HELP)
		muxq_wake_any(lane, true);
}

/**
 * muxq_report_to_lane() - publish entries that have no ownership word
 * @lane: the lane
 * @reports: their tokens, sources and values
 * @count: how many
 * @arrived_ns: when they were made, or 0 for now
 * @keep: if the caller is the lane's runner, how many entries it is about to claim
 *
 * Return: the position after them, or 0 if they do not all fit.
 */
u64 muxq_report_to_lane(struct muxq_lane *lane,
			const struct muxq_entry *reports, u32 count,
			u64 arrived_ns, u32 keep)
{
	enum muxq_lane_need need = MUXQ_NEEDS_NOTHING;
	u64 end = 0;

	spin_lock_irq(&lane->lock);
	if (muxq_ring_room(&lane->ring) >= count) {
		end = muxq_ring_write_all(&lane->ring, reports, count,
					  arrived_ns);
		need = muxq_lane_commit(lane, count, keep, 0);
	}
	spin_unlock_irq(&lane->lock);
	if (need)
		muxq_finish_commit(lane, need);
	return end;
}

/**
 * muxq_pass_on() - get a worker for common work that may have counted on the caller
 * @near: a lane that the caller has vacated or sleeps on, before a full barrier
 */
void muxq_pass_on(struct muxq_lane *near)
{
	struct muxq_queue *q = near->queue;
	u32 flags = READ_ONCE(q->flags);
	bool wanted = flags & MUXQ_SHARED_CALLED || muxq_has_common_entries(q);

	if (muxq_unserved(q)) {
		if (flags & MUXQ_SHARED_ALWAYS)
			muxq_muxer_call(q);
		else if (!mutex_is_locked(&q->serve_mutex))
			wanted = true;
	}
	if (wanted && !muxq_wake_any(near, false))
		muxq_timer_start(q);
}

/**
 * muxq_vacate() - take a lane from its runner, and pass on the work
 * @lane: the lane
 * @ticket: the runner's
 *
 * Return: false if that runner had lost the lane already.
 */
bool muxq_vacate(struct muxq_lane *lane, u32 ticket)
{
	bool held, stranded = false, deferred = false;
	unsigned long flags;

	spin_lock_irqsave(&lane->lock, flags);
	held = muxq_lane_held_with(lane, ticket);
	if (held) {
		muxq_lane_end_ticket(lane, ticket);
		/* muxq_lane_stop() needs this lock, so a stop cannot finish meanwhile. */
		deferred = muxq_has_deferred(lane->queue);
		stranded = !muxq_ring_empty(&lane->ring) &&
			   !muxq_lane_wake_from(lane, lane, 0);
	}
	spin_unlock_irqrestore(&lane->lock, flags);
	if (!held)
		return false;

	if (stranded)
		muxq_finish_commit(lane, MUXQ_NEEDS_RUNNER);
	else if (muxq_ring_depth(&lane->ring) > 1)
		muxq_timer_start(lane->queue);
	if (deferred)
		muxq_call_worker(lane->queue);
	smp_mb(); /* Pairs with muxq_announce(). */
	muxq_pass_on(lane);
	return true;
}

/**
 * muxq_vacate_quietly() - the same where nothing may be woken, if nothing need be
 * @lane: the lane
 * @ticket: the runner's
 *
 * Context: the scheduler's, with interrupts off. A lane's lock comes before a run
 * queue's, so this only tries it.
 * Return: true, or else call muxq_vacate() later, and muxq_pass_on() if that fails.
 */
bool muxq_vacate_quietly(struct muxq_lane *lane, u32 ticket)
{
	bool quiet;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !spin_trylock(&lane->lock))
		return false;
	quiet = muxq_lane_held_with(lane, ticket) &&
		muxq_ring_empty(&lane->ring) && !muxq_has_deferred(lane->queue);
	if (quiet)
		muxq_lane_end_ticket(lane, ticket);
	spin_unlock(&lane->lock);

	smp_mb(); /* Pairs with muxq_announce(). */
	return quiet && !muxq_has_common_work(lane->queue);
}
