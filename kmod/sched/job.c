// SPDX-License-Identifier: GPL-2.0-only
/* The beginning and the end of a job. job.h has the rules. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "args.h"
#include "job.h"

/* How long a cgroup that was made for a job may wait for its first process. */
#define MUXQ_ENTRY_NS (10 * NSEC_PER_SEC)

DEFINE_MUTEX(muxq_jobs_mutex);
/* The newest first, so that a cgroup is removed before the one that it is in. */
static LIST_HEAD(muxq_jobs);
struct workqueue_struct *muxq_jobs_wq;

/* By the id of the cgroup. */
static DEFINE_XARRAY(muxq_job_table);

static struct muxq_job *muxq_job_at(struct cgroup *cgrp)
{
	lockdep_assert_held(&muxq_jobs_mutex);
	return xa_load(&muxq_job_table, cgroup_id(cgrp));
}

/**
 * muxq_jobs_update_usage() - have Linux count what jobs have used of nohz_full CPUs
 *
 * A module can list neither a cgroup nor the running tasks, so this walks over all tasks.
 */
void muxq_jobs_update_usage(void)
{
	struct task_struct *process, *task;
	struct cgroup *cgrp;

	if (!tick_nohz_full_enabled())
		return;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (!muxq_runs_tickless(task))
			continue;
		cgrp = task_dfl_cgroup(task);
		while (cgrp && !muxq_job_at(cgrp))
			cgrp = cgroup_parent(cgrp);
		if (cgrp)
			muxq_update_runtime(task);
	}
	rcu_read_unlock();
}

/**
 * muxq_job_measure() - read a job's CPU time, after muxq_jobs_update_usage()
 * @job: the job
 *
 * Return: the nanoseconds that it has used since the last call.
 */
u64 muxq_job_measure(struct muxq_job *job)
{
	s64 usage = muxq_cgroup_usage(&job->cgroup);
	u64 before = job->usage_ns;

	job->measured_at = ktime_get_ns();
	if (usage >= 0)
		job->usage_ns = usage;
	return job->usage_ns - before;
}

static void muxq_job_free(struct muxq_job *job)
{
	if (job->team)
		muxq_team_free(job->team);
	if (job->freezer)
		muxq_freezer_close(job->freezer);
	muxq_cgroup_put(&job->cgroup);
	kfree(job);
}

/**
 * muxq_job_end() - leave a job's cgroup to run freely, and free the job
 * @job: the job
 */
void muxq_job_end(struct muxq_job *job)
{
	job->team->scheduler->leave(job->team);
	if (job->owns_cgroup)
		muxq_cgroup_remove(&job->cgroup);
	xa_erase(&muxq_job_table, cgroup_id(job->cgroup.cgrp));
	list_del(&job->link);
	if (job->tracker)
		*job->tracker = NULL;
	muxq_job_free(job);
}

static bool muxq_job_is_over(struct muxq_job *job)
{
	struct cgroup *cgrp = job->cgroup.cgrp;

	if (!(READ_ONCE(cgrp->self.flags) & CSS_ONLINE))
		return true;
	if (!job->owns_cgroup || muxq_cgroup_populated(&job->cgroup))
		return false;
	/* Asks again, since its first process may be entering. */
	return (muxq_cgroup_usage(&job->cgroup) > 0 ||
		ktime_get_ns() - job->begun_at > MUXQ_ENTRY_NS) &&
	       !muxq_cgroup_populated(&job->cgroup);
}

/**
 * muxq_jobs_sweep() - end the jobs that are over
 */
void muxq_jobs_sweep(void)
{
	struct muxq_job *job, *next;

	lockdep_assert_held(&muxq_jobs_mutex);
	list_for_each_entry_safe(job, next, &muxq_jobs, link)
		if (muxq_job_is_over(job))
			muxq_job_end(job);
}

