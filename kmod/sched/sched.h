/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Scheduling: groups and gangs (gang.h), their teams, and the workers of those.
 *
 * A core is held by one worker, which pins itself there. The Linux scheduler
 * still runs it. All that we do is keep other workers asleep, and change the
 * priority or the CPU of one that is awake where it should not be.
 *
 * A coscheduled worker has a short slice. If that is all, it waits on its queue's
 * lanes as any other thread does, and stays AWAY here.
 *
 * A core may also be held by a job (job.h), whose team counts the cores that it
 * has as RUNNING, and those that it lacks as wanted.
 *
 * States of a worker
 * ==================
 *
 *   AWAY	has no work, and is not in our wait
 *   ASLEEP	in our wait. A team's workers can do each other's work, so the
 *		team counts how many of them are wanted
 *   RUNNING	holds a core, or needs none
 *   STRAY	has work in hand and no core: it was evicted, or its wait failed, or
 *		it is a guest, which may take work because its group has no core
 *   BLOCKED	has work in hand, but sleeps somewhere else
 *   GONE	has left
 *
 * Demand is RUNNING, STRAY and wanted. cores.c answers each change at once, with
 * an idle core or a borrowed one. period.c evens out the rest.
 *
 * Locks
 * =====
 *
 * muxq_sched.lock protects all that is declared here, unless a field says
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
 * queue's file, and keeps the group from being removed. A system call and a
 * scheduling thread take references to a worker. The thread may outlast the
 * team, so it never follows @team.
 */
#ifndef _MUXQ_SCHED_H
#define _MUXQ_SCHED_H

#include <linux/completion.h>
#include <linux/cpumask.h>
#include <linux/kobject.h>
#include <linux/kref.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/wait.h>

#include "muxq_sched_abi.h"
#include "policy.h"
#include "settings.h"

#define MUXQ_NO_CORE (-1)

struct file;
struct muxq_job;

enum muxq_state {
	MUXQ_AWAY,
	MUXQ_ASLEEP,
	MUXQ_RUNNING,
	MUXQ_STRAY,
	MUXQ_BLOCKED,
	MUXQ_GONE,
	MUXQ_NR_STATES,
};

struct muxq_worker {
	/* Set up once. */
	struct task_struct *task;
	struct muxq_team *team;
	struct muxq_worker_page *page;
	enum muxq_level usual; /* while it is not demoted */
	struct kref ref;

	struct hlist_node by_task; /* until it has left, and is restored */
	struct list_head link; /* in its team, by state */
	enum muxq_state state;
	int core;
	u32 generation; /* the team's, when @allowed was read */
	u64 runtime_ns; /* at the last period */
	u64 billed_ns; /* its CPU time at its last bill */
	unsigned long job_until; /* in jiffies; see muxq_is_in_job() */
	u32 stalls; /* periods in a row in which it was runnable, and did not run */
	bool guest; /* until its wait ends */
	bool new_stray; /* as are all after it in its list */
	bool turn_over; /* it gives up its core at its next wait */
	bool demoted;
	bool waking; /* it has been told to run, and is still in its wait */
	bool switching; /* it has yet to do what its gang's last switch asked */
	bool moved; /* by us; its own call will check that against its cpuset */
	bool immovable; /* a move has failed since its last wait */

	/* For the scheduling threads. */
	struct list_head call;
	enum muxq_level level;
	int move_to;
	bool adjusting;
	struct muxq_settings settings; /* belongs to whoever set @adjusting */
	struct completion restored;

	unsigned long allowed[]; /* its own affinity, within its cpuset */
};

struct muxq_team {
	/* Set up once. */
	struct muxq_group *group; /* or NULL */
	struct muxq_gang *gang; /* or NULL, as it is if there is a group */
	struct muxq_job *job; /* or NULL */
	struct muxq_queue *queue; /* unless there is a job */
	struct file *queue_file;
	struct muxq_quota *quota;
	bool cosched;
	struct wait_queue_entry stand_in; /* under the queue's lock */

