// SPDX-License-Identifier: GPL-2.0-only
/* Giving cores to workers and jobs, and taking them away. All under muxq_sched_lock. */
#include "billing.h"
#include "cores.h"
#include "sched/thread.h"

/* Once a worker is found, how many more to try for one that need not move. */
static u32 muxq_search_limit(void)
{
	return 2 * nr_cpu_ids + 16;
}

/**
 * muxq_note_demand() - keep a team and its group in line for as long as they want cores
 * @team: the team
 */
void muxq_note_demand(struct muxq_team *team)
{
	struct muxq_group *group = team->group;

	if (!muxq_team_below_demand(team))
		list_del_init(&team->demand_link);
	else if (list_empty(&team->demand_link))
		list_add_tail(&team->demand_link, &group->teams_below_demand);

	if (list_empty(&group->teams_below_demand))
		list_del_init(&group->demand_link);
	else if (list_empty(&group->demand_link))
		list_add_tail(&group->demand_link,
			      &muxq_cores.groups_below_demand);

	if (muxq_cores.scarce && list_empty(&muxq_cores.groups_below_demand))
		WRITE_ONCE(muxq_cores.scarce, false);
}

/* Whoever has just had a core goes to the back. */
static void muxq_move_to_back(struct muxq_team *team)
{
	list_del_init(&team->demand_link);
	list_del_init(&team->group->demand_link);
	muxq_note_demand(team);
}

static void muxq_vacate(unsigned int cpu)
{
	struct muxq_group *group = muxq_holding_group(cpu);

	muxq_cores.holders[cpu] = (struct muxq_holder){};
	if (cpumask_test_cpu(cpu, &muxq_cores.usable))
		__cpumask_set_cpu(cpu, &muxq_cores.idle);
	muxq_bill_change(group, group->cores - 1, group->share.entitlement);
}

/**
 * muxq_give_up() - change a worker's state, and leave its core idle
 * @worker: the worker, which may hold none
 * @state: any but MUXQ_RUNNING
 *
 * The caller passes the core on.
 */
void muxq_give_up(struct muxq_worker *worker, enum muxq_state state)
{
	muxq_bill_worker(worker);
	if (worker->core != MUXQ_NO_CORE)
		muxq_vacate(worker->core);
	worker->core = MUXQ_NO_CORE;
	worker->move_to = MUXQ_NO_CORE;
	muxq_set_state(worker, state);
}

/**
 * muxq_take_away() - leave a core idle, and whoever held it wanting one
 * @cpu: the core
 */
void muxq_take_away(unsigned int cpu)
{
	struct muxq_holder holder = muxq_cores.holders[cpu];

	if (holder.worker) {
		muxq_give_up(holder.worker, MUXQ_STRAY);
	} else if (holder.team) {
		muxq_vacate(cpu);
		holder.team->count[MUXQ_RUNNING]--;
		muxq_set_wanted(holder.team, holder.team->wanted + 1);
	}
}

/**
 * muxq_end_naps() - leave idle the cores of workers that nap
 *
 * They are counted first, since no nap may make another's time borrowed.
 */
void muxq_end_naps(void)
{
	struct muxq_worker *worker;
	static cpumask_t ended;
	unsigned int cpu;

	cpumask_clear(&ended);
	for_each_cpu(cpu, &muxq_cores.usable) {
		worker = muxq_cores.holders[cpu].worker;
		if (worker && muxq_end_nap(worker)) {
			worker->team->group->napping++;
			__cpumask_set_cpu(cpu, &ended);
		}
	}
	for_each_cpu(cpu, &ended) {
		worker = muxq_cores.holders[cpu].worker;
		muxq_give_up(worker, MUXQ_ASLEEP);
		worker->team->group->napping--;
	}
}

/* How welcome a stray is on a CPU. */
enum muxq_welcome {
	MUXQ_ENTITLED_CORE,
	MUXQ_BORROWED_CORE,
	MUXQ_FREE_CPU,
	MUXQ_OWN_CORE,
};

