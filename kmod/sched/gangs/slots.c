// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which gangs run. At each slot the gangs are put in line, in an order that all
 * machines agree on. Each may run unless a busy one ahead of it has its CPUs. So
 * an idle gang stays ready to run, and has its slot back as soon as work comes.
 */
#include <linux/export.h>
#include <linux/hrtimer.h>
#include <linux/list_sort.h>

#include "compat/compat.h"
#include "core/threaded.h"
#include "rank.h"
#include "sched/job.h"
#include "sched/thread.h"
#include "slots.h"

/* A gang is idle after this part of a slot with no work, within these bounds. */
#define MUXQ_CHECKS_PER_SLOT 10
#define MUXQ_CHECK_MIN_NS (5 * NSEC_PER_MSEC)
#define MUXQ_CHECK_MAX_NS (100 * NSEC_PER_MSEC)
/* How long a worker has to reach its wait before it is demoted. */
#define MUXQ_GRACE_NS NSEC_PER_MSEC

struct muxq_slots muxq_slots = {
	.gangs = LIST_HEAD_INIT(muxq_slots.gangs),
	.count = MUXQ_SLOTS_DEFAULT,
	.length_us = MUXQ_SLOT_DEFAULT_US,
};

static ATOMIC_NOTIFIER_HEAD(muxq_switch_chain);

static struct muxq_threaded muxq_slot_handler;

/* All under muxq_sched_lock. The times are of CLOCK_MONOTONIC. */
static struct hrtimer muxq_slot_timer;
static u64 muxq_slot_number, muxq_slot_end;
static u64 muxq_checked_at;
static u64 muxq_grace_end; /* or 0 */
static u64 muxq_switch_start, muxq_switch_end;
static s64 muxq_clock_offset_seen;
/* Workers must be checked within a slot. activity.c checks jobs. */
static bool muxq_checking;

static u64 muxq_slot_ns(void)
{
	return (u64)READ_ONCE(muxq_slots.length_us) * NSEC_PER_USEC;
}

u64 muxq_check_interval(void)
{
	return clamp_t(u64, muxq_slot_ns() / MUXQ_CHECKS_PER_SLOT,
		       MUXQ_CHECK_MIN_NS, MUXQ_CHECK_MAX_NS);
}

static void muxq_switch_lasts_until(u64 now)
{
	muxq_slots.switch_ns += now - muxq_switch_end;
	muxq_switch_end = now;
	muxq_slots.longest_switch_ns =
		max(muxq_slots.longest_switch_ns, now - muxq_switch_start);
}

/**
 * muxq_switch_obeyed() - a worker has done what a switch asked of it
 * @pending: whether one did ask, which is cleared
 */
void muxq_switch_obeyed(bool *pending)
{
	if (*pending)
		muxq_switch_lasts_until(ktime_get_ns());
	*pending = false;
}

static void muxq_switch_written(void)
{
	spin_lock_irq(&muxq_sched_lock);
	muxq_switch_lasts_until(ktime_get_ns());
	spin_unlock_irq(&muxq_sched_lock);
}

/**
 * muxq_gang_meet_demand() - unless the gang is stopped, let workers with work run
 * @team: the team
 */
void muxq_gang_meet_demand(struct muxq_team *team)
{
	struct muxq_worker *worker, *next;
	u32 left = MUXQ_WAKE_BATCH;

	if (!muxq_team_below_demand(team))
		return;
	muxq_gang_has_work(team->gang);
	if (team->gang->state == MUXQ_GANG_STOPPED)
		return;
	list_for_each_entry_safe(worker, next, &team->workers[MUXQ_STRAY], link)
		muxq_let_run(worker);
	while (team->wanted && left--)
		muxq_let_run(list_first_entry(&team->workers[MUXQ_ASLEEP],
					      struct muxq_worker, link));
}

static void muxq_team_end_naps(struct muxq_team *team)
{
	struct muxq_worker *worker, *next;

	list_for_each_entry_safe(worker, next, &team->workers[MUXQ_RUNNING],
				 link)
		if (muxq_end_nap(worker))
			muxq_set_state(worker, MUXQ_ASLEEP);
}

