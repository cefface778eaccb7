// SPDX-License-Identifier: GPL-2.0-only
/* Each period: measure demand, ask the policy, and make it so. */
#include <linux/hrtimer.h>
#include <linux/jiffies.h>
#include <linux/slab.h>

#include "affinity.h"
#include "billing.h"
#include "compat/compat.h"
#include "cores.h"
#include "period.h"

/* With no demand, how often to check whether a blocked worker has woken. */
#define MUXQ_SLOW_PERIOD_US 100000U

/* A runnable worker that has not run for so many periods loses its core. */
#define MUXQ_STALLS 3

static void muxq_period_due(struct muxq_threaded *due)
{
	unsigned long flags;

	spin_lock_irqsave(&muxq_sched_lock, flags);
	muxq_period_now();
	spin_unlock_irqrestore(&muxq_sched_lock, flags);
}

static enum hrtimer_restart muxq_period_tick(struct hrtimer *timer)
{
	muxq_threaded_call(&muxq_cores.due, muxq_period_due);
	return HRTIMER_NORESTART;
}

/* Bills a worker. Returns whether Linux keeps it from running, as cpu.max does. */
static bool muxq_is_throttled(struct muxq_worker *worker)
{
	if (muxq_bill_worker(worker) || READ_ONCE(worker->task->on_cpu) ||
	    !task_is_running(worker->task))
		worker->stalls = 0;
	else if (worker->stalls < MUXQ_STALLS)
		worker->stalls++;
	return worker->stalls == MUXQ_STALLS;
}

static void muxq_survey_running(struct muxq_worker *worker)
{
	bool throttled = muxq_is_throttled(worker);
	int cpu = worker->core;

	if (muxq_end_nap(worker)) {
		muxq_give_up(worker, MUXQ_ASLEEP);
	} else if (cpu == MUXQ_NO_CORE) {
		if (muxq_is_blocked(worker))
			muxq_give_up(worker, MUXQ_BLOCKED);
		else if (muxq_needs_core(worker))
			muxq_give_up(worker, MUXQ_STRAY);
	} else if (muxq_is_blocked(worker) || throttled) {
		muxq_give_up(worker, MUXQ_BLOCKED);
	} else if (muxq_is_in_job(worker)) {
		muxq_give_up(worker, MUXQ_STRAY);
	} else if (READ_ONCE(worker->must_yield)) {
		/* It has had a whole period to come back in. */
		WRITE_ONCE(worker->must_yield, false);
		muxq_hand_over(cpu, worker->team->group);
	} else if (!muxq_pinned_to(worker, cpu)) {
		/* A cpuset has moved it, or we could not. */
		if (worker->immovable &&
		    !cpumask_test_cpu(cpu, &worker->task->cpus_mask))
			muxq_give_up(worker, MUXQ_STRAY);
		else if (!worker->immovable && !worker->stale)
			worker->move_to = cpu;
		muxq_ask_to_yield(worker);
		muxq_adjust(worker);
	}
}

static void muxq_survey_team(struct muxq_team *team)
{
	struct list_head *workers = team->workers;
	struct muxq_worker *worker, *next;
	u32 running = team->count[MUXQ_RUNNING];

	list_for_each_entry_safe(worker, next, &workers[MUXQ_STRAY], link) {
		muxq_bill_stray(worker);
		if (muxq_is_blocked(worker))
			muxq_set_state(worker, MUXQ_BLOCKED);
	}
	list_for_each_entry_safe(worker, next, &workers[MUXQ_BLOCKED], link)
		if (!muxq_is_throttled(worker) && task_is_running(worker->task))
			muxq_set_state(worker, MUXQ_STRAY);
	muxq_team_recount(team);
	/* Those that get a core meanwhile join at the back, and are left out. */
	list_for_each_entry_safe(worker, next, &workers[MUXQ_RUNNING], link) {
		if (!running--)
			break;
		muxq_survey_running(worker);
	}

	/* Nothing tells us when a cpuset grows. */
	if (team->confined && muxq_team_demand(team) &&
	    time_after(jiffies, team->refreshed + HZ))
		muxq_team_refresh(team);
}

static u32 muxq_survey_group(struct muxq_group *group, u32 *blocked)
{
	struct cpumask *cpus = to_cpumask(group->cpus);
	struct muxq_team *team;

	list_for_each_entry(team, &group->teams, link)
		if (!team->job)
			muxq_survey_team(team);

	group->share.demand = 0;
	cpumask_clear(cpus);
	list_for_each_entry(team, &group->teams, link) {
		*blocked += team->count[MUXQ_BLOCKED];
		if (!muxq_team_demand(team))
			continue;
		group->share.demand += muxq_team_demand(team);
		cpumask_or(cpus, cpus, to_cpumask(team->cpus));
	}
	return group->share.demand;
}

static void muxq_reallot(void)
{
	struct muxq_share **owners = muxq_cores.allot.owners;
	unsigned int cpu, pass;

	for_each_cpu(cpu, &muxq_cores.usable) {
		struct muxq_group *group = muxq_holding_group(cpu);

		owners[cpu] = group ? &group->share : NULL;
	}
	muxq_allot(&muxq_cores.allot);

	/* A worker that the first pass evicts may be meant for another core. */
	for (pass = 0; pass < 2; pass++)
		for_each_cpu(cpu, &muxq_cores.usable)
			if (owners[cpu] && muxq_group_of(owners[cpu]) !=
						   muxq_holding_group(cpu))
				muxq_hand_over(cpu, muxq_group_of(owners[cpu]));
}

