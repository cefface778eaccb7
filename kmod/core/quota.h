/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_QUOTA_H
#define _MUXQ_QUOTA_H

#include <linux/cred.h>
#include <linux/kobject.h>
#include <linux/moduleparam.h>

#define MUXQ_MAX_RESOURCES 8

/* Something that each user may have only so much of. */
struct muxq_resource {
	struct kobj_attribute refusals; /* has the name of the limit */
	unsigned long limit;
	atomic_long_t refused;
	unsigned int index; /* in each user's quota */
};

/* Defines muxq_user_@what, and its limit as the module parameter max_user_@what. */
#define MUXQ_DEFINE_RESOURCE(what, default_limit, description)                \
	struct muxq_resource muxq_user_##what = {                             \
		.refusals = __ATTR(max_user_##what, 0444, muxq_refusals_show, \
				   NULL),                                     \
		.limit = default_limit,                                       \
	};                                                                    \
	module_param_named(max_user_##what, muxq_user_##what.limit, ulong,    \
			   0644);                                             \
	MODULE_PARM_DESC(max_user_##what, description)

extern struct muxq_resource muxq_user_queues, muxq_user_sources,
	muxq_user_posts, muxq_user_memory;

struct muxq_quota;

void muxq_quotas_init(struct muxq_resource *const *resources);
kuid_t muxq_payer(const struct cred *cred);
struct muxq_quota *muxq_quota_get(kuid_t uid, struct muxq_resource *what);
void muxq_quota_drop(struct muxq_quota *quota);
void muxq_quota_put(struct muxq_quota *quota, struct muxq_resource *what);
bool muxq_charge(struct muxq_quota *quota, struct muxq_resource *what, long n);
bool muxq_borrow(struct muxq_quota *quota, struct muxq_resource *what, long n,
		 unsigned long overdraft);
long muxq_spare(struct muxq_quota *quota, struct muxq_resource *what);
void muxq_uncharge(struct muxq_quota *quota, struct muxq_resource *what,
		   long n);
ssize_t muxq_refusals_show(struct kobject *kobj, struct kobj_attribute *attr,
			   char *buf);

#endif /* _MUXQ_QUOTA_H */
