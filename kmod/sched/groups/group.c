// SPDX-License-Identifier: GPL-2.0-only
/* What an administrator sets: the managed CPUs, the period and the groups. */
#include <linux/cred.h>
#include <linux/mutex.h>
#include <linux/namei.h>
#include <linux/slab.h>

#include "billing.h"
#include "compat/compat.h"
#include "group.h"
#include "period.h"
#include "sched/args.h"
#include "scheduler.h"
#include "sysfs.h"

#define MUXQ_LOOKUP_INTERVAL (HZ / 10)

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

	if (muxq_cores.allot.nr_shares == MUXQ_GROUPS_MAX)
		return ERR_PTR(-EMFILE);
	group = kzalloc(sizeof(*group) + cpumask_size(), GFP_KERNEL);
	if (!group)
		return ERR_PTR(-ENOMEM);
	group->share.cpus = group->cpus;
	INIT_LIST_HEAD(&group->teams);
	INIT_LIST_HEAD(&group->teams_below_demand);
	INIT_LIST_HEAD(&group->demand_link);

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
	       (old ? old->share.entitlement : 0);
	spin_unlock_irq(&muxq_sched_lock);
	if (config->entitlement > room)
		return -ENOSPC;
	group = old ?: muxq_group_create(config->name);
	if (IS_ERR(group))
		return PTR_ERR(group);

	spin_lock_irq(&muxq_sched_lock);
	if (!old)
		muxq_cores.allot.shares[muxq_cores.allot.nr_shares++] =
			&group->share;
	group->owner = owner;
	muxq_bill_change(group, group->cores, config->entitlement);
	spin_unlock_irq(&muxq_sched_lock);
	return 0;
}

static int muxq_group_remove(const char *name)
{
	struct muxq_allotment *allot = &muxq_cores.allot;
	struct muxq_group *group;
	u32 index;
	int err;

	spin_lock_irq(&muxq_sched_lock);
	group = muxq_group_find(name, &index);
	err = !group ? -ENOENT : list_empty(&group->teams) ? 0 : -EBUSY;
	if (!err) {
		muxq_bill_change(group, 0, 0);
		allot->shares[index] = allot->shares[--allot->nr_shares];
	}
	spin_unlock_irq(&muxq_sched_lock);

	if (!err) {
		kobject_del(&group->kobj);
		kobject_put(&group->kobj);
	}
	return err;
}

static int muxq_group_configure(const struct muxq_group_config *config)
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

/* The group may have gone. @path is NULL, or lasts until the next call. */
static void muxq_group_show_cgroup(const char *name, const char *path)
{
	struct muxq_group *group;
	u32 index;

	spin_lock_irq(&muxq_sched_lock);
	group = muxq_group_find(name, &index);
	if (group)
		group->cgroup = path;
	spin_unlock_irq(&muxq_sched_lock);
}

/*
 * A group's own cgroup, which is known by its path. A service has a new cgroup
 * each time that it starts, and none in between, so the path is looked up again
 * for as long as the group has no job from it.
 */
struct muxq_tracker {
	struct list_head link;
	struct muxq_job *job; /* or NULL */
	char group[MUXQ_NAME_SIZE];
	char path[MUXQ_CGROUP_PATH_SIZE];
};

/* Under muxq_jobs_mutex. */
static LIST_HEAD(muxq_trackers);

static void muxq_trackers_check(struct work_struct *work);
static DECLARE_DELAYED_WORK(muxq_trackers_work, muxq_trackers_check);

static int muxq_tracker_lookup(struct muxq_tracker *tracker, struct path *dir)
{
	int err;

	scoped_with_init_fs()
		err = kern_path(tracker->path, LOOKUP_DIRECTORY, dir);
	return err;
}

