// SPDX-License-Identifier: GPL-2.0-only
/* Equal shares of the receive buffers, among the gangs that run. lender.h has the rules. */
#include <linux/device.h>
#include <linux/moduleparam.h>

#include "lender.h"
#include "receive.h"

#define MUXQ_POOL_MAX 65536
/* How long others wait for buffers that are due, before they are replaced. */
#define MUXQ_GRACE msecs_to_jiffies(5)
/*
 * How long a borrower counts after its last message. Without this, two that
 * alternate would take all the buffers from each other at every message.
 */
#define MUXQ_LINGER msecs_to_jiffies(20)

struct muxq_lender {
	struct list_head link; /* these two are under muxq_lenders_mutex */
	u32 borrowers;
	struct muxq_gang *owner; /* of a fixed part; NULL if gangs alternate */
	u32 size;
	struct notifier_block notifier;
	struct delayed_work sharing;

	spinlock_t lock;
	struct list_head line; /* borrowers that want or hold, or lately did */
	void *free; /* each of these buffers starts with the next one's address */
	u32 nr_free, lent;
	bool crowded; /* more want a buffer than there are, so each loan is brief */
	bool lacking; /* somebody waits for a buffer to come back */
};

/* Protects the list, and keeps the next two as they are while it is not empty. */
static DEFINE_MUTEX(muxq_lenders_mutex);
static LIST_HEAD(muxq_lenders);
static unsigned int muxq_pool_buffers = 256;
static unsigned int muxq_pool_parts = 1;

unsigned int muxq_recall_timeout_ms = 10000;
atomic_long_t muxq_pool_figures[MUXQ_NR_POOL_FIGURES];

