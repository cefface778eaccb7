/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_INBOUND_H
#define _MUXQ_RDMA_INBOUND_H

#include "channel.h"

void muxq_inbound_discard(struct muxq_channel *channel);
int muxq_inbound_copy(struct muxq_channel *channel, const struct kvec *part,
		      bool *drained);
void muxq_inbound_rebalance(struct muxq_channel *channel);

#endif /* _MUXQ_RDMA_INBOUND_H */
