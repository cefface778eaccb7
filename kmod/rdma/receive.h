/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_RECEIVE_H
#define _MUXQ_RDMA_RECEIVE_H

#include "channel.h"

/* Of MUXQ_RECEIVE_SIZE bytes each. */
extern struct kmem_cache *muxq_buffers;

/* Returns the receive's work request, chained before @next. */
static inline struct ib_recv_wr *
muxq_receive_chain(struct muxq_channel *channel, struct muxq_receive *receive,
		   struct ib_recv_wr *next)
{
	ib_dma_sync_single_for_device(channel->device, receive->sge.addr,
				      MUXQ_RECEIVE_SIZE, DMA_FROM_DEVICE);
	receive->wr.next = next;
	return &receive->wr;
}

int muxq_buffers_init(void);
int muxq_receive_map(struct muxq_channel *channel,
		     struct muxq_receive *receive);
void muxq_receive_unmap(struct muxq_channel *channel,
			struct muxq_receive *receive);
int muxq_receive_post(struct muxq_channel *channel,
		      struct muxq_receive *receive);

#endif /* _MUXQ_RDMA_RECEIVE_H */
