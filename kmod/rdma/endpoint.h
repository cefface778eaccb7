/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_ENDPOINT_H
#define _MUXQ_RDMA_ENDPOINT_H

#include <rdma/rdma_cm.h>

#include "rdma.h"

enum muxq_role {
	MUXQ_ROLE_FRESH,
	MUXQ_ROLE_LISTENER,
	MUXQ_ROLE_ROUTED,
	MUXQ_ROLE_REQUESTED,
	MUXQ_ROLE_USED,
};

struct muxq_endpoint {
	struct mutex control;
	struct mutex mutex;
	struct rdma_cm_id *id; /* NULL once it is shut */
	enum muxq_role role;
	struct muxq_channel *channel;
	struct file *file; /* held while it is attached */
	struct muxq_quota *quota;
	kuid_t payer;
	/* A listener's own, or a request's peer. */
	struct sockaddr_storage address;
	struct net *net; /* a listener's, which is held */
	char device_name[IB_DEVICE_NAME_MAX]; /* empty until it is bound to one */
	struct work_struct teardown;
	struct delayed_work rebinding; /* of a listener, after a failover */
	u32 failed_rebinds;
	struct delayed_work keepalive;
	struct delayed_work progress;
	struct work_struct soft_progress; /* the same, for a software device */
	bool async_progress; /* an end is in a gang; set before the CQ is armed */

	spinlock_t lock;
	struct muxq_conn *conn;
	int error; /* the first */
	bool connected; /* by the CM's word, or by the peer's traffic */
	bool established; /* by the CM's word */
	u32 steps; /* of resolving that are done */
	atomic_t probe_due;
	wait_queue_head_t wait; /* for a step of resolving, or a request */
	struct list_head requests; /* a listener's, or the place in that list */
	u32 nr_requests;

	/* From the peer. Set before it is connected, and never again. */
	u32 peer_credits, peer_fragment;
	u8 peer_reads, own_reads;
};

/* Once its hello has come. */
static inline bool muxq_peer_in_gang(const struct muxq_endpoint *endpoint)
{
	return !endpoint->peer_credits;
}

/* Thousands of teardowns sleep in firmware, and would fill a shared workqueue. */
extern struct workqueue_struct *muxq_slow_work;

void muxq_endpoint_wake(struct muxq_endpoint *endpoint);
void muxq_endpoint_fail(struct muxq_endpoint *endpoint, int error);
void muxq_endpoint_connected(struct muxq_endpoint *endpoint);

#endif /* _MUXQ_RDMA_ENDPOINT_H */