static void muxq_team_switch(struct muxq_team *team, bool stop, u64 now)
{
	struct muxq_worker *worker, *next;

	/* A gang that is not busy has no unmet demand, so this does not recurse. */
	if (stop)
		muxq_team_end_naps(team);
	else
		muxq_gang_meet_demand(team);
	list_for_each_entry_safe(worker, next, &team->workers[MUXQ_RUNNING],
				 link) {
		worker->switching = stop ? team->gang->busy : worker->waking;
		if (!stop)
			continue;
		if (!team->gang->busy) {
			muxq_set_state(worker, MUXQ_BLOCKED);
			continue;
		}
		muxq_set_state(worker, MUXQ_STRAY);
		muxq_grace_end = muxq_grace_end ?: now + MUXQ_GRACE_NS;
	}

	if (team->job)
		muxq_freezer_set(team->job->freezer, stop, muxq_switch_written);
}

/* Returns whether the gang was stopped or started. */
static bool muxq_gang_set_state(struct muxq_gang *gang,
				enum muxq_gang_state state, u64 now)
{
	bool stop = state == MUXQ_GANG_STOPPED;
	bool switched = stop != (gang->state == MUXQ_GANG_STOPPED);
	struct muxq_team *team;

	WRITE_ONCE(gang->state, state);
	if (!switched)
		return false;
	if (stop) {
		gang->run_ns += now - gang->running_since;
	} else {
		gang->running_since = now;
		gang->starts++;
		/* Its workers have had no time to show that they have work. */
		gang->had_work |= gang->busy && gang->nr_queues;
	}
	list_for_each_entry(team, &gang->teams, link)
		muxq_team_switch(team, stop, now);
	return true;
}

/* A timer of the real clock would sleep through a step backwards. */
static void muxq_slot_timer_arm(void)
{
	u64 due = muxq_slot_end;

	if (muxq_checking)
		due = min(due, muxq_checked_at + muxq_check_interval());
	if (muxq_grace_end)
		due = min(due, muxq_grace_end);
	if (!hrtimer_is_queued(&muxq_slot_timer) ||
	    hrtimer_get_expires(&muxq_slot_timer) != due)
		hrtimer_start(&muxq_slot_timer, due, MUXQ_TIMER_ABS);
}

/* @due is when the switch, if there is one, should have come. */
static void muxq_switch_gangs(u64 due)
{
	bool switched = false, changed = false;
	u32 present = 0, queues = 0;
	u64 now = ktime_get_ns();
	struct muxq_gang *gang;
	static cpumask_t taken;

	lockdep_assert_held(&muxq_sched_lock);
	cpumask_clear(&taken);
	list_for_each_entry(gang, &muxq_slots.gangs, link) {
		const struct cpumask *cpus = to_cpumask(gang->cpus);
		enum muxq_gang_state state = MUXQ_GANG_STOPPED;

		present += !!gang->nr_teams;
		queues += gang->nr_queues;
		if (gang->nr_teams && !cpumask_intersects(&taken, cpus))
			state = gang->busy ? MUXQ_GANG_RUNNING : MUXQ_GANG_IDLE;
		if (state == MUXQ_GANG_RUNNING)
			cpumask_or(&taken, &taken, cpus);
		changed |= state != gang->state;
		switched |= muxq_gang_set_state(gang, state, now);
	}

	if (switched) {
		muxq_slots.switches++;
		muxq_switch_start = min(due, now);
		muxq_switch_end = muxq_switch_start;
		muxq_switch_lasts_until(now);
	}
	if (changed)
		atomic_notifier_call_chain(&muxq_switch_chain, 0, NULL);
	muxq_checking = present > 1 && queues;
	if (present)
		muxq_slot_timer_arm();
}

static int muxq_compare_ranks(void *unused, const struct list_head *a,
			      const struct list_head *b)
{
	return list_entry(a, struct muxq_gang, link)->rank <
	       list_entry(b, struct muxq_gang, link)->rank;
}

