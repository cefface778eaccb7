// SPDX-License-Identifier: GPL-2.0-only
/*
 * Core time. A bill is settled whenever its group gains or loses a core, so it is
 * exact to the clock.
 *
 * Borrowers use the cores that nobody is entitled to first. The rest of what they
 * borrow is lent, by all groups in proportion to the entitlement that they leave
 * unused. The lend clock runs at the rate at which one unused core is lent.
 */
#include <linux/ktime.h>

#include "sched.h"

static struct {
	u64 now, lend_clock;
	u32 usable, entitled, unused, borrowed;
} muxq_ledger;

static void muxq_ledger_advance(void)
{
	u64 now = ktime_get_ns();
	u32 unclaimed = muxq_ledger.usable -
			min(muxq_ledger.entitled, muxq_ledger.usable);

	lockdep_assert_held(&muxq_sched.lock);
	if (muxq_ledger.borrowed > unclaimed && muxq_ledger.unused)
		muxq_ledger.lend_clock += mul_u64_u32_div(
			now - muxq_ledger.now, muxq_ledger.borrowed - unclaimed,
			muxq_ledger.unused);
	muxq_ledger.now = now;
}

static void muxq_ledger_count(const struct muxq_group *group, int sign)
{
	int surplus = muxq_group_surplus(group);

	muxq_ledger.entitled += sign * group->claim.entitlement;
	muxq_ledger.borrowed += sign * max(surplus, 0);
	muxq_ledger.unused += sign * max(-surplus, 0);
}

/**
 * muxq_bill_change() - settle a group's bill, and change what it is billed for
 * @group: the group
 * @cores: how many it holds from now on
 * @entitlement: how many it is entitled to from now on
 */
void muxq_bill_change(struct muxq_group *group, u32 cores, u32 entitlement)
{
	u32 entitled = min(group->cores, group->claim.entitlement);
	struct muxq_bill *bill = &group->bill;
	u64 elapsed;

	muxq_ledger_advance();
	elapsed = muxq_ledger.now - bill->settled_at;
	bill->entitled += elapsed * entitled;
	bill->borrowed += elapsed * (group->cores - entitled);
	bill->lent += (muxq_ledger.lend_clock - bill->lend_clock) *
		      (group->claim.entitlement - entitled);
	bill->settled_at = muxq_ledger.now;
	bill->lend_clock = muxq_ledger.lend_clock;

	muxq_ledger_count(group, -1);
	group->cores = cores;
	group->claim.entitlement = entitlement;
	muxq_ledger_count(group, 1);
}

/**
 * muxq_bill_resize() - note how many cores there are from now on
 * @usable: how many
 */
void muxq_bill_resize(u32 usable)
{
	muxq_ledger_advance();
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
