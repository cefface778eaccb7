// SPDX-License-Identifier: GPL-2.0-only
/*
 * A launcher hands us its job's cgroup.freeze, which we write at each switch. Were
 * it to do that itself, a switch would have to wake two more processes, perhaps of
 * no priority, and one that was killed would leave its job frozen.
 *
 * The write waits for cgroup_mutex, so it has a thread that does nothing else.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>

#include "gang.h"

#define MUXQ_REPORT_CLOCK \
	(MUXQ_GANG_REPORT_SYNCHRONISED | MUXQ_GANG_REPORT_UNSYNCHRONISED)

static struct kthread_worker *muxq_freezing;

static int muxq_report(struct muxq_team *team, unsigned long report)
{
	bool was_busy;

	if (report & ~(unsigned long)(MUXQ_GANG_REPORT_BUSY |
				      MUXQ_REPORT_CLOCK) ||
	    (report & MUXQ_REPORT_CLOCK) == MUXQ_REPORT_CLOCK)
		return -EINVAL;

	spin_lock_irq(&muxq_sched.lock);
	if (report & MUXQ_REPORT_CLOCK)
		muxq_slots.synchronised = report &
					  MUXQ_GANG_REPORT_SYNCHRONISED;
	was_busy = team->job.busy;
	team->job.busy = report & MUXQ_GANG_REPORT_BUSY;
	team->job.reported_at = muxq_gang_run_time(team->gang);
	if (team->job.busy)
		muxq_gang_has_work(team->gang);
	else if (was_busy)
		muxq_gang_may_be_idle(team->gang);
	spin_unlock_irq(&muxq_sched.lock);
	return 0;
}

static void muxq_write_freezer(struct kthread_work *work)
{
	struct muxq_job *job = container_of(work, struct muxq_job, write);
	loff_t pos = 0;

	/* It fails if the cgroup has gone, and then nothing is left to stop. */
	kernel_write(job->freezer, READ_ONCE(job->frozen) ? "1" : "0", 1, &pos);
	spin_lock_irq(&muxq_sched.lock);
	muxq_switch_obeyed(&job->switching);
	spin_unlock_irq(&muxq_sched.lock);
}

/**
 * muxq_job_freeze() - have a job frozen or thawed, if it has a freezer
 * @job: a team's
 * @frozen: which
 */
void muxq_job_freeze(struct muxq_job *job, bool frozen)
{
	lockdep_assert_held(&muxq_sched.lock);
	if (!job->freezer)
		return;
	WRITE_ONCE(job->frozen, frozen);
	kthread_queue_work(muxq_freezing, &job->write);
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
	struct muxq_job *job = &team->job;
	int err;

	if (!file)
		return -EBADF;
	err = muxq_is_freezer(file) ? 0 : -EINVAL;

	spin_lock_irq(&muxq_sched.lock);
	if (!err && job->freezer)
		err = -EBUSY;
	if (!err) {
		job->freezer = file;
		kthread_init_work(&job->write, muxq_write_freezer);
		muxq_job_freeze(job, team->gang->turn == MUXQ_TURN_STOPPED);
	}
	spin_unlock_irq(&muxq_sched.lock);

	if (err)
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

/**
 * muxq_job_release() - thaw a job for good
 * @job: of a team that has left its gang
 */
void muxq_job_release(struct muxq_job *job)
{
	if (!job->freezer)
		return;
	spin_lock_irq(&muxq_sched.lock);
	muxq_job_freeze(job, false);
	spin_unlock_irq(&muxq_sched.lock);
	kthread_flush_work(&job->write);
	fput(job->freezer);
}

int __init muxq_launchers_init(void)
{
	muxq_freezing = kthread_create_worker(0, "muxq_freeze");
	if (IS_ERR(muxq_freezing))
		return PTR_ERR(muxq_freezing);
	sched_set_fifo(muxq_freezing->task);
	/* From Linux 6.14, a new worker is not yet running. */
	wake_up_process(muxq_freezing->task);
	return 0;
}

void muxq_launchers_exit(void)
{
	kthread_destroy_worker(muxq_freezing);
}
