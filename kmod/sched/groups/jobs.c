// SPDX-License-Identifier: GPL-2.0-only
/* The jobs that are in groups, and which of them a thread is part of. */
#include "jobs.h"

LIST_HEAD(muxq_group_jobs);

/* By the id of the cgroup. */
static DEFINE_XARRAY(muxq_group_job_table);

static struct muxq_job *muxq_job_around(struct cgroup *cgrp)
{
	struct muxq_job *job = NULL;

	for (; cgrp && !job; cgrp = cgroup_parent(cgrp))
		job = xa_load(&muxq_group_job_table, cgroup_id(cgrp));
	return job;
}

/**
 * muxq_job_of() - find the job that a thread is part of
 * @task: the thread
 * @cache: zeroed at the start of the RCU section
 *
 * Return: the job or NULL. Only muxq_jobs_mutex keeps it alive.
 */
struct muxq_job *muxq_job_of(struct task_struct *task,
			     struct muxq_job_cache *cache)
{
	struct cgroup *cgrp = task_dfl_cgroup(task);

	if (cgrp != cache->cgrp)
		*cache = (struct muxq_job_cache){ cgrp, muxq_job_around(cgrp) };
	return cache->job;
}

/**
 * muxq_group_job_add() - list a new job
 * @job: the job
 *
 * Return: 0, -ENOMEM, or -EEXIST if a thread could then be in two groups.
 */
int muxq_group_job_add(struct muxq_job *job)
{
	struct cgroup *cgrp = job->cgroup.cgrp;
	struct muxq_job *other;
	int err = -ENOMEM;

	for_each_job_in_a_group(other)
		if (cgroup_is_descendant(other->cgroup.cgrp, cgrp) ||
		    cgroup_is_descendant(cgrp, other->cgroup.cgrp))
			return -EEXIST;

	if (zalloc_cpumask_var(&job->open, GFP_KERNEL_ACCOUNT) &&
	    zalloc_cpumask_var(&job->reach, GFP_KERNEL_ACCOUNT))
		err = xa_insert(&muxq_group_job_table, cgroup_id(cgrp), job,
				GFP_KERNEL_ACCOUNT);
	list_add(&job->scheduler_link, &muxq_group_jobs);
	if (err)
		muxq_group_job_remove(job);
	return err;
}

void muxq_group_job_remove(struct muxq_job *job)
{
	list_del(&job->scheduler_link);
	xa_erase(&muxq_group_job_table, cgroup_id(job->cgroup.cgrp));
	free_cpumask_var(job->open);
	free_cpumask_var(job->reach);
}