/* A group's queues alternate on its cores. Its jobs run on all of them anyway. */
static void muxq_rotate_core(unsigned int cpu)
{
	struct muxq_holder holder = muxq_cores.holders[cpu];
	struct muxq_group *group = holder.team->group;
	struct muxq_team *team;

	list_for_each_entry(team, &group->teams_below_demand, demand_link) {
		if (team->job || !test_bit(cpu, team->cpus) ||
		    team->count[MUXQ_RUNNING] >=
			    holder.team->count[MUXQ_RUNNING])
			continue;
		if (holder.worker) {
			WRITE_ONCE(holder.worker->must_yield, true);
			muxq_ask_to_yield(holder.worker);
		} else {
			muxq_hand_over(cpu, group);
		}
		return;
	}
}

static void muxq_settle(void)
{
	struct muxq_worker *worker;
	struct muxq_team *team;
	unsigned int i, cpu;

	for (i = 0; i < muxq_cores.allot.nr_shares; i++)
		list_for_each_entry(team, &muxq_group_at(i)->teams, link)
			muxq_meet_demand(team);

	for (i = 0; i < muxq_cores.allot.nr_shares; i++) {
		struct muxq_group *group = muxq_group_at(i);

		if (list_empty(&group->teams_below_demand))
			continue;
		list_for_each_entry(team, &group->teams, link) {
			if (!group->cores && !team->job)
				muxq_invite_guest(team);
			list_for_each_entry(worker, &team->workers[MUXQ_STRAY],
					    link)
				muxq_settle_stray(worker);
		}
	}

	for_each_cpu_andnot(cpu, &muxq_cores.usable, &muxq_cores.idle)
		muxq_rotate_core(cpu);
}

static void muxq_period_run(void)
{
	u32 i, demand = 0, blocked = 0;

	lockdep_assert_held(&muxq_sched_lock);
	muxq_cores.periods++;
	muxq_end_naps();
	for (i = 0; i < muxq_cores.allot.nr_shares; i++)
		demand += muxq_survey_group(muxq_group_at(i), &blocked);
	/* Where all have what they ask for, the policy would change nothing. */
	if (!list_empty(&muxq_cores.groups_below_demand)) {
		muxq_reallot();
		muxq_settle();
	}

	if (muxq_cores.jobs)
		muxq_scan_soon();
	muxq_cores.ticking = demand || muxq_cores.had_demand || muxq_cores.jobs;
	muxq_cores.had_demand = false;
	if (muxq_cores.ticking || blocked)
		muxq_period_arm(muxq_cores.ticking ? 0 : MUXQ_SLOW_PERIOD_US);
}

/**
 * muxq_cpus_changed() - the managed CPUs or those online are not what they were
 */
void muxq_cpus_changed(void)
{
	struct muxq_team *team;
	bool changed = false;
	unsigned int i, cpu;

	lockdep_assert_held(&muxq_sched_lock);
	for_each_possible_cpu(cpu) {
		bool usable = cpumask_test_cpu(cpu, &muxq_cores.managed) &&
			      muxq_cpu_open(cpu);

		if (usable == cpumask_test_cpu(cpu, &muxq_cores.usable))
			continue;
		changed = true;
		__assign_bit(cpu, cpumask_bits(&muxq_cores.usable), usable);
		__assign_bit(cpu, cpumask_bits(&muxq_cores.idle), usable);
		muxq_take_away(cpu);
	}
	if (!changed)
		return;

	muxq_bill_resize(cpumask_weight(&muxq_cores.usable));
	for (i = 0; i < muxq_cores.allot.nr_shares; i++)
		list_for_each_entry(team, &muxq_group_at(i)->teams, link)
			if (!team->job)
				muxq_team_refresh(team);
	muxq_period_now();
}

const struct muxq_thread_ops muxq_period_ops = {
	.period = muxq_period_run,
	.cpus_changed = muxq_cpus_changed,
};

/**
 * muxq_period_init() - allocate what the policy works on
 *
 * Return: 0 or -ENOMEM. Either way, muxq_period_exit() undoes it.
 */
int __init muxq_period_init(void)
{
	static struct muxq_share *shares[MUXQ_GROUPS_MAX];
	static struct muxq_share *favoured[MUXQ_GROUPS_MAX];
	static cpumask_t loose, taken;
	struct muxq_allotment *allot = &muxq_cores.allot;

	muxq_threaded_init_urgent(&muxq_cores.due);
	hrtimer_setup(&muxq_cores.timer, muxq_period_tick, CLOCK_MONOTONIC,
		      MUXQ_TIMER_REL);
	*allot = (struct muxq_allotment){
		.nr_cpus = nr_cpu_ids,
		.usable = cpumask_bits(&muxq_cores.usable),
		.shares = shares,
		.favoured = favoured,
		.loose = cpumask_bits(&loose),
		.taken = cpumask_bits(&taken),
	};
	allot->owners = kcalloc(nr_cpu_ids, sizeof(*allot->owners), GFP_KERNEL);
	allot->levels = kcalloc(nr_cpu_ids + 1, sizeof(u32), GFP_KERNEL);
	muxq_cores.holders =
		kcalloc(nr_cpu_ids, sizeof(*muxq_cores.holders), GFP_KERNEL);
	return allot->owners && allot->levels && muxq_cores.holders ? 0 :
								      -ENOMEM;
}

/**
 * muxq_period_exit() - stop the timer, once the threads have gone
 */
void muxq_period_exit(void)
{
	muxq_threaded_cancel(&muxq_cores.due, &muxq_cores.timer);
	kfree(muxq_cores.holders);
	kfree(muxq_cores.allot.levels);
	kfree(muxq_cores.allot.owners);
}
