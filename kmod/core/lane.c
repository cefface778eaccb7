// SPDX-License-Identifier: GPL-2.0-only
/* Which ring an event goes to, and who is woken for it. lane.h has the rules. */
#include <linux/cpumask.h>
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/topology.h>

#include "lane.h"
#include "muxer.h"

#define MUXQ_TICKET_STEP (MUXQ_LANE_MASK + 1)

/* For this long, a CPU that had other work when a worker left it is not called idle. */
#define MUXQ_BUSY_MS 20

/* What is left to do for a lane's entries, once its lock has been dropped. */
enum muxq_lane_need {
	MUXQ_NEEDS_NOTHING,
	MUXQ_NEEDS_RUNNER,
	MUXQ_NEEDS_HELP,
};

static void muxq_lane_provide(struct muxq_lane *lane, enum muxq_lane_need need);

/**
 * muxq_lane_init() - make a lane vacant
 * @q: a new queue
 * @lane: one of its lanes, whose ring is ready
 */
void muxq_lane_init(struct muxq_queue *q, struct muxq_lane *lane)
{
	spin_lock_init(&lane->lock);
	INIT_LIST_HEAD(&lane->sleepers);
	lane->queue = q;
	lane->cpu = lane - q->lanes;
	lane->busy_until = jiffies;
	/* A thread may bring a ticket from another queue. */
	lane->ticket = (hash_32(q->id, 31) & ~MUXQ_LANE_MASK) |
		       lane->ring.number;
	lane->ring.ends->ticket = lane->ticket;
}

/* A module cannot ask whether another CPU is idle. */
static bool muxq_cpu_is_busy(const struct muxq_lane *lane)
{
	return READ_ONCE(lane->busy_until) - jiffies - 1 <
	       msecs_to_jiffies(MUXQ_BUSY_MS);
}

/**
 * muxq_lane_choose() - find the lane for a source's event
 * @q: the queue
 * @word: the source's ownership word
 *
 * A source stays where it was served last. But if that takes a wake-up, then one on
 * this CPU is cheaper, and none is worth making on a CPU that has other work.
 *
 * Return: a lane that had a runner or a sleeper just now, or NULL.
 */
struct muxq_lane *muxq_lane_choose(struct muxq_queue *q, u64 word)
{
	struct muxq_lane *last = muxq_lane_of_word(q, word);
	struct muxq_lane *here = muxq_lane_here(q);

	if (last && muxq_lane_has_runner(last))
		return last;
	if (muxq_lane_has_runner(here) ? last && muxq_cpu_is_busy(last) :
					 muxq_lane_has_sleeper(here))
		return here;
	return last && muxq_lane_has_sleeper(last) ? last : NULL;
}

static void muxq_remove_sleeper(struct muxq_lane *lane,
				struct muxq_sleeper *sleeper)
{
	/* The last access: it is on its worker's stack. */
	list_del_init_careful(&sleeper->wait.entry);
	if (!muxq_lane_has_sleeper(lane))
		muxq_count_sleepers(lane->queue, -1);
}

static struct muxq_sleeper *muxq_first_sleeper(struct muxq_lane *lane)
{
	lockdep_assert_held(&lane->lock);
	return list_first_entry_or_null(&lane->sleepers, struct muxq_sleeper,
					wait.entry);
}

/* Wakes a @sleeper of @from to run @lane, unless that has a runner. */
static __always_inline bool muxq_wake_into(struct muxq_lane *lane,
					   struct muxq_lane *from,
					   struct muxq_sleeper *sleeper,
					   int sync)
{
	u32 ticket = sleeper ? muxq_lane_take(lane) : 0;

	if (!ticket)
		return false;
	muxq_lane_set_off_cpu(lane, true);
	sleeper->ticket = ticket;
	muxq_count(lane->queue, MUXQ_STAT_WORKER_WAKEUPS, 1);
	trace_muxq_wake(lane->queue, sleeper->wait.private);
	default_wake_function(&sleeper->wait, TASK_NORMAL, sync, NULL);
	muxq_remove_sleeper(from, sleeper);
	return true;
}

