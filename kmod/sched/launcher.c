// SPDX-License-Identifier: GPL-2.0-only
/*
 * A launcher freezes its job's cgroup while the gang is stopped. No process can be
 * sure to outlive it, so the last thaw is ours.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "gang.h"

#define MUXQ_REPORT_CLOCK \
	(MUXQ_REPORT_SYNCHRONISED | MUXQ_REPORT_UNSYNCHRONISED)
#define MUXQ_REPORT_ALL \
	(MUXQ_REPORT_STOPPED | MUXQ_REPORT_BUSY | MUXQ_REPORT_CLOCK)

struct muxq_freezer {
	struct work_struct thaw;
	struct file *file;
};

static struct workqueue_struct *muxq_thaw_queue;

static bool muxq_launcher_is_behind(struct muxq_team *team)
{
	return !!(READ_ONCE(team->reported) & MUXQ_REPORT_STOPPED) !=
	       (muxq_gang_turn(team->gang) == MUXQ_TURN_STOPPED);
}

/**
 * muxq_launcher_poll() - poll a team's fd
 * @team: the team, on whose wait queue the caller is
 *
 * Return: readable while its launcher has something to do.
 */
__poll_t muxq_launcher_poll(struct muxq_team *team)
{
	if (!team->gang)
		return EPOLLERR;
	/* Pairs with wq_has_sleeper() in muxq_team_switch(). */
	smp_mb();
	return muxq_launcher_is_behind(team) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int muxq_report(struct muxq_team *team, unsigned long report)
{
	bool was_busy;

	if (report & ~(unsigned long)MUXQ_REPORT_ALL ||
	    (report & MUXQ_REPORT_CLOCK) == MUXQ_REPORT_CLOCK)
		return -EINVAL;

	spin_lock_irq(&muxq_sched.lock);
	was_busy = team->reported & MUXQ_REPORT_BUSY;
	WRITE_ONCE(team->reported, report);
	team->reported_at = muxq_gang_run_time(team->gang);
	if (!muxq_launcher_is_behind(team))
		muxq_switch_obeyed(&team->switching);
	if (report & MUXQ_REPORT_CLOCK)
		muxq_slots.synchronised = report & MUXQ_REPORT_SYNCHRONISED;
	if (report & MUXQ_REPORT_BUSY)
		muxq_gang_has_work(team->gang);
	else if (was_busy)
		muxq_gang_may_be_idle(team->gang);
	spin_unlock_irq(&muxq_sched.lock);
	return 0;
}

/* Not in the task that closes the team, which may be far into its exit. */
static void muxq_thaw(struct work_struct *work)
{
	struct muxq_freezer *freezer =
		container_of(work, struct muxq_freezer, thaw);
	loff_t pos = 0;

	/* It fails if the cgroup has gone, and then nothing is frozen. */
	kernel_write(freezer->file, "0", 1, &pos);
	fput(freezer->file);
	kfree(freezer);
}

static bool muxq_is_freezer(struct file *file)
{
	struct name_snapshot name;
	bool named;

	take_dentry_name_snapshot(&name, file->f_path.dentry);
	named = !strcmp(name.name.name, "cgroup.freeze");
	release_dentry_name_snapshot(&name);
	return named && file->f_mode & FMODE_WRITE &&
	       file_inode(file)->i_sb->s_magic == CGROUP2_SUPER_MAGIC;
}

static int muxq_keep_freezer(struct muxq_team *team, unsigned long fd)
{
	struct file *file = fd <= INT_MAX ? fget(fd) : NULL;
	struct muxq_freezer *freezer;
	int err;

	if (!file)
		return -EBADF;
	freezer = kmalloc(sizeof(*freezer), GFP_KERNEL_ACCOUNT);
	if (!freezer) {
		err = -ENOMEM;
	} else if (!muxq_is_freezer(file)) {
		err = -EINVAL;
	} else {
		INIT_WORK(&freezer->thaw, muxq_thaw);
		freezer->file = file;
		if (!cmpxchg(&team->freezer, NULL, freezer))
			return 0;
		err = -EBUSY;
	}
	kfree(freezer);
	fput(file);
	return err;
}

/**
 * muxq_launcher_ioctl() - MUXQ_IOC_GANG_REPORT or MUXQ_IOC_GANG_FREEZER
 * @team: the team
 * @cmd: which
 * @arg: its argument
 *
 * Return: 0 or a negative errno.
 */
long muxq_launcher_ioctl(struct muxq_team *team, unsigned int cmd,
			 unsigned long arg)
{
	if (!team->gang)
		return -EINVAL;
	if (cmd == MUXQ_IOC_GANG_REPORT)
		return muxq_report(team, arg);
	return muxq_keep_freezer(team, arg);
}

static void muxq_launcher_call(struct irq_work *work)
{
	wake_up_poll(&container_of(work, struct muxq_team, call)->launcher,
		     EPOLLIN | EPOLLRDNORM);
}

/**
 * muxq_launcher_init() - prepare a new team for a launcher
 * @team: the team
 */
void muxq_launcher_init(struct muxq_team *team)
{
	init_waitqueue_head(&team->launcher);
	init_irq_work(&team->call, muxq_launcher_call);
}

/**
 * muxq_launcher_release() - thaw what a team's launcher may have left frozen
 * @team: a team that has left its gang
 */
void muxq_launcher_release(struct muxq_team *team)
{
	irq_work_sync(&team->call);
	if (team->freezer)
		queue_work(muxq_thaw_queue, &team->freezer->thaw);
}

int __init muxq_launchers_init(void)
{
	muxq_thaw_queue = alloc_workqueue("muxq_thaw", WQ_UNBOUND, 1);
	return muxq_thaw_queue ? 0 : -ENOMEM;
}

void muxq_launchers_exit(void)
{
	destroy_workqueue(muxq_thaw_queue);
}
