/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's side of an event ring. The process can write all of it at any
 * moment. So each value is read once, and none is used as an index or a length.
 */
#ifndef _MUXQ_RING_H
#define _MUXQ_RING_H

#include <linux/minmax.h>

#include "muxq_abi.h"
#include "stats.h"
#include "trace.h"

/* It has one writer at a time. queue.h and lane.h say who. */
struct muxq_ring {
	u64 tail;
	struct muxq_ends *ends;
	struct muxq_entry *entries;
	u32 mask;
	u32 number; /* 0, or its lane's */
	u32 queue_id; /* for tracepoints */
	u64 *samples; /* arrival times of the timed positions */
	struct muxq_stats __percpu *stats;
	s64 clock_offset; /* of the owner's time namespace */
};

int muxq_ring_init(struct muxq_ring *ring, const struct muxq_ring *layout);
void muxq_ring_destroy(struct muxq_ring *ring);
void muxq_ring_sample(struct muxq_ring *ring, u64 pos, u64 arrived_ns);
void muxq_ring_harvest(struct muxq_ring *ring);

static inline u64 muxq_ring_head(const struct muxq_ring *ring)
{
	/* Rule B: pairs with the compare-and-swap of a claim. */
	return smp_load_acquire(&ring->ends->head);
}

static inline bool muxq_ring_empty(const struct muxq_ring *ring)
{
	return READ_ONCE(ring->ends->head) == READ_ONCE(ring->tail);
}

/* How many entries nobody has claimed. */
static inline u32 muxq_ring_depth(const struct muxq_ring *ring)
{
	/* First, so that the tail is not the older. */
	u64 head = muxq_ring_head(ring);

	return min_t(u64, READ_ONCE(ring->tail) - head, ring->mask + 1);
}

static inline u32 muxq_ring_room(const struct muxq_ring *ring)
{
	return ring->mask + 1 - muxq_ring_depth(ring);
}

/* Whether an entry before @pos is unclaimed. */
static inline bool muxq_ring_before(const struct muxq_ring *ring, u64 pos)
{
	return (s64)(pos - muxq_ring_head(ring)) > 0;
}

/* An @arrived_ns of 0 means now. */
static inline void muxq_ring_write(struct muxq_ring *ring, u64 pos, u64 token,
				   u64 source, u64 value, u64 arrived_ns)
{
	struct muxq_entry *entry = &ring->entries[pos & ring->mask];

	WRITE_ONCE(entry->token, token);
	WRITE_ONCE(entry->source, source);
	WRITE_ONCE(entry->value, value);
	if (unlikely(pos % MUXQ_SAMPLE_PERIOD == 0))
		muxq_ring_sample(ring, pos, arrived_ns);
	trace_muxq_publish(ring, source, pos);
}

/* Writes at the tail, and returns the position after them. */
static inline u64 muxq_ring_write_all(struct muxq_ring *ring,
				      const struct muxq_entry *from, u32 count,
				      u64 arrived_ns)
{
	u64 pos = ring->tail, end = pos + count;

	for (; pos != end; pos++, from++)
		muxq_ring_write(ring, pos, from->token, from->source,
				from->value, arrived_ns);
	return end;
}

/* Shows workers the entries before @tail. */
static inline void muxq_ring_commit(struct muxq_ring *ring, u64 tail)
{
	WRITE_ONCE(ring->tail, tail);
	/* Rule A: pairs with the library's load of the tail. */
	smp_store_release(&ring->ends->tail, tail);
}

#endif /* _MUXQ_RING_H */
