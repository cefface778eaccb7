// SPDX-License-Identifier: GPL-2.0-only
/* Scheduling's part of /dev/muxq, and of loading and unloading. */
#include <linux/capability.h>
#include <linux/uaccess.h>

#include "gang.h"
#include "module.h"

MUXQ_DEFINE_RESOURCE(teams, 4096, "Scheduled queues and programs of one user");
MUXQ_DEFINE_RESOURCE(workers, 8192, "Scheduled threads of one user");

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
	} args;

	switch (cmd) {
	case MUXQ_IOC_SET_CORES:
	case MUXQ_IOC_SET_GROUP:
	case MUXQ_IOC_SET_SLOTS:
	case MUXQ_IOC_SET_GANG:
		if (!capable(CAP_SYS_ADMIN))
			return -EPERM;
		break;
	case MUXQ_IOC_TEAM:
		break;
	default:
		return -ENOTTY;
	}
	if (copy_from_user(&args, argp, _IOC_SIZE(cmd)))
		return -EFAULT;

	switch (cmd) {
	case MUXQ_IOC_SET_CORES:
		return muxq_set_cores(&args.cores);
	case MUXQ_IOC_SET_GROUP:
		return muxq_set_group(&args.group);
	case MUXQ_IOC_SET_SLOTS:
		return muxq_set_slots(&args.slots);
	case MUXQ_IOC_SET_GANG:
		return muxq_set_gang(&args.gang);
	default:
		return muxq_team_create(file, q, &args.team);
	}
}

int __init muxq_sched_module_init(void)
{
	int err;

	muxq_cosched_init();
	muxq_slots_init();
	err = muxq_period_init() ?: muxq_launchers_init();
	if (err)
		goto exit_period;
	err = muxq_groups_sysfs_init();
	if (err)
		goto exit_launchers;
	err = muxq_gangs_sysfs_init();
	if (err)
		goto exit_groups_sysfs;
	err = muxq_threads_init();
	if (!err)
		return 0;

	muxq_gangs_sysfs_exit();
exit_groups_sysfs:
	muxq_groups_sysfs_exit();
exit_launchers:
	muxq_launchers_exit();
exit_period:
	muxq_period_exit();
	return err;
}

void muxq_sched_module_exit(void)
{
	muxq_threads_exit();
	muxq_slots_exit();
	muxq_cosched_exit();
	muxq_gangs_exit();
	muxq_groups_exit();
	muxq_gangs_sysfs_exit();
	muxq_groups_sysfs_exit();
	muxq_launchers_exit();
	muxq_period_exit();
}