/* Reads the clock. Returns whether that is in another slot than before. */
static bool muxq_find_slot(u64 now)
{
	s64 offset = ktime_mono_to_real(0);
	u64 number, elapsed;

	muxq_slots.clock_steps += muxq_clock_offset_seen &&
				  offset != muxq_clock_offset_seen;
	muxq_clock_offset_seen = offset;

	number = div64_u64_rem(now + offset, muxq_slot_ns(), &elapsed);
	muxq_slot_end = now - elapsed + muxq_slot_ns();
	if (number == muxq_slot_number)
		return false;
	muxq_slot_number = number;
	return true;
}

static void muxq_line_up(void)
{
	struct muxq_gang *gang;

	list_for_each_entry(gang, &muxq_slots.gangs, link)
		gang->rank = muxq_gang_rank(gang->name_hash, gang->slot,
					    muxq_slot_number, muxq_slots.count);
	list_sort(NULL, &muxq_slots.gangs, muxq_compare_ranks);
}

/**
 * muxq_slots_changed() - the slots, a gang or its teams are not what they were
 */
void muxq_slots_changed(void)
{
	u64 now = ktime_get_ns();

	muxq_find_slot(now);
	muxq_line_up();
	muxq_switch_gangs(now);
}

/**
 * muxq_gang_has_work() - note it, and give the gang its slot if that is due
 * @gang: the gang
 */
void muxq_gang_has_work(struct muxq_gang *gang)
{
	gang->had_work = true;
	if (gang->busy)
		return;
	WRITE_ONCE(gang->busy, true);
	muxq_switch_gangs(U64_MAX);
}

/**
 * muxq_grace_start() - a worker of a stopped gang has left its wait: demote it soon
 */
void muxq_grace_start(void)
{
	if (muxq_grace_end)
		return;
	muxq_grace_end = ktime_get_ns() + MUXQ_GRACE_NS;
	muxq_slot_timer_arm();
}

/**
 * muxq_gang_run_time() - how long a gang has not been stopped
 * @gang: the gang
 *
 * Return: nanoseconds.
 */
u64 muxq_gang_run_time(const struct muxq_gang *gang)
{
	if (gang->state == MUXQ_GANG_STOPPED)
		return gang->run_ns;
	return gang->run_ns + ktime_get_ns() - gang->running_since;
}

static bool muxq_team_has_work(struct muxq_team *team)
{
	struct muxq_worker *worker, *next;
	bool busy;

	list_for_each_entry_safe(worker, next, &team->workers[MUXQ_BLOCKED],
				 link)
		if (task_is_running(worker->task))
			muxq_set_state(worker, MUXQ_STRAY);
	muxq_team_recount(team);
	busy = muxq_team_below_demand(team) || (team->job && team->job->busy);
	list_for_each_entry(worker, &team->workers[MUXQ_RUNNING], link)
		busy |= !muxq_is_blocked(worker);
	return busy;
}

static void muxq_gang_check(struct muxq_gang *gang)
{
	/* Whatever work a stopped gang had, it still has. */
	bool busy = gang->had_work ||
		    (gang->busy && gang->state == MUXQ_GANG_STOPPED);
	struct muxq_team *team;

	gang->had_work = false;
	list_for_each_entry(team, &gang->teams, link)
		busy |= muxq_team_has_work(team);
	/* Pairs with muxq_nap(). */
	smp_store_mb(gang->busy, busy);
	if (busy)
		return;
	list_for_each_entry(team, &gang->teams, link)
		muxq_team_end_naps(team);
}

/**
 * muxq_gang_may_be_idle() - a job has run out of work
 * @gang: its gang
 */
void muxq_gang_may_be_idle(struct muxq_gang *gang)
{
	u64 now = ktime_get_ns();

	/* The next check knows of queues, and cannot be made to come often. */
	if (!gang->busy || gang->nr_queues ||
	    now - gang->checked_at < muxq_check_interval())
		return;
	gang->checked_at = now;
	gang->had_work = false;
	muxq_gang_check(gang);
	muxq_switch_gangs(U64_MAX);
}

