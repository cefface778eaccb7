/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A lane: one CPU's event ring, and the one worker that runs it.
 *
 * A lane is vacant, or has a runner. A worker becomes the runner by setting
 * MUXQ_TICKET_HELD, for itself or by whoever wakes it. That needs no lock. Vacating the
 * lane changes its ticket. The old runner sees that at its next wait, and sleeps
 * unless it finds another vacant lane.
 *
 * A worker sleeps on the lane of its CPU, so that a lane's events wake a worker that
 * last ran there.
 *
 * dispatch.h has what concerns more than one lane.
 */
#ifndef _MUXQ_LANE_H
#define _MUXQ_LANE_H

#include <linux/nospec.h>

#include "poll.h"
#include "queue.h"

#define MUXQ_TICKET_HELD BIT(31)
#define MUXQ_TICKET_STEP (MUXQ_LANE_MASK + 1)

/* With this many entries in a lane, an idle CPU is worth waking. */
#define MUXQ_LANE_DEEP 8

/* For this long, a CPU that was found to have no time to spare is not called idle. */
#define MUXQ_BUSY_MS 20

/* What the timer has seen of a lane. */
struct muxq_lane_history {
	u64 progress; /* at the last tick: changes with each claim and each runner */
	u64 tail; /* likewise */
	u32 stalled; /* how long there has been no progress */
	u32 load; /* a moving sum of its depth */
	bool behind; /* it has an entry that it had a tick before */
};

/* On its worker's stack. */
struct muxq_sleeper {
	struct hlist_node link;
	struct task_struct *task;
	struct muxq_lane *lane; /* that it was woken to run */
	u32 ticket; /* MUXQ_TICKET_HELD while it is on a list; then what it got, or 0 */
};

struct muxq_lane {
	/* Protects the ring's writing end, @limit, @waking, @offered and @sleepers. */
	spinlock_t lock;
	u64 limit; /* an entry before this position needs nothing but writing */
	struct muxq_ring ring;
	/* On no list. Only through one can a module pass a hint to the scheduler. */
	struct wait_queue_entry waking;

	/* What other CPUs read, to find a worker. */
	u32 ticket ____cacheline_aligned_in_smp;
	bool off_cpu; /* a hint: the runner has been woken or preempted, and waits */
	struct hlist_head sleepers; /* the last to have come is first */
	unsigned long busy_until; /* a hint: until then its CPU has other work */
	u64 idle_us; /* of its CPU, when a worker last left that to others */
	u64 offered;
	struct muxq_queue *queue;
	unsigned int cpu;

	struct muxq_lane_history history ____cacheline_aligned_in_smp;
};

/* What is left to do for a lane's entries, once its lock has been dropped. */
enum muxq_lane_need {
	MUXQ_NEEDS_NOTHING,
	MUXQ_NEEDS_RUNNER,
	MUXQ_NEEDS_TIMER,
	MUXQ_NEEDS_HELP, /* and the timer */
};

void muxq_lane_init(struct muxq_queue *q, struct muxq_lane *lane);
enum muxq_lane_need muxq_lane_raise_limit(struct muxq_lane *lane, u32 depth,
					  u32 count);
void muxq_lane_note_load(struct muxq_lane *here);
void muxq_lane_reset_limit(struct muxq_lane *lane);
bool muxq_lane_wake(struct muxq_lane *lane, int sync);
void muxq_lane_stop(struct muxq_lane *lane);
void muxq_queue_harvest(struct muxq_queue *q);

#define muxq_for_each_lane(lane, q) \
	for (lane = (q)->lanes; lane < (q)->lanes + (q)->nr_lanes; lane++)

/* Returns NULL unless the low bits of @number, which the process may pick, are a lane's. */
static inline struct muxq_lane *muxq_lane_numbered(struct muxq_queue *q,
						   u32 number)
{
	u32 index = (number & MUXQ_LANE_MASK) - 1;

	if (unlikely(index >= q->nr_lanes))
		return NULL;
	return &q->lanes[array_index_nospec(index, q->nr_lanes)];
}

/* The lane that served a source last, by its ownership word, or NULL. */
static inline struct muxq_lane *muxq_lane_of_word(struct muxq_queue *q,
						  u64 word)
{
	return muxq_lane_numbered(q, word >> MUXQ_WORD_LANE_SHIFT);
}

static inline struct muxq_lane *muxq_lane_here(struct muxq_queue *q)
{
	return *raw_cpu_ptr(q->lane_of_cpu);
}

static inline bool muxq_lane_has_runner(const struct muxq_lane *lane)
{
	return READ_ONCE(lane->ticket) & MUXQ_TICKET_HELD;
}

static inline bool muxq_lane_held_with(const struct muxq_lane *lane, u32 ticket)
{
	return READ_ONCE(lane->ticket) == (ticket | MUXQ_TICKET_HELD);
}

static inline bool muxq_lane_has_sleeper(const struct muxq_lane *lane)
{
	return !hlist_empty(&lane->sleepers);
}

