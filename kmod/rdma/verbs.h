/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_VERBS_H
#define _MUXQ_RDMA_VERBS_H

#include "channel.h"

int muxq_channel_create(struct muxq_endpoint *endpoint, struct muxq_conn *conn);
int muxq_channel_open(struct muxq_channel *channel);
void muxq_channel_close(struct muxq_channel *channel);
void muxq_channel_release(struct muxq_channel *channel);
void muxq_channel_destroy(struct muxq_endpoint *endpoint);

#endif /* _MUXQ_RDMA_VERBS_H */