	struct list_head link; /* in its group or gang */
	struct list_head hungry_link;
	struct list_head workers[MUXQ_NR_STATES];
	u32 count[MUXQ_NR_STATES];
	u32 wanted;
	bool all_wanted; /* so more work changes nothing; read without the lock */
	u32 generation;
	unsigned long refreshed; /* in jiffies */
	bool confined; /* a worker is kept off some usable core */
	unsigned long job_until; /* the latest of its workers' */
	u64 next_guest; /* when one may run on the core of another again */
	u32 threads; /* of a job */
	unsigned long cpus[]; /* where any of its workers may run */
};

/* CPU time in nanoseconds. */
struct muxq_bill {
	u64 entitled, borrowed, lent;
	u64 lend_clock; /* the ledger's, when @lent was settled */
};

struct muxq_group {
	struct kobject kobj; /* has the name, and frees the group */
	struct muxq_claim claim;
	kuid_t owner;
	const char *cgroup; /* the path that track.c has for it, or NULL */
	u32 cores;
	u64 evictions;
	struct muxq_bill bill;
	struct list_head teams;
	struct list_head hungry_teams;
	struct list_head hungry_link;
	unsigned long cpus[]; /* the claim's */
};

struct muxq_holder {
	struct muxq_team *team; /* or NULL, if nobody holds the core */
	struct muxq_worker *worker; /* or NULL, if a job does */
};

struct muxq_sched {
	spinlock_t lock;
	cpumask_t managed;
	cpumask_t usable; /* managed, and online */
	cpumask_t idle; /* usable, and not held */
	struct muxq_holder *holders;
	struct muxq_board board; /* its claims are all the groups */
	struct list_head hungry_groups;
	u32 period_us;
	u64 periods;
	u32 jobs; /* in groups */
	u32 coscheduled;
};

extern struct muxq_sched muxq_sched;

static inline struct muxq_group *muxq_group_of(struct muxq_claim *claim)
{
	return container_of(claim, struct muxq_group, claim);
}

static inline struct muxq_group *muxq_group_at(u32 index)
{
	return muxq_group_of(muxq_sched.board.claims[index]);
}

static inline struct muxq_group *muxq_holding_group(unsigned int cpu)
{
	struct muxq_team *team = muxq_sched.holders[cpu].team;

	return team ? team->group : NULL;
}

static inline int muxq_group_surplus(const struct muxq_group *group)
{
	return (int)group->cores - (int)group->claim.entitlement;
}

static inline bool muxq_team_hungry(const struct muxq_team *team)
{
	return team->wanted || team->count[MUXQ_STRAY];
}

static inline u32 muxq_team_demand(const struct muxq_team *team)
{
	return team->count[MUXQ_RUNNING] + team->count[MUXQ_STRAY] +
	       team->wanted;
}

/* Its job gets the cores then, and the bill. */
static inline bool muxq_is_in_job(const struct muxq_worker *worker)
{
	return time_before(jiffies, worker->job_until);
}

/* A worker that may use no managed core would never get one. */
static inline bool muxq_needs_core(struct muxq_worker *worker)
{
	return worker->team->group && !muxq_is_in_job(worker) &&
	       cpumask_intersects(to_cpumask(worker->allowed),
				  &muxq_sched.usable);
}

/* Whether it has to find out anew where it may run. */
static inline bool muxq_is_stale(struct muxq_worker *worker)
{
	return READ_ONCE(worker->generation) !=
	       READ_ONCE(worker->team->generation);
}

static inline bool muxq_pinned_to(struct muxq_worker *worker, unsigned int cpu)
{
	/* Anyone may change the affinity, so even a locked answer could be stale. */
	return data_race(
		cpumask_equal(&worker->task->cpus_mask, cpumask_of(cpu)));
}

