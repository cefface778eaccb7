/* SPDX-License-Identifier: MIT */
/* A queue on the module, and what a runner does while its lane has entries. */
#ifndef MUXQ_LANES_H
#define MUXQ_LANES_H

#include "rings.h"

struct muxq_mapped {
	struct muxq q;
	struct muxq_shared *shared;
	struct muxq_ring *rings; /* the shared ring, and then the lanes */
	__u64 *returns;
	uint32_t nr_rings;
	uint32_t max_spin_ns;
	size_t map_size;

	/* Hints, so a lost update does no harm. */
	uint32_t spin_ns MUXQ_CACHE_ALIGNED;
	uint32_t spins_skipped;
	uint32_t offers_taken; /* no offer up to this count is left */
};

static inline struct muxq_mapped *muxq_mapped(struct muxq *q)
{
	return (struct muxq_mapped *)q;
}

static inline int muxq_call(struct muxq *q, unsigned long request,
			    const void *arg)
{
	return muxq_result(ioctl(q->fd, request, arg));
}

/* Returns the lane that the caller runs, or NULL. All queues have as many lanes. */
static inline const struct muxq_ring *muxq_own_lane(const struct muxq_mapped *m)
{
	uint32_t ticket = muxq_self.ticket;
	const struct muxq_ring *lane = &m->rings[ticket & MUXQ_LANE_MASK];

	return likely(load_relaxed(&lane->ends->ticket) == ticket) ? lane :
								     NULL;
}

/* The same, but only if there is nothing to check beyond that lane. Rule I. */
static inline const struct muxq_ring *
muxq_only_lane(const struct muxq_mapped *m)
{
	return likely(load_relaxed(&m->shared->news) == muxq_self.news) ?
		       muxq_own_lane(m) :
		       NULL;
}

int muxq_lanes_wait(struct muxq *q, struct muxq_event *events, unsigned int max,
		    struct muxq_timeout *timeout);
void muxq_lanes_requeue(struct muxq *q, muxq_source source, uint64_t why);
unsigned int muxq_claim_shared(struct muxq *q, struct muxq_event *events,
			       unsigned int max);
int muxq_wait_in_kernel(struct muxq_mapped *m, struct muxq_event *events,
			unsigned int max, struct muxq_timeout *timeout);
int muxq_claim_or_wait(struct muxq_mapped *m, const struct muxq_ring *lane,
		       struct muxq_event *events, unsigned int max,
		       struct muxq_timeout *timeout);

/* A wait whose timeout is not 0. */
static inline int muxq_lanes_block(struct muxq_mapped *m,
				   struct muxq_event *events, unsigned int max,
				   struct muxq_timeout *timeout)
{
	const struct muxq_ring *lane = muxq_only_lane(m);

	if (lane &&
	    load_relaxed(&lane->ends->head) == load_relaxed(&lane->ends->tail))
		return muxq_wait_in_kernel(m, events, max, timeout);
	return muxq_claim_or_wait(m, lane, events, max, timeout);
}

#endif /* MUXQ_LANES_H */
