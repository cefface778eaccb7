/* SPDX-License-Identifier: MIT */
/*
 * Both backends keep ownership in the words of muxq_abi.h, so handles, removal
 * and release are common code. A backend finds ready sources and claims them.
 */
#ifndef MUXQ_WORD_H
#define MUXQ_WORD_H

#include "queue.h"

/* The library's bits of an ownership word. */
#define WORD_LEVEL (1ULL << 24)
#define WORD_HIDDEN (1ULL << 25)
#define WORD_ATTACHED (1ULL << 26)
#define WORD_GENERATION (~0ULL << MUXQ_GENERATION_SHIFT)

/* From a backend: the event is still an engine's entry. */
#define EVENT_REPORT (1U << 28)

static inline uint32_t muxq_index(muxq_source source)
{
	return (uint32_t)source;
}

/* Posted events and reports have no generation. */
static inline bool muxq_is_handle(uint64_t source)
{
	return source >> MUXQ_GENERATION_SHIFT;
}

/* Returns NULL for a handle that was never valid. */
static inline uint64_t *muxq_word(const struct muxq *q, muxq_source source)
{
	if (unlikely(muxq_index(source) >= load_acquire(&q->nr_words)))
		return NULL;
	return &q->words[muxq_index(source)];
}

/* Whether @word is of this handle, and has just @state among the bits @mask. */
static inline bool muxq_word_is(uint64_t word, muxq_source source,
				uint64_t mask, uint64_t state)
{
	return (word & (WORD_GENERATION | mask)) ==
	       ((source & WORD_GENERATION) | state);
}

static inline bool muxq_word_live(uint64_t word, muxq_source source)
{
	return muxq_word_is(word, source, MUXQ_WORD_LIVE, MUXQ_WORD_LIVE);
}

static inline uint64_t muxq_word_claimed(uint64_t word)
{
	return (word & ~(MUXQ_WORD_QUEUED | MUXQ_WORD_AGAIN)) |
	       MUXQ_WORD_CLAIMED;
}

/* What a backend puts in an event. muxq_wait() takes WORD_HIDDEN out again. */
static inline uint32_t muxq_word_events(uint64_t word)
{
	return word & (MUXQ_WORD_EVENTS | WORD_HIDDEN);
}

/* Closes the gaps that dropped events have left in an array. */
static inline void muxq_keep_event(struct muxq_event *to,
				   const struct muxq_event *event)
{
	if (unlikely(to != event))
		*to = *event;
}

#endif /* MUXQ_WORD_H */