static int muxq_job_enter(struct muxq_job *job,
			  const struct muxq_scheduler *scheduler,
			  const char *name)
{
	struct cgroup *cgrp = job->cgroup.cgrp;
	int err;

	if (muxq_job_at(cgrp))
		return -EEXIST;
	job->freezer = muxq_freezer_open(&job->cgroup.dir);
	if (IS_ERR(job->freezer)) {
		err = PTR_ERR(job->freezer);
		job->freezer = NULL;
		return err;
	}
	err = xa_insert(&muxq_job_table, cgroup_id(cgrp), job,
			GFP_KERNEL_ACCOUNT);
	if (err)
		return err;

	muxq_jobs_update_usage();
	muxq_job_measure(job);
	job->begun_at = job->measured_at;
	job->team->job = job;
	job->team->scheduler = scheduler;
	err = scheduler->enter(job->team, name);
	if (err) {
		xa_erase(&muxq_job_table, cgroup_id(cgrp));
		return err;
	}
	list_add(&job->link, &muxq_jobs);
	return 0;
}

/**
 * muxq_job_begin() - make a job of a cgroup, with the current credentials
 * @dir: the cgroup
 * @scheduler: groups or gangs
 * @name: a valid name there, whoever owns it
 * @own: whether the cgroup was made for the job
 * @payer: whose limit it counts against
 *
 * Return: the job, or an error pointer.
 */
struct muxq_job *muxq_job_begin(const struct path *dir,
				const struct muxq_scheduler *scheduler,
				const char *name, bool own, kuid_t payer)
{
	struct muxq_team *team;
	struct muxq_job *job;
	int err;

	job = kzalloc(sizeof(*job), GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(-ENOMEM);
	err = muxq_cgroup_get(&job->cgroup, dir);
	if (err) {
		kfree(job);
		return ERR_PTR(err);
	}

	team = muxq_team_alloc(payer);
	err = PTR_ERR_OR_ZERO(team);
	job->team = err ? NULL : team;
	job->owns_cgroup = own;
	if (!err && job->owns_cgroup)
		err = muxq_cgroup_may_remove(&job->cgroup);
	err = err ?: muxq_job_enter(job, scheduler, name);
	if (!err)
		return job;
	muxq_job_free(job);
	return ERR_PTR(err);
}

/*
 * What a user asks about a job. The jobs' own thread does the work, since a caller
 * that was throttled with their mutex held would hold up every job.
 */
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

/* One request at a time, so that a crowd of them cannot delay a scan. */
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
	struct file *dir;
	int err = 0;

	if (memchr_inv(args->reserved, 0, sizeof(args->reserved)))
		return -EINVAL;
	if (args->flags == MUXQ_FOLLOW_STOP && !scheduler)
		err = capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
	else if (args->flags & ~(MUXQ_FOLLOW_OWN | MUXQ_CLOCK_FLAGS) ||
		 !scheduler)
		err = -EINVAL;
	else if (!ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN))
		err = scheduler->check_owner(name);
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

/**
 * muxq_jobs_start() - start the threads that jobs need
 *
 * Return: 0 or a negative errno.
 */
int muxq_jobs_start(void)
{
	int err;

	muxq_jobs_wq = alloc_ordered_workqueue("muxq_jobs", WQ_HIGHPRI);
	if (!muxq_jobs_wq)
		return -ENOMEM;
	err = muxq_freezers_start();
	if (err)
		destroy_workqueue(muxq_jobs_wq);
	return err;
}

/**
 * muxq_jobs_end() - end every job
 */
void muxq_jobs_end(void)
{
	mutex_lock(&muxq_jobs_mutex);
	while (!list_empty(&muxq_jobs))
		muxq_job_end(
			list_first_entry(&muxq_jobs, struct muxq_job, link));
	mutex_unlock(&muxq_jobs_mutex);
}

/**
 * muxq_jobs_stop() - stop their threads, once there are no jobs and no work
 */
void muxq_jobs_stop(void)
{
	destroy_workqueue(muxq_jobs_wq);
	muxq_freezers_stop();
}
