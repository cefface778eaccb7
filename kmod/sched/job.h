/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A job is a cgroup that a group or a gang follows, whatever runs in it. It has a
 * team with no queue and no workers.
 *
 * muxq_jobs_mutex protects the jobs and their fields, and is outside the mutexes
 * of group.c and gang.c. A job belongs to no process and holds no reference to the
 * module. It ends with its cgroup, at an administrator's word, or at unloading.
 * Scheduling reaches it through its team, under muxq_sched_lock, so the team
 * leaves its group or gang before anything else is undone.
 */
#ifndef _MUXQ_JOB_H
#define _MUXQ_JOB_H

#include <linux/mutex.h>

#include "cgroup.h"
#include "freezer.h"
#include "team.h"

struct muxq_job {
	/* Set up once. */
	struct muxq_cgroup cgroup;
	struct muxq_team *team;
	struct muxq_freezer *freezer;
	u64 begun_at;
	bool owns_cgroup; /* and so ends when that is empty, and removes it */
	struct muxq_job **tracker; /* if not NULL, cleared at its end */

	struct list_head link;
	struct list_head scheduler_link; /* among those of the same scheduler */
	/* When it was last measured, and its CPU time then. */
	u64 measured_at, usage_ns;

	union {
		/* In a group: scan.c and confine.c */
		struct {
			/* The cores that it may run on, and all that its cpusets have. */
			cpumask_var_t open, reach;
			u64 used_ns, elapsed_ns; /* between the last two */
			u32 threads, runnable;
			bool on_cpu;
			u64 frozen_until; /* or 0 */
			u32 demand;
			/* Threads that cannot be kept off the cores of others. */
			u32 intruders;
			bool intruder_runnable;
			u64 confined_at;
			bool confining; /* in this scan */
		};
		/* In a gang: activity.c */
		struct {
			u64 run_ns; /* the gang's, at @measured_at */
			u32 busy_samples; /* in a row */
			bool busy; /* written under muxq_sched_lock too */
		};
	};
};

extern struct mutex muxq_jobs_mutex;
extern struct workqueue_struct *muxq_jobs_wq;

void muxq_jobs_update_usage(void);
u64 muxq_job_measure(struct muxq_job *job);
struct muxq_job *muxq_job_begin(const struct path *dir,
				const struct muxq_scheduler *scheduler,
				const char *name, bool own, kuid_t payer);
void muxq_job_end(struct muxq_job *job);
void muxq_jobs_sweep(void);
int muxq_follow(struct file *file, const struct muxq_follow *args,
		const struct muxq_scheduler *scheduler, const char *name);
void muxq_sweep(void);
int muxq_jobs_start(void);
void muxq_jobs_end(void);
void muxq_jobs_stop(void);

#endif /* _MUXQ_JOB_H */
