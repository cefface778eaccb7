// SPDX-License-Identifier: GPL-2.0-only
/* A team's file: mapping it joins the team, and its ioctls are a worker's. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat/compat.h"
#include "core/wait.h"
#include "gang.h"
#include "module.h"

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

	if (vma->vm_pgoff || vma_pages(vma) != 1 ||
	    !(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (team->queue->mm != current->mm)
		return -EPERM;
	worker = muxq_worker_join(team);
	if (IS_ERR(worker))
		return PTR_ERR(worker);

	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &muxq_worker_vm_ops;
	vma->vm_private_data = worker;
	return 0;
}

static struct muxq_worker *muxq_get_caller(struct muxq_team *team)
{
	struct muxq_worker *worker;

	spin_lock_irq(&muxq_sched.lock);
	worker = muxq_worker_find(current);
	if (worker && worker->state != MUXQ_GONE && worker->team == team)
		kref_get(&worker->ref);
	else
		worker = NULL;
	spin_unlock_irq(&muxq_sched.lock);
	return worker;
}

static long muxq_worker_ioctl(struct muxq_worker *worker, unsigned int cmd,
			      unsigned long arg)
{
	struct muxq_queue *q = worker->team->queue;
	struct muxq_sleep args;

	if (cmd == MUXQ_IOC_WORKER_WAIT) {
		if (copy_from_user(&args, (void __user *)arg, sizeof(args)))
			return -EFAULT;
		if (args.deadline_ns < MUXQ_NO_DEADLINE || args.ticket ||
		    (!worker->team->group && !worker->team->gang))
			return -EINVAL;
		if (q->mm != current->mm)
			return -EPERM;
		return muxq_worker_wait(worker, &args);
	}
	if (arg)
		return -EINVAL;

	switch (cmd) {
	case MUXQ_IOC_WORKER_UNPINNED:
		muxq_worker_unpinned(worker);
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

/**
 * muxq_team_destroy() - take a team out of its group or gang, and free it
 * @team: one with no workers, and no demand
 */
void muxq_team_destroy(struct muxq_team *team)
{
	if (team->queue)
		muxq_stand_down(team->queue, &team->stand_in);
	muxq_group_leave(team);
	muxq_gang_leave(team);
	if (team->queue)
		fput(team->queue_file);
	muxq_quota_put(team->quota, &muxq_user_teams);
	kfree(team);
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
 * muxq_team_alloc() - make a team that is in nothing yet
 * @payer: whose limit it counts against
 *
 * Return: the team or an error pointer.
 */
struct muxq_team *muxq_team_alloc(kuid_t payer)
{
	struct muxq_team *team;
	enum muxq_state state;
	int err;

	team = kzalloc(sizeof(*team) + cpumask_size(), GFP_KERNEL_ACCOUNT);
	if (!team)
		return ERR_PTR(-ENOMEM);
	team->quota = muxq_quota_get(payer, &muxq_user_teams);
	if (IS_ERR(team->quota)) {
		err = PTR_ERR(team->quota);
		kfree(team);
		return ERR_PTR(err);
	}

	team->refreshed = jiffies;
	team->job_until = jiffies;
	init_waitqueue_func_entry(&team->stand_in, muxq_stand_in_wake);
	INIT_LIST_HEAD(&team->hungry_link);
	for (state = 0; state < MUXQ_NR_STATES; state++)
		INIT_LIST_HEAD(&team->workers[state]);
	return team;
}

/**
 * muxq_team_create() - MUXQ_IOC_TEAM
 * @file: an open /dev/muxq
 * @q: its queue, which is the caller's
 * @setup: the argument
 *
 * Return: the team's fd or a negative errno.
 */
int muxq_team_create(struct file *file, struct muxq_queue *q,
		     const struct muxq_team_setup *setup)
{
	bool grouped = memchr_inv(setup->group, 0, sizeof(setup->group));
	bool ganged = memchr_inv(setup->gang, 0, sizeof(setup->gang));
	struct muxq_team *team;
	int ret = 0;

	if (setup->flags & ~(MUXQ_TEAM_COSCHED | MUXQ_CLOCK_FLAGS) ||
	    memchr_inv(setup->reserved, 0, sizeof(setup->reserved)) ||
	    (grouped && !muxq_name_valid(setup->group)) ||
	    (ganged && (grouped || !muxq_name_valid(setup->gang))))
		return -EINVAL;
	team = muxq_team_alloc(muxq_payer(file->f_cred));
	if (IS_ERR(team))
		return PTR_ERR(team);
	team->queue = q;
	team->queue_file = get_file(file);
	team->cosched = setup->flags & MUXQ_TEAM_COSCHED;

	if (grouped)
		ret = muxq_group_check_owner(setup->group) ?:
			      muxq_group_enter(team, setup->group);
	if (ganged)
		ret = muxq_gang_check_owner(setup->gang) ?:
			      muxq_gang_enter(team, setup->gang);
	if (!ret && ganged)
		muxq_note_clock(setup->flags);
	if (!ret && (grouped || ganged))
		ret = muxq_stand_in(q, &team->stand_in);
	/* Read-only, so that no mapping of it can become writable. */
	if (!ret)
		ret = anon_inode_getfd("[muxq_team]", &muxq_team_fops, team,
				       O_RDONLY | O_CLOEXEC);
	if (ret < 0)
		muxq_team_destroy(team);
	return ret;
}
