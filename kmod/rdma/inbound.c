// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receiving. The header of a SEND lands in the kernel's memory, and its data in a
 * buffer of the pool. The engine takes that buffer as it is, if the pool has
 * another to post in its place. Otherwise it copies, as from a socket. Either way
 * the peer gets its credit back only then.
 */
#include "rdma.h"

static u64 muxq_header_dma(struct muxq_channel *channel, u32 number)
{
	return channel->headers_in.dma + number * MUXQ_HEADER_SIZE;
}

static int muxq_post_receive(struct muxq_channel *channel, u32 number)
{
	struct muxq_receive *receive = &channel->receives[number];
	u32 lkey = channel->pd->local_dma_lkey;
	struct ib_sge sges[] = {
		{ muxq_header_dma(channel, number), MUXQ_HEADER_SIZE, lkey },
		{ 0, channel->fragment, lkey },
	};
	struct ib_recv_wr wr = {
		.wr_id = MUXQ_WR_RECEIVE | number,
		.sg_list = sges,
		.num_sge = ARRAY_SIZE(sges),
	};
	int err;

	err = muxq_map(channel, receive->data, channel->fragment,
		       DMA_FROM_DEVICE, &receive->dma);
	if (err)
		return err;
	receive->posted = true;
	sges[1].addr = receive->dma;
	ib_dma_sync_single_for_device(channel->device, sges[0].addr,
				      MUXQ_HEADER_SIZE, DMA_FROM_DEVICE);
	return ib_post_recv(channel->qp, &wr, NULL);
}

static void muxq_unpost(struct muxq_channel *channel,
			struct muxq_receive *receive)
{
	if (receive->posted)
		ib_dma_unmap_page(channel->device, receive->dma,
				  channel->fragment, DMA_FROM_DEVICE);
	receive->posted = false;
}

static void muxq_use_block(struct muxq_channel *channel,
			   struct muxq_receive *receive,
			   struct muxq_block *block)
{
	receive->block = block;
	receive->data =
		muxq_block_data(&channel->conn->engine->machine->pool, block);
}

/**
 * muxq_inbound_start() - post a new channel's receives
 * @channel: the channel
 *
 * Return: 0 or a negative errno.
 */
int muxq_inbound_start(struct muxq_channel *channel)
{
	int i, err = 0;

	for (i = 0; !err && i < MUXQ_RECEIVES; i++) {
		struct muxq_block *block =
			muxq_stream_borrow(channel->conn, false);
		struct muxq_receive *receive = &channel->receives[i];

		if (block)
			muxq_use_block(channel, receive, block);
		else
			receive->data = kzalloc(channel->fragment, MUXQ_GFP);
		err = receive->data ? muxq_post_receive(channel, i) : -ENOMEM;
	}
	return err;
}

/**
 * muxq_inbound_unmap() - take the buffers of posted receives from the device
 * @channel: a channel whose queue pair has gone
 */
void muxq_inbound_unmap(struct muxq_channel *channel)
{
	int i;

	for (i = 0; i < MUXQ_RECEIVES; i++)
		muxq_unpost(channel, &channel->receives[i]);
}

/**
 * muxq_inbound_free() - let go of the buffers
 * @channel: a channel that is shut
 */
void muxq_inbound_free(struct muxq_channel *channel)
{
	int i;

	for (i = 0; i < MUXQ_RECEIVES; i++) {
		struct muxq_receive *receive = &channel->receives[i];

		if (receive->block)
			muxq_stream_give_back(channel->conn, receive->block);
		else
			kfree(receive->data);
	}
}

static bool muxq_keeps_the_rules(struct muxq_channel *channel, u16 type,
				 u32 credits, u32 length)
{
	u32 initial = channel->endpoint->peer_credits;
	u32 spent = channel->inbox_tail - channel->inbox_head + channel->owed;

	if (channel->ended || credits > initial - channel->credits)
		return false;
	if (type == MUXQ_WIRE_DATA)
		return length && length <= channel->fragment &&
		       spent < MUXQ_CREDITS;
	if (type == MUXQ_WIRE_CREDITS)
		return !length && 2 * credits >= initial;
	if (type == MUXQ_WIRE_OPEN)
		return !length && channel->unopened && channel->requested;
	return type == MUXQ_WIRE_END && !length;
}

