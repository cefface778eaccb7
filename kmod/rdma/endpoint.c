// SPDX-License-Identifier: GPL-2.0-only
/* What handlers may do to an endpoint: take note, and wake somebody. */
#include "endpoint.h"

struct workqueue_struct *muxq_slow_work;

/**
 * muxq_endpoint_wake() - schedule its conn, if it has one, and any progress work
 * @endpoint: the endpoint
 *
 * Context: any.
 */
void muxq_endpoint_wake(struct muxq_endpoint *endpoint)
{
	unsigned long flags;

	spin_lock_irqsave(&endpoint->lock, flags);
	if (endpoint->conn) {
		muxq_stream_wake(endpoint->conn);
		if (READ_ONCE(endpoint->async_progress))
			muxq_work_now(&endpoint->progress);
	}
	spin_unlock_irqrestore(&endpoint->lock, flags);
}

/**
 * muxq_endpoint_fail() - take note of an error, unless there has been one
 * @endpoint: the endpoint
 * @error: a negative errno
 *
 * Context: any.
 */
void muxq_endpoint_fail(struct muxq_endpoint *endpoint, int error)
{
	unsigned long flags;

	spin_lock_irqsave(&endpoint->lock, flags);
	/* Pairs with muxq_channel_poll(). */
	smp_store_release(&endpoint->error, endpoint->error ?: error);
	spin_unlock_irqrestore(&endpoint->lock, flags);
	wake_up_all(&endpoint->wait);
	muxq_endpoint_wake(endpoint);
}

/**
 * muxq_endpoint_connected() - the handshake is over, or traffic has overtaken it
 * @endpoint: one that has the peer's hello
 *
 * The handshake's last message is a datagram. If it is lost, the side that accepts
 * would otherwise send nothing for seconds. Its queue pair is ready since the accept.
 *
 * Context: any.
 */
void muxq_endpoint_connected(struct muxq_endpoint *endpoint)
{
	/* Pairs with muxq_channel_poll(). */
	smp_store_release(&endpoint->connected, true);
	muxq_endpoint_wake(endpoint);
}