/* Demotes the new strays of a stopped gang. Its next slot restores them. */
static void muxq_demote_strays(struct muxq_gang *gang)
{
	struct muxq_worker *worker;
	struct muxq_team *team;

	list_for_each_entry(team, &gang->teams, link) {
		list_for_each_entry_reverse(worker, &team->workers[MUXQ_STRAY],
					    link) {
			if (!worker->new_stray)
				break;
			worker->new_stray = false;
			worker->demoted = true;
			muxq_adjust(worker);
			muxq_switch_obeyed(&worker->switching);
		}
	}
}

static void muxq_slot_timer_due(struct muxq_threaded *handler)
{
	struct muxq_gang *gang;
	struct muxq_team *team;
	unsigned long flags;
	bool check, grace;
	u64 now, due;

	spin_lock_irqsave(&muxq_sched_lock, flags);
	now = ktime_get_ns();
	due = muxq_slot_end;
	check = now >= muxq_checked_at + muxq_check_interval();
	grace = muxq_grace_end && now >= muxq_grace_end;
	if (check) {
		muxq_checked_at = now;
		list_for_each_entry(gang, &muxq_slots.gangs, link)
			muxq_gang_check(gang);
	}
	/* A check makes strays of blocked workers that have woken. */
	if (grace || (check && !muxq_grace_end)) {
		muxq_grace_end = 0;
		list_for_each_entry(gang, &muxq_slots.gangs, link)
			if (gang->state == MUXQ_GANG_STOPPED)
				muxq_demote_strays(gang);
	}
	if (muxq_find_slot(now))
		muxq_line_up();
	muxq_switch_gangs(due);
	if (check)
		list_for_each_entry(gang, &muxq_slots.gangs, link)
			list_for_each_entry(team, &gang->teams, link)
				muxq_gang_meet_demand(team);
	spin_unlock_irqrestore(&muxq_sched_lock, flags);
}

static enum hrtimer_restart muxq_slot_tick(struct hrtimer *timer)
{
	muxq_threaded_call(&muxq_slot_handler, muxq_slot_timer_due);
	return HRTIMER_NORESTART;
}

enum muxq_gang_state muxq_gang_state(const struct muxq_gang *gang)
{
	return READ_ONCE(gang->state);
}
EXPORT_SYMBOL_GPL(muxq_gang_state);

void muxq_gang_mark_busy(struct muxq_gang *gang)
{
	unsigned long flags;

	/* A flood need not take the lock. One that is missed is made up by the next. */
	if (data_race(gang->had_work && gang->busy))
		return;
	spin_lock_irqsave(&muxq_sched_lock, flags);
	muxq_gang_has_work(gang);
	spin_unlock_irqrestore(&muxq_sched_lock, flags);
}
EXPORT_SYMBOL_GPL(muxq_gang_mark_busy);

void muxq_gang_saved(struct muxq_gang *gang, unsigned int messages)
{
	unsigned long flags;

	spin_lock_irqsave(&muxq_sched_lock, flags);
	gang->saved += messages;
	spin_unlock_irqrestore(&muxq_sched_lock, flags);
}
EXPORT_SYMBOL_GPL(muxq_gang_saved);

int muxq_switch_register(struct notifier_block *notifier)
{
	return atomic_notifier_chain_register(&muxq_switch_chain, notifier);
}
EXPORT_SYMBOL_GPL(muxq_switch_register);

void muxq_switch_unregister(struct notifier_block *notifier)
{
	atomic_notifier_chain_unregister(&muxq_switch_chain, notifier);
}
EXPORT_SYMBOL_GPL(muxq_switch_unregister);

void __init muxq_slots_init(void)
{
	muxq_threaded_init_urgent(&muxq_slot_handler);
	hrtimer_setup(&muxq_slot_timer, muxq_slot_tick, CLOCK_MONOTONIC,
		      MUXQ_TIMER_ABS);
}

void muxq_slots_exit(void)
{
	muxq_threaded_cancel(&muxq_slot_handler, &muxq_slot_timer);
}