static void muxq_tell_pollers(struct muxq_queue *q)
{
	if (unlikely(READ_ONCE(q->flags) & MUXQ_QUEUE_POLLED))
		irq_work_queue(&q->wake_pollers);
}

/* Shows the @count entries that have been written at the tail, and wakes a runner. */
static __always_inline enum muxq_lane_need
muxq_lane_commit(struct muxq_lane *lane, u32 count, u32 keep, int sync)
{
	struct muxq_ring *ring = &lane->ring;
	struct muxq_queue *q = lane->queue;
	u32 depth, next = ring->mask + 1;

	muxq_ring_commit(ring, ring->tail + count);
	muxq_tell_pollers(q);
	depth = muxq_ring_depth(ring);

	if (!muxq_lane_has_runner(lane)) {
		if (!muxq_wake_into(lane, lane, muxq_first_sleeper(lane), sync))
			return MUXQ_NEEDS_RUNNER;
		keep = 1;
	}
	if (depth && depth <= keep)
		return MUXQ_NEEDS_NOTHING;

	/* Come back when the lane could be deep, or twice as deep. */
	if (READ_ONCE(q->several_workers))
		next = min_t(u32, next,
			     GENMASK(fls(depth | (MUXQ_LANE_DEEP - 1)) - 1, 0));
	if (!(READ_ONCE(q->flags) & MUXQ_QUEUE_POLLED))
		WRITE_ONCE(lane->limit, ring->tail - depth + next);
	muxq_patience_start(q);

	return depth >= MUXQ_LANE_DEEP &&
			       fls(depth - min(depth, count)) < fls(depth) ?
		       MUXQ_NEEDS_HELP :
		       MUXQ_NEEDS_NOTHING;
}

/**
 * muxq_lane_publish() - put a source in a lane, and see to it that a worker comes
 * @lane: the lane, which becomes the source's
 * @src: the source
 * @word: its ownership word, which is idle
 * @events: what it is ready for
 * @arrived_ns: when it was woken, or 0 for now
 * @keep: if the caller is the lane's runner, how many entries it is about to claim
 * @sync: a hint to the scheduler
 *
 * Context: any.
 * Return: false if the lane is full, or the word has changed.
 */
bool muxq_lane_publish(struct muxq_lane *lane, struct muxq_source *src,
		       u64 word, __poll_t events, u64 arrived_ns, u32 keep,
		       int sync)
{
	u64 new = (word & ~MUXQ_WORD_LANE) | (__force u32)events |
		  lane->ring.number << MUXQ_WORD_LANE_SHIFT;
	enum muxq_lane_need need = MUXQ_NEEDS_NOTHING;
	unsigned long flags;
	bool published;

	spin_lock_irqsave(&lane->lock, flags);
	published = muxq_ring_room(&lane->ring) &&
		    muxq_queue_source(&lane->ring, lane->ring.tail, src, word,
				      new, arrived_ns);
	if (published)
		need = muxq_lane_commit(lane, 1, keep, sync);
	spin_unlock_irqrestore(&lane->lock, flags);
	if (unlikely(need))
		muxq_lane_provide(lane, need);
	return published;
}

/**
 * muxq_lane_report() - the same for entries that have no ownership word
 * @lane: the lane
 * @reports: their tokens, sources and values
 * @count: how many
 * @arrived_ns: when they were made, or 0 for now
 * @keep: as for muxq_lane_publish()
 *
 * Return: the position after them, or 0 if they do not all fit.
 */
u64 muxq_lane_report(struct muxq_lane *lane, const struct muxq_entry *reports,
		     u32 count, u64 arrived_ns, u32 keep)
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
		muxq_lane_provide(lane, need);
	return end;
}

/**
 * muxq_lane_reset_limit() - have a lane's next entry go by muxq_lane_publish()
 * @lane: the lane, whose publishers have all finished or will see the caller's stores
 */
