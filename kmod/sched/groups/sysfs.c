// SPDX-License-Identifier: GPL-2.0-only
/* /sys/kernel/muxq/{cores,groups}. docs/sysfs.md says what each file means. */
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "billing.h"
#include "core/stats.h"
#include "cores.h"
#include "sched/sysfs.h"
#include "sysfs.h"

static struct kobject *muxq_groups_dir;

static struct muxq_group *muxq_group_in(struct kobject *kobj)
{
	return container_of(kobj, struct muxq_group, kobj);
}

/* A nap is no demand, and its core is free for the asking. */
static struct muxq_group *muxq_group_awake(struct kobject *kobj)
{
	muxq_end_naps();
	return muxq_group_in(kobj);
}

static u64 muxq_count_workers(struct muxq_group *group, bool with_work)
{
	struct muxq_team *team;
	enum muxq_state state;
	u64 sum = 0;

	list_for_each_entry(team, &group->teams, link) {
		if (with_work)
			sum += muxq_team_demand(team);
		else if (team->job)
			sum += team->threads;
		/* Otherwise they are among the threads of a job. */
		else if (!time_before(jiffies, team->job_until))
			for (state = 0; state < MUXQ_GONE; state++)
				sum += team->count[state];
	}
	return sum;
}

static struct muxq_bill *muxq_settled_bill(struct muxq_group *group)
{
	muxq_bill_change(group, group->cores, group->share.entitlement);
	return &group->bill;
}

MUXQ_NUMBER(group, entitlement, muxq_group_in(kobj)->share.entitlement);
MUXQ_NUMBER(group, owner,
	    from_kuid_munged(current_user_ns(), muxq_group_in(kobj)->owner));
MUXQ_NUMBER(group, workers, muxq_count_workers(muxq_group_in(kobj), false));
MUXQ_NUMBER(group, demand, muxq_count_workers(muxq_group_awake(kobj), true));
MUXQ_NUMBER(group, cores, muxq_group_awake(kobj)->cores);
MUXQ_NUMBER(group, evictions, muxq_group_in(kobj)->evictions);
MUXQ_NUMBER(group, entitled_ns,
	    muxq_settled_bill(muxq_group_in(kobj))->entitled);
MUXQ_NUMBER(group, borrowed_ns,
	    muxq_settled_bill(muxq_group_in(kobj))->borrowed);
MUXQ_NUMBER(group, lent_ns, muxq_settled_bill(muxq_group_in(kobj))->lent);

/* The cores that @group holds or, with none, the managed CPUs. */
static ssize_t muxq_cpus_show(struct muxq_group *group, char *buf)
{
	cpumask_var_t cpus;
	unsigned int cpu;
	ssize_t length;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	spin_lock_irq(&muxq_sched_lock);
	muxq_end_naps();
	for_each_cpu(cpu, &muxq_cores.managed)
		if (!group || muxq_holding_group(cpu) == group)
			__cpumask_set_cpu(cpu, cpus);
	spin_unlock_irq(&muxq_sched_lock);

	length = sysfs_emit(buf, "%*pbl\n", cpumask_pr_args(cpus));
	free_cpumask_var(cpus);
	return length;
}

static ssize_t muxq_held_show(struct kobject *kobj, struct kobj_attribute *attr,
			      char *buf)
{
	return muxq_cpus_show(muxq_group_in(kobj), buf);
}

static ssize_t muxq_managed_show(struct kobject *kobj,
				 struct kobj_attribute *attr, char *buf)
{
	return muxq_cpus_show(NULL, buf);
}

static ssize_t cgroup_show(struct kobject *kobj, struct kobj_attribute *attr,
			   char *buf)
{
	ssize_t length;

	spin_lock_irq(&muxq_sched_lock);
	length = sysfs_emit(buf, "%s\n", muxq_group_in(kobj)->cgroup ?: "");
	spin_unlock_irq(&muxq_sched_lock);
	return length;
}

static struct kobj_attribute muxq_own_cgroup = __ATTR_RO(cgroup);
static struct kobj_attribute muxq_held =
	__ATTR(cpus, 0444, muxq_held_show, NULL);
static struct kobj_attribute muxq_managed =
	__ATTR(cpus, 0444, muxq_managed_show, NULL);

static struct attribute *muxq_group_attrs[] = {
	MUXQ_FILE(group, entitlement), MUXQ_FILE(group, owner),
	MUXQ_FILE(group, workers),     MUXQ_FILE(group, demand),
	MUXQ_FILE(group, cores),       MUXQ_FILE(group, evictions),
	MUXQ_FILE(group, entitled_ns), MUXQ_FILE(group, borrowed_ns),
	MUXQ_FILE(group, lent_ns),     &muxq_held.attr,
	&muxq_own_cgroup.attr,	       NULL,
};
ATTRIBUTE_GROUPS(muxq_group);

static void muxq_group_release(struct kobject *kobj)
{
	kfree(muxq_group_in(kobj));
}

static const struct kobj_type muxq_group_type = {
	.release = muxq_group_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = muxq_group_groups,
};

/**
 * muxq_group_publish() - give a group its name and its directory
 * @group: a new group, which from now on kobject_put() frees
 * @name: its name
 *
 * Return: 0 or a negative errno.
 */
int muxq_group_publish(struct muxq_group *group, const char *name)
{
	return kobject_init_and_add(&group->kobj, &muxq_group_type,
				    muxq_groups_dir, "%s", name);
}

MUXQ_NUMBER(cores, period_us, muxq_cores.period_us);
MUXQ_NUMBER(cores, periods, muxq_cores.periods);

static struct attribute *muxq_cores_attrs[] = {
	&muxq_managed.attr,
	MUXQ_FILE(cores, period_us),
	MUXQ_FILE(cores, periods),
	NULL,
};

static const struct attribute_group muxq_cores_dir = {
	.name = "cores",
	.attrs = muxq_cores_attrs,
};

/**
 * muxq_groups_sysfs_init() - create the directories
 *
 * Return: 0 or a negative errno.
 */
int __init muxq_groups_sysfs_init(void)
{
	int err;

	muxq_groups_dir = kobject_create_and_add("groups", muxq_sysfs_root);
	if (!muxq_groups_dir)
		return -ENOMEM;
	err = sysfs_create_group(muxq_sysfs_root, &muxq_cores_dir);
	if (err)
		kobject_put(muxq_groups_dir);
	return err;
}

/**
 * muxq_groups_sysfs_exit() - remove them, once the groups have gone
 */
void muxq_groups_sysfs_exit(void)
{
	sysfs_remove_group(muxq_sysfs_root, &muxq_cores_dir);
	kobject_put(muxq_groups_dir);
}
