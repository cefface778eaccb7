// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a user may ask about jobs. The jobs' own thread does the work, since a
 * caller that was throttled with their mutex held would hold up every job.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>

#include "args.h"
#include "follow.h"
#include "job.h"

struct muxq_request {
	struct work_struct work;
	const struct muxq_scheduler *scheduler; /* or NULL, to stop */
	const char *name;
	bool own;
	const struct path *dir;
	const struct cred *cred;
	kuid_t payer;
	int result;
};

/* One request at a time, so that a crowd of them cannot delay a census. */
static DEFINE_MUTEX(muxq_request_mutex);

static int muxq_stop_following(const struct path *dir)
{
	struct muxq_cgroup cgroup;
	struct muxq_job *job;
	int err;

	err = muxq_cgroup_get(&cgroup, dir);
	if (err)
		return err;
	job = muxq_job_at(cgroup.cgrp);
	muxq_cgroup_put(&cgroup);
	if (!job || job->tracker)
		return job ? -EBUSY : -ENOENT;
	muxq_job_end(job);
	return 0;
}

static void muxq_request_run(struct work_struct *work)
{
	struct muxq_request *r = container_of(work, struct muxq_request, work);
	const struct cred *own = override_creds(r->cred);

	mutex_lock(&muxq_jobs_mutex);
	if (!r->scheduler)
		r->result = muxq_stop_following(r->dir);
	else
		r->result = PTR_ERR_OR_ZERO(muxq_job_begin(
			r->dir, r->scheduler, r->name, r->own, r->payer));
	mutex_unlock(&muxq_jobs_mutex);
	revert_creds(own);
}

static int muxq_follow_check(const struct muxq_follow *args,
			     const struct muxq_scheduler *scheduler,
			     const char *name)
{
	if (memchr_inv(args->reserved, 0, sizeof(args->reserved)))
		return -EINVAL;
	if (args->flags == MUXQ_FOLLOW_STOP && !scheduler)
		return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
	if (args->flags & ~(MUXQ_FOLLOW_OWN | MUXQ_CLOCK_FLAGS) || !scheduler)
		return -EINVAL;
	if (ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN))
		return 0;
	return scheduler->check_owner(name);
}

/**
 * muxq_follow() - MUXQ_IOC_FOLLOW
 * @file: an open /dev/muxq
 * @args: the argument
 * @scheduler: the one that it names, or NULL
 * @name: a valid name there
 *
 * Return: 0 or a negative errno.
 */
int muxq_follow(struct file *file, const struct muxq_follow *args,
		const struct muxq_scheduler *scheduler, const char *name)
{
	struct muxq_request request = {
		.scheduler = scheduler,
		.name = name,
		.own = args->flags & MUXQ_FOLLOW_OWN,
		.cred = current_cred(),
		.payer = muxq_payer(file->f_cred),
	};
	int err = muxq_follow_check(args, scheduler, name);
	struct file *dir;

	if (err)
		return err;
	dir = fget(args->cgroup);
	if (!dir)
		return -EBADF;
	request.dir = &dir->f_path;

	err = mutex_lock_killable(&muxq_request_mutex);
	if (!err) {
		INIT_WORK_ONSTACK(&request.work, muxq_request_run);
		queue_work(muxq_jobs_wq, &request.work);
		flush_work(&request.work);
		destroy_work_on_stack(&request.work);
		mutex_unlock(&muxq_request_mutex);
		err = request.result;
	}
	fput(dir);
	return err;
}

static void muxq_sweep_run(struct work_struct *work)
{
	mutex_lock(&muxq_jobs_mutex);
	muxq_jobs_sweep();
	mutex_unlock(&muxq_jobs_mutex);
}

/**
 * muxq_sweep() - MUXQ_IOC_SWEEP
 */
void muxq_sweep(void)
{
	static DECLARE_WORK(work, muxq_sweep_run);

	queue_work(muxq_jobs_wq, &work);
	flush_work(&work);
}
