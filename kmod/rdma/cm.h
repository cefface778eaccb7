/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_CM_H
#define _MUXQ_RDMA_CM_H

#include "endpoint.h"

struct muxq_endpoint *muxq_endpoint_create(kuid_t payer);
void muxq_endpoint_destroy(struct muxq_endpoint *endpoint);
void muxq_endpoint_shut(struct muxq_endpoint *endpoint, int error);
int muxq_endpoint_listen(struct muxq_endpoint *endpoint,
			 struct sockaddr_storage *address);
struct muxq_endpoint *muxq_endpoint_accept(struct muxq_endpoint *listener);
int muxq_endpoint_resolve(struct muxq_endpoint *endpoint,
			  struct sockaddr_storage *address);
int muxq_endpoint_connect(struct muxq_endpoint *endpoint);

#endif /* _MUXQ_RDMA_CM_H */
