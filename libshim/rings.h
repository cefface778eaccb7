/* SPDX-License-Identifier: MIT */
/* A worker's side of the two rings. The rules by letter are in muxq_abi.h. */
#ifndef MUXQ_RINGS_H
#define MUXQ_RINGS_H

#include "internal.h"

/* Takes the word that a copied entry names, and completes the event. */
static inline bool muxq_claim_source(struct muxq *q, struct muxq_event *event)
{
	uint64_t *word = &q->words[muxq_index(event->source)];
	uint64_t old = load_relaxed(word);
	uint64_t new;

	do {
		/* It was removed, and its word may be another's by now. */
		if (unlikely(!muxq_word_is(old, event->source, MUXQ_WORD_QUEUED,
					   MUXQ_WORD_QUEUED)))
			return false;
		/* A modify may have taken away all that it was queued for. */
		if (likely(old & (MUXQ_WORD_EVENTS | MUXQ_WORD_AGAIN)))
			new = muxq_word_claimed(old);
		else
			new = old & ~MUXQ_WORD_QUEUED;
	} while (unlikely(!compare_swap(word, &old, new))); /* Rule C */

	if (unlikely(!(new &MUXQ_WORD_CLAIMED)))
		return false;
	event->events = muxq_word_events(new);
	muxq_note_claim(q, event);
	return true;
}

static inline bool muxq_claim_event(struct muxq *q, struct muxq_event *event)
{
	if (muxq_is_handle(event->source))
		return muxq_claim_source(q, event);
	event->events = event->source ? EVENT_REPORT : MUXQ_POSTED;
	if (!event->source) {
		event->claim = 0;
		add_fetch(&q->nr_posts, -1);
	}
	return true;
}

/*
 * Takes up to @max entries off the event ring, and returns how many. *@end is
 * the position after them. Each event gets @claim, which most will need.
 */
static __always_inline unsigned int
muxq_take_entries(const struct muxq_rings *rings, struct muxq_event *events,
		  unsigned int max, uint64_t claim, __u64 *end)
{
	const size_t size = sizeof(*rings->events), wrap = rings->mask * size;
	__u64 head = load_acquire(&rings->shared->head);
	char *ring = (char *)rings->events;
	__u64 count, i;

	do {
		size_t offset = head * size;

		count = load_acquire(&rings->shared->tail) - head; /* Rule A */
		if (!count)
			return 0;
		if (count > max)
			count = max;
		for (i = 0; i < count; i++, offset += size) {
			struct muxq_entry *entry;

			offset &= wrap;
			entry = (struct muxq_entry *)(ring + offset);
			events[i] = (struct muxq_event){
				.token = load_relaxed(&entry->token),
				.source = load_relaxed(&entry->source),
				.value = load_relaxed(&entry->value),
				.claim = claim,
			};
		}
		*end = head + count;
	} while (unlikely(!compare_swap(&rings->shared->head, &head, *end)));
	return count; /* Rule B */
}

/* Tells the kernel when the timed positions from @pos to @end were claimed. */
static MUXQ_OUT_OF_LINE void muxq_stamp(const struct muxq_rings *rings,
					__u64 pos, __u64 end)
{
	int64_t now = muxq_now();

	for (pos += -pos % MUXQ_SAMPLE_PERIOD; pos < end;
	     pos += MUXQ_SAMPLE_PERIOD)
		store_relaxed(&rings->events[pos & rings->mask].claimed_ns,
			      now);
}

/* The usual case of muxq_claim_event(), in fewer instructions. */
static inline bool muxq_claim_plainly(uint64_t *words, uint64_t *claims,
				      uint64_t claim, struct muxq_event *event)
{
	const uint64_t state = WORD_GENERATION | MUXQ_WORD_QUEUED |
			       MUXQ_WORD_AGAIN;
	muxq_source source = event->source;
	uint64_t *word = &words[muxq_index(source)];
	uint64_t old, generation = source & WORD_GENERATION;

	if (unlikely(!generation))
		return false;
	old = load_relaxed(word);
	if (unlikely(((old ^ generation) & state) != MUXQ_WORD_QUEUED ||
		     !(old & MUXQ_WORD_EVENTS)))
		return false;
	event->events = muxq_word_events(old);
	if (unlikely(!compare_swap(word, &old, /* Rule C */
				   old ^ (MUXQ_WORD_QUEUED |
					  MUXQ_WORD_CLAIMED))))
		return false;
	store_relaxed(&claims[muxq_index(source)], claim);
	return true;
}

