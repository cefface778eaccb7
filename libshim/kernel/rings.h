/* SPDX-License-Identifier: MIT */
/* A worker's side of an event ring. The rules by letter are in muxq_abi.h. */
#ifndef MUXQ_RINGS_H
#define MUXQ_RINGS_H

#include "../thread.h"

struct muxq_ring {
	struct muxq_ends *ends;
	struct muxq_entry *entries;
	uint64_t mask;
	uint64_t number;
};

static inline uint64_t muxq_ring_depth(const struct muxq_ring *ring)
{
	uint64_t head = load_acquire(&ring->ends->head);

	return load_acquire(&ring->ends->tail) - head;
}

static inline bool muxq_is_report(uint64_t source)
{
	return source - 1 < UINT32_MAX;
}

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
 * Takes up to @max entries off a ring, and returns how many. *@end is
 * the position after them. Each event gets @claim, which most will need.
 */
static __always_inline unsigned int
muxq_take_entries(const struct muxq_ring *ring, struct muxq_event *events,
		  unsigned int max, uint64_t claim, __u64 *end)
{
	const size_t size = sizeof(*ring->entries), wrap = ring->mask * size;
	__u64 head = load_acquire(&ring->ends->head);
	char *entries = (char *)ring->entries;
	__u64 count, i;

	do {
		size_t offset = head * size;

		count = load_acquire(&ring->ends->tail) - head; /* Rule A */
		if (!count)
			return 0;
		if (count > max)
			count = max;
		for (i = 0; i < count; i++, offset += size) {
			struct muxq_entry *entry;

			offset &= wrap;
			entry = (struct muxq_entry *)(entries + offset);
			events[i] = (struct muxq_event){
				.token = load_relaxed(&entry->token),
				.source = load_relaxed(&entry->source),
				.value = load_relaxed(&entry->value),
				.claim = claim,
			};
		}
		*end = head + count;
	} while (unlikely(!compare_swap(&ring->ends->head, &head, *end)));
	return count; /* Rule B */
}

/* Tells the kernel when the timed positions from @pos to @end were claimed. */
static MUXQ_OUT_OF_LINE void muxq_stamp(const struct muxq_ring *ring, __u64 pos,
					__u64 end)
{
	int64_t now = muxq_now();

	for (pos += -pos % MUXQ_SAMPLE_PERIOD; pos < end;
	     pos += MUXQ_SAMPLE_PERIOD)
		store_relaxed(&ring->entries[pos & ring->mask].claimed_ns, now);
}

/* The usual case of muxq_claim_event(), in fewer instructions. */
static inline bool muxq_claim_fast(uint64_t *words, uint64_t *claims,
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
	for (; next < end && muxq_is_report(next->source); next++)
		next->events = EVENT_REPORT;
	for (kept = next; next < end; next++)
		if (muxq_claim_event(q, next))
			muxq_keep_event(kept++, next);
	return kept;
}

/* Claims up to @max events. Returns 0 only if it found the ring empty. */
static __always_inline unsigned int
muxq_claim_many(struct muxq *q, const struct muxq_ring *ring,
		struct muxq_event *events, unsigned int max)
{
	struct muxq_event *next = events;
	uint64_t *words = q->words, *claims = q->claims;
	uint64_t claim = muxq_self.claim;

	do {
		__u64 end;
		unsigned int taken =
			muxq_take_entries(ring, events, max, claim, &end);
		struct muxq_event *last = events + taken;

		if (!taken)
			return 0;
		while (next < last &&
		       muxq_claim_fast(words, claims, claim, next))
			next++;
		if (unlikely(next < last))
			next = muxq_claim_rest(q, next, last);
		if (unlikely((end - 1) % MUXQ_SAMPLE_PERIOD < taken))
			muxq_stamp(ring, end - taken, end);
	} while (unlikely(next == events));
	return next - events;
}

/* For an entry at @pos that is timed, or is not the usual case. */
static MUXQ_OUT_OF_LINE unsigned int
muxq_claim_one_slowly(struct muxq *q, const struct muxq_ring *ring,
		      struct muxq_event *event, __u64 pos)
{
	if (unlikely(pos % MUXQ_SAMPLE_PERIOD == 0))
		muxq_stamp(ring, pos, pos + 1);
	return muxq_claim_event(q, event) ? 1 :
					    muxq_claim_many(q, ring, event, 1);
}

/* The same with no loops, for what a lightly loaded queue gets. */
static __always_inline unsigned int muxq_claim_one(struct muxq *q,
						   const struct muxq_ring *ring,
						   struct muxq_event *event)
{
	uint64_t claim = muxq_self.claim;
	__u64 end;

	if (!muxq_take_entries(ring, event, 1, claim, &end))
		return 0;
	if (likely((end - 1) % MUXQ_SAMPLE_PERIOD)) {
		if (likely(muxq_claim_fast(q->words, q->claims, claim, event)))
			return 1;
		if (muxq_is_report(event->source)) {
			event->events = EVENT_REPORT;
			return 1;
		}
	}
	return muxq_claim_one_slowly(q, ring, event, end - 1);
}

#endif /* MUXQ_RINGS_H */
