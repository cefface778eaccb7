// SPDX-License-Identifier: GPL-2.0-only
/* Scheduling's part of /dev/muxq, and of loading and unloading. */
#include <linux/capability.h>
#include <linux/uaccess.h>

#include "gang.h"
#include "job.h"
#include "module.h"

MUXQ_DEFINE_RESOURCE(teams, 4096, "Scheduled queues and cgroups of one user");
MUXQ_DEFINE_RESOURCE(workers, 8192, "Scheduled threads of one user");

static DEFINE_MUTEX(muxq_start_mutex);
static bool muxq_started;

/* Scheduling has no thread until it is first used. */
static int muxq_sched_start(void)
{
	int err = 0;

	mutex_lock(&muxq_start_mutex);
	if (!muxq_started) {
		err = muxq_jobs_start();
		if (!err) {
			err = muxq_threads_start();
			if (err)
				muxq_jobs_stop();
		}
		muxq_started = !err;
	}
	mutex_unlock(&muxq_start_mutex);
	return err;
}

/**
 * muxq_sched_ioctl() - the commands of muxq_sched_abi.h that /dev/muxq takes
 * @file: the device
 * @q: its queue, which is the caller's, or NULL
 * @cmd: the command
 * @argp: its argument
 *
 * Return: as the command does.
 */
long muxq_sched_ioctl(struct file *file, struct muxq_queue *q, unsigned int cmd,
		      void __user *argp)
{
	union {
		struct muxq_cores_config cores;
		struct muxq_group_config group;
		struct muxq_slots_config slots;
		struct muxq_gang_config gang;
		struct muxq_team_setup team;
		struct muxq_follow follow;
	} args;
	int err;

	switch (cmd) {
	case MUXQ_IOC_SET_CORES:
	case MUXQ_IOC_SET_GROUP:
	case MUXQ_IOC_SET_SLOTS:
	case MUXQ_IOC_SET_GANG:
		if (!capable(CAP_SYS_ADMIN))
			return -EPERM;
		break;
	case MUXQ_IOC_SWEEP:
		if (argp)
			return -EINVAL;
		break;
	case MUXQ_IOC_TEAM:
		if (!q)
			return -EINVAL;
		break;
	case MUXQ_IOC_FOLLOW:
		break;
	default:
		return -ENOTTY;
	}
	if (copy_from_user(&args, argp, _IOC_SIZE(cmd)))
		return -EFAULT;
	err = muxq_sched_start();
	if (err)
		return err;

	/* A job that is over must not keep its group or gang. */
	if (cmd != MUXQ_IOC_TEAM && cmd != MUXQ_IOC_FOLLOW)
		muxq_sweep();

	switch (cmd) {
	case MUXQ_IOC_SWEEP:
		return 0;
	case MUXQ_IOC_SET_CORES:
		return muxq_set_cores(&args.cores);
	case MUXQ_IOC_SET_GROUP:
		return muxq_track_group(&args.group);
	case MUXQ_IOC_SET_SLOTS:
		return muxq_set_slots(&args.slots);
	case MUXQ_IOC_SET_GANG:
		return muxq_set_gang(&args.gang);
	case MUXQ_IOC_FOLLOW:
		return muxq_follow(file, &args.follow);
	default:
		return muxq_team_create(file, q, &args.team);
	}
}

int __init muxq_sched_module_init(void)
{
	int err;

	muxq_slots_init();
	err = muxq_period_init() ?: muxq_groups_sysfs_init();
	if (err)
		goto exit_period;
	err = muxq_gangs_sysfs_init();
	if (!err)
		return 0;

	muxq_groups_sysfs_exit();
exit_period:
	muxq_period_exit();
	return err;
}

void muxq_sched_module_exit(void)
{
	if (muxq_started) {
		muxq_jobs_stop();
		muxq_threads_stop();
	}
	muxq_slots_exit();
	muxq_gangs_exit();
	muxq_groups_exit();
	muxq_gangs_sysfs_exit();
	muxq_groups_sysfs_exit();
	muxq_period_exit();
}
