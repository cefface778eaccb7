// SPDX-License-Identifier: GPL-2.0-only
/* Scheduling's part of /dev/muxq, and of loading and unloading. */
#include <linux/capability.h>
#include <linux/uaccess.h>

#include "args.h"
#include "core/stats.h"
#include "gangs/activity.h"
#include "gangs/gang.h"
#include "gangs/slots.h"
#include "gangs/sysfs.h"
#include "groups/group.h"
#include "groups/period.h"
#include "groups/scan.h"
#include "groups/scheduler.h"
#include "groups/sysfs.h"
#include "job.h"
#include "member.h"
#include "module.h"
#include "sysfs.h"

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
			err = muxq_threads_start(&muxq_period_ops);
			if (err)
				muxq_jobs_stop();
		}
		muxq_started = !err;
	}
	mutex_unlock(&muxq_start_mutex);
	return err;
}

/* A team or a job may name a group or a gang. Returns its scheduler, NULL or an error. */
static const struct muxq_scheduler *
muxq_scheduler_of(const char *group, const char *gang, const char **name)
{
	bool grouped = memchr_inv(group, 0, MUXQ_NAME_SIZE);
	bool ganged = memchr_inv(gang, 0, MUXQ_NAME_SIZE);

	*name = grouped ? group : gang;
	if (!grouped && !ganged)
		return NULL;
	if ((grouped && ganged) || !muxq_name_valid(*name))
		return ERR_PTR(-EINVAL);
	return grouped ? &muxq_groups : &muxq_gangs;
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
	const struct muxq_scheduler *scheduler;
	const char *name;
	u32 flags;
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
		return muxq_set_group(&args.group);
	case MUXQ_IOC_SET_SLOTS:
		return muxq_set_slots(&args.slots);
	case MUXQ_IOC_SET_GANG:
		return muxq_set_gang(&args.gang);
	case MUXQ_IOC_FOLLOW:
		scheduler = muxq_scheduler_of(args.follow.group,
					      args.follow.gang, &name);
		flags = args.follow.flags;
		err = PTR_ERR_OR_ZERO(scheduler) ?:
			      muxq_follow(file, &args.follow, scheduler, name);
		break;
	default:
		scheduler = muxq_scheduler_of(args.team.group, args.team.gang,
					      &name);
		flags = args.team.flags;
		err = PTR_ERR_OR_ZERO(scheduler) ?:
			      muxq_team_create(file, q, &args.team, scheduler,
					       name);
	}
	if (err >= 0 && scheduler == &muxq_gangs)
		muxq_note_clock(flags);
	return err;
}

int __init muxq_sched_module_init(void)
{
	int err;

	muxq_slots_init();
	muxq_scan_init();
	err = muxq_period_init() ?: muxq_groups_sysfs_init();
	if (err)
		goto exit_period;
	err = muxq_gangs_sysfs_init();
	if (err)
		goto exit_groups;
	err = sysfs_create_group(muxq_sysfs_root, &muxq_cosched_dir);
	if (!err)
		return 0;

	muxq_gangs_sysfs_exit();
exit_groups:
	muxq_groups_sysfs_exit();
exit_period:
	muxq_period_exit();
	return err;
}

void muxq_sched_module_exit(void)
{
	if (muxq_started) {
		muxq_trackers_exit();
		muxq_jobs_end();
		muxq_scan_exit();
		muxq_activity_exit();
		muxq_jobs_stop();
		muxq_threads_stop();
	}
	muxq_slots_exit();
	muxq_gangs_exit();
	muxq_groups_exit();
	sysfs_remove_group(muxq_sysfs_root, &muxq_cosched_dir);
	muxq_gangs_sysfs_exit();
	muxq_groups_sysfs_exit();
	muxq_period_exit();
}
