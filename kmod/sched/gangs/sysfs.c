// SPDX-License-Identifier: GPL-2.0-only
/* /sys/kernel/muxq/{slots,gangs}. docs/sysfs.md says what each file means. */
#include <linux/cred.h>
#include <linux/slab.h>
#include <linux/sysfs.h>

#include "core/stats.h"
#include "sched/sysfs.h"
#include "sysfs.h"

static struct kobject *muxq_gangs_dir;

static struct muxq_gang *muxq_gang_in(struct kobject *kobj)
{
	return container_of(kobj, struct muxq_gang, kobj);
}

/* What MUXQ_IOC_SET_GANG takes to leave the slot as it is. */
static u32 muxq_given_slot(const struct muxq_gang *gang)
{
	if (gang->slot == upper_32_bits(gang->name_hash))
		return MUXQ_SLOT_BY_NAME;
	return gang->slot;
}

MUXQ_NUMBER(gang, slot, muxq_gang_in(kobj)->slot % muxq_slots.count);
MUXQ_NUMBER(gang, given_slot, muxq_given_slot(muxq_gang_in(kobj)));
MUXQ_NUMBER(gang, owner,
	    from_kuid_munged(current_user_ns(), muxq_gang_in(kobj)->owner));
MUXQ_NUMBER(gang, transient, muxq_gang_in(kobj)->transient);
MUXQ_NUMBER(gang, members, muxq_gang_in(kobj)->nr_teams);
MUXQ_NUMBER(gang, turns, muxq_gang_in(kobj)->starts);
MUXQ_NUMBER(gang, run_ns, muxq_gang_run_time(muxq_gang_in(kobj)));
MUXQ_NUMBER(gang, saved, muxq_gang_in(kobj)->saved);

static ssize_t state_show(struct kobject *kobj, struct kobj_attribute *attr,
			  char *buf)
{
	static const char *const names[] = {
		[MUXQ_GANG_STOPPED] = "stopped",
		[MUXQ_GANG_IDLE] = "idle",
		[MUXQ_GANG_RUNNING] = "running",
	};

	return sysfs_emit(buf, "%s\n",
			  names[muxq_gang_state(muxq_gang_in(kobj))]);
}

static ssize_t cpus_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *buf)
{
	ssize_t length;

	spin_lock_irq(&muxq_sched_lock);
	length = sysfs_emit(buf, "%*pbl\n", nr_cpu_ids,
			    muxq_gang_in(kobj)->cpus);
	spin_unlock_irq(&muxq_sched_lock);
	return length;
}

static struct kobj_attribute muxq_gang_state_file = __ATTR_RO(state);
static struct kobj_attribute muxq_gang_cpus_file = __ATTR_RO(cpus);

static struct attribute *muxq_gang_attrs[] = {
	MUXQ_FILE(gang, slot),
	MUXQ_FILE(gang, given_slot),
	MUXQ_FILE(gang, owner),
	MUXQ_FILE(gang, transient),
	MUXQ_FILE(gang, members),
	MUXQ_FILE(gang, turns),
	MUXQ_FILE(gang, run_ns),
	MUXQ_FILE(gang, saved),
	&muxq_gang_state_file.attr,
	&muxq_gang_cpus_file.attr,
	NULL,
};
ATTRIBUTE_GROUPS(muxq_gang);

static void muxq_gang_release(struct kobject *kobj)
{
	kfree(muxq_gang_in(kobj));
}

static const struct kobj_type muxq_gang_type = {
	.release = muxq_gang_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = muxq_gang_groups,
};

/**
 * muxq_gang_publish() - give a gang its name and its directory
 * @gang: a new gang, which from now on kobject_put() frees
 * @name: its name
 *
 * Return: 0 or a negative errno.
 */
int muxq_gang_publish(struct muxq_gang *gang, const char *name)
{
	return kobject_init_and_add(&gang->kobj, &muxq_gang_type,
				    muxq_gangs_dir, "%s", name);
}

MUXQ_NUMBER(slots, count, muxq_slots.count);
MUXQ_NUMBER(slots, length_us, muxq_slots.length_us);
MUXQ_NUMBER(slots, switches, muxq_slots.switches);
MUXQ_NUMBER(slots, switch_ns, muxq_slots.switch_ns);
MUXQ_NUMBER(slots, longest_switch_ns, muxq_slots.longest_switch_ns);
MUXQ_NUMBER(slots, clock_steps, muxq_slots.clock_steps);
MUXQ_NUMBER(slots, synchronised, muxq_slots.synchronised);

static struct attribute *muxq_slots_attrs[] = {
	MUXQ_FILE(slots, count),
	MUXQ_FILE(slots, length_us),
	MUXQ_FILE(slots, switches),
	MUXQ_FILE(slots, switch_ns),
	MUXQ_FILE(slots, longest_switch_ns),
	MUXQ_FILE(slots, clock_steps),
	MUXQ_FILE(slots, synchronised),
	NULL,
};

static const struct attribute_group muxq_slots_dir = {
	.name = "slots",
	.attrs = muxq_slots_attrs,
};

/**
 * muxq_gangs_sysfs_init() - create the directories
 *
 * Return: 0 or a negative errno.
 */
int __init muxq_gangs_sysfs_init(void)
{
	int err;

	muxq_gangs_dir = kobject_create_and_add("gangs", muxq_sysfs_root);
	if (!muxq_gangs_dir)
		return -ENOMEM;
	err = sysfs_create_group(muxq_sysfs_root, &muxq_slots_dir);
	if (err)
		kobject_put(muxq_gangs_dir);
	return err;
}

/**
 * muxq_gangs_sysfs_exit() - remove them, once the gangs have gone
 */
void muxq_gangs_sysfs_exit(void)
{
	sysfs_remove_group(muxq_sysfs_root, &muxq_slots_dir);
	kobject_put(muxq_gangs_dir);
}