static inline void muxq_lane_set_off_cpu(struct muxq_lane *lane, bool off_cpu)
{
	WRITE_ONCE(lane->off_cpu, off_cpu);
}

static inline void muxq_lane_set_busy(struct muxq_lane *lane, bool busy)
{
	WRITE_ONCE(lane->busy_until,
		   jiffies + (busy ? msecs_to_jiffies(MUXQ_BUSY_MS) : 0));
}

static inline bool muxq_lane_cpu_is_busy(const struct muxq_lane *lane)
{
	return READ_ONCE(lane->busy_until) - jiffies - 1 <
	       msecs_to_jiffies(MUXQ_BUSY_MS);
}

/* Whether a lane's runner waits for a CPU that has other work. */
static inline bool muxq_lane_is_held_up(const struct muxq_lane *lane)
{
	return unlikely(READ_ONCE(lane->off_cpu)) &&
	       muxq_lane_cpu_is_busy(lane);
}

/* Returns the ticket of a lane that was vacant, or else 0. */
static inline u32 muxq_lane_take(struct muxq_lane *lane)
{
	u32 ticket = READ_ONCE(lane->ticket);

	if (ticket & MUXQ_TICKET_HELD ||
	    !try_cmpxchg(&lane->ticket, &ticket, ticket | MUXQ_TICKET_HELD))
		return 0;
	return ticket;
}

/* Makes a lane vacant that is held with @ticket. The caller sees to its entries. */
static inline void muxq_lane_end_ticket(struct muxq_lane *lane, u32 ticket)
{
	lockdep_assert_held(&lane->lock);
	ticket = (ticket + MUXQ_TICKET_STEP) & ~MUXQ_TICKET_HELD;
	WRITE_ONCE(lane->limit, 0);
	WRITE_ONCE(lane->ring.ends->ticket, ticket);
	WRITE_ONCE(lane->ticket, ticket);
}

static inline void muxq_lane_add_sleeper(struct muxq_lane *lane,
					 struct muxq_sleeper *sleeper)
{
	lockdep_assert_held(&lane->lock);
	if (!muxq_lane_has_sleeper(lane))
		muxq_count_sleepers(lane->queue, 1);
	sleeper->task = current;
	sleeper->ticket = MUXQ_TICKET_HELD;
	hlist_add_head(&sleeper->link, &lane->sleepers);
}

static inline void muxq_lane_remove_sleeper(struct muxq_lane *lane,
					    struct muxq_sleeper *sleeper,
					    u32 ticket)
{
	__hlist_del(&sleeper->link);
	if (!muxq_lane_has_sleeper(lane))
		muxq_count_sleepers(lane->queue, -1);
	/* The last access, since it may then return. Pairs with muxq_sleep(). */
	smp_store_release(&sleeper->ticket, ticket);
}

static inline struct muxq_sleeper *
muxq_lane_first_sleeper(struct muxq_lane *lane)
{
	lockdep_assert_held(&lane->lock);
	return hlist_entry_safe(lane->sleepers.first, struct muxq_sleeper,
				link);
}

/* Wakes the first sleeper of @from to run @lane. Fails if there is none, or a runner. */
static __always_inline bool
muxq_lane_wake_from(struct muxq_lane *lane, struct muxq_lane *from, int sync)
{
	struct muxq_sleeper *sleeper = muxq_lane_first_sleeper(from);
	u32 ticket = sleeper ? muxq_lane_take(lane) : 0;

	if (!ticket)
		return false;
	muxq_lane_set_off_cpu(lane, true);
	muxq_count(lane->queue, MUXQ_STAT_WORKER_WAKEUPS, 1);
	trace_muxq_wake(lane->queue, sleeper->task);
	sleeper->lane = lane;
	from->waking.private = sleeper->task;
	default_wake_function(&from->waking, TASK_NORMAL, sync, NULL);
	muxq_lane_remove_sleeper(from, sleeper, ticket);
	return true;
}

/*
 * Shows the @count entries that have been written at the tail, and wakes a runner if
 * there is none. A caller that is the runner is about to claim @keep entries.
 */
static __always_inline enum muxq_lane_need
muxq_lane_commit(struct muxq_lane *lane, u32 count, u32 keep, int sync)
{
	u32 depth;

	muxq_ring_commit(&lane->ring, lane->ring.tail + count);
	muxq_tell_pollers(lane->queue);
	depth = muxq_ring_depth(&lane->ring);

	if (!muxq_lane_has_runner(lane)) {
		if (!muxq_lane_wake_from(lane, lane, sync))
			return MUXQ_NEEDS_RUNNER;
		keep = !READ_ONCE(lane->queue->several_workers) ||
		       !muxq_lane_cpu_is_busy(lane);
	}
	/* A runner that spins may have claimed them already, and will want more. */
	if (depth && depth <= keep)
		return MUXQ_NEEDS_NOTHING;
	return muxq_lane_raise_limit(lane, depth, count);
}

#endif /* _MUXQ_LANE_H */
