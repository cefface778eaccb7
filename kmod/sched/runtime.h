/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A task's CPU time. Linux counts it at each tick and switch, so for a task that has a
 * nohz_full CPU to itself, only once a second.
 */
#ifndef _MUXQ_SCHED_RUNTIME_H
#define _MUXQ_SCHED_RUNTIME_H

#include <linux/sched/cputime.h>
#include <linux/tick.h>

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

#endif /* _MUXQ_SCHED_RUNTIME_H */
