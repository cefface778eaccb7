/* SPDX-License-Identifier: GPL-2.0-only */
/* What scheduling reads and changes of a task: its priority, its CPU and its CPU time. */
#ifndef _MUXQ_SCHED_TASK_H
#define _MUXQ_SCHED_TASK_H

#include <linux/sched/cputime.h>
#include <linux/tick.h>
#include <uapi/linux/sched/types.h>

enum muxq_level {
	MUXQ_LEVEL_OWN,
	MUXQ_LEVEL_PROMPT, /* a short slice, which any user may ask for */
	MUXQ_LEVEL_IDLE,
};

/* All zeroes until the first change. */
struct muxq_settings {
	enum muxq_level level;
	struct sched_attr own, set;
	u64 own_slack_ns, set_slack_ns;
};

/* Linux counts CPU time at each tick and switch, so on nohz_full only once a second. */
static inline bool muxq_runs_tickless(struct task_struct *task)
{
	return tick_nohz_full_enabled() && READ_ONCE(task->on_cpu) &&
	       tick_nohz_full_cpu(task_cpu(task));
}

/*
 * Has Linux count a running task's time now, for the task and for its cgroups. That takes
 * the lock of its run queue, and does not interrupt it. task_sched_runtime(), which does
 * the counting, is not exported.
 */
static inline void muxq_update_runtime(struct task_struct *task)
{
	u64 user, system;

	task_cputime_adjusted(task, &user, &system);
}

/* Returns nanoseconds, at most a tick out of date. */
static inline u64 muxq_runtime(struct task_struct *task)
{
	if (muxq_runs_tickless(task))
		muxq_update_runtime(task);
	return READ_ONCE(task->se.sum_exec_runtime);
}

void muxq_set_level(struct task_struct *task, struct muxq_settings *settings,
		    enum muxq_level level);
bool muxq_move(struct task_struct *task, unsigned int cpu);

#endif /* _MUXQ_SCHED_TASK_H */
