// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sending to a peer that lends from a pool. Its credits may come only while this
 * side's process is stopped, so data that has none waits in the last of the
 * bounce buffers that are in use, from where the attendant can send it.
 */
#include "rdma.h"

/* With its header, this is one packet at the largest MTU, and not two. */
#define MUXQ_OUTBOX_FRAGMENT (MUXQ_FRAGMENT - MUXQ_HEADER_SIZE)

static struct muxq_mapped *muxq_bounce_at(struct muxq_channel *channel, u32 pos)
{
	return &channel->bounces[pos % MUXQ_BOUNCES];
}

/**
 * muxq_outbox_add() - keep up to a fragment until there is a credit for it
 * @channel: a channel that has no credit, or has data waiting already
 * @parts: what to send
 * @length: not 0, and at most what they hold
 *
 * Return: a count or -EAGAIN.
 */
int muxq_outbox_add(struct muxq_channel *channel, const struct kvec *parts,
		    u32 length)
{
	struct muxq_mapped *bounce =
		muxq_bounce_at(channel, channel->bounce_tail - 1);
	u32 most = muxq_fragment_size(channel, MUXQ_OUTBOX_FRAGMENT);

	if (!muxq_peer_is_pooled(channel->endpoint))
		return -EAGAIN;
	/* Fragments are filled up, since each takes a whole credit. */
	if (!channel->outbox || bounce->filled == most) {
		if (channel->bounce_tail - channel->bounce_head == MUXQ_BOUNCES)
			return -EAGAIN;
		bounce = muxq_bounce_at(channel, channel->bounce_tail++);
		bounce->filled = 0;
		channel->outbox++;
	}
	length = min(length, most - bounce->filled);
	muxq_gather(bounce->data + bounce->filled, parts, length);
	bounce->filled += length;
	muxq_outbox_tend(channel);
	return length;
}

static void muxq_outbox_send(struct muxq_channel *channel)
{
	u32 pos = channel->bounce_tail - channel->outbox--;

	/* A write or the end may wait for the last, and needs a turn after it. */
	muxq_outbound_bounce(channel, pos, muxq_bounce_at(channel, pos)->filled,
			     !channel->outbox);
}

/**
 * muxq_outbox_tend() - send what waits, answer a recall, and ask for credits
 * @channel: the channel
 */
void muxq_outbox_tend(struct muxq_channel *channel)
{
	while (channel->outbox && channel->credits &&
	       !muxq_outbound_room(channel))
		muxq_outbox_send(channel);
	while (channel->recalled && !muxq_outbound_room(channel))
		muxq_outbound_control(channel, MUXQ_WIRE_RETURN);
	if (channel->outbox && !channel->credits && !channel->asked)
		channel->asked = muxq_outbound_control(channel, MUXQ_WIRE_ASK);
}