static enum muxq_welcome muxq_welcome(struct muxq_group *group,
				      unsigned int cpu)
{
	struct muxq_group *host = muxq_holding_group(cpu);

	if (host == group)
		return MUXQ_OWN_CORE;
	if (!host)
		return MUXQ_FREE_CPU;
	return muxq_group_surplus(host) > 0 ? MUXQ_BORROWED_CORE :
					      MUXQ_ENTITLED_CORE;
}

/**
 * muxq_settle_stray() - find a place for a group's worker that has no core
 * @worker: the worker
 *
 * It may hold locks that its group needs, so it moves to one of the group's
 * cores and has its priority back. Failing that it stays demoted, which counts for
 * little across cgroups, and so it also goes where it does least harm.
 */
void muxq_settle_stray(struct muxq_worker *worker)
{
	struct muxq_group *group = worker->team->group;
	unsigned int cpu, here = task_cpu(worker->task);
	enum muxq_welcome best = muxq_welcome(group, here);

	for_each_cpu_wrap(cpu, to_cpumask(worker->allowed), here) {
		if (worker->immovable || worker->stale || best == MUXQ_OWN_CORE)
			break;
		if (muxq_cpu_open(cpu) && muxq_welcome(group, cpu) > best) {
			best = muxq_welcome(group, cpu);
			worker->move_to = cpu;
		}
	}
	worker->demoted = best != MUXQ_OWN_CORE &&
			  muxq_group_surplus(group) >= 0;
	muxq_adjust(worker);
}

static void muxq_occupy(unsigned int cpu, struct muxq_holder holder)
{
	struct muxq_holder evicted = muxq_cores.holders[cpu];
	struct muxq_group *group = holder.team->group;

	muxq_take_away(cpu);
	muxq_cores.holders[cpu] = holder;
	__cpumask_clear_cpu(cpu, &muxq_cores.idle);
	muxq_bill_change(group, group->cores + 1, group->share.entitlement);
	if (!evicted.team)
		return;
	evicted.team->group->evictions++;
	if (evicted.worker)
		muxq_settle_stray(evicted.worker);
	else
		muxq_scan_soon();
}

static void muxq_give_to_worker(struct muxq_worker *worker, int cpu)
{
	struct muxq_team *team = worker->team;

	if (cpu != MUXQ_NO_CORE)
		muxq_occupy(cpu, (struct muxq_holder){ team, worker });
	muxq_let_run(worker);
	muxq_move_to_back(team);
	worker->core = cpu;
	worker->stalls = 0;

	/* To move itself, it would have to run on another's core. */
	worker->move_to = MUXQ_NO_CORE;
	if (cpu != MUXQ_NO_CORE && worker->task != current && !worker->stale &&
	    !muxq_pinned_to(worker, cpu)) {
		worker->move_to = cpu;
		muxq_adjust(worker);
	}
	muxq_period_start();
}

/**
 * muxq_invite_guest() - let a sleeper take work with no core, so that none starves
 * @team: a queue's, which is below its demand, and whose group has no core
 */
void muxq_invite_guest(struct muxq_team *team)
{
	struct muxq_worker *worker;

	if (!team->wanted || team->count[MUXQ_STRAY] ||
	    ktime_get_ns() < team->next_guest)
		return;
	worker = list_first_entry(&team->workers[MUXQ_ASLEEP],
				  struct muxq_worker, link);
	muxq_wake_sleeper(worker, MUXQ_STRAY);
}

static const struct cpumask *muxq_reach(struct muxq_worker *worker)
{
	if (worker->immovable && worker->state == MUXQ_STRAY)
		return &worker->task->cpus_mask;
	return to_cpumask(worker->allowed);
}

