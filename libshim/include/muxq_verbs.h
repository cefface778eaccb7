/* SPDX-License-Identifier: MIT */
/* Completion queues and CM channels as sources. Link with -lmuxq_verbs. */
#ifndef MUXQ_VERBS_H
#define MUXQ_VERBS_H

#include <infiniband/verbs.h>
#include <muxq.h>
#include <rdma/rdma_cma.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Adds a CQ that has a completion channel. It is delivered with POLLIN once at
 * first, and then when it may have completions. CQs may share a channel if they
 * share a queue. Leave arming, and the channel, to the library. Destroy the CQ
 * after a remove returns 0 or a release returns MUXQ_GONE.
 */
int muxq_cq_add(struct muxq *q, struct ibv_cq *cq, uint64_t token,
		muxq_source *source);

/*
 * Takes up to @max completions from a claimed CQ, and returns how many. Use it
 * instead of ibv_poll_cq(). Unless the last call before the release returned
 * fewer than @max, the CQ is delivered again.
 */
int muxq_cq_poll(struct muxq *q, muxq_source source, struct ibv_wc *wc,
		 int max);

/* Adds a CM channel. It is delivered with POLLIN for as long as it has events. */
int muxq_cm_add(struct muxq *q, struct rdma_event_channel *channel,
		uint64_t token, muxq_source *source);

/**
 * struct muxq_cm_event - a CM event that needs no acknowledgement
 * @event: the event
 * @private_data: where the event's private data pointer leads
 */
struct muxq_cm_event {
	struct rdma_cm_event event;
	uint8_t private_data[256];
};

/* Takes an event from a claimed channel. Returns 1, or 0 if there is none. */
int muxq_cm_poll(struct rdma_event_channel *channel,
		 struct muxq_cm_event *event);

#ifdef __cplusplus
}
#endif

#endif /* MUXQ_VERBS_H */
