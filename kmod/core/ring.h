/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's side of the event ring, the return ring and the ownership words.
 * The process can write all three at any moment. So each value is read once,
 * none is used as an index or a length, and no loop waits for one to settle.
 */
#ifndef _MUXQ_RING_H
#define _MUXQ_RING_H

#include <linux/jiffies.h>

#include "selector.h"
#include "source.h"
#include "trace.h"

int muxq_ring_init(struct muxq_queue *q);
void muxq_ring_sample(struct muxq_queue *q, u64 pos, u64 arrived_ns);
void muxq_ring_harvest(struct muxq_queue *q);
u64 muxq_returns_take(struct muxq_queue *q);

static inline bool muxq_ring_empty(struct muxq_queue *q)
{
	return READ_ONCE(q->shared->head) == READ_ONCE(q->tail);
}

/* Looks at the workers' cache line only when the last look has run out. */
static inline bool muxq_ring_has_room(struct muxq_queue *q, u64 pos)
{
	if (likely(pos - q->head_seen < q->ring_entries))
		return true;
	/* Rule B: pairs with the compare-and-swap of a claim. */
	q->head_seen = smp_load_acquire(&q->shared->head);
	return pos - q->head_seen < q->ring_entries;
}

/* An @arrived_ns of 0 means now. */
static inline void muxq_ring_write(struct muxq_queue *q, u64 pos, u64 token,
				   u64 source, u64 value, u64 arrived_ns)
{
	struct muxq_entry *entry = &q->events[pos & (q->ring_entries - 1)];

	WRITE_ONCE(entry->token, token);
	WRITE_ONCE(entry->source, source);
	WRITE_ONCE(entry->value, value);
	if (unlikely(pos % MUXQ_SAMPLE_PERIOD == 0))
		muxq_ring_sample(q, pos, arrived_ns);
	trace_muxq_publish(q, source, pos);
}

/* Shows workers the entries before @tail. */
static inline void muxq_ring_commit(struct muxq_queue *q, u64 tail)
{
	lockdep_assert_held(&q->lock);
	WRITE_ONCE(q->tail, tail);
	/* Rule A: pairs with the library's load of the tail. */
	smp_store_release(&q->shared->tail, tail);
}

#define MUXQ_WORD_STATE (MUXQ_WORD_LIVE | MUXQ_WORD_QUEUED | MUXQ_WORD_CLAIMED)

static inline bool muxq_word_idle(u64 word)
{
	return (word & MUXQ_WORD_STATE) == MUXQ_WORD_LIVE;
}

/*
 * Adds @events to a source that needs no new entry, because its word @old is
 * not idle. Returns false if the word has changed. Follows rule C.
 */
static inline bool muxq_merge(struct muxq_source *src, u64 old, __poll_t events)
{
	u64 bits = old & MUXQ_WORD_QUEUED ? (__force u32)events :
					    MUXQ_WORD_RECHECK;

	return !(old & MUXQ_WORD_LIVE) ||
	       try_cmpxchg(src->word, &old, old | bits);
}

/*
 * Queues a source whose word @old is idle, and writes its entry at @pos. Returns
 * false if the word has changed. The caller is the ring's writer, and has
 * checked for room.
 */
static __always_inline bool muxq_publish(struct muxq_queue *q, u64 pos,
					 struct muxq_source *src, u64 old,
					 __poll_t events, u64 arrived_ns)
{
	u64 new = old | MUXQ_WORD_QUEUED | (__force u32)events;

	if (unlikely(!try_cmpxchg(src->word, &old, new))) /* Rule C */
		return false;
	WRITE_ONCE(src->published, jiffies);
	muxq_ring_write(q, pos, src->item.token, src->item.handle, 0,
			arrived_ns);
	return true;
}

static inline bool muxq_returns_pending(struct muxq_queue *q)
{
	u64 *slot = READ_ONCE(q->return_slot);

	return READ_ONCE(*slot) >> MUXQ_GENERATION_SHIFT;
}

#define MUXQ_NOT_DIRECT \
	(MUXQ_SHARED_UNSERVED | MUXQ_QUEUE_ALWAYS | MUXQ_QUEUE_POLLED)

/* Whether the holder of the spinlock may write the ring, and overtakes nothing. */
static inline bool muxq_may_publish(struct muxq_queue *q)
{
	lockdep_assert_held(&q->lock);
	return !(q->flags & MUXQ_NOT_DIRECT) && !muxq_returns_pending(q);
}

static inline bool muxq_unserved(struct muxq_queue *q)
{
	return READ_ONCE(q->flags) & MUXQ_SHARED_UNSERVED ||
	       muxq_returns_pending(q);
}

#endif /* _MUXQ_RING_H */
