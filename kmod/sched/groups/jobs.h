/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_JOBS_H
#define _MUXQ_SCHED_GROUPS_JOBS_H

#include "sched/job.h"

extern struct list_head muxq_group_jobs;

#define for_each_job_in_a_group(job) \
	list_for_each_entry(job, &muxq_group_jobs, scheduler_link)

/* For a walk over the tasks, most of which have the cgroup of the one before. */
struct muxq_job_cache {
	struct cgroup *cgrp;
	struct muxq_job *job;
};

struct muxq_job *muxq_job_of(struct task_struct *task,
			     struct muxq_job_cache *cache);
int muxq_group_job_add(struct muxq_job *job);
void muxq_group_job_remove(struct muxq_job *job);

#endif /* _MUXQ_SCHED_GROUPS_JOBS_H */
