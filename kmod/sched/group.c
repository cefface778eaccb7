// SPDX-License-Identifier: GPL-2.0-only
/* What an administrator sets: the managed CPUs, the period and the groups. */
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "sched.h"

struct muxq_sched muxq_sched = {
	.lock = __SPIN_LOCK_UNLOCKED(muxq_sched.lock),
	.hungry_groups = LIST_HEAD_INIT(muxq_sched.hungry_groups),
	.period_us = MUXQ_PERIOD_DEFAULT_US,
};

/* Changing the managed CPUs, an entitlement or the set of groups takes this too. */
static DEFINE_MUTEX(muxq_groups_mutex);

/**
 * muxq_name_valid() - check a name that a user gave
 * @name: MUXQ_NAME_SIZE bytes
 *
 * Return: whether it is safe as a file name, an argument and a label.
 */
bool muxq_name_valid(const char *name)
{
	size_t i, length = strnlen(name, MUXQ_NAME_SIZE);

	if (!length || length == MUXQ_NAME_SIZE || strchr("-.", name[0]) ||
	    memchr_inv(name + length, 0, MUXQ_NAME_SIZE - length))
		return false;
	for (i = 0; i < length; i++)
		if (!isascii(name[i]) ||
		    !(isalnum(name[i]) || strchr("_-.", name[i])))
			return false;
	return true;
}

/**
 * muxq_cpus_from_user() - read a set of CPUs
 * @cpus: receives it
 * @address: as for sched_setaffinity()
 * @size: in bytes
 *
 * Return: 0, -EFAULT, -EINVAL, or -ENODEV if one of them does not exist.
 */
int muxq_cpus_from_user(struct cpumask *cpus, u64 address, u32 size)
{
	unsigned int bits = cpumask_size() * BITS_PER_BYTE;
	int err;

	if (size > PAGE_SIZE)
		return -EINVAL;
	err = copy_struct_from_user(cpus, cpumask_size(),
				    u64_to_user_ptr(address), size);
	if (err)
		return err == -E2BIG ? -ENODEV : err;
	if (find_next_bit(cpumask_bits(cpus), bits, nr_cpu_ids) < bits ||
	    !cpumask_subset(cpus, cpu_present_mask))
		return -ENODEV;
	return 0;
}

/**
 * muxq_cpus_changed() - the managed CPUs or those online are not what they were
 */
void muxq_cpus_changed(void)
{
	struct muxq_team *team;
	bool changed = false;
	unsigned int i, cpu;

	lockdep_assert_held(&muxq_sched.lock);
	for_each_possible_cpu(cpu) {
		bool usable = cpumask_test_cpu(cpu, &muxq_sched.managed) &&
			      muxq_cpu_open(cpu);

		if (usable == cpumask_test_cpu(cpu, &muxq_sched.usable))
			continue;
		changed = true;
		__assign_bit(cpu, cpumask_bits(&muxq_sched.usable), usable);
		__assign_bit(cpu, cpumask_bits(&muxq_sched.idle), usable);
		muxq_take_away(cpu);
	}
	if (!changed)
		return;

	muxq_bill_resize(cpumask_weight(&muxq_sched.usable));
	for (i = 0; i < muxq_sched.board.nr_claims; i++)
		list_for_each_entry(team, &muxq_group_at(i)->teams, link)
			if (!team->job)
				muxq_team_refresh(team);
	muxq_period_now();
}

static int muxq_apply_cores(const struct cpumask *cpus, u32 period_us)
{
	if (cpus && cpumask_weight(cpus) < muxq_total_entitlement())
		return -ENOSPC;
	if (cpus) {
		cpumask_copy(&muxq_sched.managed, cpus);
		muxq_cpus_changed();
	}
	muxq_sched.period_us = period_us ?: muxq_sched.period_us;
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
		spin_lock_irq(&muxq_sched.lock);
		err = muxq_apply_cores(config->cpus ? cpus : NULL,
				       config->period_us);
		spin_unlock_irq(&muxq_sched.lock);
		mutex_unlock(&muxq_groups_mutex);
	}
	free_cpumask_var(cpus);
	return err;
}

