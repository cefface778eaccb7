// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receiving. A SEND lands whole in a buffer of the kernel, which stays mapped for
 * the device, and the engine copies from there as from a socket. The peer gets its
 * credit back only when that buffer has been posted again.
 */
#include "rdma.h"

/*
 * Receives are posted again so many at a time. Fewer than half of the credits, so
 * that data can take them back to the peer before they need a SEND of their own.
 */
#define MUXQ_POST_BATCH (MUXQ_CREDITS / 4)

/* A buffer is just over a power of two, for which kmalloc() would take double. */
static struct kmem_cache *muxq_buffers;

/**
 * muxq_inbound_init() - prepare for receiving, when the module is loaded
 *
 * Return: 0 or -ENOMEM.
 */
int __init muxq_inbound_init(void)
{
	muxq_buffers = kmem_cache_create("muxq_rdma_buffer", MUXQ_RECEIVE_SIZE,
					 dma_get_cache_alignment(),
					 SLAB_HWCACHE_ALIGN, NULL);
	return muxq_buffers ? 0 : -ENOMEM;
}

/**
 * muxq_inbound_exit() - undo muxq_inbound_init()
 */
void muxq_inbound_exit(void)
{
	kmem_cache_destroy(muxq_buffers);
}

/**
 * muxq_buffer_alloc() - allocate MUXQ_RECEIVE_SIZE bytes
 * @gfp: how
 *
 * Return: the buffer or NULL.
 */
void *muxq_buffer_alloc(gfp_t gfp)
{
	return kmem_cache_zalloc(muxq_buffers, gfp);
}

/**
 * muxq_buffer_free() - undo muxq_buffer_alloc()
 * @buffer: not NULL
 */
void muxq_buffer_free(void *buffer)
{
	kmem_cache_free(muxq_buffers, buffer);
}

/**
 * muxq_receive_map() - make a receive ready to be posted
 * @channel: a channel that is not shut
 * @receive: one of its own, that has just got a buffer
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_receive_map(struct muxq_channel *channel, struct muxq_receive *receive)
{
	u64 dma;

	dma = ib_dma_map_single(channel->device, receive->header,
				MUXQ_RECEIVE_SIZE, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(channel->device, dma))
		return -ENOMEM;

	receive->sge.addr = dma;
	receive->sge.length = MUXQ_RECEIVE_SIZE;
	receive->wr.wr_id = MUXQ_WR_RECEIVE | (receive - channel->receives);
	receive->wr.sg_list = &receive->sge;
	receive->wr.num_sge = 1;
	return 0;
}

/**
 * muxq_receive_unmap() - undo muxq_receive_map(), unless that has been done
 * @channel: the channel
 * @receive: one that is not posted
 */
void muxq_receive_unmap(struct muxq_channel *channel,
			struct muxq_receive *receive)
{
	if (receive->sge.length)
		ib_dma_unmap_single(channel->device, receive->sge.addr,
				    receive->sge.length, DMA_FROM_DEVICE);
	receive->sge.length = 0;
}

/* Returns the receive's work request, chained before @next. */
static struct ib_recv_wr *muxq_receive_chain(struct muxq_channel *channel,
					     struct muxq_receive *receive,
					     struct ib_recv_wr *next)
{
	ib_dma_sync_single_for_device(channel->device, receive->sge.addr,
				      MUXQ_RECEIVE_SIZE, DMA_FROM_DEVICE);
	receive->wr.next = next;
	return &receive->wr;
}

/**
 * muxq_receive_post() - give a buffer to the queue pair
 * @channel: the channel
 * @receive: one that is mapped
 *
 * Return: 0 or a negative errno.
 */
int muxq_receive_post(struct muxq_channel *channel,
		      struct muxq_receive *receive)
{
	return ib_post_recv(channel->qp,
			    muxq_receive_chain(channel, receive, NULL), NULL);
}

/**
 * muxq_inbound_create() - give a new channel its buffers
 * @channel: the channel
 *
 * Return: 0 or a negative errno.
 */
int muxq_inbound_create(struct muxq_channel *channel)
{
	gfp_t gfp = channel->loan ? MUXQ_POOL_GFP : MUXQ_GFP;
	int err = 0;
	u32 i;

	channel->granted = channel->loan ? 0 : MUXQ_CREDITS;
	for (i = 0; !err && i < channel->granted + MUXQ_WIRE_SPARE_RECEIVES;
	     i++) {
		struct muxq_receive *receive = &channel->receives[i];

		receive->header = muxq_buffer_alloc(gfp);
		if (!receive->header)
			return -ENOMEM;
		err = muxq_receive_map(channel, receive);
	}
	return err;
}

/**
 * muxq_inbound_start() - post those buffers
 * @channel: a channel that has just got its queue pair
 *
 * Return: 0 or a negative errno.
 */
int muxq_inbound_start(struct muxq_channel *channel)
{
	struct ib_recv_wr *wr = NULL;
	int i;

	for (i = 0; i < MUXQ_RECEIVES; i++) {
		struct muxq_receive *receive = &channel->receives[i];

		receive->sge.lkey = channel->pd->local_dma_lkey;
		if (receive->header)
			wr = muxq_receive_chain(channel, receive, wr);
	}
	return ib_post_recv(channel->qp, wr, NULL);
}

/**
 * muxq_inbound_unmap() - take the buffers from the device
 * @channel: a channel whose queue pair has gone
 */
