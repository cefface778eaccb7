// SPDX-License-Identifier: GPL-2.0-only
/* A team's file: mapping it joins the team, and its ioctls are a worker's. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "compat/compat.h"
#include "core/wait.h"
#include "args.h"
#include "member.h"
#include "thread.h"
#include "wait.h"

/*
 * Returns 0, -EBUSY if the caller is a worker already, -EAGAIN if it has left but is
 * not yet restored, or -EMFILE at the user's limit.
 */
static int muxq_worker_join(struct muxq_worker *worker)
{
	struct muxq_worker *old = muxq_worker_find(current);
	struct muxq_team *team = worker->team;

	if (old)
		return old->state == MUXQ_GONE ? -EAGAIN : -EBUSY;
	if (!muxq_charge(team->quota, &muxq_user_workers, 1))
		return -EMFILE;

	muxq_worker_list(worker);
	list_add(&worker->link, &team->workers[MUXQ_AWAY]);
	team->count[MUXQ_AWAY]++;
	if (team->scheduler && team->scheduler->join)
		team->scheduler->join(worker);
	muxq_adjust(worker);
	return 0;
}

/* @worker->restored completes once the task has its own settings back. */
static void muxq_worker_leave(struct muxq_worker *worker)
{
	struct muxq_team *team = worker->team;

	spin_lock_irq(&muxq_sched_lock);
	if (worker->state == MUXQ_ASLEEP)
		wake_up_process(worker->task);
	if (worker->state != MUXQ_GONE) {
		if (team->scheduler)
			team->scheduler->part(worker);
		else
			muxq_set_state(worker, MUXQ_GONE);
		list_del(&worker->link);
		team->count[MUXQ_GONE]--;
		muxq_uncharge(team->quota, &muxq_user_workers, 1);
		muxq_adjust(worker);
		muxq_pass_on_stop(team);
	}
	spin_unlock_irq(&muxq_sched_lock);
}

/* mremap() opens the new mapping before it closes the old. */
static void muxq_worker_vma_open(struct vm_area_struct *vma)
{
	struct muxq_worker *worker = vma->vm_private_data;

	kref_get(&worker->ref);
}

static void muxq_worker_vma_close(struct vm_area_struct *vma)
{
	muxq_worker_leave(vma->vm_private_data);
	muxq_worker_put(vma->vm_private_data);
}