static inline void muxq_ask_to_yield(struct muxq_worker *worker)
{
	WRITE_ONCE(worker->page->flags,
		   worker->page->flags | MUXQ_WORKER_YIELD);
}

/* billing.c */
void muxq_bill_change(struct muxq_group *group, u32 cores, u32 entitlement);
void muxq_bill_use(struct muxq_group *group, u64 ns, u32 cores);
u64 muxq_bill_worker(struct muxq_worker *worker);
void muxq_bill_stray(struct muxq_worker *worker);
void muxq_bill_resize(u32 usable);
u32 muxq_total_entitlement(void);
bool muxq_any_borrowed(void);

/* census.c */
void muxq_census_soon(void);

/* cores.c */
void muxq_set_state(struct muxq_worker *worker, enum muxq_state state);
void muxq_set_wanted(struct muxq_team *team, u32 wanted);
void muxq_give_up(struct muxq_worker *worker, enum muxq_state state);
void muxq_take_away(unsigned int cpu);
void muxq_set_job_demand(struct muxq_team *team, u32 demand);
void muxq_set_job_cpus(struct muxq_team *team, const struct cpumask *cpus);
void muxq_invite_guest(struct muxq_team *team);
void muxq_settle_stray(struct muxq_worker *worker);
bool muxq_hand_over(unsigned int cpu, struct muxq_group *group);
void muxq_offer(int cpu, struct muxq_group *first);
void muxq_feed(struct muxq_team *team);

/* group.c */
bool muxq_name_valid(const char *name);
int muxq_cpus_from_user(struct cpumask *cpus, u64 address, u32 size);
int muxq_set_cores(const struct muxq_cores_config *config);
int muxq_set_group(const struct muxq_group_config *config);
void muxq_group_show_cgroup(const char *name, const char *path);
int muxq_group_check_owner(const char *name);
int muxq_group_enter(struct muxq_team *team, const char *name);
void muxq_group_leave(struct muxq_team *team);
void muxq_cpus_changed(void);
void muxq_groups_exit(void);

/* job.c */
bool muxq_caller_is_in_job(void);

/* period.c */
bool muxq_is_blocked(struct muxq_worker *worker);
void muxq_period_start(void);
void muxq_period_now(void);
void muxq_period_run(void);
int muxq_period_init(void);
void muxq_period_exit(void);

/* sysfs.c */
int muxq_group_publish(struct muxq_group *group, const char *name);
int muxq_groups_sysfs_init(void);
void muxq_groups_sysfs_exit(void);

/* team.c */
struct muxq_team *muxq_team_alloc(kuid_t payer);
void muxq_team_destroy(struct muxq_team *team);
int muxq_team_create(struct file *file, struct muxq_queue *q,
		     const struct muxq_team_setup *setup);

/* thread.c */
void muxq_call_period(void);
void muxq_adjust(struct muxq_worker *worker);
bool muxq_cpu_open(unsigned int cpu);
int muxq_threads_start(void);
void muxq_threads_stop(void);

/* wait.c */
int muxq_stand_in_wake(struct wait_queue_entry *wait, unsigned int mode,
		       int sync, void *key);
void muxq_pass_on_stop(struct muxq_team *team);
void muxq_team_recount(struct muxq_team *team);
int muxq_worker_wait(struct muxq_worker *worker, const struct muxq_sleep *args);

/* worker.c */
struct muxq_worker *muxq_worker_find(const struct task_struct *task);
struct muxq_worker *muxq_worker_join(struct muxq_team *team);
void muxq_worker_leave(struct muxq_worker *worker);
void muxq_worker_unpinned(struct muxq_worker *worker);
void muxq_worker_seen_in_job(struct task_struct *task);
void muxq_worker_put(struct muxq_worker *worker);
void muxq_team_refresh(struct muxq_team *team);

#endif /* _MUXQ_SCHED_H */