void muxq_inbound_unmap(struct muxq_channel *channel)
{
	int i;

	for (i = 0; i < MUXQ_RECEIVES; i++)
		muxq_receive_unmap(channel, &channel->receives[i]);
}

/**
 * muxq_inbound_free() - free the buffers
 * @channel: a channel that is shut
 */
void muxq_inbound_free(struct muxq_channel *channel)
{
	int i;

	if (channel->loan)
		muxq_loan_destroy(channel);
	for (i = 0; i < MUXQ_RECEIVES; i++)
		if (channel->receives[i].header)
			muxq_buffer_free(channel->receives[i].header);
}

static bool muxq_keeps_the_rules(struct muxq_channel *channel, u16 type,
				 u32 credits, u32 length)
{
	u32 initial = channel->endpoint->peer_credits;

	if (channel->ended ||
	    credits > (initial ?: MUXQ_WIRE_LOAN_MAX) - channel->credits)
		return false;
	if (type == MUXQ_WIRE_DATA)
		return length && channel->granted;
	if (length)
		return false;

	switch (type) {
	case MUXQ_WIRE_CREDITS:
		return credits && 2 * credits >= initial;
	case MUXQ_WIRE_OPEN:
		return channel->unopened && channel->requested;
	case MUXQ_WIRE_ASK:
	case MUXQ_WIRE_RETURN:
		return muxq_loan_allows(channel, type);
	case MUXQ_WIRE_RECALL:
		return muxq_peer_is_pooled(channel->endpoint) &&
		       (credits || channel->lent);
	default:
		return type == MUXQ_WIRE_END;
	}
}

static int muxq_take_control(struct muxq_channel *channel, u16 type,
			     struct muxq_receive *receive)
{
	switch (type) {
	case MUXQ_WIRE_END:
		channel->ended = true;
		return 0;
	case MUXQ_WIRE_RETURN:
		channel->granted--;
		muxq_loan_note(channel, type, receive);
		return 0;
	case MUXQ_WIRE_ASK:
		muxq_loan_note(channel, type, receive);
		break;
	case MUXQ_WIRE_RECALL:
		channel->recalled = channel->credits;
		channel->lent = false;
		break;
	}
	return muxq_receive_post(channel, receive);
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
	u32 number = wc->wr_id & ~MUXQ_WR_RECEIVE;
	struct muxq_receive *receive = &channel->receives[number];
	u32 length = wc->byte_len - MUXQ_HEADER_SIZE;
	u16 type, credits;

	/* A write with immediate data also takes a receive, and fills none of it. */
	if (wc->opcode != IB_WC_RECV || wc->wc_flags & IB_WC_WITH_INVALIDATE ||
	    wc->byte_len < MUXQ_HEADER_SIZE || wc->byte_len > MUXQ_RECEIVE_SIZE)
		return -EPROTO;
	ib_dma_sync_single_for_cpu(channel->device, receive->sge.addr,
				   wc->byte_len, DMA_FROM_DEVICE);
	type = be16_to_cpu(receive->header->type);
	credits = be16_to_cpu(receive->header->credits);
	if (!muxq_keeps_the_rules(channel, type, credits, length))
		return -EPROTO;

	channel->credits += credits;
	channel->lent |= credits != 0;
	channel->unopened = false;
	if (type != MUXQ_WIRE_DATA)
		return muxq_take_control(channel, type, receive);

	channel->granted--;
	receive->length = length;
	receive->offset = 0;
	channel->inbox[channel->inbox_tail++ % MUXQ_CREDITS] = number;
	if (channel->loan)
		muxq_loan_note(channel, type, receive);
	return 0;
}

static struct muxq_receive *muxq_inbox_first(struct muxq_channel *channel)
{
	if (channel->inbox_head == channel->inbox_tail)
		return NULL;
	return muxq_inbox_at(channel, channel->inbox_head);
}

static void muxq_inbox_repost(struct muxq_channel *channel)
{
	struct ib_recv_wr *wr = NULL;

	while (channel->inbox_reposted != channel->inbox_head) {
		wr = muxq_receive_chain(
			channel,
			muxq_inbox_at(channel, channel->inbox_reposted++), wr);
		channel->owed++;
	}
	if (ib_post_recv(channel->qp, wr, NULL))
		muxq_channel_broken(channel);
}

static void muxq_inbox_pop(struct muxq_channel *channel)
{
	if (++channel->inbox_head - channel->inbox_reposted >=
		    MUXQ_POST_BATCH &&
	    !channel->loan && !channel->stopping && !channel->ended)
		muxq_inbox_repost(channel);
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
 * muxq_inbound_copy() - the stream's receive operation
 * @channel: the channel
 * @part: where to, which is not empty
 * @dry: set if another call would give -EAGAIN
 *
 * Return: a count, 0 at the end of the stream, or a negative errno.
 */
int muxq_inbound_copy(struct muxq_channel *channel, const struct kvec *part,
		      bool *dry)
{
	struct muxq_receive *receive = muxq_inbox_first(channel);
	u32 length;

	if (!receive)
		return channel->ended ? 0 : channel->error ?: -EAGAIN;

	length =
		min_t(size_t, part->iov_len, receive->length - receive->offset);
	memcpy(part->iov_base, (u8 *)(receive->header + 1) + receive->offset,
	       length);
	receive->offset += length;
	if (receive->offset == receive->length)
		muxq_inbox_pop(channel);
	*dry = !muxq_inbox_first(channel) && !channel->ended && !channel->error;
	return length;
}