/**
 * muxq_inbound_complete() - take a SEND from the peer
 * @channel: the channel
 * @wc: a successful completion of a receive
 *
 * Return: 0, -EPROTO, or another negative errno.
 */
int muxq_inbound_complete(struct muxq_channel *channel, const struct ib_wc *wc)
{
	const struct muxq_wire_header *headers = channel->headers_in.data;
	u32 number = wc->wr_id & ~MUXQ_WR_RECEIVE;
	struct muxq_receive *receive = &channel->receives[number];
	u32 length = wc->byte_len - MUXQ_HEADER_SIZE;
	u16 type, credits;

	muxq_unpost(channel, receive);
	ib_dma_sync_single_for_cpu(channel->device,
				   muxq_header_dma(channel, number),
				   MUXQ_HEADER_SIZE, DMA_FROM_DEVICE);
	type = be16_to_cpu(headers[number].type);
	credits = be16_to_cpu(headers[number].credits);

	/* A write with immediate data also takes a receive, and fills none of it. */
	if (wc->opcode != IB_WC_RECV || wc->wc_flags & IB_WC_WITH_INVALIDATE ||
	    wc->byte_len < MUXQ_HEADER_SIZE ||
	    !muxq_keeps_the_rules(channel, type, credits, length))
		return -EPROTO;

	channel->credits += credits;
	channel->unopened = false;
	if (type == MUXQ_WIRE_CREDITS || type == MUXQ_WIRE_OPEN)
		return muxq_post_receive(channel, number);
	if (type == MUXQ_WIRE_END) {
		channel->ended = true;
		return 0;
	}
	receive->length = length;
	receive->offset = 0;
	channel->inbox[channel->inbox_tail++ % MUXQ_CREDITS] = number;
	return 0;
}

static struct muxq_receive *muxq_inbox_first(struct muxq_channel *channel)
{
	if (channel->inbox_head == channel->inbox_tail)
		return NULL;
	return &channel->receives[channel->inbox[channel->inbox_head %
						 MUXQ_CREDITS]];
}

static void muxq_inbox_pop(struct muxq_channel *channel)
{
	u32 number = channel->inbox[channel->inbox_head++ % MUXQ_CREDITS];

	channel->owed++;
	if (!channel->error && !channel->ended &&
	    muxq_post_receive(channel, number))
		muxq_channel_broken(channel);
}

/**
 * muxq_inbound_discard() - drop data that will never be read
 * @channel: the channel, whose peer may be waiting for credits to close too
 */
void muxq_inbound_discard(struct muxq_channel *channel)
{
	while (muxq_inbox_first(channel))
		muxq_inbox_pop(channel);
}

/**
 * muxq_inbound_adopt() - the stream's adopt operation
 * @channel: the channel
 *
 * Return: as that says.
 */
int muxq_inbound_adopt(struct muxq_channel *channel)
{
	struct muxq_receive *receive = muxq_inbox_first(channel);
	struct muxq_block *next;

	if (!receive)
		return channel->ended || channel->error ? 0 : -EAGAIN;
	if (!receive->block || receive->offset)
		return 0;
	next = muxq_stream_borrow(channel->conn, true);
	if (!next)
		return 0;

	muxq_stream_deliver(channel->conn, receive->block, receive->length);
	muxq_use_block(channel, receive, next);
	muxq_inbox_pop(channel);
	return 1;
}

/**
 * muxq_inbound_copy() - the stream's receive operation
 * @channel: the channel
 * @part: where to, which is not empty
 *
 * Return: a count, 0 at the end of the stream, or a negative errno.
 */
int muxq_inbound_copy(struct muxq_channel *channel, const struct kvec *part)
{
	struct muxq_receive *receive = muxq_inbox_first(channel);
	u32 length;

	if (!receive)
		return channel->ended ? 0 : channel->error ?: -EAGAIN;

	length =
		min_t(size_t, part->iov_len, receive->length - receive->offset);
	memmove(part->iov_base, receive->data + receive->offset, length);
	receive->offset += length;
	if (receive->offset == receive->length)
		muxq_inbox_pop(channel);
	return length;
}
