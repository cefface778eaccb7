/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Scheduling. A team is the workers of one queue, or stands for a job (job.h). It
 * has one of two schedulers, groups/ or gangs/, which know nothing of each other.
 *
 * Linux still runs every thread. All that a scheduler does is keep workers asleep,
 * and change the priority or the CPU of one that is awake where it should not be.
 *
 * A coscheduled worker has a short slice. If that is all, it waits on its queue's
 * lanes as any other thread does, and stays AWAY here.
 *
 * States of a worker
 * ==================
 *
 *   AWAY	has no work, and is not in our wait
 *   ASLEEP	in our wait. A team's workers can do each other's work, so the
 *		team counts how many of them are wanted
 *   RUNNING	has permission to run: a core of its group, or its gang's slot
 *   STRAY	has work in hand and no permission: it was evicted, or its wait failed,
 *		or it is a guest, which may take work because its group has no core
 *   BLOCKED	has work in hand, but sleeps somewhere else
 *   GONE	has left
 *
 * Demand is RUNNING, STRAY and wanted.
 *
 * Naps
 * ====
 *
 * While nobody else could use its permission, an idle worker sleeps without giving
 * it up. It stays RUNNING, and the next event wakes it, all under its own queue's
 * lock. A scheduler that wants the permission back ends the nap, and makes it ASLEEP.
 *
 * A worker sets @napping, and then reads its page and asks may_nap(). A scheduler
 * changes either of those, and then reads @napping. Each has a barrier in between.
 *
 * Locks
 * =====
 *
 * muxq_sched_lock protects workers, teams, groups and gangs, unless a field says
 * otherwise. It nests inside a queue's spinlock, and so inside wake-ups.
 * The mutexes of group.c and gang.c are outside both, and no timer waits for them.
 *
 * Priority and affinity cannot be changed under a spinlock. A scheduling thread
 * does it, one at a time for each worker.
 *
 * Lifetimes
 * =========
 *
 * A worker belongs to its mapping, which holds the team's file. That holds the
 * queue's file, and keeps the group or gang from being removed. A system call and
 * a scheduling thread take references to a worker. The thread may outlast the
 * team, so it never follows @team.
 */
#ifndef _MUXQ_SCHED_TEAM_H
#define _MUXQ_SCHED_TEAM_H

#include <linux/wait.h>

#include "core/quota.h"
#include "worker.h"

/* Interrupts are off, so only so many are woken at once. Those wake the rest. */
#define MUXQ_WAKE_BATCH 32

struct file;
struct muxq_gang;
struct muxq_group;
struct muxq_job;
struct muxq_queue;

extern struct muxq_resource muxq_user_teams, muxq_user_workers;

/**
 * struct muxq_scheduler - groups, or gangs
 * @check_owner: whether the caller owns @name: 0, -ENOENT or -EPERM
 * @enter: puts a new team in @name, or returns an error
 * @leave: undoes that, if it succeeded, once the team has no workers and no stand-in
 * @may_nap: whether the team's idle workers may keep their permission to run
 * @join: optional; a worker has joined
 * @part: makes a worker GONE
 * @park: a worker in its wait is @idle, or has no permission to run
 * @resume: its wait ends; meets its team's demand, and returns any flags for its page
 * @unpinned: optional; MUXQ_IOC_WORKER_UNPINNED
 * @demand_changed: optional; the team may have fallen below its demand, or met it
 * @meet_demand: meets what can be met of the team's demand
 *
 * Those from @join on are called under muxq_sched_lock. For a job, @enter and
 * @leave are called under muxq_jobs_mutex.
 */
struct muxq_scheduler {
	int (*check_owner)(const char *name);
	int (*enter)(struct muxq_team *team, const char *name);
	void (*leave)(struct muxq_team *team);
	bool (*may_nap)(struct muxq_team *team);

	void (*join)(struct muxq_worker *worker);
	void (*part)(struct muxq_worker *worker);
	void (*park)(struct muxq_worker *worker, bool idle);
	u32 (*resume)(struct muxq_worker *worker);
	void (*unpinned)(struct muxq_worker *worker);
	void (*demand_changed)(struct muxq_team *team);
	void (*meet_demand)(struct muxq_team *team);
};

struct muxq_team {
	/* Set up once. */
	const struct muxq_scheduler *scheduler; /* NULL if only coscheduled */
	struct muxq_group *group; /* or NULL */
	struct muxq_gang *gang; /* or NULL */
	struct muxq_job *job; /* or NULL */
	struct muxq_queue *queue; /* unless there is a job */
	struct file *queue_file;
	struct muxq_quota *quota;
	bool cosched;

	/* Under the queue's lock. */
	struct wait_queue_entry stand_in;
	struct list_head nappers; /* the latest first; some may have stopped */

	struct list_head link; /* in its group or gang */
	struct list_head workers[MUXQ_NR_STATES];
	u32 count[MUXQ_NR_STATES];
	u32 wanted;
	bool all_wanted; /* so more work changes nothing; read without the lock */

	/* In a group. */
	struct list_head demand_link; /* while it is below its demand */
	unsigned long refreshed; /* in jiffies */
	bool confined; /* a worker is kept off some usable core */
	unsigned long job_until; /* the latest of its workers' */
	u64 next_guest; /* when one may run on the core of another again */
	u32 threads; /* of a job */
	unsigned long cpus[]; /* where any of its workers may run */
};

static inline bool muxq_team_below_demand(const struct muxq_team *team)
{
	return team->wanted || team->count[MUXQ_STRAY];
}

static inline u32 muxq_team_demand(const struct muxq_team *team)
{
	return team->count[MUXQ_RUNNING] + team->count[MUXQ_STRAY] +
	       team->wanted;
}

struct muxq_team *muxq_team_alloc(kuid_t payer);
void muxq_team_free(struct muxq_team *team);
void muxq_set_wanted(struct muxq_team *team, u32 wanted);
void muxq_team_recount(struct muxq_team *team);
void muxq_count_sleeper(struct muxq_team *team, bool idle);
void muxq_set_state(struct muxq_worker *worker, enum muxq_state state);
void muxq_wake_sleeper(struct muxq_worker *worker, enum muxq_state state);
void muxq_let_run(struct muxq_worker *worker);
bool muxq_end_nap(struct muxq_worker *worker);
void muxq_pass_on_stop(struct muxq_team *team);

#endif /* _MUXQ_SCHED_TEAM_H */
