// SPDX-License-Identifier: GPL-2.0-only
/* The pool's settings and figures, and its making and unmaking. */
#include <linux/device.h>
#include <linux/moduleparam.h>

#include "rdma.h"

#define MUXQ_POOL_MAX 65536

/* Protects the list, and keeps the next two as they are while it has a pool. */
static DEFINE_MUTEX(muxq_pools_mutex);
static LIST_HEAD(muxq_pools);
static unsigned int muxq_pool_buffers = 256;
static unsigned int muxq_pool_parts = 1;

unsigned int muxq_recall_timeout_ms = 10000;
atomic_long_t muxq_pool_figures[MUXQ_NR_POOL_FIGURES];

static int muxq_set_layout(const char *text, const struct kernel_param *param)
{
	int err = -EBUSY;

	mutex_lock(&muxq_pools_mutex);
	if (list_empty(&muxq_pools))
		err = param_set_uint_minmax(text, param, 1, MUXQ_POOL_MAX);
	mutex_unlock(&muxq_pools_mutex);
	return err;
}

static int muxq_set_timeout(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 3600 * MSEC_PER_SEC);
}

module_param_call(pool_buffers, muxq_set_layout, param_get_uint,
		  &muxq_pool_buffers, 0644);
MODULE_PARM_DESC(pool_buffers, "Receive buffers for all gangs' connections");
module_param_call(pool_parts, muxq_set_layout, param_get_uint, &muxq_pool_parts,
		  0644);
MODULE_PARM_DESC(pool_parts,
		 "If not 1, each gang keeps one of so many equal parts");
module_param_call(recall_timeout_ms, muxq_set_timeout, param_get_uint,
		  &muxq_recall_timeout_ms, 0644);
MODULE_PARM_DESC(recall_timeout_ms,
		 "How long a peer may keep credits that were recalled");

static ssize_t size_show(struct device *device, struct device_attribute *attr,
			 char *text)
{
	return sysfs_emit(text, "%u\n", READ_ONCE(muxq_pool_buffers));
}
static DEVICE_ATTR_RO(size);

static ssize_t muxq_figure_show(struct device *device,
				struct device_attribute *attr, char *text)
{
	atomic_long_t *figure =
		container_of(attr, struct dev_ext_attribute, attr)->var;

	return sysfs_emit(text, "%ld\n", atomic_long_read(figure));
}

#define MUXQ_FIGURE(name, figure)                           \
	static struct dev_ext_attribute muxq_##name = {     \
		__ATTR(name, 0444, muxq_figure_show, NULL), \
		&muxq_pool_figures[figure],                 \
	}

MUXQ_FIGURE(lent, MUXQ_POOL_LENT);
MUXQ_FIGURE(recalls, MUXQ_POOL_RECALLS);
MUXQ_FIGURE(replaced, MUXQ_POOL_REPLACED);
MUXQ_FIGURE(disconnects, MUXQ_POOL_DISCONNECTS);

static struct attribute *muxq_pool_attrs[] = {
	&dev_attr_size.attr,	     &muxq_lent.attr.attr,
	&muxq_recalls.attr.attr,     &muxq_replaced.attr.attr,
	&muxq_disconnects.attr.attr, NULL,
};

static const struct attribute_group muxq_pool_group = {
	.name = "pool",
	.attrs = muxq_pool_attrs,
};

const struct attribute_group *muxq_pool_groups[] = { &muxq_pool_group, NULL };

static int muxq_turns_changed(struct notifier_block *turns,
			      unsigned long action, void *data)
{
	muxq_hasten(
		&container_of(turns, struct muxq_gang_pool, turns)->sharing);
	return NOTIFY_OK;
}

static void muxq_gang_pool_free(struct muxq_gang_pool *pool)
{
	while (pool->free)
		muxq_buffer_free(muxq_pool_pop(pool));
	kfree(pool);
}

static struct muxq_gang_pool *muxq_gang_pool_create(struct muxq_gang *owner)
{
	struct muxq_gang_pool *pool = kzalloc(sizeof(*pool), GFP_KERNEL);

	if (!pool)
		return ERR_PTR(-ENOMEM);
	pool->owner = owner;
	pool->size = muxq_pool_buffers / muxq_pool_parts;
	pool->turns.notifier_call = muxq_turns_changed;
	INIT_DELAYED_WORK(&pool->sharing, muxq_pool_divide);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->line);

	while (pool->nr_free < pool->size) {
		void *buffer = muxq_buffer_alloc(MUXQ_POOL_GFP);

		if (!buffer) {
			muxq_gang_pool_free(pool);
			return ERR_PTR(-ENOMEM);
		}
		muxq_pool_push(pool, buffer);
		cond_resched();
	}
	if (!owner)
		muxq_turns_register(&pool->turns);
	list_add(&pool->link, &muxq_pools);
	return pool;
}

static struct muxq_gang_pool *muxq_gang_pool_for(struct muxq_gang *gang)
{
	struct muxq_gang *owner = muxq_pool_parts > 1 ? gang : NULL;
	struct muxq_gang_pool *pool;
	u32 taken = 0;

	list_for_each_entry(pool, &muxq_pools, link) {
		if (pool->owner == owner)
			return pool;
		taken++;
	}
	if (taken == muxq_pool_parts || muxq_pool_buffers < muxq_pool_parts)
		return ERR_PTR(-ENOSPC);
	return muxq_gang_pool_create(owner);
}

/**
 * muxq_pool_join() - let a connection borrow
 * @borrower: zeroed, but for its gang and its work
 *
 * Return: 0, -ENOMEM, or -ENOSPC if the pool is split and no part is left.
 */
int muxq_pool_join(struct muxq_borrower *borrower)
{
	struct muxq_gang_pool *pool;

	INIT_LIST_HEAD(&borrower->link);
	mutex_lock(&muxq_pools_mutex);
	pool = muxq_gang_pool_for(borrower->gang);
	if (!IS_ERR(pool)) {
		pool->borrowers++;
		borrower->pool = pool;
	}
	mutex_unlock(&muxq_pools_mutex);
	return PTR_ERR_OR_ZERO(pool);
}

/**
 * muxq_pool_leave() - undo muxq_pool_join()
 * @borrower: one that has repaid all; the pool does not queue its work again
 */
void muxq_pool_leave(struct muxq_borrower *borrower)
{
	struct muxq_gang_pool *pool = borrower->pool;
	bool last;

	spin_lock(&pool->lock);
	list_del(&borrower->link);
	muxq_hasten(&pool->sharing);
	spin_unlock(&pool->lock);

	mutex_lock(&muxq_pools_mutex);
	last = !--pool->borrowers;
	if (last)
		list_del(&pool->link);
	mutex_unlock(&muxq_pools_mutex);
	if (!last)
		return;
	if (!pool->owner)
		muxq_turns_unregister(&pool->turns);
	cancel_delayed_work_sync(&pool->sharing);
	muxq_gang_pool_free(pool);
}
