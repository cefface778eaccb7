// SPDX-License-Identifier: GPL-2.0-only
/* What a gang does when a team or a worker comes, waits or goes. */
#include <linux/sched/jobctl.h>

#include "activity.h"
#include "gang.h"
#include "scheduler.h"

static int muxq_gangs_enter(struct muxq_team *team, const char *name)
{
	int err = muxq_gang_enter(team, name);

	if (!err && team->job)
		muxq_activity_start(team->job);
	return err;
}

static void muxq_gangs_leave(struct muxq_team *team)
{
	if (team->job)
		list_del(&team->job->scheduler_link);
	muxq_gang_leave(team);
}

/* Work for an idle gang has to be seen, since it gives the gang its slot back. */
static bool muxq_gangs_may_nap(struct muxq_team *team)
{
	return READ_ONCE(team->gang->busy);
}

static void muxq_gangs_part(struct muxq_worker *worker)
{
	muxq_set_state(worker, MUXQ_GONE);
	/* It may have been woken for work that it never claimed. */
	muxq_team_recount(worker->team);
	muxq_gang_feed(worker->team);
}

static void muxq_gangs_park(struct muxq_worker *worker, bool idle)
{
	muxq_switch_obeyed(&worker->switching);
	if (worker->state != MUXQ_ASLEEP)
		muxq_set_state(worker, MUXQ_ASLEEP);
	muxq_count_sleeper(worker->team, idle);
	muxq_gang_feed(worker->team);
}

static u32 muxq_gangs_resume(struct muxq_worker *worker)
{
	muxq_switch_obeyed(&worker->switching);
	/* Being frozen with its gang's job is not having work. */
	if (worker->state == MUXQ_STRAY &&
	    READ_ONCE(current->jobctl) & JOBCTL_TRAP_FREEZE)
		muxq_set_state(worker, MUXQ_BLOCKED);
	muxq_gang_feed(worker->team);
	if (worker->state == MUXQ_STRAY)
		muxq_gang_has_latecomer();
	return 0;
}

const struct muxq_scheduler muxq_gangs = {
	.check_owner = muxq_gang_check_owner,
	.enter = muxq_gangs_enter,
	.leave = muxq_gangs_leave,
	.may_nap = muxq_gangs_may_nap,
	.part = muxq_gangs_part,
	.park = muxq_gangs_park,
	.resume = muxq_gangs_resume,
	.feed = muxq_gang_feed,
};
