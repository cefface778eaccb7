/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_COMPLETION_H
#define _MUXQ_RDMA_COMPLETION_H

#include "channel.h"

#define MUXQ_CQ_ENTRIES (MUXQ_SENDS + MUXQ_RECEIVES)

void muxq_channel_retire(struct muxq_channel *channel, u64 ticket);
void muxq_channel_poll(struct muxq_channel *channel);
void muxq_channel_broken(struct muxq_channel *channel);

#endif /* _MUXQ_RDMA_COMPLETION_H */