static vm_fault_t muxq_worker_fault(struct vm_fault *vmf)
{
	struct muxq_worker *worker = vmf->vma->vm_private_data;

	vmf->page = virt_to_page(worker->page);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct muxq_worker_vm_ops = {
	.open = muxq_worker_vma_open,
	.close = muxq_worker_vma_close,
	.fault = muxq_worker_fault,
};

static int muxq_team_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct muxq_team *team = file->private_data;
	struct muxq_worker *worker;
	int err;

	if (vma->vm_pgoff || vma_pages(vma) != 1 ||
	    !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (team->queue->mm != current->mm)
		return -EPERM;
	worker = muxq_worker_alloc(team, team->cosched);
	if (!worker)
		return -ENOMEM;
	spin_lock_irq(&muxq_sched_lock);
	err = muxq_worker_join(worker);
	spin_unlock_irq(&muxq_sched_lock);
	if (err) {
		muxq_worker_put(worker);
		return err;
	}

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &muxq_worker_vm_ops;
	vma->vm_private_data = worker;
	return 0;
}

static struct muxq_worker *muxq_get_caller(struct muxq_team *team)
{
	struct muxq_worker *worker;

	rcu_read_lock();
	worker = muxq_worker_find(current);
	if (worker &&
	    (READ_ONCE(worker->state) == MUXQ_GONE || worker->team != team ||
	     !kref_get_unless_zero(&worker->ref)))
		worker = NULL;
	rcu_read_unlock();
	return worker;
}

static long muxq_worker_ioctl(struct muxq_worker *worker, unsigned int cmd,
			      unsigned long arg)
{
	const struct muxq_scheduler *scheduler = worker->team->scheduler;
	struct muxq_queue *q = worker->team->queue;
	struct muxq_sleep args;

	if (cmd == MUXQ_IOC_WORKER_WAIT) {
		if (copy_from_user(&args, (void __user *)arg, sizeof(args)))
			return -EFAULT;
		if (args.deadline_ns < MUXQ_NO_DEADLINE || args.ticket ||
		    !scheduler)
			return -EINVAL;
		if (q->mm != current->mm)
			return -EPERM;
		return muxq_worker_wait(worker, &args);
	}
	if (arg)
		return -EINVAL;

	switch (cmd) {
	case MUXQ_IOC_WORKER_UNPINNED:
		spin_lock_irq(&muxq_sched_lock);
		if (worker->state != MUXQ_GONE && scheduler &&
		    scheduler->unpinned)
			scheduler->unpinned(worker);
		spin_unlock_irq(&muxq_sched_lock);
		return 0;
	case MUXQ_IOC_WORKER_LEAVE:
		muxq_worker_leave(worker);
		return wait_for_completion_killable(&worker->restored);
	default:
		return -ENOTTY;
	}
}

static long muxq_team_ioctl(struct file *file, unsigned int cmd,
			    unsigned long arg)
{
	struct muxq_worker *worker;
	long ret;

	if (_IOC_TYPE(cmd) != MUXQ_IOC_TYPE)
		return -ENOTTY;
	worker = muxq_get_caller(file->private_data);
	if (!worker)
		return -ESRCH;
	ret = muxq_worker_ioctl(worker, cmd, arg);
	muxq_worker_put(worker);
	return ret;
}

static void muxq_team_destroy(struct muxq_team *team)
{
	muxq_stand_down(team->queue, &team->stand_in);
	if (team->scheduler)
		team->scheduler->leave(team);
	fput(team->queue_file);
	muxq_team_free(team);
}

static int muxq_team_release(struct inode *inode, struct file *file)
{
	muxq_team_destroy(file->private_data);
	return 0;
}

static const struct file_operations muxq_team_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = muxq_team_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = muxq_team_mmap,
	.release = muxq_team_release,
};

/**
 * muxq_team_create() - MUXQ_IOC_TEAM
 * @file: an open /dev/muxq
 * @q: its queue, which is the caller's
 * @setup: the argument
 * @scheduler: the one that it names, or NULL
 * @name: a valid name there
 *
 * Return: the team's fd or a negative errno.
 */
int muxq_team_create(struct file *file, struct muxq_queue *q,
		     const struct muxq_team_setup *setup,
		     const struct muxq_scheduler *scheduler, const char *name)
{
	struct muxq_team *team;
	int ret = 0;

	if (setup->flags & ~(MUXQ_TEAM_COSCHED | MUXQ_CLOCK_FLAGS) ||
	    memchr_inv(setup->reserved, 0, sizeof(setup->reserved)))
		return -EINVAL;
	team = muxq_team_alloc(muxq_payer(file->f_cred));
	if (IS_ERR(team))
		return PTR_ERR(team);
	team->scheduler = scheduler;
	team->queue = q;
	team->queue_file = get_file(file);
	team->cosched = setup->flags & MUXQ_TEAM_COSCHED;
	init_waitqueue_func_entry(&team->stand_in, muxq_stand_in_wake);

	if (scheduler)
		ret = scheduler->check_owner(name) ?:
						     scheduler->enter(team, name);
	if (scheduler && !ret)
		ret = muxq_stand_in(q, &team->stand_in);
	/* Read-only, so that no mapping of it can become writable. */
	if (!ret)
		ret = anon_inode_getfd("[muxq_team]", &muxq_team_fops, team,
				       O_RDONLY | O_CLOEXEC);
	if (ret < 0)
		muxq_team_destroy(team);
	return ret;
}
