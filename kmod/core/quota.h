/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_QUOTA_H
#define _MUXQ_QUOTA_H

#include <linux/cred.h>

enum muxq_resource {
	MUXQ_RESOURCE_QUEUES,
	MUXQ_RESOURCE_ENDPOINTS,
	MUXQ_RESOURCE_GRANTS,
	MUXQ_RESOURCE_SOURCES,
	MUXQ_RESOURCE_POSTS,
	MUXQ_RESOURCE_MEMORY,
	MUXQ_RESOURCE_TEAMS,
	MUXQ_RESOURCE_WORKERS,
	MUXQ_NR_RESOURCES,
};

struct muxq_quota;

void muxq_quotas_init(void);
kuid_t muxq_payer(const struct cred *cred);
struct muxq_quota *muxq_quota_get(kuid_t uid, enum muxq_resource what);
void muxq_quota_drop(struct muxq_quota *quota);
void muxq_quota_put(struct muxq_quota *quota, enum muxq_resource what);
bool muxq_charge(struct muxq_quota *quota, enum muxq_resource what, long n);
bool muxq_borrow(struct muxq_quota *quota, enum muxq_resource what, long n,
		 unsigned long overdraft);
long muxq_spare(struct muxq_quota *quota, enum muxq_resource what);
void muxq_uncharge(struct muxq_quota *quota, enum muxq_resource what, long n);
unsigned long muxq_refusals(enum muxq_resource what);

#endif /* _MUXQ_QUOTA_H */
