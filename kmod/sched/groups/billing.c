// SPDX-License-Identifier: GPL-2.0-only
/*
 * A group is billed for the CPU time of its threads. That is entitled or borrowed
 * in the proportion in which the cores that it has are.
 *
 * Borrowers use the cores that nobody is entitled to first. The rest of what they
 * borrow is lent, by all groups in proportion to the entitlement that they leave
 * unused. The lend clock has what one unused core has lent so far.
 */
#include "billing.h"

static struct {
	u64 lend_clock;
	u32 usable, entitled, unused, borrowed;
} muxq_ledger;

/**
 * muxq_bill_use() - bill a group
 * @group: the group
 * @ns: CPU time
 * @cores: how many it was spread over
 */
void muxq_bill_use(struct muxq_group *group, u64 ns, u32 cores)
{
	u32 spare = muxq_ledger.usable -
		    min(muxq_ledger.entitled, muxq_ledger.usable);
	u64 entitled;

	lockdep_assert_held(&muxq_sched_lock);
	cores = cores ?: 1;
	entitled = mul_u64_u32_div(ns, min(cores, group->share.entitlement),
				   cores);
	group->bill.entitled += entitled;
	group->bill.borrowed += ns - entitled;

	if (muxq_group_surplus(group) > 0 && muxq_ledger.unused &&
	    muxq_ledger.borrowed > spare)
		muxq_ledger.lend_clock += mul_u64_u32_div(
			ns - entitled, muxq_ledger.borrowed - spare,
			muxq_ledger.borrowed * muxq_ledger.unused);
}

/**
 * muxq_bill_worker() - bill a worker's group
 * @worker: the worker
 *
 * Linux counts CPU time at each tick and switch. What is since then comes next time.
 *
 * Return: the nanoseconds that it has run since the last call.
 */
u64 muxq_bill_worker(struct muxq_worker *worker)
{
	u64 used = muxq_runtime(worker->task) - worker->billed_ns;
	struct muxq_group *group = worker->team->group;

	worker->billed_ns += used;
	if (used && !muxq_is_in_job(worker))
		muxq_bill_use(group, used,
			      group->cores - group->napping + !!group->napping);
	return used;
}

/**
 * muxq_bill_stray() - bill a stray, and put off the next guest if it is in the way
 * @worker: a stray of a group
 */
void muxq_bill_stray(struct muxq_worker *worker)
{
	u64 now, used = muxq_bill_worker(worker);
	struct muxq_team *team = worker->team;
	struct muxq_group *host;

	if (!used)
		return;
	host = muxq_holding_group(task_cpu(worker->task));
	if (!host || host == team->group)
		return;
	now = ktime_get_ns();
	team->next_guest = min(max(team->next_guest, now) +
				       muxq_intruder_pause(used, used),
			       now + NSEC_PER_SEC);
}

static void muxq_ledger_count(const struct muxq_group *group, int sign)
{
	int surplus = muxq_group_surplus(group);

	muxq_ledger.entitled += sign * group->share.entitlement;
	muxq_ledger.borrowed += sign * max(surplus, 0);
	muxq_ledger.unused += sign * max(-surplus, 0);
}

/**
 * muxq_bill_change() - settle what a group has lent, and change what it has
 * @group: the group
 * @cores: how many it holds from now on
 * @entitlement: how many it is entitled to from now on
 */
void muxq_bill_change(struct muxq_group *group, u32 cores, u32 entitlement)
{
	struct muxq_bill *bill = &group->bill;

	lockdep_assert_held(&muxq_sched_lock);
	bill->lent += (muxq_ledger.lend_clock - bill->lend_clock) *
		      max(-muxq_group_surplus(group), 0);
	bill->lend_clock = muxq_ledger.lend_clock;

	muxq_ledger_count(group, -1);
	group->cores = cores;
	group->share.entitlement = entitlement;
	muxq_ledger_count(group, 1);
}

/**
 * muxq_bill_resize() - note how many cores there are from now on
 * @usable: how many
 */
void muxq_bill_resize(u32 usable)
{
	muxq_ledger.usable = usable;
}

u32 muxq_total_entitlement(void)
{
	return muxq_ledger.entitled;
}

bool muxq_any_borrowed(void)
{
	return muxq_ledger.borrowed;
}
