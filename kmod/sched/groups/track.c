// SPDX-License-Identifier: GPL-2.0-only
/*
 * A group's own cgroup, which is known by its path. A service has a new cgroup
 * each time that it starts, and none in between, so the path is looked up again
 * for as long as the group has no job from it.
 */
#include <linux/namei.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "compat/compat.h"
#include "group.h"
#include "sched/job.h"
#include "scheduler.h"
#include "track.h"

#define MUXQ_LOOKUP_INTERVAL (HZ / 10)

struct muxq_tracker {
	struct list_head link;
	struct muxq_job *job; /* or NULL */
	char group[MUXQ_NAME_SIZE];
	char path[MUXQ_CGROUP_PATH_SIZE];
};

/* Under muxq_jobs_mutex. */
static LIST_HEAD(muxq_trackers);

static void muxq_trackers_look(struct work_struct *work);
static DECLARE_DELAYED_WORK(muxq_trackers_work, muxq_trackers_look);

static int muxq_tracker_lookup(struct muxq_tracker *tracker, struct path *dir)
{
	int err;

	scoped_with_init_fs()
		err = kern_path(tracker->path, LOOKUP_DIRECTORY, dir);
	return err;
}

/* A failure is tried again: the cgroup may be in another job for now. */
static void muxq_trackers_look(struct work_struct *work)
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
 * muxq_track_group() - MUXQ_IOC_SET_GROUP, of which group.c does the rest
 * @config: the argument
 *
 * Return: 0 or a negative errno.
 */
int muxq_track_group(const struct muxq_group_config *config)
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
	err = muxq_set_group(config);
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
