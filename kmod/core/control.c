// SPDX-License-Identifier: GPL-2.0-only
/*
 * Adding, modifying and removing sources. Who owns a source, and so who frees
 * its token, is settled in the ownership word before the kernel hears of it.
 */
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "control.h"
#include "mapping.h"
#include "serve.h"
#include "watch.h"

static struct kmem_cache *muxq_source_cache;

static __poll_t muxq_mask(u32 events)
{
	return (__force __poll_t)events | EPOLLERR | EPOLLHUP;
}

static void muxq_source_free(struct muxq_source *src)
{
	muxq_watch_release(src);
	kmem_cache_free(muxq_source_cache, src);
}

/* Every step that can fail comes before the first that others can see. */
static int muxq_source_insert(struct muxq_queue *q, struct muxq_source *src)
{
	u32 index = lower_32_bits(src->item.handle);
	int err;

	src->word = muxq_word_at(q, index);
	if (!src->word)
		return -EINVAL;
	err = muxq_watch_check(src) ?:
		      xa_insert(&q->sources, index, src, GFP_KERNEL_ACCOUNT);
	if (err)
		return err;
	muxq_count(q, MUXQ_STAT_SOURCES, 1);

	muxq_watch_start(src);
	if (muxq_source_poll(src))
		muxq_recheck(src);
	return 0;
}

/**
 * muxq_source_add() - MUXQ_IOC_ADD
 * @q: the queue
 * @ctl: the user's arguments
 *
 * Return: 0 or a negative errno.
 */
int muxq_source_add(struct muxq_queue *q, const struct muxq_ctl *ctl)
{
	struct muxq_source *src;
	int err;

	if ((ctl->flags && ctl->flags != MUXQ_CTL_NO_FILE &&
	     ctl->flags != MUXQ_CTL_UNPOLLED) ||
	    !(ctl->source >> MUXQ_GENERATION_SHIFT))
		return -EINVAL;

	src = kmem_cache_zalloc(muxq_source_cache, GFP_KERNEL);
	if (!src)
		return -ENOMEM;
	src->queue = q;
	src->mask = muxq_mask(ctl->events);
	src->inexact = muxq_inexact_events(src->mask, 0);
	src->fd = ctl->fd;
	src->unpolled = ctl->flags & MUXQ_CTL_UNPOLLED;
	src->item.token = ctl->token;
	src->item.handle = ctl->source;

	if (ctl->flags & MUXQ_CTL_NO_FILE) {
		err = ctl->fd ? -EINVAL : 0;
	} else {
		struct file *file = fget(ctl->fd);

		err = file ? muxq_watch_prepare(src, file) : -EBADF;
		if (file)
			fput(file);
	}
	if (!err) {
		mutex_lock(&q->ctl_mutex);
		err = muxq_source_insert(q, src);
		mutex_unlock(&q->ctl_mutex);
	}
	if (err)
		muxq_source_free(src);
	return err;
}

/**
 * muxq_source_modify() - MUXQ_IOC_MODIFY
 * @q: the queue
 * @ctl: the user's arguments
 *
 * Once this returns, nothing is published under the old mask.
 *
 * Return: 0, -EINVAL or -ENOENT.
 */
int muxq_source_modify(struct muxq_queue *q, const struct muxq_ctl *ctl)
{
	struct muxq_source *src;

	if (ctl->token || ctl->fd || ctl->flags)
		return -EINVAL;

	mutex_lock(&q->ctl_mutex);
	src = muxq_source_find(q, ctl->source);
	if (src) {
		/* No poll with the old mask can undo this before the recheck's own. */
		muxq_lock(q);
		WRITE_ONCE(src->inexact, ~(__poll_t)0);
		WRITE_ONCE(src->mask, muxq_mask(ctl->events));
		muxq_unlock(q);
		muxq_watch_sync(src);
		muxq_recheck(src);
	}
	mutex_unlock(&q->ctl_mutex);
	return src ? 0 : -ENOENT;
}

/**
 * muxq_source_remove() - MUXQ_IOC_REMOVE
 * @q: the queue
 * @ctl: the user's arguments
 *
 * Return: 0, -EINVAL or -ENOENT.
 */
int muxq_source_remove(struct muxq_queue *q, const struct muxq_ctl *ctl)
{
	struct muxq_source *src;

	if (ctl->token || ctl->fd || ctl->events || ctl->flags)
		return -EINVAL;

	mutex_lock(&q->ctl_mutex);
	src = muxq_source_find(q, ctl->source);
	if (src)
		muxq_source_destroy(src);
	mutex_unlock(&q->ctl_mutex);
	return src ? 0 : -ENOENT;
}

/**
 * muxq_source_destroy() - remove and free a source
 * @src: the source, with ctl_mutex held
 */
void muxq_source_destroy(struct muxq_source *src)
{
	struct muxq_queue *q = src->queue;

	lockdep_assert_held(&q->ctl_mutex);
	muxq_watch_stop(src);

	muxq_lock(q);
	xa_erase(&q->sources, lower_32_bits(src->item.handle));
	muxq_forget(src);
	muxq_unlock(q);

	muxq_count(q, MUXQ_STAT_SOURCES, -1);
	muxq_source_free(src);
}

/**
 * muxq_sources_init() - create the slab cache
 *
 * Return: 0 or -ENOMEM.
 */
int __init muxq_sources_init(void)
{
	muxq_source_cache = KMEM_CACHE(muxq_source, SLAB_ACCOUNT);
	return muxq_source_cache ? 0 : -ENOMEM;
}

/**
 * muxq_sources_exit() - destroy the slab cache
 */
void muxq_sources_exit(void)
{
	kmem_cache_destroy(muxq_source_cache);
}
