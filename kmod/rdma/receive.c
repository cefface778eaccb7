// SPDX-License-Identifier: GPL-2.0-only
/* Receive buffers. A SEND lands whole in one, which stays mapped for the device. */
#include "receive.h"

/* A buffer is just over a power of two, for which kmalloc() would take double. */
struct kmem_cache *muxq_buffers;

/**
 * muxq_buffers_init() - create the cache of receive buffers
 *
 * Return: 0 or -ENOMEM.
 */
int __init muxq_buffers_init(void)
{
	muxq_buffers = kmem_cache_create("muxq_rdma_buffer", MUXQ_RECEIVE_SIZE,
					 dma_get_cache_alignment(),
					 SLAB_HWCACHE_ALIGN, NULL);
	return muxq_buffers ? 0 : -ENOMEM;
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
