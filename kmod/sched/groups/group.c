// SPDX-License-Identifier: GPL-2.0-only
/* What an administrator sets: the managed CPUs, the period and the groups. */
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "billing.h"
#include "group.h"
#include "period.h"
#include "sched/args.h"
#include "sysfs.h"

/* Changing the managed CPUs, an entitlement or the set of groups takes this too. */
static DEFINE_MUTEX(muxq_groups_mutex);

static int muxq_apply_cores(const struct cpumask *cpus, u32 period_us)
{
	if (cpus && cpumask_weight(cpus) < muxq_total_entitlement())
		return -ENOSPC;
	if (cpus) {
		cpumask_copy(&muxq_cores.managed, cpus);
		muxq_cpus_changed();
	}
	muxq_cores.period_us = period_us ?: muxq_cores.period_us;
	muxq_period_now();
	return 0;
}

/**
 * muxq_set_cores() - MUXQ_IOC_SET_CORES
 * @config: the argument
 *
 * Return: 0 or a negative errno.
 */
int muxq_set_cores(const struct muxq_cores_config *config)
{
	cpumask_var_t cpus;
	int err = 0;

	if (memchr_inv(config->reserved, 0, sizeof(config->reserved)) ||
	    (!config->cpus && config->cpus_size))
		return -EINVAL;
	if (config->period_us && (config->period_us < MUXQ_PERIOD_MIN_US ||
				  config->period_us > MUXQ_PERIOD_MAX_US))
		return -ERANGE;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	if (config->cpus)
		err = muxq_cpus_from_user(cpus, config->cpus,
					  config->cpus_size);

	if (!err) {
		mutex_lock(&muxq_groups_mutex);
		spin_lock_irq(&muxq_sched_lock);
		err = muxq_apply_cores(config->cpus ? cpus : NULL,
				       config->period_us);
		spin_unlock_irq(&muxq_sched_lock);
		mutex_unlock(&muxq_groups_mutex);
	}
	free_cpumask_var(cpus);
	return err;
}

static struct muxq_group *muxq_group_create(const char *name)
{
	struct muxq_group *group;
	int err;

	if (muxq_cores.board.nr_claims == MUXQ_GROUPS_MAX)
		return ERR_PTR(-EMFILE);
	group = kzalloc(sizeof(*group) + cpumask_size(), GFP_KERNEL);
	if (!group)
		return ERR_PTR(-ENOMEM);
	group->claim.cpus = group->cpus;
	INIT_LIST_HEAD(&group->teams);
	INIT_LIST_HEAD(&group->hungry_teams);
	INIT_LIST_HEAD(&group->hungry_link);

	err = muxq_group_publish(group, name);
	if (!err)
		return group;
	kobject_put(&group->kobj);
	return ERR_PTR(err);
}

static int muxq_group_change(const struct muxq_group_config *config,
			     kuid_t owner)
{
	struct muxq_group *old, *group;
	u32 index, room;

	spin_lock_irq(&muxq_sched_lock);
	old = muxq_group_find(config->name, &index);
	room = cpumask_weight(&muxq_cores.managed) - muxq_total_entitlement() +
	       (old ? old->claim.entitlement : 0);
	spin_unlock_irq(&muxq_sched_lock);
	if (config->entitlement > room)
		return -ENOSPC;
	group = old ?: muxq_group_create(config->name);
	if (IS_ERR(group))
		return PTR_ERR(group);

	spin_lock_irq(&muxq_sched_lock);
	if (!old)
		muxq_cores.board.claims[muxq_cores.board.nr_claims++] =
			&group->claim;
	group->owner = owner;
	muxq_bill_change(group, group->cores, config->entitlement);
	spin_unlock_irq(&muxq_sched_lock);
	return 0;
}

static int muxq_group_remove(const char *name)
{
	struct muxq_board *board = &muxq_cores.board;
	struct muxq_group *group;
	u32 index;
	int err;

	spin_lock_irq(&muxq_sched_lock);
	group = muxq_group_find(name, &index);
	err = !group ? -ENOENT : list_empty(&group->teams) ? 0 : -EBUSY;
	if (!err) {
		muxq_bill_change(group, 0, 0);
		board->claims[index] = board->claims[--board->nr_claims];
	}
	spin_unlock_irq(&muxq_sched_lock);

	if (!err) {
		kobject_del(&group->kobj);
		kobject_put(&group->kobj);
	}
	return err;
}

/**
 * muxq_set_group() - MUXQ_IOC_SET_GROUP
 * @config: the argument
 *
 * Return: 0 or a negative errno.
 */
int muxq_set_group(const struct muxq_group_config *config)
{
	kuid_t owner = make_kuid(current_user_ns(), config->owner);
	int err;

	if (!muxq_name_valid(config->name) || !uid_valid(owner) ||
	    config->flags & ~MUXQ_GROUP_REMOVE || config->pad ||
	    memchr_inv(config->reserved, 0, sizeof(config->reserved)))
		return -EINVAL;

	mutex_lock(&muxq_groups_mutex);
	if (config->flags & MUXQ_GROUP_REMOVE)
		err = muxq_group_remove(config->name);
	else
		err = muxq_group_change(config, owner);
	mutex_unlock(&muxq_groups_mutex);
	return err;
}

/**
 * muxq_group_show_cgroup() - say what sysfs shows as a group's own cgroup
 * @name: of the group, which may have gone
 * @path: NULL, or a string that lasts until the next call
 */
void muxq_group_show_cgroup(const char *name, const char *path)
{
	struct muxq_group *group;
	u32 index;

	spin_lock_irq(&muxq_sched_lock);
	group = muxq_group_find(name, &index);
	if (group)
		group->cgroup = path;
	spin_unlock_irq(&muxq_sched_lock);
}

/**
 * muxq_group_check_owner() - whether the caller owns a group
 * @name: a valid name
 *
 * Return: 0, -ENOENT or -EPERM.
 */
int muxq_group_check_owner(const char *name)
{
	struct muxq_group *group;
	int err = -ENOENT;
	u32 index;

	spin_lock_irq(&muxq_sched_lock);
	group = muxq_group_find(name, &index);
	if (group)
		err = uid_eq(group->owner, current_euid()) ? 0 : -EPERM;
	spin_unlock_irq(&muxq_sched_lock);
	return err;
}

/**
 * muxq_groups_exit() - remove every group, once there are no teams or periods
 */
void muxq_groups_exit(void)
{
	while (muxq_cores.board.nr_claims)
		muxq_group_remove(kobject_name(&muxq_group_at(0)->kobj));
}
