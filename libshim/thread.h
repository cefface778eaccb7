/* SPDX-License-Identifier: MIT */
/* What the library keeps for each thread. */
#ifndef MUXQ_THREAD_H
#define MUXQ_THREAD_H

#include "word.h"

/*
 * A claim is known by the wait that made it: a number for the thread, below a count
 * of its waits. The count may wrap, and still no claim is below CLAIM_MIN.
 */
#define CLAIM_MIN (1ULL << 23)
#define CLAIM_STEP (2 * CLAIM_MIN)

struct muxq_self {
	uint64_t claim; /* of its last wait */
	struct muxq *queue; /* it may wait there with no further check */
	struct muxq *deferred; /* it may have left instructions there */
	int (*flush)(struct muxq *q); /* runs those */

	/* These belong to kernel/lanes.c. */
	uint32_t ticket; /* from its last wait in the kernel that ended well */
	uint32_t last_ring; /* that it took from */
	bool lane_first;
	uint64_t news; /* when it last found nothing beyond its lane */
	uint64_t lap_end; /* its lane's tail, plus 1, when it found work unserved */
};

extern __thread struct muxq_self muxq_self
	__attribute__((tls_model("initial-exec")));

int muxq_threads_admit(struct muxq *q);
void muxq_threads_dismiss(struct muxq *q);
void muxq_self_wait_on(struct muxq *q);
void muxq_self_defer_to(struct muxq *q, int (*flush)(struct muxq *q));
void muxq_report_death(muxq_source source, const char *consequence);

/* By whoever has just claimed the source of @event. */
static inline void muxq_note_claim(struct muxq *q, struct muxq_event *event)
{
	event->claim = muxq_self.claim;
	store_relaxed(&q->claims[muxq_index(event->source)], event->claim);
}

#endif /* MUXQ_THREAD_H */
