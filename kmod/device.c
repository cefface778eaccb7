// SPDX-License-Identifier: GPL-2.0-only
/* /dev/muxq. User memory is only ever copied with no lock held. */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "core/control.h"
#include "core/inspect.h"
#include "core/lifetime.h"
#include "core/mapping.h"
#include "core/serve.h"
#include "core/wait.h"
#include "device.h"
#include "engine/ioctl.h"
#include "sched/module.h"

/* NULL until MUXQ_IOC_SETUP. */
static struct muxq_queue *muxq_file_queue(struct file *file)
{
	/* Pairs with the cmpxchg() in muxq_ioctl_setup(). */
	return smp_load_acquire(&file->private_data);
}

static int muxq_check_caller(struct muxq_queue *q)
{
	if (!q)
		return -EBADFD;
	return q->mm == current->mm ? 0 : -EPERM;
}

static int muxq_ioctl_setup(struct file *file, void __user *argp)
{
	struct muxq_setup setup;
	struct muxq_queue *q;
	int err = 0;

	if (copy_from_user(&setup, argp, sizeof(setup)))
		return -EFAULT;
	q = muxq_queue_create(&setup, file->f_cred);
	if (IS_ERR(q))
		return PTR_ERR(q);
	setup.features = MUXQ_HAS_EXTENSIONS ?
				 MUXQ_FEATURE_ENGINE | MUXQ_FEATURE_SCHED :
				 0;

	if (copy_to_user(argp, &setup, sizeof(setup)))
		err = -EFAULT;
	else if (cmpxchg(&file->private_data, NULL, q))
		err = -EBUSY;
	if (err)
		muxq_queue_close(q);
	return err;
}

static int muxq_ioctl_ctl(struct muxq_queue *q, void __user *argp,
			  int (*op)(struct muxq_queue *q,
				    const struct muxq_ctl *ctl))
{
	struct muxq_ctl ctl;

	if (copy_from_user(&ctl, argp, sizeof(ctl)))
		return -EFAULT;
	if (ctl.events & ~MUXQ_WORD_EVENTS || ctl.reserved)
		return -EINVAL;
	return op(q, &ctl);
}

/* This one is hot, and copy_from_user() costs several times as much. */
static int muxq_ioctl_wait(struct muxq_queue *q, struct muxq_sleep __user *argp)
{
	struct muxq_sleep args;

	if (!user_read_access_begin(argp, sizeof(*argp)))
		return -EFAULT;
	unsafe_get_user(args.deadline_ns, &argp->deadline_ns, fault);
	unsafe_get_user(args.max, &argp->max, fault);
	unsafe_get_user(args.ticket, &argp->ticket, fault);
	user_read_access_end();

	if (args.deadline_ns < MUXQ_NO_DEADLINE)
		return -EINVAL;
	return muxq_wait(q, args);

fault:
	user_read_access_end();
	return -EFAULT;
}

static int muxq_ioctl_post(struct muxq_queue *q, void __user *argp)
{
	struct muxq_posting posting;

	if (copy_from_user(&posting, argp, sizeof(posting)))
		return -EFAULT;
	return muxq_post(q, &posting);
}

static int muxq_ioctl_list(struct file *file, void __user *argp)
{
	struct muxq_listing listing;

	if (copy_from_user(&listing, argp, sizeof(listing)))
		return -EFAULT;
	return muxq_list_sources(muxq_file_queue(file), file->f_cred, &listing);
}

static noinline long muxq_ioctl_other(struct file *file, unsigned int cmd,
				      unsigned long arg)
{
	struct muxq_queue *q = muxq_file_queue(file);
	void __user *argp = (void __user *)arg;
	int err;

	if (cmd == MUXQ_IOC_SETUP)
		return q ? -EBUSY : muxq_ioctl_setup(file, argp);
	if (_IOC_TYPE(cmd) != MUXQ_IOC_TYPE)
		return -ENOTTY;
	if (MUXQ_HAS_EXTENSIONS && !q && muxq_is_sched_ioctl(cmd))
		return muxq_sched_ioctl(file, NULL, cmd, argp);
	if (q && cmd == MUXQ_IOC_LIST)
		return muxq_ioctl_list(file, argp);
	err = muxq_check_caller(q);
	if (err)
		return err;

	switch (cmd) {
	case MUXQ_IOC_SERVE:
		return arg > U32_MAX ? -EINVAL : muxq_serve_now(q, arg);
	case MUXQ_IOC_KICK:
		if (arg)
			return -EINVAL;
		muxq_kick(q);
		return 0;
	case MUXQ_IOC_POST:
		return muxq_ioctl_post(q, argp);
	case MUXQ_IOC_GROW:
		return arg ? -EINVAL : muxq_words_grow(q);
	case MUXQ_IOC_ADD:
		return muxq_ioctl_ctl(q, argp, muxq_source_add);
	case MUXQ_IOC_MODIFY:
		return muxq_ioctl_ctl(q, argp, muxq_source_modify);
	case MUXQ_IOC_REMOVE:
		return muxq_ioctl_ctl(q, argp, muxq_source_remove);
	case MUXQ_IOC_STOP:
		if (arg)
			return -EINVAL;
		muxq_stop(q);
		return 0;
	default:
		if (!MUXQ_HAS_EXTENSIONS)
			return -ENOTTY;
		if (muxq_is_sched_ioctl(cmd))
			return muxq_sched_ioctl(file, q, cmd, argp);
		return muxq_engine_ioctl(q, cmd, arg);
	}
}

static long muxq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct muxq_queue *q = muxq_file_queue(file);

	if (cmd != MUXQ_IOC_WAIT)
		return muxq_ioctl_other(file, cmd, arg);
	return muxq_check_caller(q) ?: muxq_ioctl_wait(q, (void __user *)arg);
}

static int muxq_file_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int muxq_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct muxq_queue *q = muxq_file_queue(file);
	int err = muxq_check_caller(q);

	if (err)
		return err;
	if (vma->vm_pgoff)
		return MUXQ_HAS_EXTENSIONS ? muxq_engine_mmap(q, vma) : -EINVAL;
	return muxq_queue_mmap(q, vma);
}

static __poll_t muxq_file_poll(struct file *file, poll_table *table)
{
	struct muxq_queue *q = muxq_file_queue(file);

	return q ? muxq_poll(q, file, table) : EPOLLERR;
}

static int muxq_file_flush(struct file *file, fl_owner_t id)
{
	struct muxq_queue *q = muxq_file_queue(file);
	struct muxq_extension *extension = q ? muxq_extension_of(q) : NULL;

	if (extension && task_tgid(current) == q->owner)
		extension->ops->settle(extension);
	return 0;
}

static int muxq_file_release(struct inode *inode, struct file *file)
{
	struct muxq_queue *q = muxq_file_queue(file);

	if (q)
		muxq_queue_close(q);
	return 0;
}

static void muxq_file_show_fdinfo(struct seq_file *m, struct file *file)
{
	struct muxq_queue *q = muxq_file_queue(file);

	if (q)
		muxq_queue_show(q, m);
}

const struct file_operations muxq_fops = {
	.owner = THIS_MODULE,
	.open = muxq_file_open,
	.unlocked_ioctl = muxq_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = muxq_file_mmap,
	.poll = muxq_file_poll,
	.flush = muxq_file_flush,
	.release = muxq_file_release,
	.show_fdinfo = muxq_file_show_fdinfo,
};
