// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How many cores each group gets, and which. */
#include "policy.h"

static u32 muxq_want(const struct muxq_share *share, bool entitled, u32 cores)
{
	u32 limit = share->wanted;

	if (entitled)
		limit = min(limit, share->entitlement);
	return min(limit - share->target, cores);
}

/*
 * One round: raises all shares together until the cores or the wants run out.
 * Cores that will not go round are favours. Returns how many are left.
 */
static u32 muxq_fill(struct muxq_allotment *allot, bool entitled, u32 cores)
{
	u32 i, wanting, level = 0, left = cores;

	memset(allot->levels, 0, (cores + 1) * sizeof(*allot->levels));
	for (i = 0; i < allot->nr_shares; i++)
		allot->levels[muxq_want(allot->shares[i], entitled, cores)]++;

	wanting = allot->nr_shares - allot->levels[0];
	while (wanting && left >= wanting) {
		left -= wanting;
		wanting -= allot->levels[++level];
	}

	for (i = 0; i < allot->nr_shares; i++) {
		struct muxq_share *share = allot->shares[i];
		u32 want = muxq_want(share, entitled, cores);

		share->target += min(want, level);
		if (want > level && left) {
			share->target++;
			share->favoured = true;
			left--;
		}
	}
	return left;
}

static void muxq_assign(struct muxq_allotment *allot, u32 cpu,
			struct muxq_share *share)
{
	__clear_bit(cpu, allot->loose);
	allot->owners[cpu] = share;
	share->placed++;
}

/* Gives out loose cores, first to whoever had them. */
static void muxq_place(struct muxq_allotment *allot, bool beyond_share)
{
	struct muxq_share *share;
	u32 i, cpu;

	for (i = 0; beyond_share && i < allot->nr_shares; i++)
		allot->shares[i]->target = allot->shares[i]->wanted;

	for_each_set_bit(cpu, allot->loose, allot->nr_cpus) {
		share = allot->owners[cpu];
		if (share && share->placed < share->target &&
		    test_bit(cpu, share->cpus))
			muxq_assign(allot, cpu, share);
	}
	for (i = 0; i < allot->nr_shares; i++) {
		share = allot->shares[i];
		if (share->placed >= share->target)
			continue;
		for_each_and_bit(cpu, allot->loose, share->cpus,
				 allot->nr_cpus) {
			muxq_assign(allot, cpu, share);
			if (share->placed == share->target)
				break;
		}
	}
}

static s64 muxq_surplus(const struct muxq_share *share)
{
	return (s64)share->placed - share->entitlement;
}

/*
 * For a group that may use none of the loose cores: takes one from a group that
 * may, or else from the one that is best off. Returns whether it could.
 */
static bool muxq_displace(struct muxq_allotment *allot,
			  struct muxq_share *share)
{
	struct muxq_share *victim = share;
	u32 cpu, best = 0, spare = allot->nr_cpus;

	for_each_and_bit(cpu, allot->usable, share->cpus, allot->nr_cpus) {
		struct muxq_share *owner = allot->owners[cpu];

		if (test_bit(cpu, allot->loose)) {
			muxq_assign(allot, cpu, share);
			return true;
		}
		if (owner == share || test_bit(cpu, allot->taken))
			continue;
		spare = find_next_and_bit(allot->loose, owner->cpus,
					  allot->nr_cpus, 0);
		if (spare < allot->nr_cpus ||
		    muxq_surplus(owner) > muxq_surplus(victim)) {
			victim = owner;
			best = cpu;
		}
		if (spare < allot->nr_cpus)
			break;
	}
	if (victim == share)
		return false;

	victim->placed--;
	muxq_assign(allot, best, share);
	__set_bit(best, allot->taken);
	if (spare < allot->nr_cpus)
		muxq_assign(allot, spare, victim);
	else
		share->favoured = true;
	return true;
}

static void muxq_favoured_go_last(struct muxq_allotment *allot)
{
	u32 i, kept = 0, moved = 0;

	for (i = 0; i < allot->nr_shares; i++) {
		struct muxq_share *share = allot->shares[i];

		/* A share that found no core was no favour. */
		if (share->favoured && share->placed)
			allot->favoured[moved++] = share;
		else
			allot->shares[kept++] = share;
	}
	memcpy(allot->shares + kept, allot->favoured,
	       moved * sizeof(*allot->shares));
}

/**
 * muxq_allot() - share out the cores for one period
 * @allot: the cores and the shares
 *
 * Round one meets demand up to entitlement, and round two shares the rest
 * equally. A core changes hands only if its owner has more than its share.
 *
 * The cost is linear in cores and in groups. Only a group that is kept off some
 * cores can cost a further pass over them.
 */
void muxq_allot(struct muxq_allotment *allot)
{
	u32 i, cpu, cores = bitmap_weight(allot->usable, allot->nr_cpus);
	struct muxq_share *share;

	for (i = 0; i < allot->nr_shares; i++) {
		share = allot->shares[i];
		share->wanted = share->demand;
		if (share->wanted)
			share->wanted = min_t(
				u32, share->wanted,
				bitmap_weight_and(share->cpus, allot->usable,
						  allot->nr_cpus));
		share->target = 0;
		share->placed = 0;
		share->favoured = false;
	}
	muxq_fill(allot, false, muxq_fill(allot, true, cores));

	bitmap_copy(allot->loose, allot->usable, allot->nr_cpus);
	bitmap_zero(allot->taken, allot->nr_cpus);
	muxq_place(allot, false);
	for (i = 0; i < allot->nr_shares; i++) {
		share = allot->shares[i];
		while (share->placed < share->target &&
		       muxq_displace(allot, share))
			;
	}
	if (!bitmap_empty(allot->loose, allot->nr_cpus))
		muxq_place(allot, true);

	for (cpu = 0; cpu < allot->nr_cpus; cpu++)
		if (test_bit(cpu, allot->loose) ||
		    !test_bit(cpu, allot->usable))
			allot->owners[cpu] = NULL;
	muxq_favoured_go_last(allot);
}

/* What is less than one part in this of a CPU does not count. */
#define MUXQ_NEGLIGIBLE 16
#define MUXQ_PAUSE_MAX_NS 500000000ULL

/**
 * muxq_job_demand() - how many cores a cgroup asks for
 * @runnable: its runnable threads, at one moment
 * @used_ns: its CPU time lately
 * @elapsed_ns: over how long
 * @entitlement: its group's
 *
 * A server is mostly between requests at any one moment. So within its entitlement
 * it keeps the cores that it has been using.
 *
 * Return: cores.
 */
u32 muxq_job_demand(u32 runnable, u64 used_ns, u64 elapsed_ns, u32 entitlement)
{
	u64 used = div64_u64(used_ns + elapsed_ns -
				     elapsed_ns / MUXQ_NEGLIGIBLE - 1,
			     elapsed_ns);

	used = min_t(u64, used, entitlement);
	return max_t(u64, runnable, used);
}

/**
 * muxq_intruder_pause() - how long to stop those who have run on others' cores
 * @used_ns: their CPU time there
 * @elapsed_ns: over how long
 *
 * They are left a negligible part, so that they never starve.
 *
 * Return: nanoseconds, or 0 if they have had no more than that.
 */
u64 muxq_intruder_pause(u64 used_ns, u64 elapsed_ns)
{
	u64 due = min(used_ns, elapsed_ns) * MUXQ_NEGLIGIBLE;

	if (due <= elapsed_ns)
		return 0;
	return min(due - elapsed_ns, MUXQ_PAUSE_MAX_NS);
}
