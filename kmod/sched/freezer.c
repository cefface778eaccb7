// SPDX-License-Identifier: GPL-2.0-only
/*
 * Freezing a cgroup that its administrator may freeze too.
 *
 * cgroup.freeze is one bit, so a write of 1 over ours would leave no trace. The bit
 * is therefore the administrator's whenever root has the file open: the open waits
 * until we have taken our 1 back. And we never clear a 1 that we did not write.
 *
 * A write waits for cgroup_mutex, so the writes have a thread of their own.
 */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "cgroup.h"
#include "freezer.h"

struct muxq_freezer {
	struct fsnotify_mark mark; /* frees it */
	struct file *file;
	struct xarray lent; /* the administrators' open files, by address */
	struct kthread_work write;
	void (*written)(void);
	bool wanted;
	bool ours; /* the file has a 1 that we wrote; belongs to @write */
};

static struct kthread_worker *muxq_freezing;
static struct fsnotify_group *muxq_freezer_watch;

/* Both calls fail if the cgroup has gone, and then nothing is left to stop. */
static void muxq_freezer_write(struct kthread_work *work)
{
	struct muxq_freezer *f = container_of(work, struct muxq_freezer, write);
	typeof(f->written) written = xchg(&f->written, NULL);
	bool frozen = READ_ONCE(f->wanted) && xa_empty(&f->lent);
	char bit = '0';

	if (frozen && !f->ours)
		kernel_read(f->file, &bit, 1, &(loff_t){ 0 });
	if (frozen != f->ours && bit == '0') {
		kernel_write(f->file, frozen ? "1" : "0", 1, &(loff_t){ 0 });
		f->ours = frozen;
	}
	if (written)
		written();
}

/**
 * muxq_freezer_set() - have a cgroup frozen or thawed soon
 * @freezer: the cgroup's
 * @frozen: which
 * @written: called afterwards in the writing thread, or NULL
 *
 * Context: any.
 */
void muxq_freezer_set(struct muxq_freezer *freezer, bool frozen,
		      void (*written)(void))
{
	WRITE_ONCE(freezer->wanted, frozen);
	/* Pairs with the exchange in muxq_freezer_write(). */
	smp_store_release(&freezer->written, written);
	kthread_queue_work(muxq_freezing, &freezer->write);
}

/* Called by whoever opens or closes the file. */
static int muxq_freezer_event(struct fsnotify_group *group, u32 mask,
			      const void *data, int data_type,
			      struct inode *dir, const struct qstr *name,
			      u32 cookie, struct fsnotify_iter_info *iter)
{
	struct muxq_freezer *f = container_of(fsnotify_iter_inode_mark(iter),
					      struct muxq_freezer, mark);
	const struct path *path = fsnotify_data_path(data, data_type);
	unsigned long file = (unsigned long)path / sizeof(long);

	if (!(mask & FS_OPEN)) {
		if (xa_erase(&f->lent, file))
			kthread_queue_work(muxq_freezing, &f->write);
	} else if (path && uid_eq(current_fsuid(), GLOBAL_ROOT_UID)) {
		xa_store(&f->lent, file, xa_mk_value(1),
			 GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
		kthread_queue_work(muxq_freezing, &f->write);
		kthread_flush_work(&f->write);
	}
	return 0;
}

/* Called once no event is being handled. */
static void muxq_freezer_free(struct fsnotify_mark *mark)
{
	struct muxq_freezer *f = container_of(mark, struct muxq_freezer, mark);

	kthread_flush_work(&f->write);
	xa_destroy(&f->lent);
	fput(f->file);
	kfree(f);
}

static const struct fsnotify_ops muxq_freezer_ops = {
	.handle_event = muxq_freezer_event,
	.free_mark = muxq_freezer_free,
};

/**
 * muxq_freezer_open() - get a cgroup's freezer, with the caller's rights
 * @cgroup: a directory of cgroup v2
 *
 * Return: the freezer, or an error pointer: -EEXIST if we have it already.
 */
struct muxq_freezer *muxq_freezer_open(const struct path *cgroup)
{
	struct file *file = muxq_cgroup_open(cgroup, "cgroup.freeze", O_RDWR);
	struct muxq_freezer *f;
	int err;

	if (IS_ERR(file))
		return ERR_CAST(file);
	f = kzalloc(sizeof(*f), GFP_KERNEL_ACCOUNT);
	if (!f) {
		fput(file);
		return ERR_PTR(-ENOMEM);
	}

	f->file = file;
	xa_init(&f->lent);
	kthread_init_work(&f->write, muxq_freezer_write);
	fsnotify_init_mark(&f->mark, muxq_freezer_watch);
	f->mark.mask = FS_OPEN | FS_CLOSE_WRITE | FS_CLOSE_NOWRITE;
	err = fsnotify_add_inode_mark(&f->mark, file_inode(file), 0);
	if (!err)
		return f;
	fsnotify_put_mark(&f->mark);
	return ERR_PTR(err);
}

/**
 * muxq_freezer_close() - thaw a cgroup for good, unless another has frozen it
 * @freezer: the cgroup's
 */
void muxq_freezer_close(struct muxq_freezer *freezer)
{
	muxq_freezer_set(freezer, false, NULL);
	kthread_flush_work(&freezer->write);
	fsnotify_destroy_mark(&freezer->mark, muxq_freezer_watch);
	fsnotify_put_mark(&freezer->mark);
}

/**
 * muxq_freezers_start() - start the writing thread
 *
 * Return: 0 or a negative errno.
 */
int muxq_freezers_start(void)
{
	muxq_freezer_watch = fsnotify_alloc_group(&muxq_freezer_ops, 0);
	if (IS_ERR(muxq_freezer_watch))
		return PTR_ERR(muxq_freezer_watch);
	muxq_freezing = kthread_create_worker(0, "muxq_freeze");
	if (IS_ERR(muxq_freezing)) {
		fsnotify_put_group(muxq_freezer_watch);
		return PTR_ERR(muxq_freezing);
	}
	sched_set_fifo(muxq_freezing->task);
	/* From Linux 6.14, a new worker is not yet running. */
	wake_up_process(muxq_freezing->task);
	return 0;
}

/**
 * muxq_freezers_stop() - stop it, once every freezer is closed
 */
void muxq_freezers_stop(void)
{
	fsnotify_wait_marks_destroyed();
	fsnotify_put_group(muxq_freezer_watch);
	kthread_destroy_worker(muxq_freezing);
}
