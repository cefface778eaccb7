/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_PROGRESS_H
#define _MUXQ_RDMA_PROGRESS_H

#include "channel.h"

/* How often an idle connection asks whether its peer is there. */
#define MUXQ_KEEPALIVE (5 * HZ)

void muxq_progress_flush(struct muxq_channel *channel);
bool muxq_progress(struct muxq_channel *channel);
void muxq_progress_init(struct muxq_endpoint *endpoint);

#endif /* _MUXQ_RDMA_PROGRESS_H */