static int muxq_set_layout(const char *text, const struct kernel_param *param)
{
	int err = -EBUSY;

	mutex_lock(&muxq_lenders_mutex);
	if (list_empty(&muxq_lenders))
		err = param_set_uint_minmax(text, param, 1, MUXQ_POOL_MAX);
	mutex_unlock(&muxq_lenders_mutex);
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

static void muxq_lender_push(struct muxq_lender *lender, void *buffer)
{
	*(void **)buffer = lender->free;
	lender->free = buffer;
	lender->nr_free++;
}

/* Returns NULL if no buffer is free. */
static void *muxq_lender_pop(struct muxq_lender *lender)
{
	void *buffer = lender->free;

	if (buffer) {
		lender->free = *(void **)buffer;
		lender->nr_free--;
	}
	return buffer;
}

static bool muxq_may_borrow(struct muxq_borrower *borrower)
{
	struct muxq_gang *gang = borrower->gang;

	if (borrower->lender->owner)
		return true;
	/* An idle gang would never get the message that makes it busy. */
	if (borrower->wants && borrower->starved &&
	    muxq_gang_state(gang) != MUXQ_GANG_RUNNING)
		muxq_gang_mark_busy(gang);
	return muxq_gang_state(gang) == MUXQ_GANG_RUNNING;
}

/* Writes off what is overdue. Returns how many may run, and want buffers or lately did. */
static u32 muxq_count_present(struct muxq_lender *lender)
{
	struct muxq_borrower *borrower, *next;
	u32 present = 0;

	list_for_each_entry_safe(borrower, next, &lender->line, link) {
		bool recent = jiffies - READ_ONCE(borrower->used_at) <
			      MUXQ_LINGER;

		if (lender->lacking && borrower->late &&
		    time_after_eq(jiffies, borrower->due)) {
			atomic_long_sub(borrower->held,
					&muxq_pool_figures[MUXQ_POOL_LENT]);
			atomic_long_add(borrower->held,
					&muxq_pool_figures[MUXQ_POOL_REPLACED]);
			lender->lent -= borrower->held;
			borrower->written_off += borrower->held;
			borrower->held = 0;
		}
		borrower->fresh = recent ||
				  (borrower->wants && borrower->starved);
		borrower->present = (borrower->wants || recent) &&
				    muxq_may_borrow(borrower) &&
				    !borrower->written_off;
		present += borrower->present;
		if (!borrower->wants && !recent && !borrower->held &&
		    !borrower->share)
			list_del_init(&borrower->link);
	}
	return present;
}

static void muxq_set_share(struct muxq_borrower *borrower, u32 share)
{
	struct muxq_lender *lender = borrower->lender;
	bool changed = share != borrower->share;

	WRITE_ONCE(borrower->share, share);
	if (!borrower->late)
		borrower->due = jiffies + MUXQ_GRACE;
	borrower->late = borrower->held > share;
	if (changed || (borrower->refused && lender->lent < lender->size)) {
		borrower->refused = false;
		muxq_work_now(borrower->work);
	}
}

/* Gives each borrower its share, as things are now. */
static void muxq_lender_divide(struct work_struct *work)
{
	struct muxq_lender *lender =
		container_of(work, struct muxq_lender, sharing.work);
	struct muxq_borrower *borrower;
	u32 present, sharers = 0, wanting = 0;
	u32 place = 0; /* how many have been given some */
	bool contended, late = false;

	spin_lock(&lender->lock);
	present = muxq_count_present(lender);
	/* What one borrower has is missed by another. */
	contended = present > 1 && present * MUXQ_CREDITS > lender->size;
	list_for_each_entry(borrower, &lender->line, link) {
		if (contended && !borrower->fresh)
			borrower->present = false;
		sharers += borrower->present;
		wanting += borrower->present && borrower->wants;
	}
	lender->crowded = wanting > lender->size;
	lender->lacking = lender->crowded;
	list_for_each_entry(borrower, &lender->line, link) {
		u32 share;

		if (!borrower->present || !borrower->wants)
			share = 0;
		else if (lender->crowded)
			share = !borrower->held &&
				place < lender->size - lender->lent;
		else
			share = min_t(u32, MUXQ_CREDITS,
				      lender->size / sharers +
					      (place < lender->size % sharers));
		place += !!share;
		muxq_set_share(borrower, share);
		lender->lacking |= borrower->refused;
		late |= borrower->late;
	}
	if (lender->lacking && late)
		queue_delayed_work(system_highpri_wq, &lender->sharing, 1);
	else if (contended)
		queue_delayed_work(system_highpri_wq, &lender->sharing,
				   MUXQ_LINGER);
	spin_unlock(&lender->lock);
}

/**
 * muxq_lender_want() - say what a connection needs
 * @borrower: the connection's
 * @wants: its peer may have more to send, and there is room for that
 * @starved: its peer has no credit
 */
void muxq_lender_want(struct muxq_borrower *borrower, bool wants, bool starved)
{
	struct muxq_lender *lender = borrower->lender;

	/* Only this function writes them, under the endpoint's mutex. */
	if (wants == borrower->wants && starved == borrower->starved)
		return;
	spin_lock(&lender->lock);
	if (wants != borrower->wants || (wants && !borrower->share))
		muxq_work_now(&lender->sharing);
	borrower->wants = wants;
	borrower->starved = starved;
	if (list_empty(&borrower->link))
		list_add_tail(&borrower->link, &lender->line);
	spin_unlock(&lender->lock);
}

static bool muxq_lender_reserve(struct muxq_borrower *borrower)
{
	struct muxq_lender *lender = borrower->lender;

	if (borrower->held >= borrower->share)
		return false;
	if (lender->lent == lender->size) {
		if (!borrower->refused)
			muxq_work_now(&lender->sharing);
		borrower->refused = true;
		return false;
	}
	lender->lent++;
	borrower->held++;
	atomic_long_inc(&muxq_pool_figures[MUXQ_POOL_LENT]);
	/* It is due at once, so that a peer with nothing to send cannot sit on it. */
	if (lender->crowded) {
		WRITE_ONCE(borrower->share, 0);
		list_move_tail(&borrower->link, &lender->line);
		muxq_work_now(&lender->sharing);
	}
	return true;
}

/**
 * muxq_lender_borrow() - take a buffer, which may lower the borrower's share
 * @borrower: the borrower
 *
 * Return: the buffer, or NULL. The borrower's work is queued when it may try again.
 */
void *muxq_lender_borrow(struct muxq_borrower *borrower)
{
	struct muxq_lender *lender = borrower->lender;
	void *buffer = NULL;
	bool reserved;

	spin_lock(&lender->lock);
	reserved = muxq_lender_reserve(borrower);
	if (reserved)
		buffer = muxq_lender_pop(lender);
	spin_unlock(&lender->lock);
	/* On iWARP a message may have gaps, which would show another job's data. */
	if (buffer)
		memset(buffer, 0, MUXQ_RECEIVE_SIZE);
	if (buffer || !reserved)
		return buffer;

	/* In place of one that was written off. */
	buffer = kmem_cache_zalloc(muxq_buffers, MUXQ_SHARED_GFP);
	if (!buffer) {
		muxq_lender_repay(borrower, NULL);
		mod_delayed_work(system_highpri_wq, borrower->work, MUXQ_GRACE);
	}
	return buffer;
}

/**
 * muxq_lender_repay() - undo muxq_lender_borrow()
 * @borrower: the borrower
 * @buffer: any buffer that no device has, or NULL to have the lender make another
 */
void muxq_lender_repay(struct muxq_borrower *borrower, void *buffer)
{
	struct muxq_lender *lender = borrower->lender;
	bool matters;

	spin_lock(&lender->lock);
	if (borrower->written_off) {
		matters = !--borrower->written_off;
	} else {
		lender->lent--;
		borrower->held--;
		borrower->late &= borrower->held > borrower->share;
		atomic_long_dec(&muxq_pool_figures[MUXQ_POOL_LENT]);
		matters = lender->lacking;
	}
	if (buffer && lender->nr_free + lender->lent < lender->size) {
		muxq_lender_push(lender, buffer);
		buffer = NULL;
	}
	if (matters)
		muxq_work_now(&lender->sharing);
	spin_unlock(&lender->lock);
	if (buffer)
		kmem_cache_free(muxq_buffers, buffer);
}

static int muxq_gangs_switched(struct notifier_block *notifier,
			       unsigned long action, void *data)
{
	muxq_work_now(
		&container_of(notifier, struct muxq_lender, notifier)->sharing);
	return NOTIFY_OK;
}

static void muxq_lender_free(struct muxq_lender *lender)
{
	while (lender->free)
		kmem_cache_free(muxq_buffers, muxq_lender_pop(lender));
	kfree(lender);
}

static struct muxq_lender *muxq_lender_create(struct muxq_gang *owner)
{
	struct muxq_lender *lender = kzalloc(sizeof(*lender), GFP_KERNEL);

	if (!lender)
		return ERR_PTR(-ENOMEM);
	lender->owner = owner;
	lender->size = muxq_pool_buffers / muxq_pool_parts;
	lender->notifier.notifier_call = muxq_gangs_switched;
	INIT_DELAYED_WORK(&lender->sharing, muxq_lender_divide);
	spin_lock_init(&lender->lock);
	INIT_LIST_HEAD(&lender->line);

	while (lender->nr_free < lender->size) {
		void *buffer = kmem_cache_zalloc(muxq_buffers, MUXQ_SHARED_GFP);

		if (!buffer) {
			muxq_lender_free(lender);
			return ERR_PTR(-ENOMEM);
		}
		muxq_lender_push(lender, buffer);
		cond_resched();
	}
	if (!owner)
		muxq_switch_register(&lender->notifier);
	list_add(&lender->link, &muxq_lenders);
	return lender;
}

static struct muxq_lender *muxq_lender_for(struct muxq_gang *gang)
{
	struct muxq_gang *owner = muxq_pool_parts > 1 ? gang : NULL;
	struct muxq_lender *lender;
	u32 taken = 0;

	list_for_each_entry(lender, &muxq_lenders, link) {
		if (lender->owner == owner)
			return lender;
		taken++;
	}
	if (taken == muxq_pool_parts || muxq_pool_buffers < muxq_pool_parts)
		return ERR_PTR(-ENOSPC);
	return muxq_lender_create(owner);
}

/**
 * muxq_lender_join() - let a connection borrow
 * @borrower: zeroed, but for its gang and its work
 *
 * Return: 0, -ENOMEM, or -ENOSPC if the buffers are split and no part is left.
 */
int muxq_lender_join(struct muxq_borrower *borrower)
{
	struct muxq_lender *lender;

	INIT_LIST_HEAD(&borrower->link);
	mutex_lock(&muxq_lenders_mutex);
	lender = muxq_lender_for(borrower->gang);
	if (!IS_ERR(lender)) {
		lender->borrowers++;
		borrower->lender = lender;
	}
	mutex_unlock(&muxq_lenders_mutex);
	return PTR_ERR_OR_ZERO(lender);
}

/**
 * muxq_lender_leave() - undo muxq_lender_join()
 * @borrower: one that has repaid all; its work is not queued again
 */
void muxq_lender_leave(struct muxq_borrower *borrower)
{
	struct muxq_lender *lender = borrower->lender;
	bool last;

	spin_lock(&lender->lock);
	list_del(&borrower->link);
	muxq_work_now(&lender->sharing);
	spin_unlock(&lender->lock);

	mutex_lock(&muxq_lenders_mutex);
	last = !--lender->borrowers;
	if (last)
		list_del(&lender->link);
	mutex_unlock(&muxq_lenders_mutex);
	if (!last)
		return;
	if (!lender->owner)
		muxq_switch_unregister(&lender->notifier);
	cancel_delayed_work_sync(&lender->sharing);
	muxq_lender_free(lender);
}