void muxq_lane_reset_limit(struct muxq_lane *lane)
{
	unsigned long flags;

	spin_lock_irqsave(&lane->lock, flags);
	WRITE_ONCE(lane->limit, 0);
	spin_unlock_irqrestore(&lane->lock, flags);
}

/* Step @i of a walk over the lanes that starts at @near, and keeps to its node first. */
static struct muxq_lane *muxq_lane_near(struct muxq_lane *near, u32 i)
{
	struct muxq_queue *q = near->queue;
	struct muxq_lane *lane = &q->lanes[(near->cpu + i) % q->nr_lanes];
	bool local = cpu_possible(lane->cpu) && cpu_possible(near->cpu) &&
		     cpu_to_node(lane->cpu) == cpu_to_node(near->cpu);

	return local == (i < q->nr_lanes) ? lane : NULL;
}

#define muxq_for_each_lane_near(lane, near, i)            \
	for (i = 0; i < 2 * (near)->queue->nr_lanes; i++) \
		if (((lane) = muxq_lane_near(near, i)))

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
	woken = muxq_wake_into(lane, lane, muxq_first_sleeper(lane), sync);
	spin_unlock_irqrestore(&lane->lock, flags);
	return woken;
}

static bool muxq_is_free(const struct muxq_lane *lane, bool idle_cpu)
{
	return !muxq_lane_has_runner(lane) && cpu_online(lane->cpu) &&
	       !(idle_cpu && muxq_cpu_is_busy(lane));
}

/* Wakes a sleeper of @from into a free lane that it may run on, and best into @near. */
static bool muxq_lend_sleeper(struct muxq_lane *from, struct muxq_lane *near,
			      bool idle_cpu)
{
	struct muxq_sleeper *sleeper;
	struct muxq_lane *lane;
	unsigned long flags;
	bool woken = false;
	u32 i;

	spin_lock_irqsave(&from->lock, flags);
	sleeper = muxq_first_sleeper(from);
	muxq_for_each_lane_near(lane, near, i) {
		struct task_struct *task;

		if (!sleeper || !muxq_is_free(lane, idle_cpu))
			continue;
		task = sleeper->wait.private;
		woken = data_race(cpumask_test_cpu(lane->cpu,
						   &task->cpus_mask)) &&
			muxq_wake_into(lane, from, sleeper, 0);
		if (woken)
			break;
	}
	spin_unlock_irqrestore(&from->lock, flags);
	return woken;
}

/**
 * muxq_wake_any() - wake a sleeper into a vacant lane
 * @q: the queue, with no lane's lock held
 * @near: where to start looking
 * @idle_cpu: only for a lane whose CPU seems to have nothing to do
 *
 * Return: whether one was woken.
 */
bool muxq_wake_any(struct muxq_queue *q, struct muxq_lane *near, bool idle_cpu)
{
	struct muxq_lane *lane, *lender = NULL;
	bool any_free = false;
	u32 i;

	if (!READ_ONCE(q->shared->sleepers))
		return false;
	muxq_for_each_lane_near(lane, near, i) {
		if (!lender && muxq_lane_has_sleeper(lane))
			lender = lane;
		if (idle_cpu && muxq_cpu_is_busy(lane))
			continue;
		if (muxq_lane_wake(lane, 0))
			return true;
		any_free |= muxq_is_free(lane, idle_cpu);
	}
	return lender && any_free && muxq_lend_sleeper(lender, near, idle_cpu);
}

/**
 * muxq_wake_worker() - get a worker for common work that has been announced
 * @q: the queue, with its spinlock held
 *
 * Return: whether a worker was woken, or a stand-in told.
 */