/* Work in hand comes before new work. */
static const enum muxq_state muxq_takers[] = { MUXQ_STRAY, MUXQ_ASLEEP };

static u32 muxq_nr_takers(const struct muxq_team *team)
{
	return team->wanted ? ARRAY_SIZE(muxq_takers) : 1;
}

static struct muxq_worker *muxq_team_pick(struct muxq_team *team,
					  unsigned int cpu)
{
	struct muxq_worker *worker, *first = NULL;
	u32 i, tries = muxq_search_limit();

	for (i = 0; i < muxq_nr_takers(team); i++) {
		list_for_each_entry(worker, &team->workers[muxq_takers[i]],
				    link) {
			if (!cpumask_test_cpu(cpu, muxq_reach(worker)))
				continue;
			if (task_cpu(worker->task) == cpu)
				return worker;
			first = first ?: worker;
			if (!tries--)
				break;
		}
		/* A stray that is elsewhere must not wait behind new work. */
		if (first)
			break;
	}
	return first;
}

/* Of the team that has the fewest cores, and then has waited longest. */
static struct muxq_holder muxq_group_pick(struct muxq_group *group,
					  unsigned int cpu)
{
	struct muxq_holder best = {};
	struct muxq_worker *worker;
	struct muxq_team *team;

	list_for_each_entry(team, &group->teams_below_demand, demand_link) {
		if (best.team &&
		    team->count[MUXQ_RUNNING] >= best.team->count[MUXQ_RUNNING])
			continue;
		worker = team->job ? NULL : muxq_team_pick(team, cpu);
		if (worker || (team->job && test_bit(cpu, team->cpus)))
			best = (struct muxq_holder){ team, worker };
		if (best.team && !best.team->count[MUXQ_RUNNING])
			break;
	}
	return best;
}

static bool muxq_give(unsigned int cpu, struct muxq_holder to)
{
	if (to.worker) {
		muxq_give_to_worker(to.worker, cpu);
	} else if (to.team) {
		muxq_occupy(cpu, to);
		to.team->count[MUXQ_RUNNING]++;
		muxq_set_wanted(to.team, to.team->wanted - 1);
		muxq_move_to_back(to.team);
	}
	return to.team;
}

/**
 * muxq_hand_over() - give a core to a group, and evict whoever holds it
 * @cpu: a usable core
 * @group: the group
 *
 * Return: false, with nothing done, if the group has no use for it.
 */
bool muxq_hand_over(unsigned int cpu, struct muxq_group *group)
{
	return muxq_give(cpu, muxq_group_pick(group, cpu));
}

/**
 * muxq_offer() - pass a core that was given up to the group that is worst off
 * @cpu: the core, or MUXQ_NO_CORE
 * @first: if not NULL, a group that has the first refusal
 */
void muxq_offer(int cpu, struct muxq_group *first)
{
	struct muxq_holder best = {}, taker;
	struct muxq_group *group;

	if (cpu == MUXQ_NO_CORE || !cpumask_test_cpu(cpu, &muxq_cores.idle) ||
	    (first && muxq_hand_over(cpu, first)))
		return;

	list_for_each_entry(group, &muxq_cores.groups_below_demand,
			    demand_link) {
		if (best.team && muxq_group_surplus(group) >=
					 muxq_group_surplus(best.team->group))
			continue;
		taker = muxq_group_pick(group, cpu);
		if (taker.team)
			best = taker;
	}
	muxq_give(cpu, best);
}

