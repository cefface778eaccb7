// SPDX-License-Identifier: GPL-2.0-only
/*
 * Coscheduling. A worker is boosted while it sleeps, so an arrival has only to
 * wake it. A timer takes the boost away from one that uses more than its fair
 * share of its CPU, and gives it back later.
 */
#include <linux/hrtimer.h>
#include <linux/percpu.h>
#include <linux/sched/signal.h>

#include "compat/compat.h"
#include "sched.h"

#define MUXQ_AUDIT_NS (10 * NSEC_PER_MSEC)
/* For workers that say they have no work, where we cannot see that they sleep. */
#define MUXQ_SLOW_AUDIT_NS (100 * NSEC_PER_MSEC)
#define MUXQ_CENSUS_NS (50 * NSEC_PER_MSEC)
/* With so many tasks that a census is slow, it takes one part in this of a CPU. */
#define MUXQ_CENSUS_SPACING 200

/* All under muxq_sched.lock. */
static LIST_HEAD(muxq_boostable);
static struct hrtimer muxq_audit_timer;
static u64 muxq_audit_interval; /* 0 while the timer is off */
static u64 muxq_audited_at;
static u64 muxq_next_census; /* U64_MAX while one is under way */
static u64 muxq_used_since_census;

/* The weight of those who want each CPU. It belongs to the census under way. */
static DEFINE_PER_CPU(u64, muxq_load);

static u64 muxq_runtime(const struct muxq_worker *worker)
{
	return READ_ONCE(worker->task->se.sum_exec_runtime);
}

static void muxq_audit_after(u64 interval)
{
	muxq_audit_interval = interval;
	if (interval)
		hrtimer_start(&muxq_audit_timer, interval, HRTIMER_MODE_REL);
}

/**
 * muxq_cosched_watch() - see to it that a worker's budget is kept
 * @worker: a worker that is about to run
 */
void muxq_cosched_watch(struct muxq_worker *worker)
{
	lockdep_assert_held(&muxq_sched.lock);
	if (!list_empty(&worker->boost_link) &&
	    muxq_audit_interval != MUXQ_AUDIT_NS)
		muxq_audit_after(MUXQ_AUDIT_NS);
}

/* Returns whether the worker needs watching closely. */
static bool muxq_audit_worker(struct muxq_worker *worker, u64 elapsed)
{
	u64 runtime = muxq_runtime(worker), used = runtime - worker->paid_ns;
	bool was_spent = worker->budget.spent;

	worker->paid_ns = runtime;
	muxq_used_since_census += used;
	muxq_budget_update(&worker->budget, elapsed, used);
	if (worker->budget.spent != was_spent) {
		muxq_sched.throttles += !was_spent;
		muxq_sched.boosts += was_spent;
		muxq_adjust(worker);
	}
	/* Its share may be from a time when the CPU was more crowded. */
	if (worker->budget.spent)
		muxq_used_since_census += elapsed;
	return used || worker->budget.spent ||
	       (worker->state != MUXQ_ASLEEP && worker->state != MUXQ_AWAY);
}

static enum hrtimer_restart muxq_audit(struct hrtimer *timer)
{
	bool closely = false, away = false;
	struct muxq_worker *worker;
	unsigned long flags;
	u64 now;

	spin_lock_irqsave(&muxq_sched.lock, flags);
	now = ktime_get_ns();
	list_for_each_entry(worker, &muxq_boostable, boost_link) {
		closely |= muxq_audit_worker(worker, now - muxq_audited_at);
		away |= worker->state == MUXQ_AWAY;
	}
	muxq_audited_at = now;

	if (muxq_used_since_census >= MUXQ_CREDIT_RESUME_NS &&
	    now >= muxq_next_census) {
		muxq_next_census = U64_MAX;
		muxq_call_thread(MUXQ_CHORE_CENSUS);
	}
	muxq_audit_after(closely ? MUXQ_AUDIT_NS :
			 away	 ? MUXQ_SLOW_AUDIT_NS :
				   0);
	spin_unlock_irqrestore(&muxq_sched.lock, flags);
	return HRTIMER_NORESTART;
}

static bool muxq_is_boostable(const struct task_struct *task)
{
	struct muxq_worker *worker;
	bool boostable;

	spin_lock_irq(&muxq_sched.lock);
	worker = muxq_worker_find(task);
	boostable = worker && !list_empty(&worker->boost_link);
	spin_unlock_irq(&muxq_sched.lock);
	return boostable;
}

/* A module cannot see a run queue, so this looks at every task. */
static void muxq_weigh_others(void)
{
	struct task_struct *process, *task;
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(muxq_load, cpu) = 0;
	rcu_read_lock();
	for_each_process_thread(process, task)
		if (task_is_running(task) && task != current &&
		    !muxq_is_boostable(task))
			per_cpu(muxq_load, task_cpu(task)) +=
				READ_ONCE(task->se.load.weight);
	rcu_read_unlock();
}

static u64 muxq_own_weight(const struct muxq_worker *worker)
{
	return READ_ONCE(worker->settings.weight) ?: 1;
}

/**
 * muxq_cosched_census() - work out each worker's fair share, in a scheduling thread
 */
void muxq_cosched_census(void)
{
	u64 start = ktime_get_ns(), now;
	struct muxq_worker *worker;

	muxq_weigh_others();

	spin_lock_irq(&muxq_sched.lock);
	/* These sleep between messages, so they count if they have run at all. */
	list_for_each_entry(worker, &muxq_boostable, boost_link)
		if (worker->counted_ns != worker->paid_ns)
			per_cpu(muxq_load, task_cpu(worker->task)) +=
				muxq_own_weight(worker);
	list_for_each_entry(worker, &muxq_boostable, boost_link) {
		worker->counted_ns = worker->paid_ns;
		worker->budget.share = muxq_fair_share(
			muxq_own_weight(worker),
			per_cpu(muxq_load, task_cpu(worker->task)));
	}

	now = ktime_get_ns();
	muxq_used_since_census = 0;
	muxq_next_census = now + max_t(u64, MUXQ_CENSUS_NS,
				       (now - start) * MUXQ_CENSUS_SPACING);
	spin_unlock_irq(&muxq_sched.lock);
}

/**
 * muxq_cosched_join() - give a new worker a budget
 * @worker: the worker, which its rlimits allow a boost
 *
 * It starts with little credit, so that joining again and again gains little.
 */
void muxq_cosched_join(struct muxq_worker *worker)
{
	if (list_empty(&muxq_boostable))
		muxq_audited_at = ktime_get_ns();
	list_add_tail(&worker->boost_link, &muxq_boostable);
	muxq_sched.boostable++;
	muxq_sched.boosts++;
	worker->paid_ns = muxq_runtime(worker);
	worker->counted_ns = worker->paid_ns;
	worker->budget.credit_ns = MUXQ_CREDIT_RESUME_NS;
	worker->budget.share = MUXQ_SHARE_ONE / 8;
	muxq_cosched_watch(worker);
}

/**
 * muxq_cosched_leave() - undo muxq_cosched_join(), if it was called
 * @worker: the worker
 */
void muxq_cosched_leave(struct muxq_worker *worker)
{
	muxq_sched.boostable -= !list_empty(&worker->boost_link);
	list_del_init(&worker->boost_link);
}

void __init muxq_cosched_init(void)
{
	hrtimer_setup(&muxq_audit_timer, muxq_audit, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL);
}

void muxq_cosched_exit(void)
{
	hrtimer_cancel(&muxq_audit_timer);
}
