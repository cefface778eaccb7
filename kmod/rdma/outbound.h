/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_OUTBOUND_H
#define _MUXQ_RDMA_OUTBOUND_H

#include "channel.h"

/**
 * muxq_outbound_state() - whether the connection takes work requests
 * @channel: the channel
 *
 * Return: 0, -EAGAIN until an event, or why it never will.
 */
static inline int muxq_outbound_state(struct muxq_channel *channel)
{
	if (channel->ended || channel->end_ticket)
		return -EPIPE;
	if (channel->error)
		return channel->error;
	if (!channel->up || channel->stopping ||
	    (channel->unopened && channel->requested))
		return -EAGAIN;
	return 0;
}

/* The last is kept for grants, which a busy engine would otherwise starve. */
static inline int muxq_tickets_left(const struct muxq_channel *channel)
{
	return MUXQ_SENDS - 1 - (int)(channel->posted - channel->completed);
}

void muxq_outbound_post(struct muxq_channel *channel, struct ib_send_wr *wr,
			struct muxq_send send, bool signal);
int muxq_outbound_copy(struct muxq_channel *channel, const struct kvec *parts,
		       u32 length);
int muxq_outbound_lend(struct muxq_channel *channel,
		       struct muxq_transfer *transfer);
bool muxq_outbound_control(struct muxq_channel *channel, u16 type);
void muxq_outbound_probe(struct muxq_channel *channel);
bool muxq_outbound_end(struct muxq_channel *channel);
void muxq_outbox_flush(struct muxq_channel *channel);

#endif /* _MUXQ_RDMA_OUTBOUND_H */