/* Gives the team one of @cores, if possible where a worker of it is already. */
static bool muxq_give_one_of(struct muxq_team *team,
			     const struct cpumask *cores)
{
	struct muxq_worker *worker, *mover = NULL;
	unsigned int i, cpu, to = 0, tries = muxq_search_limit();

	if (team->job) {
		cpu = cpumask_first_and(cores, to_cpumask(team->cpus));
		return cpu < nr_cpu_ids &&
		       muxq_give(cpu, (struct muxq_holder){ team });
	}
	if (cpumask_empty(cores) && !team->confined &&
	    !time_before(jiffies, team->job_until) &&
	    !cpumask_empty(&muxq_cores.usable))
		return false;
	for (i = 0; i < muxq_nr_takers(team) && !mover; i++) {
		list_for_each_entry(worker, &team->workers[muxq_takers[i]],
				    link) {
			if (!muxq_needs_core(worker)) {
				muxq_give_to_worker(worker, MUXQ_NO_CORE);
				return true;
			}
			cpu = task_cpu(worker->task);
			if (cpumask_test_cpu(cpu, cores) &&
			    cpumask_test_cpu(cpu, muxq_reach(worker))) {
				muxq_give_to_worker(worker, cpu);
				return true;
			}
			if (!mover) {
				/* Ask once: a task can change its affinity at any time. */
				to = data_race(cpumask_first_and(
					cores, muxq_reach(worker)));
				mover = to < nr_cpu_ids ? worker : NULL;
			}
			if (mover && !tries--)
				break;
		}
	}
	if (mover)
		muxq_give_to_worker(mover, to);
	return mover;
}

static bool muxq_reclaim(struct muxq_team *team)
{
	static cpumask_t borrowed;
	unsigned int cpu;

	if (muxq_group_surplus(team->group) >= 0 || !muxq_any_borrowed())
		return false;
	cpumask_clear(&borrowed);
	for_each_cpu_andnot(cpu, &muxq_cores.usable, &muxq_cores.idle)
		if (muxq_group_surplus(muxq_holding_group(cpu)) > 0)
			__cpumask_set_cpu(cpu, &borrowed);
	return muxq_give_one_of(team, &borrowed);
}

/**
 * muxq_meet_demand() - meet a team's demand with idle cores, and with those that it lent
 * @team: the team
 */
void muxq_meet_demand(struct muxq_team *team)
{
	u32 left = MUXQ_WAKE_BATCH;

	lockdep_assert_held(&muxq_sched_lock);
	while (muxq_team_below_demand(team) && left) {
		if (muxq_give_one_of(team, &muxq_cores.idle)) {
			left--;
		} else if (!muxq_cores.scarce) {
			/* Pairs with muxq_nap(). */
			smp_store_mb(muxq_cores.scarce, true);
			muxq_end_naps();
		} else if (muxq_reclaim(team)) {
			left--;
		} else {
			muxq_period_start();
			break;
		}
	}
}

/**
 * muxq_set_job_demand() - say how many cores a job has work for
 * @team: the job's, in a group
 * @demand: how many
 */
void muxq_set_job_demand(struct muxq_team *team, u32 demand)
{
	u32 *held = &team->count[MUXQ_RUNNING];
	unsigned int cpu;

	for_each_cpu(cpu, &muxq_cores.usable) {
		if (*held <= demand)
			break;
		if (muxq_cores.holders[cpu].team != team)
			continue;
		muxq_take_away(cpu);
		muxq_set_wanted(team, 0);
		muxq_offer(cpu, NULL);
	}
	muxq_set_wanted(team, demand - *held);
	muxq_meet_demand(team);
}

/**
 * muxq_set_job_cpus() - say where a job's threads may run
 * @team: the job's, in a group
 * @cpus: all the CPUs of their cpusets
 */
void muxq_set_job_cpus(struct muxq_team *team, const struct cpumask *cpus)
{
	unsigned int cpu;

	if (cpumask_equal(to_cpumask(team->cpus), cpus))
		return;
	cpumask_copy(to_cpumask(team->cpus), cpus);
	for_each_cpu_andnot(cpu, &muxq_cores.usable, cpus) {
		if (muxq_cores.holders[cpu].team != team)
			continue;
		muxq_take_away(cpu);
		muxq_offer(cpu, NULL);
	}
	muxq_meet_demand(team);
}
