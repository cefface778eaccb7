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

/* A well-behaved process changes a word twice for each delivery. */
#define MUXQ_WORD_ATTEMPTS 4

enum muxq_published {
	MUXQ_WRITTEN, /* the position is used */
	MUXQ_SETTLED, /* there was no need for an entry */
	MUXQ_RETRY, /* nothing was done */
};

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
static inline void muxq_ring_write(struct muxq_queue *q, u64 pos,
				   const struct muxq_item *item, u64 value,
				   u64 arrived_ns)
{
	struct muxq_entry *entry = &q->events[pos & (q->ring_entries - 1)];

	WRITE_ONCE(entry->token, item->token);
	WRITE_ONCE(entry->source, item->handle);
	WRITE_ONCE(entry->value, value);
	if (unlikely(pos % MUXQ_SAMPLE_PERIOD == 0))
		muxq_ring_sample(q, pos, arrived_ns);
	trace_muxq_publish(q, item->handle, pos);
}

/* Shows workers the entries before @tail. */
static inline void muxq_ring_commit(struct muxq_queue *q, u64 tail)
{
	lockdep_assert_held(&q->lock);
	WRITE_ONCE(q->tail, tail);
	/* Rule A: pairs with the library's load of the tail. */
	smp_store_release(&q->shared->tail, tail);
}

/* If @src is claimed, asks for it to be returned on release, and says so. */
static inline bool muxq_tell_owner(struct muxq_source *src)
{
	u64 old = READ_ONCE(*src->word);

	return old & MUXQ_WORD_CLAIMED &&
	       try_cmpxchg(src->word, &old, old | MUXQ_WORD_RECHECK);
}

/*
 * Makes @events show in a later claim of @src, and writes an entry at @pos if
 * that takes one. The caller is the ring's writer and has checked for room.
 */
static __always_inline enum muxq_published
muxq_publish(struct muxq_queue *q, u64 pos, struct muxq_source *src,
	     __poll_t events, u64 arrived_ns)
{
	int attempts = MUXQ_WORD_ATTEMPTS;
	u64 old = READ_ONCE(*src->word);
	u64 new;

	do {
		if (!(old & MUXQ_WORD_LIVE) ||
		    !(events || old & MUXQ_WORD_AGAIN))
			return MUXQ_SETTLED;
		if (!attempts--)
			return MUXQ_RETRY;
		if (unlikely(old & MUXQ_WORD_CLAIMED))
			new = old | MUXQ_WORD_RECHECK;
		else
			new = old | MUXQ_WORD_QUEUED | (__force u32)events;
	} while (!try_cmpxchg(src->word, &old, new)); /* Rule C */

	if (old & (MUXQ_WORD_QUEUED | MUXQ_WORD_CLAIMED))
		return MUXQ_SETTLED;
	WRITE_ONCE(src->published, jiffies);
	muxq_ring_write(q, pos, &src->item, 0, arrived_ns);
	return MUXQ_WRITTEN;
}

static inline u64 *muxq_returns_slot(struct muxq_queue *q)
{
	return &q->returns[READ_ONCE(q->return_head) & (q->ring_entries - 1)];
}

static inline bool muxq_returns_pending(struct muxq_queue *q)
{
	return READ_ONCE(*muxq_returns_slot(q)) >> MUXQ_GENERATION_SHIFT;
}

static inline bool muxq_unserved(struct muxq_queue *q)
{
	return READ_ONCE(q->flags) & MUXQ_SHARED_UNSERVED ||
	       muxq_returns_pending(q);
}

#endif /* _MUXQ_RING_H */
