// SPDX-License-Identifier: GPL-2.0-only
/* Limits for each user. They hold where no memory cgroup does. */
#include <linux/export.h>
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "quota.h"

MUXQ_DEFINE_RESOURCE(queues, 1024, "Queues that one user may have open");
MUXQ_DEFINE_RESOURCE(sources, 1 << 22,
		     "Sources that one user may make room for");
MUXQ_DEFINE_RESOURCE(posts, 1 << 22, "Posted events in one user's backlogs");
MUXQ_DEFINE_RESOURCE(memory, 0, "Bytes of pools and waiting data for one user");

struct muxq_quota {
	struct hlist_node node;
	kuid_t uid;
	unsigned int refs;
	atomic_long_t used[MUXQ_MAX_RESOURCES];
};

/* Protects the table and each entry's references. */
static DEFINE_MUTEX(muxq_quotas_mutex);
static DEFINE_HASHTABLE(muxq_quotas, 6);

/**
 * muxq_quotas_init() - give each resource its place in the users' quotas
 * @resources: at most MUXQ_MAX_RESOURCES, and then NULL
 */
void __init muxq_quotas_init(struct muxq_resource *const *resources)
{
	unsigned int i;

	for (i = 0; resources[i]; i++)
		resources[i]->index = i;
	if (!muxq_user_memory.limit)
		muxq_user_memory.limit = totalram_pages() / 8 * PAGE_SIZE;
}

/**
 * muxq_payer() - find the user whose limits apply
 * @cred: who opened the device
 *
 * Return: that user or, inside a user namespace, whoever made the outermost one.
 */
kuid_t muxq_payer(const struct cred *cred)
{
	const struct user_namespace *ns;
	kuid_t uid = cred->uid;

	for (ns = cred->user_ns; ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}
EXPORT_SYMBOL_GPL(muxq_payer);

static struct muxq_quota *muxq_quota_find(kuid_t uid)
{
	struct muxq_quota *quota;

	hash_for_each_possible(muxq_quotas, quota, node, __kuid_val(uid))
		if (uid_eq(quota->uid, uid))
			return quota;
	return NULL;
}

/**
 * muxq_quota_get() - charge a user for one more object that holds the quota
 * @uid: the user
 * @what: the kind of object
 *
 * Return: the user's quota, or an error pointer: -EMFILE at the limit.
 */
struct muxq_quota *muxq_quota_get(kuid_t uid, struct muxq_resource *what)
{
	struct muxq_quota *quota, *spare;

	/* One cgroup's reclaim must not hold the mutex against the others. */
	spare = kzalloc(sizeof(*spare), GFP_KERNEL_ACCOUNT);
	if (!spare)
		return ERR_PTR(-ENOMEM);
	spare->uid = uid;

	mutex_lock(&muxq_quotas_mutex);
	quota = muxq_quota_find(uid) ?: spare;
	if (!muxq_charge(quota, what, 1)) {
		quota = ERR_PTR(-EMFILE);
	} else if (!quota->refs++) {
		hash_add(muxq_quotas, &quota->node, __kuid_val(uid));
		spare = NULL;
	}
	mutex_unlock(&muxq_quotas_mutex);

	kfree(spare);
	return quota;
}
EXPORT_SYMBOL_GPL(muxq_quota_get);

/**
 * muxq_quota_drop() - let go of a quota, and uncharge nothing
 * @quota: the user's quota
 */
void muxq_quota_drop(struct muxq_quota *quota)
{
	mutex_lock(&muxq_quotas_mutex);
	if (!--quota->refs) {
		hash_del(&quota->node);
		kfree(quota);
	}
	mutex_unlock(&muxq_quotas_mutex);
}

/**
 * muxq_quota_put() - undo muxq_quota_get()
 * @quota: the user's quota
 * @what: the kind of object
 */
void muxq_quota_put(struct muxq_quota *quota, struct muxq_resource *what)
{
	muxq_uncharge(quota, what, 1);
	muxq_quota_drop(quota);
}
EXPORT_SYMBOL_GPL(muxq_quota_put);

/**
 * muxq_spare() - how much of a user's quota is left
 * @quota: the user's quota
 * @what: the resource
 *
 * Return: the amount, which is negative if the user is over the limit.
 */
long muxq_spare(struct muxq_quota *quota, struct muxq_resource *what)
{
	unsigned long limit = READ_ONCE(what->limit);

	/* So that callers can add to it. */
	return min_t(unsigned long, limit, LONG_MAX / 2) -
	       atomic_long_read(&quota->used[what->index]);
}

/**
 * muxq_borrow() - take from a user's quota, or beyond it
 * @quota: the user's quota
 * @what: the resource
 * @n: how much
 * @overdraft: how far the limit may be passed
 *
 * Return: false, with nothing taken, if that would pass it by more.
 */
bool muxq_borrow(struct muxq_quota *quota, struct muxq_resource *what, long n,
		 unsigned long overdraft)
{
	unsigned long used =
		atomic_long_add_return(n, &quota->used[what->index]);

	if (used - min(used, overdraft) <= READ_ONCE(what->limit))
		return true;
	muxq_uncharge(quota, what, n);
	atomic_long_inc(&what->refused);
	return false;
}

/**
 * muxq_charge() - take from a user's quota
 * @quota: the user's quota
 * @what: the resource
 * @n: how much
 *
 * Return: false, with nothing taken, if that would pass the limit.
 */
bool muxq_charge(struct muxq_quota *quota, struct muxq_resource *what, long n)
{
	return muxq_borrow(quota, what, n, 0);
}
EXPORT_SYMBOL_GPL(muxq_charge);

/**
 * muxq_uncharge() - undo muxq_charge()
 * @quota: the user's quota
 * @what: the resource
 * @n: how much
 */
void muxq_uncharge(struct muxq_quota *quota, struct muxq_resource *what, long n)
{
	atomic_long_sub(n, &quota->used[what->index]);
}
EXPORT_SYMBOL_GPL(muxq_uncharge);

/**
 * muxq_refusals_show() - how often a limit has refused any user
 * @kobj: unused
 * @attr: a resource's
 * @buf: for the count since the module was loaded
 *
 * Return: its length.
 */
ssize_t muxq_refusals_show(struct kobject *kobj, struct kobj_attribute *attr,
			   char *buf)
{
	struct muxq_resource *what =
		container_of(attr, struct muxq_resource, refusals);

	return sysfs_emit(buf, "%lu\n", atomic_long_read(&what->refused));
}