/* Periods reorder the groups, so this needs the spinlock. */
static struct muxq_group *muxq_group_find(const char *name, u32 *index)
{
	lockdep_assert_held(&muxq_sched.lock);
	for (*index = 0; *index < muxq_sched.board.nr_claims; ++*index)
		if (!strcmp(kobject_name(&muxq_group_at(*index)->kobj), name))
			return muxq_group_at(*index);
	return NULL;
}

static struct muxq_group *muxq_group_create(const char *name)
{
	struct muxq_group *group;
	int err;

	if (muxq_sched.board.nr_claims == MUXQ_GROUPS_MAX)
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

	spin_lock_irq(&muxq_sched.lock);
	old = muxq_group_find(config->name, &index);
	room = cpumask_weight(&muxq_sched.managed) - muxq_total_entitlement() +
	       (old ? old->claim.entitlement : 0);
	spin_unlock_irq(&muxq_sched.lock);
	if (config->entitlement > room)
		return -ENOSPC;
	group = old ?: muxq_group_create(config->name);
	if (IS_ERR(group))
		return PTR_ERR(group);

	spin_lock_irq(&muxq_sched.lock);
	if (!old)
		muxq_sched.board.claims[muxq_sched.board.nr_claims++] =
			&group->claim;
	group->owner = owner;
	muxq_bill_change(group, group->cores, config->entitlement);
	spin_unlock_irq(&muxq_sched.lock);
	return 0;
}

static int muxq_group_remove(const char *name)
{
	struct muxq_board *board = &muxq_sched.board;
	struct muxq_group *group;
	u32 index;
	int err;

	spin_lock_irq(&muxq_sched.lock);
	group = muxq_group_find(name, &index);
	err = !group ? -ENOENT : list_empty(&group->teams) ? 0 : -EBUSY;
	if (!err) {
		muxq_bill_change(group, 0, 0);
		board->claims[index] = board->claims[--board->nr_claims];
	}
	spin_unlock_irq(&muxq_sched.lock);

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

	spin_lock_irq(&muxq_sched.lock);
	group = muxq_group_find(name, &index);
	if (group)
		group->cgroup = path;
	spin_unlock_irq(&muxq_sched.lock);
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

	spin_lock_irq(&muxq_sched.lock);
	group = muxq_group_find(name, &index);
	if (group)
		err = uid_eq(group->owner, current_euid()) ? 0 : -EPERM;
	spin_unlock_irq(&muxq_sched.lock);
	return err;
}

/**
 * muxq_group_enter() - put a new team in a group
 * @team: the team
 * @name: a valid name
 *
 * Return: 0 or -ENOENT.
 */
int muxq_group_enter(struct muxq_team *team, const char *name)
{
	struct muxq_group *group;
	u32 index;

	spin_lock_irq(&muxq_sched.lock);
	group = muxq_group_find(name, &index);
	if (group) {
		team->group = group;
		list_add_tail(&team->link, &group->teams);
		muxq_sched.jobs += !!team->job;
		if (team->job)
			muxq_period_now();
	}
	spin_unlock_irq(&muxq_sched.lock);
	return group ? 0 : -ENOENT;
}

/**
 * muxq_group_leave() - undo muxq_group_enter(), if it succeeded
 * @team: a team with no workers, and no demand
 */
void muxq_group_leave(struct muxq_team *team)
{
	if (!team->group)
		return;
	spin_lock_irq(&muxq_sched.lock);
	list_del(&team->link);
	muxq_sched.jobs -= !!team->job;
	spin_unlock_irq(&muxq_sched.lock);
}

/**
 * muxq_groups_exit() - remove every group, once there are no teams or periods
 */
void muxq_groups_exit(void)
{
	while (muxq_sched.board.nr_claims)
		muxq_group_remove(kobject_name(&muxq_group_at(0)->kobj));
}