/* Claims what it can from @next to @end, and returns the end of those. */
static MUXQ_OUT_OF_LINE struct muxq_event *
muxq_claim_rest(struct muxq *q, struct muxq_event *next, struct muxq_event *end)
{
	struct muxq_event *kept;

	/* An engine's reports come in runs, and need no claim. */
	for (; next < end && next->source - 1 < UINT32_MAX; next++)
		next->events = EVENT_REPORT;
	for (kept = next; next < end; next++)
		if (muxq_claim_event(q, next))
			muxq_keep_event(kept++, next);
	return kept;
}

/* Claims up to @max events. Returns 0 only if it found the ring empty. */
static __always_inline unsigned int
muxq_claim_many(struct muxq *q, struct muxq_event *events, unsigned int max)
{
	const struct muxq_rings *rings = &q->rings;
	struct muxq_event *next = events;
	uint64_t *words = q->words, *claims = q->claims;
	uint64_t claim = muxq_self.claim;

	do {
		__u64 end;
		unsigned int taken =
			muxq_take_entries(rings, events, max, claim, &end);
		struct muxq_event *last = events + taken;

		if (!taken)
			return 0;
		while (next < last &&
		       muxq_claim_plainly(words, claims, claim, next))
			next++;
		if (unlikely(next < last))
			next = muxq_claim_rest(q, next, last);
		if (unlikely((end - 1) % MUXQ_SAMPLE_PERIOD < taken))
			muxq_stamp(rings, end - taken, end);
	} while (unlikely(next == events));
	return next - events;
}

/* For an entry at @pos that is timed, or is not plain. */
static MUXQ_OUT_OF_LINE unsigned int
muxq_claim_one_slowly(struct muxq *q, struct muxq_event *event, __u64 pos)
{
	if (unlikely(pos % MUXQ_SAMPLE_PERIOD == 0))
		muxq_stamp(&q->rings, pos, pos + 1);
	return muxq_claim_event(q, event) ? 1 : muxq_claim_many(q, event, 1);
}

/* The same with no loops, for what a lightly loaded queue gets. */
static __always_inline unsigned int muxq_claim_one(struct muxq *q,
						   struct muxq_event *event)
{
	uint64_t claim = muxq_self.claim;
	__u64 end;

	if (!muxq_take_entries(&q->rings, event, 1, claim, &end))
		return 0;
	if (likely((end - 1) % MUXQ_SAMPLE_PERIOD &&
		   muxq_claim_plainly(q->words, q->claims, claim, event)))
		return 1;
	return muxq_claim_one_slowly(q, event, end - 1);
}

/* Rule E: the compare-and-swap before this load makes up the barrier. */
static inline bool muxq_flags_set(const struct muxq *q, uint32_t flags)
{
	return (load_seq_cst(&q->rings.shared->flags) & flags) == flags;
}

/* Follows each claim, and returns its @count. */
static __always_inline unsigned int muxq_kick_after(struct muxq *q,
						    unsigned int count)
{
	if (unlikely(muxq_flags_set(q,
				    MUXQ_SHARED_FULL | MUXQ_SHARED_NEED_WAKE)))
		muxq_kick_if_empty(q);
	return count;
}

static inline bool muxq_ring_empty(const struct muxq_rings *rings)
{
	return load_relaxed(&rings->shared->head) ==
	       load_acquire(&rings->shared->tail);
}

/* Returns false if the return ring is full. */
static inline bool muxq_return(const struct muxq_rings *rings,
			       muxq_source source)
{
	uint32_t pos = load_relaxed(&rings->shared->return_hint);

	for (;; pos++) {
		uint32_t head = load_acquire(&rings->shared->return_head);
		__u64 empty;

		/* A preempted worker may have put back an old hint. */
		if (pos - head > rings->mask + 1)
			pos = head;
		if (pos - head > rings->mask)
			return false;
		empty = pos;
		if (compare_swap(&rings->returns[pos & rings->mask], &empty,
				 source)) /* Rule D */
			break;
	}
	/* Rule D: pairs with itself in other workers, through the hint. */
	__atomic_thread_fence(__ATOMIC_ACQ_REL);
	store_relaxed(&rings->shared->return_hint, pos + 1);
	return true;
}

static inline bool muxq_returns_pending(const struct muxq_rings *rings)
{
	uint32_t head = load_acquire(&rings->shared->return_head);

	return load_acquire(&rings->returns[head & rings->mask]) != head;
}

#endif /* MUXQ_RINGS_H */
