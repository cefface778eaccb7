/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_GRANT_H
#define _MUXQ_RDMA_GRANT_H

#include "channel.h"

int muxq_grant_create(struct file *file, struct muxq_region *region,
		      const struct kvec *memory, struct muxq_grant *args);
int muxq_grant_revoke(struct file *file, u32 key);
void muxq_grants_destroy(struct muxq_channel *channel);

#endif /* _MUXQ_RDMA_GRANT_H */
