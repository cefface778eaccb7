/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which ring an event goes to, and who is woken for it.
 *
 * No entry is forgotten, because each lane with entries has one of these:
 *
 *  - A runner that has been woken for its only entry, or is about to claim them.
 *  - A runner, and the patience timer. With one worker there is no need for that.
 *  - An offer, which makes them common work.
 *
 * Common work is for any runner: offered entries, the shared ring, what is unserved,
 * and a call of the extension. Whoever adds some, and whoever vacates a lane or goes
 * to sleep, issues a full barrier and checks for the other. It then wakes a sleeper
 * into a vacant lane, or else starts the timer.
 *
 * A sleeper is woken into a lane other than its own only if it may run on that CPU. So
 * there are no more runners than CPUs that the workers may use.
 *
 * No lane's lock may be held for any of these calls.
 */
#ifndef _MUXQ_DISPATCH_H
#define _MUXQ_DISPATCH_H

#include "extension.h"
#include "lane.h"
#include "source.h"

void muxq_timer_start(struct muxq_queue *q);
void muxq_finish_commit(struct muxq_lane *lane, enum muxq_lane_need need);
u64 muxq_report_to_lane(struct muxq_lane *lane,
			const struct muxq_entry *reports, u32 count,
			u64 arrived_ns, u32 keep);
void muxq_shared_commit(struct muxq_queue *q, u32 count, u32 keep);

bool muxq_wake_any(struct muxq_lane *near, bool idle_cpu);
bool muxq_wake_worker(struct muxq_queue *q);
void muxq_call_worker(struct muxq_queue *q);
void muxq_find_server(struct muxq_queue *q, struct muxq_lane *lane, int sync);
void muxq_pass_on(struct muxq_lane *near);
bool muxq_vacate(struct muxq_lane *lane, u32 ticket);
bool muxq_vacate_quietly(struct muxq_lane *lane, u32 ticket);

void muxq_make_offer(struct muxq_lane *lane, u32 count);
bool muxq_find_offers(struct muxq_queue *q, u32 offers);
bool muxq_ask_for_offer(struct muxq_lane *own);

/*
 * Returns the lane for a source's event, which had a runner or a sleeper just now, or
 * NULL. A source stays where it was served last. It comes to this CPU if it is new, if
 * its worker would have to wait for another, or if there is a wake-up to make either way.
 */
static __always_inline struct muxq_lane *
muxq_choose_lane(struct muxq_queue *q, struct muxq_lane *last)
{
	struct muxq_lane *here = muxq_lane_here(q);
	bool has_runner = last && muxq_lane_has_runner(last);

	if (has_runner && !muxq_lane_is_held_up(last))
		return last;
	if (muxq_lane_has_runner(here) ?
		    !last || muxq_lane_cpu_is_busy(last) :
		    muxq_lane_has_sleeper(here) &&
			    (last == here || !last ||
			     !muxq_lane_cpu_is_busy(here) ||
			     muxq_lane_cpu_is_busy(last)))
		return here;
	return has_runner || (last && muxq_lane_has_sleeper(last)) ? last :
								     NULL;
}

/*
 * Writes the entry of a source whose @word is idle at a lane's tail, and makes that its
 * lane. Returns false if the lane is full, or the word has changed.
 */
static __always_inline bool muxq_queue_in_lane(struct muxq_lane *lane,
					       struct muxq_source *src,
					       u64 word, __poll_t events,
					       u64 arrived_ns)
{
	u64 new = (word & ~MUXQ_WORD_LANE) | (__force u32)events |
		  lane->ring.number << MUXQ_WORD_LANE_SHIFT;

	lockdep_assert_held(&lane->lock);
	return muxq_ring_room(&lane->ring) &&
	       muxq_queue_source(&lane->ring, lane->ring.tail, src, word, new,
				 arrived_ns);
}

/* Whether any lane has offered entries left. */
static inline bool muxq_has_offers(struct muxq_queue *q)
{
	/* Rule I: pairs with muxq_make_offer(). */
	u32 offers = smp_load_acquire(&q->shared->offers);

	return unlikely(offers != READ_ONCE(q->offers_taken)) &&
	       muxq_find_offers(q, offers);
}

/* The part of the common work that has been published. */
static __always_inline bool muxq_has_common_entries(struct muxq_queue *q)
{
	return !muxq_ring_empty(&q->ring) || muxq_has_offers(q);
}

static __always_inline bool muxq_has_common_work(struct muxq_queue *q)
{
	return READ_ONCE(q->flags) &
		       (MUXQ_SHARED_CALLED | MUXQ_SHARED_UNSERVED) ||
	       muxq_returns_pending(&q->returns) || muxq_has_common_entries(q);
}

#endif /* _MUXQ_DISPATCH_H */
