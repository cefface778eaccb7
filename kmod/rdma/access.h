/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's verbs answer to no administrator. These ask what libibverbs and
 * librdmacm would be asked, so all that checks or charges runs in the caller.
 */
#ifndef _MUXQ_RDMA_ACCESS_H
#define _MUXQ_RDMA_ACCESS_H

#include <rdma/ib_verbs.h>

/* The protection domain, the CQ and the queue pair. */
#define MUXQ_CHANNEL_OBJECTS 3

struct muxq_hca_handle;
struct miscdevice;
struct rdma_cgroup;

/* What a channel counts as in the rdma cgroup. */
struct muxq_charges {
	struct muxq_hca_handle *handle;
	struct rdma_cgroup *objects[MUXQ_CHANNEL_OBJECTS];
};

/* Set before the device is registered. */
extern const struct miscdevice *muxq_own_device;

int muxq_access_cm(void);
int muxq_access_device(const char *name);

int muxq_object_charge(struct rdma_cgroup **cgroup, struct ib_device *device);
void muxq_object_uncharge(struct rdma_cgroup *cgroup, struct ib_device *device);
int muxq_charges_take(struct muxq_charges *charges, struct ib_device *device);
void muxq_charges_drop(struct muxq_charges *charges, struct ib_device *device);

#endif /* _MUXQ_RDMA_ACCESS_H */
