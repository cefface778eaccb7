// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changing a task's priority and CPU. The kernel's calls for that check nothing,
 * so the checks are here. A module cannot take the scheduler's locks, so a task's
 * settings may change as they are read.
 */
#include <linux/sched/signal.h>

#include "compat/compat.h"
#include "muxq_sched_abi.h"
#include "task.h"

/* A realtime thread does the asking, and nobody is charged for it. */
#define MUXQ_THREADS_ASKED 1024

static struct sched_attr muxq_read_attr(struct task_struct *task)
{
	struct sched_attr attr = {
		.sched_policy = READ_ONCE(task->policy),
		.sched_priority = READ_ONCE(task->rt_priority),
	};

	/*
	 * A module cannot take the lock that a sched_setattr() holds. Any mix of
	 * old and new is valid, but for a priority that does not suit the policy.
	 */
	data_race(({
		if (task->sched_reset_on_fork)
			attr.sched_flags = SCHED_FLAG_RESET_ON_FORK;
		attr.sched_nice = task_nice(task);
		attr.sched_runtime = muxq_custom_slice(task);
	}));
	if (attr.sched_policy == SCHED_FIFO || attr.sched_policy == SCHED_RR)
		attr.sched_priority = max(attr.sched_priority, 1U);
	else
		attr.sched_priority = 0;
	return attr;
}

/* What is not as we left it was changed by someone else, and is its own now. */
static void muxq_note_own(struct task_struct *task, struct muxq_settings *s)
{
	struct sched_attr now = muxq_read_attr(task);
	u64 slack_ns = READ_ONCE(task->timer_slack_ns);
	bool all = s->level == MUXQ_LEVEL_OWN;

	if (all || now.sched_policy != s->set.sched_policy ||
	    now.sched_priority != s->set.sched_priority) {
		s->own.sched_policy = now.sched_policy;
		s->own.sched_priority = now.sched_priority;
		s->own.sched_flags = now.sched_flags;
	}
	if (all || now.sched_nice != s->set.sched_nice)
		s->own.sched_nice = now.sched_nice;
	if (all || now.sched_runtime != s->set.sched_runtime)
		s->own.sched_runtime = now.sched_runtime;
	if (all || slack_ns != s->set_slack_ns)
		s->own_slack_ns = slack_ns;
}

/**
 * muxq_set_level() - change a task's policy and priority
 * @task: the task, with a reference held
 * @s: what is remembered of it
 * @level: what it should have
 *
 * A task gets nothing that it could not ask for, and a deadline task is left alone.
 */
void muxq_set_level(struct task_struct *task, struct muxq_settings *s,
		    enum muxq_level level)
{
	struct sched_attr attr;

	if (level == s->level || READ_ONCE(task->flags) & PF_EXITING)
		return;
	muxq_note_own(task, s);
	s->level = level;
	attr = s->own;

	if (level == MUXQ_LEVEL_IDLE) {
		attr.sched_policy = SCHED_IDLE;
		attr.sched_priority = 0;
	} else if (level != MUXQ_LEVEL_OWN &&
		   attr.sched_policy == SCHED_NORMAL) {
		attr.sched_runtime = MUXQ_COSCHED_SLICE_NS;
	}
	if (s->own.sched_policy != SCHED_DEADLINE)
		sched_setattr_nocheck(task, &attr);
	/* That sets it only for the normal policies. */
	set_user_nice(task, attr.sched_nice);

	/* Being realtime for a while makes Linux forget the timer slack. */
	if (!attr.sched_priority && s->own_slack_ns)
		WRITE_ONCE(task->timer_slack_ns, s->own_slack_ns);
	s->set = muxq_read_attr(task);
	s->set_slack_ns = READ_ONCE(task->timer_slack_ns);
}

static bool muxq_vouches(struct task_struct *other, struct task_struct *task,
			 unsigned int cpu)
{
	return rcu_access_pointer(other->cgroups) ==
		       rcu_access_pointer(task->cgroups) &&
	       !(READ_ONCE(other->flags) & PF_EXITING) &&
	       cpumask_test_cpu(cpu, &other->cpus_mask);
}

/*
 * A module cannot read a cpuset. But every task's affinity lies within its own,
 * so a task in the same cgroups that may use a CPU shows that the cpuset has it.
 */
static bool muxq_cpuset_has(struct task_struct *task, unsigned int cpu)
{
	int left = MUXQ_THREADS_ASKED;
	struct task_struct *other;

	/* If the task is unlisted after this, RCU keeps the list that we walk. */
	if (!data_race(pid_alive(task)))
		return false;
	for_each_thread(task, other) {
		if (muxq_vouches(other, task, cpu))
			return true;
		if (!--left)
			break;
	}
	return muxq_vouches(rcu_dereference(task->real_parent), task, cpu);
}

/**
 * muxq_move() - pin a task to a CPU of its own affinity
 * @task: the task, with a reference held
 * @cpu: the CPU
 *
 * Return: false if the CPU is not known to be in its cpuset.
 */
bool muxq_move(struct task_struct *task, unsigned int cpu)
{
	bool known;

	rcu_read_lock();
	known = muxq_cpuset_has(task, cpu);
	rcu_read_unlock();
	return known && !set_cpus_allowed_ptr(task, cpumask_of(cpu));
}
