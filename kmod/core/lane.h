/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lanes: an event ring for each CPU, and the one worker that runs it.
 *
 * A lane is vacant, or has a runner. A worker becomes the runner by setting
 * MUXQ_TICKET_HELD, for itself or by whoever wakes it. That needs no lock.
 * muxq_lane_vacate() is the only way back, and changes the ticket. The old runner
 * sees that at its next wait, and sleeps unless it finds another vacant lane.
 *
 * No entry is forgotten, because each lane with entries has one of these:
 *
 *  - A runner that has been woken for its only entry, or is about to claim them.
 *  - A runner, and the patience timer. With one worker there is no need for that.
 *  - An offer, which makes them common work.
 *
 * Common work is for any runner: offered entries, the shared ring, what is unserved,
 * and a call of the extension. Whoever adds some, and whoever vacates a lane or goes
 * to sleep, issues a full barrier and looks for the other. It then wakes a sleeper
 * into a vacant lane, or else starts the timer.
 *
 * A worker sleeps on the lane of its CPU, so that a lane's events wake a worker that
 * last ran there. It is woken into another lane only if it may run on that CPU.
 */
#ifndef _MUXQ_LANE_H
#define _MUXQ_LANE_H

#include <linux/nospec.h>

#include "source.h"
#include "taker.h"

#define MUXQ_TICKET_HELD BIT(31)

/* With this many entries in a lane, an idle CPU is worth waking. */
#define MUXQ_LANE_DEEP 8

/* On its worker's stack. */
struct muxq_sleeper {
	struct wait_queue_entry wait;
	u32 ticket; /* that it was woken with, or 0 */
};

struct muxq_lane {
	/* Protects the ring's writing end, @limit, @offered and @sleepers. */
	spinlock_t lock;
	u64 limit; /* an entry before this position needs nothing but writing */
	struct muxq_ring ring;

	/* What other CPUs look at, to find a worker. */
	u32 ticket ____cacheline_aligned_in_smp;
	bool off_cpu; /* a hint: the runner has been woken or preempted, and waits */
	struct list_head sleepers; /* the last to have come is first */
	unsigned long busy_until; /* a hint: until then its CPU has other work */
	u64 offered;
	struct muxq_queue *queue;
	unsigned int cpu;

	struct muxq_lane_history history ____cacheline_aligned_in_smp;
};

#define muxq_for_each_lane(lane, q) \
	for (lane = (q)->lanes; lane < (q)->lanes + (q)->nr_lanes; lane++)

/* Returns NULL unless @number, which the process may have picked, is a lane's. */
static inline struct muxq_lane *muxq_lane_numbered(struct muxq_queue *q,
						   u32 number)
{
	if (unlikely(number - 1 >= q->nr_lanes))
		return NULL;
	return &q->lanes[array_index_nospec(number - 1, q->nr_lanes)];
}

static inline struct muxq_lane *muxq_lane_here(struct muxq_queue *q)
{
	unsigned int cpu = raw_smp_processor_id();

	return &q->lanes[unlikely(cpu >= MUXQ_LANE_MASK) ? cpu % MUXQ_LANE_MASK :
							   cpu];
}

/* The lane that served a source last, by its ownership word, or NULL. */
static inline struct muxq_lane *muxq_lane_of_word(struct muxq_queue *q,
						  u64 word)
{
	return muxq_lane_numbered(q, word >> MUXQ_WORD_LANE_SHIFT &
					     MUXQ_LANE_MASK);
}

static inline bool muxq_lane_has_runner(const struct muxq_lane *lane)
{
	return READ_ONCE(lane->ticket) & MUXQ_TICKET_HELD;
}

static inline bool muxq_lane_has_sleeper(const struct muxq_lane *lane)
{
	return !list_empty(&lane->sleepers);
}

static inline bool muxq_lane_held_with(const struct muxq_lane *lane, u32 ticket)
{
	return READ_ONCE(lane->ticket) == (ticket | MUXQ_TICKET_HELD);
}

static inline void muxq_lane_set_off_cpu(struct muxq_lane *lane, bool off_cpu)
{
	WRITE_ONCE(lane->off_cpu, off_cpu);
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

void muxq_lane_init(struct muxq_queue *q, struct muxq_lane *lane);

struct muxq_lane *muxq_lane_choose(struct muxq_queue *q, u64 word);
bool muxq_lane_publish(struct muxq_lane *lane, struct muxq_source *src,
		       u64 word, __poll_t events, u64 arrived_ns, u32 keep,
		       int sync);
u64 muxq_lane_report(struct muxq_lane *lane, const struct muxq_entry *reports,
		     u32 count, u64 arrived_ns, u32 keep);
void muxq_shared_commit(struct muxq_queue *q, u32 count, u32 keep);
void muxq_lane_reset_limit(struct muxq_lane *lane);

bool muxq_lane_wake(struct muxq_lane *lane, int sync);
bool muxq_wake_any(struct muxq_queue *q, struct muxq_lane *near, bool idle_cpu);
bool muxq_wake_worker(struct muxq_queue *q);

void muxq_lane_offer(struct muxq_lane *lane, u32 count);
bool muxq_has_offers(struct muxq_queue *q);
bool muxq_ask_for_offer(struct muxq_lane *own);

bool muxq_lane_vacate(struct muxq_lane *lane, u32 ticket);
bool muxq_lane_sleep(struct muxq_lane *here, struct muxq_lane *lane, u32 ticket,
		     struct muxq_sleeper *sleeper);
u32 muxq_lane_awake(struct muxq_lane *lane, struct muxq_sleeper *sleeper);
void muxq_lane_stop(struct muxq_lane *lane);

#endif /* _MUXQ_LANE_H */