bool muxq_wake_worker(struct muxq_queue *q)
{
	lockdep_assert_held(&q->lock);
	if (q->stand_in) {
		q->stand_in->func(q->stand_in, TASK_NORMAL, 0, NULL);
		return true;
	}
	if (muxq_wake_any(q, muxq_lane_here(q), false))
		return true;
	muxq_patience_start(q);
	return false;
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
 * muxq_lane_offer() - let any runner take a lane's oldest entries
 * @lane: the lane, with no lane's lock held
 * @count: the most to offer
 *
 * Whoever claims one becomes its source's lane, and so this moves sources.
 */
void muxq_lane_offer(struct muxq_lane *lane, u32 count)
{
	struct muxq_queue *q = lane->queue;
	unsigned long flags;
	u32 depth;
	u64 end;

	spin_lock_irqsave(&lane->lock, flags);
	depth = muxq_ring_depth(&lane->ring);
	end = lane->ring.tail - depth + min(depth, count);
	if ((s64)(end - lane->offered) > 0) {
		WRITE_ONCE(lane->offered, end);
		/* Rule A: pairs with the library's load, as a tail does. */
		smp_store_release(&lane->ring.ends->offered, end);
	}
	spin_unlock_irqrestore(&lane->lock, flags);

	muxq_count(q, MUXQ_STAT_OFFERS, 1);
	trace_muxq_offer(&lane->ring, min(depth, count));
	atomic_inc_return((atomic_t *)&q->shared->offers); /* Rule I */
	muxq_announce(q);
	muxq_patience_start(q);
}

/**
 * muxq_has_offers() - whether any lane has offered entries left
 * @q: the queue
 *
 * Return: true if so.
 */
bool muxq_has_offers(struct muxq_queue *q)
{
	/* Rule I: pairs with muxq_lane_offer(). */
	u32 offers = smp_load_acquire(&q->shared->offers);
	struct muxq_lane *lane;

	if (likely(offers == READ_ONCE(q->offers_taken)))
		return false;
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
	u32 i, share;

	muxq_for_each_lane_near(lane, own, i) {
		u32 depth = muxq_ring_depth(&lane->ring);

		if (depth <
		    (READ_ONCE(lane->history.behind) ? 1 : MUXQ_LANE_DEEP))
			continue;
		share = DIV_ROUND_UP(depth, 2);
		muxq_lane_offer(lane, share);
		while (share > MUXQ_LANE_DEEP &&
		       muxq_wake_any(own->queue, lane, true))
			share -= MUXQ_LANE_DEEP;
		return true;
	}
	return false;
}

static void muxq_lane_provide(struct muxq_lane *lane, enum muxq_lane_need need)
{
	struct muxq_queue *q = lane->queue;
	struct muxq_lane *from;
	u32 i;

	if (need == MUXQ_NEEDS_HELP)
		muxq_wake_any(q, lane, true);
	if (need != MUXQ_NEEDS_RUNNER)
		return;

	muxq_for_each_lane_near(from, lane, i)
		if (muxq_lane_has_sleeper(from) &&
		    muxq_lend_sleeper(from, lane, false))
			break;
	if (muxq_lane_has_runner(lane)) {
		muxq_patience_start(q);
	} else {
		muxq_lane_offer(lane, U32_MAX);
		/* For one that went to sleep before it could see the offer. */
		muxq_wake_any(q, lane, false);
	}
}

/* The caller has vacated a lane or joined its sleepers, and issued a full barrier. */
static __always_inline void muxq_pass_on(struct muxq_lane *lane)
{
	struct muxq_queue *q = lane->queue;
	u32 flags = READ_ONCE(q->flags);
	bool wanted = flags & MUXQ_SHARED_CALLED ||
		      !muxq_ring_empty(&q->ring) || muxq_has_offers(q);

	if (muxq_unserved(q)) {
		if (flags & MUXQ_QUEUE_ALWAYS)
			muxq_muxer_call(q);
		else if (!mutex_is_locked(&q->serve_mutex))
			wanted = true;
	}
	if (unlikely(wanted) && !muxq_wake_any(q, lane, false))
		muxq_patience_start(q);
}

static void muxq_end_ticket(struct muxq_lane *lane, u32 ticket)
{
	lockdep_assert_held(&lane->lock);
	ticket = (ticket + MUXQ_TICKET_STEP) & ~MUXQ_TICKET_HELD;
	WRITE_ONCE(lane->limit, 0);
	WRITE_ONCE(lane->ring.ends->ticket, ticket);
	WRITE_ONCE(lane->ticket, ticket);
}

/**
 * muxq_lane_vacate() - take a lane from its runner, and pass on the work
 * @lane: the lane, with no lane's lock held
 * @ticket: the runner's
 *
 * Return: false if that runner had lost the lane already.
 */
bool muxq_lane_vacate(struct muxq_lane *lane, u32 ticket)
{
	enum muxq_lane_need need = MUXQ_NEEDS_NOTHING;
	unsigned long flags;
	bool held;

	spin_lock_irqsave(&lane->lock, flags);
	held = muxq_lane_held_with(lane, ticket);
	if (held) {
		muxq_end_ticket(lane, ticket);
		if (!muxq_ring_empty(&lane->ring) &&
		    !muxq_wake_into(lane, lane, muxq_first_sleeper(lane), 0))
			need = MUXQ_NEEDS_RUNNER;
	}
	spin_unlock_irqrestore(&lane->lock, flags);
	if (!held)
		return false;

	muxq_lane_provide(lane, need);
	smp_mb(); /* Pairs with muxq_announce(). */
	muxq_pass_on(lane);
	return true;
}

/**
 * muxq_lane_sleep() - give up a lane, and join the sleepers of this CPU's
 * @here: the lane of this CPU
 * @lane: the caller's, or NULL
 * @ticket: for that
 * @sleeper: the caller
 *
 * Return: true, and then the caller schedules and calls muxq_lane_awake(), or false
 * if it still runs its lane and has an entry there.
 */
bool muxq_lane_sleep(struct muxq_lane *here, struct muxq_lane *lane, u32 ticket,
		     struct muxq_sleeper *sleeper)
{
	struct muxq_queue *q = here->queue;

	if (lane && lane != here)
		muxq_lane_vacate(lane, ticket);
	if (READ_ONCE(q->several_workers))
		WRITE_ONCE(here->busy_until,
			   jiffies + (single_task_running() ?
					      0 :
					      msecs_to_jiffies(MUXQ_BUSY_MS)));

	spin_lock_irq(&here->lock);
	if (muxq_lane_held_with(here, ticket)) {
		if (!muxq_ring_empty(&here->ring)) {
			spin_unlock_irq(&here->lock);
			return false;
		}
		muxq_end_ticket(here, ticket);
	}
	if (!muxq_lane_has_sleeper(here))
		muxq_count_sleepers(q, 1);
	sleeper->ticket = 0;
	list_add(&sleeper->wait.entry, &here->sleepers);
	/* Rule E, and its barrier pairs with muxq_announce() too. */
	set_current_state(TASK_INTERRUPTIBLE);
	spin_unlock_irq(&here->lock);

	/* This may well wake the caller. */
	muxq_pass_on(here);
	return true;
}

/**
 * muxq_lane_awake() - leave the sleepers, unless a waker has seen to that
 * @here: as for muxq_lane_sleep()
 * @sleeper: the caller
 *
 * Return: the ticket that it was woken with, or 0.
 */
u32 muxq_lane_awake(struct muxq_lane *here, struct muxq_sleeper *sleeper)
{
	/* Pairs with list_del_init_careful() in muxq_remove_sleeper(). */
	if (unlikely(!list_empty_careful(&sleeper->wait.entry))) {
		spin_lock_irq(&here->lock);
		if (!list_empty(&sleeper->wait.entry))
			muxq_remove_sleeper(here, sleeper);
		spin_unlock_irq(&here->lock);
	}
	return sleeper->ticket;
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
		muxq_end_ticket(lane, lane->ticket);
	while ((sleeper = muxq_first_sleeper(lane))) {
		wake_up_process(sleeper->wait.private);
		muxq_remove_sleeper(lane, sleeper);
		/* There may be any number of them. Let interrupts in. */
		spin_unlock_irq(&lane->lock);
		cond_resched();
		spin_lock_irq(&lane->lock);
	}
	spin_unlock_irq(&lane->lock);
}