/* A failure is tried again: the cgroup may be in another job for now. */
static void muxq_trackers_check(struct work_struct *work)
{
	struct muxq_tracker *tracker;
	struct muxq_job *job;
	struct path dir;

	mutex_lock(&muxq_jobs_mutex);
	list_for_each_entry(tracker, &muxq_trackers, link) {
		if (tracker->job || muxq_tracker_lookup(tracker, &dir))
			continue;
		job = muxq_job_begin(&dir, &muxq_groups, tracker->group, false,
				     GLOBAL_ROOT_UID);
		path_put(&dir);
		if (IS_ERR(job))
			continue;
		job->tracker = &tracker->job;
		tracker->job = job;
	}
	if (!list_empty(&muxq_trackers))
		queue_delayed_work(muxq_jobs_wq, &muxq_trackers_work,
				   MUXQ_LOOKUP_INTERVAL);
	mutex_unlock(&muxq_jobs_mutex);
}

static struct muxq_tracker *muxq_tracker_find(const char *group)
{
	struct muxq_tracker *tracker;

	list_for_each_entry(tracker, &muxq_trackers, link)
		if (!strncmp(tracker->group, group, MUXQ_NAME_SIZE))
			return tracker;
	return NULL;
}

static void muxq_tracker_free(struct muxq_tracker *tracker)
{
	if (!tracker)
		return;
	if (tracker->job)
		muxq_job_end(tracker->job);
	muxq_group_show_cgroup(tracker->group, NULL);
	list_del(&tracker->link);
	kfree(tracker);
}

static struct muxq_tracker *
muxq_tracker_read(const struct muxq_group_config *config)
{
	struct muxq_tracker *tracker = kzalloc(sizeof(*tracker), GFP_KERNEL);
	long length;

	if (!tracker)
		return ERR_PTR(-ENOMEM);
	memcpy(tracker->group, config->name, MUXQ_NAME_SIZE);
	length = strncpy_from_user(tracker->path,
				   u64_to_user_ptr(config->cgroup),
				   sizeof(tracker->path));
	if (length == sizeof(tracker->path))
		length = -ENAMETOOLONG;
	else if (length > 0 &&
		 (*tracker->path != '/' || strchr(tracker->path, '\n')))
		length = -EINVAL;
	if (length >= 0)
		return tracker;
	kfree(tracker);
	return ERR_PTR(length);
}

/**
 * muxq_set_group() - MUXQ_IOC_SET_GROUP
 * @config: the argument
 *
 * Return: 0 or a negative errno.
 */
int muxq_set_group(const struct muxq_group_config *config)
{
	bool removing = config->flags & MUXQ_GROUP_REMOVE;
	struct muxq_tracker *old, *fresh = NULL;
	int err;

	if (config->cgroup && !removing)
		fresh = muxq_tracker_read(config);
	if (IS_ERR(fresh))
		return PTR_ERR(fresh);

	mutex_lock(&muxq_jobs_mutex);
	old = muxq_tracker_find(config->name);
	/* If the group has to stay, the next lookup brings the job back. */
	if (removing && old && old->job)
		muxq_job_end(old->job);
	err = muxq_group_configure(config);
	if (!err && (removing ||
		     (fresh && strcmp(fresh->path, old ? old->path : "")))) {
		muxq_tracker_free(old);
		if (fresh && *fresh->path) {
			list_add_tail(&fresh->link, &muxq_trackers);
			muxq_group_show_cgroup(fresh->group, fresh->path);
			fresh = NULL;
			queue_delayed_work(muxq_jobs_wq, &muxq_trackers_work,
					   0);
		}
	}
	mutex_unlock(&muxq_jobs_mutex);
	kfree(fresh);
	/* That thread sees the mounts of the machine, and the caller may not. */
	flush_delayed_work(&muxq_trackers_work);
	return err;
}

/**
 * muxq_trackers_exit() - forget every path
 */
void muxq_trackers_exit(void)
{
	struct muxq_tracker *tracker, *next;

	mutex_lock(&muxq_jobs_mutex);
	list_for_each_entry_safe(tracker, next, &muxq_trackers, link)
		muxq_tracker_free(tracker);
	mutex_unlock(&muxq_jobs_mutex);
	cancel_delayed_work_sync(&muxq_trackers_work);
}

/**
 * muxq_groups_exit() - remove every group, once there are no teams or periods
 */
void muxq_groups_exit(void)
{
	while (muxq_cores.allot.nr_shares)
		muxq_group_remove(kobject_name(&muxq_group_at(0)->kobj));
}
