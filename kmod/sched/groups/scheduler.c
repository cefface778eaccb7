// SPDX-License-Identifier: GPL-2.0-only
/* What a group does when a team or a worker comes, waits or goes. */
#include <linux/cred.h>

#include "affinity.h"
#include "billing.h"
#include "cores.h"
#include "scan.h"
#include "scheduler.h"

static int muxq_groups_check_owner(const char *name)
{
	struct muxq_group *group;
	int err = -ENOENT;
	u32 index;

	spin_lock_irq(&muxq_sched_lock);
	group = muxq_group_find(name, &index);
	if (group)
		err = uid_eq(group->owner, current_euid()) ? 0 : -EPERM;
	spin_unlock_irq(&muxq_sched_lock);
	return err;
}

static int muxq_groups_enter(struct muxq_team *team, const char *name)
{
	int err = team->job ? muxq_group_job_add(team->job) : 0;
	u32 index;

	if (err)
		return err;
	team->refreshed = jiffies;
	team->job_until = jiffies;
	INIT_LIST_HEAD(&team->demand_link);

	spin_lock_irq(&muxq_sched_lock);
	team->group = muxq_group_find(name, &index);
	if (team->group) {
		list_add_tail(&team->link, &team->group->teams);
		muxq_cores.jobs += !!team->job;
		if (team->job)
			muxq_period_now();
	}
	spin_unlock_irq(&muxq_sched_lock);
	if (!team->group && team->job)
		muxq_group_job_remove(team->job);
	return team->group ? 0 : -ENOENT;
}

static void muxq_groups_leave(struct muxq_team *team)
{
	if (!team->group)
		return;
	if (team->job) {
		muxq_scan_release(team->job);
		muxq_group_job_remove(team->job);
	}
	spin_lock_irq(&muxq_sched_lock);
	list_del(&team->link);
	muxq_cores.jobs -= !!team->job;
	spin_unlock_irq(&muxq_sched_lock);
}

static bool muxq_groups_may_nap(struct muxq_team *team)
{
	return !READ_ONCE(muxq_cores.scarce);
}

static void muxq_groups_join(struct muxq_worker *worker)
{
	struct muxq_job_cache cache = {};

	worker->billed_ns = muxq_runtime(current);
	worker->job_until = jiffies;
	rcu_read_lock();
	if (muxq_job_of(current, &cache)) {
		muxq_leave_to_job(worker);
		worker->page->flags |= MUXQ_WORKER_IN_JOB;
	}
	rcu_read_unlock();
	muxq_read_affinity(worker);
}

static void muxq_groups_part(struct muxq_worker *worker)
{
	int cpu = worker->core;

	muxq_give_up(worker, MUXQ_GONE);
	/* It may have been woken for work that it never claimed. */
	muxq_team_recount(worker->team);
	muxq_offer(cpu, NULL);
	muxq_meet_demand(worker->team);
}

static void muxq_groups_park(struct muxq_worker *worker, bool idle)
{
	struct muxq_team *team = worker->team;
	int cpu = worker->core;

	if (worker->state == MUXQ_STRAY) {
		muxq_bill_stray(worker);
		/* It is in nobody's way on a CPU that is not managed. */
		WRITE_ONCE(worker->guest,
			   !idle && !team->group->cores &&
				   !cpumask_test_cpu(smp_processor_id(),
						     &muxq_cores.usable));
		if (worker->guest)
			return;
	}
	if (worker->state != MUXQ_ASLEEP)
		muxq_give_up(worker, MUXQ_ASLEEP);
	muxq_count_sleeper(team, idle);
	/* A core that is passed on from queue to queue stays in the group. */
	muxq_offer(cpu, idle ? NULL : team->group);
	muxq_meet_demand(team);
}

static u32 muxq_groups_resume(struct muxq_worker *worker)
{
	muxq_meet_demand(worker->team);
	if (worker->stale)
		return MUXQ_WORKER_UNPIN | MUXQ_WORKER_YIELD;
	if (worker->core == MUXQ_NO_CORE ||
	    (!worker->moved && muxq_pinned_to(worker, worker->core)))
		return 0;
	worker->moved = false;
	WRITE_ONCE(worker->page->cpu, worker->core);
	return MUXQ_WORKER_PIN;
}

static void muxq_groups_unpinned(struct muxq_worker *worker)
{
	int cpu = worker->core;

	muxq_read_affinity(worker);
	if (cpu != MUXQ_NO_CORE &&
	    !cpumask_test_cpu(cpu, to_cpumask(worker->allowed))) {
		muxq_give_up(worker, MUXQ_STRAY);
		muxq_offer(cpu, NULL);
	}
}

const struct muxq_scheduler muxq_groups = {
	.check_owner = muxq_groups_check_owner,
	.enter = muxq_groups_enter,
	.leave = muxq_groups_leave,
	.may_nap = muxq_groups_may_nap,
	.join = muxq_groups_join,
	.part = muxq_groups_part,
	.park = muxq_groups_park,
	.resume = muxq_groups_resume,
	.unpinned = muxq_groups_unpinned,
	.demand_changed = muxq_note_demand,
	.meet_demand = muxq_meet_demand,
};
