// SPDX-License-Identifier: GPL-2.0-only
/* A team's demand, and the states of its workers. team.h has the rules. */
#include <linux/slab.h>

#include "core/wait.h"
#include "team.h"
#include "thread.h"

MUXQ_DEFINE_RESOURCE(teams, 4096, "Scheduled queues and cgroups of one user");
MUXQ_DEFINE_RESOURCE(workers, 8192, "Scheduled threads of one user");

/**
 * muxq_team_alloc() - make a team that is in nothing yet
 * @payer: whose limit it counts against
 *
 * Return: the team or an error pointer.
 */
struct muxq_team *muxq_team_alloc(kuid_t payer)
{
	struct muxq_team *team;
	enum muxq_state state;
	int err;

	team = kzalloc(sizeof(*team) + cpumask_size(), GFP_KERNEL_ACCOUNT);
	if (!team)
		return ERR_PTR(-ENOMEM);
	team->quota = muxq_quota_get(payer, &muxq_user_teams);
	if (IS_ERR(team->quota)) {
		err = PTR_ERR(team->quota);
		kfree(team);
		return ERR_PTR(err);
	}

	INIT_LIST_HEAD(&team->nappers);
	for (state = 0; state < MUXQ_NR_STATES; state++)
		INIT_LIST_HEAD(&team->workers[state]);
	return team;
}

/**
 * muxq_team_free() - free a team
 * @team: one that has left its scheduler
 */
void muxq_team_free(struct muxq_team *team)
{
	muxq_quota_put(team->quota, &muxq_user_teams);
	kfree(team);
}

/**
 * muxq_set_wanted() - say how much work a team has that nobody has permission to do
 * @team: the team
 * @wanted: how much work there is
 */
void muxq_set_wanted(struct muxq_team *team, u32 wanted)
{
	u32 asleep = team->count[MUXQ_ASLEEP];

	team->wanted = team->job ? wanted : min(wanted, asleep);
	WRITE_ONCE(team->all_wanted, team->wanted == asleep);
	if (team->scheduler && team->scheduler->demand_changed)
		team->scheduler->demand_changed(team);
}

/**
 * muxq_team_recount() - measure the work that waits in a team's queue
 * @team: the team
 */
void muxq_team_recount(struct muxq_team *team)
{
	if (!team->count[MUXQ_ASLEEP])
		return;
	WRITE_ONCE(team->all_wanted, false);
	/* Pairs with the barrier in muxq_stand_in_wake(). */
	smp_mb();
	muxq_set_wanted(team, muxq_work_waiting(team->queue,
						team->count[MUXQ_ASLEEP]));
}

/**
 * muxq_count_sleeper() - set a team's demand, when a worker has just become ASLEEP
 * @team: the team
 * @idle: whether that worker found nothing to do
 */
void muxq_count_sleeper(struct muxq_team *team, bool idle)
{
	if (!idle)
		muxq_team_recount(team);
	muxq_set_wanted(team, idle ? 0 : max(team->wanted, 1U));
}

/**
 * muxq_set_state() - move a worker to another state
 * @worker: the worker
 * @state: the state
 */
void muxq_set_state(struct muxq_worker *worker, enum muxq_state state)
{
	struct muxq_team *team = worker->team;

	lockdep_assert_held(&muxq_sched_lock);
	team->count[worker->state]--;
	team->count[state]++;
	WRITE_ONCE(worker->state, state);
	/* The most recently idle worker has the warmest cache. */
	if (state == MUXQ_ASLEEP)
		list_move(&worker->link, &team->workers[state]);
	else
		list_move_tail(&worker->link, &team->workers[state]);
	muxq_set_wanted(team, team->wanted);

	worker->new_stray = state == MUXQ_STRAY;
	WRITE_ONCE(worker->guest, false);
	WRITE_ONCE(worker->must_yield, false);
	if (state != MUXQ_RUNNING) {
		muxq_ask_to_yield(worker);
		/* Pairs with muxq_nap(). Awake, it finds that it may not run. */
		if (atomic_xchg(&worker->napping, 0))
			wake_up_process(worker->task);
	}
	if (state != MUXQ_STRAY && worker->demoted) {
		worker->demoted = false;
		muxq_adjust(worker);
	}
}

/**
 * muxq_wake_sleeper() - wake a worker for some of the work that its team wants done
 * @worker: one that is ASLEEP
 * @state: its new state
 */
void muxq_wake_sleeper(struct muxq_worker *worker, enum muxq_state state)
{
	struct muxq_team *team = worker->team;

	muxq_set_wanted(team, team->wanted - 1);
	muxq_set_state(worker, state);
	WRITE_ONCE(worker->guest, state == MUXQ_STRAY);
	/* Even the current task: an interrupt may have found it about to sleep. */
	if (wake_up_process(worker->task))
		muxq_count(team->queue, MUXQ_STAT_WORKER_WAKEUPS, 1);
}

/**
 * muxq_let_run() - give a worker permission to run
 * @worker: a stray, or a sleeper of a team that has work for it
 */
void muxq_let_run(struct muxq_worker *worker)
{
	worker->waking = worker->state == MUXQ_ASLEEP;
	if (worker->waking)
		muxq_wake_sleeper(worker, MUXQ_RUNNING);
	else
		muxq_set_state(worker, MUXQ_RUNNING);
}

/**
 * muxq_end_nap() - keep events from waking a worker by itself
 * @worker: one that is RUNNING
 *
 * Return: true if it was napping. The caller then makes it ASLEEP.
 */
bool muxq_end_nap(struct muxq_worker *worker)
{
	if (!atomic_read(&worker->napping))
		return false;
	/* So whoever finds the nap over, the worker or an event, takes our lock. */
	muxq_ask_to_yield(worker);
	WRITE_ONCE(worker->team->all_wanted, false);
	return atomic_xchg(&worker->napping, 0);
}

/**
 * muxq_pass_on_stop() - if a team's queue is stopped, wake one of its sleepers
 * @team: the team
 *
 * Each worker calls this as it leaves its wait, and so all are woken in the end.
 */
void muxq_pass_on_stop(struct muxq_team *team)
{
	struct muxq_worker *worker;

	worker = list_first_entry_or_null(&team->workers[MUXQ_ASLEEP],
					  struct muxq_worker, link);
	if (worker && muxq_stopped(team->queue))
		wake_up_process(worker->task);
}
