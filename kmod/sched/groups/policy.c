// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How many cores each group gets, and which. */
#include "policy.h"

static u32 muxq_want(const struct muxq_claim *claim, bool entitled, u32 cores)
{
	u32 limit = claim->wanted;

	if (entitled)
		limit = min(limit, claim->entitlement);
	return min(limit - claim->share, cores);
}

/*
 * One round: raises all shares together until the cores or the wants run out.
 * Cores that will not go round are favours. Returns how many are left.
 */
static u32 muxq_fill(struct muxq_board *board, bool entitled, u32 cores)
{
	u32 i, hungry, level = 0, left = cores;

	memset(board->levels, 0, (cores + 1) * sizeof(*board->levels));
	for (i = 0; i < board->nr_claims; i++)
		board->levels[muxq_want(board->claims[i], entitled, cores)]++;

	hungry = board->nr_claims - board->levels[0];
	while (hungry && left >= hungry) {
		left -= hungry;
		hungry -= board->levels[++level];
	}

	for (i = 0; i < board->nr_claims; i++) {
		struct muxq_claim *claim = board->claims[i];
		u32 want = muxq_want(claim, entitled, cores);

		claim->share += min(want, level);
		if (want > level && left) {
			claim->share++;
			claim->favoured = true;
			left--;
		}
	}
	return left;
}

static void muxq_assign(struct muxq_board *board, u32 cpu,
			struct muxq_claim *claim)
{
	__clear_bit(cpu, board->loose);
	board->owners[cpu] = claim;
	claim->placed++;
}

/* Gives out loose cores, first to whoever had them. */
static void muxq_place(struct muxq_board *board, bool beyond_share)
{
	struct muxq_claim *claim;
	u32 i, cpu;

	for (i = 0; beyond_share && i < board->nr_claims; i++)
		board->claims[i]->share = board->claims[i]->wanted;

	for_each_set_bit(cpu, board->loose, board->nr_cpus) {
		claim = board->owners[cpu];
		if (claim && claim->placed < claim->share &&
		    test_bit(cpu, claim->cpus))
			muxq_assign(board, cpu, claim);
	}
	for (i = 0; i < board->nr_claims; i++) {
		claim = board->claims[i];
		if (claim->placed >= claim->share)
			continue;
		for_each_and_bit(cpu, board->loose, claim->cpus,
				 board->nr_cpus) {
			muxq_assign(board, cpu, claim);
			if (claim->placed == claim->share)
				break;
		}
	}
}

static s64 muxq_surplus(const struct muxq_claim *claim)
{
	return (s64)claim->placed - claim->entitlement;
}

/*
 * For a group that may use none of the loose cores: takes one from a group that
 * may, or else from the one that is best off. Returns whether it could.
 */
static bool muxq_displace(struct muxq_board *board, struct muxq_claim *claim)
{
	struct muxq_claim *victim = claim;
	u32 cpu, best = 0, spare = board->nr_cpus;

	for_each_and_bit(cpu, board->usable, claim->cpus, board->nr_cpus) {
		struct muxq_claim *owner = board->owners[cpu];

		if (test_bit(cpu, board->loose)) {
			muxq_assign(board, cpu, claim);
			return true;
		}
		if (owner == claim || test_bit(cpu, board->taken))
			continue;
		spare = find_next_and_bit(board->loose, owner->cpus,
					  board->nr_cpus, 0);
		if (spare < board->nr_cpus ||
		    muxq_surplus(owner) > muxq_surplus(victim)) {
			victim = owner;
			best = cpu;
		}
		if (spare < board->nr_cpus)
			break;
	}
	if (victim == claim)
		return false;

	victim->placed--;
	muxq_assign(board, best, claim);
	__set_bit(best, board->taken);
	if (spare < board->nr_cpus)
		muxq_assign(board, spare, victim);
	else
		claim->favoured = true;
	return true;
}

static void muxq_favoured_go_last(struct muxq_board *board)
{
	u32 i, kept = 0, moved = 0;

	for (i = 0; i < board->nr_claims; i++) {
		struct muxq_claim *claim = board->claims[i];

		/* A share that found no core was no favour. */
		if (claim->favoured && claim->placed)
			board->favoured[moved++] = claim;
		else
			board->claims[kept++] = claim;
	}
	memcpy(board->claims + kept, board->favoured,
	       moved * sizeof(*board->claims));
}

/**
 * muxq_allot() - share out the cores for one period
 * @board: the cores and the claims
 *
 * Round one meets demand up to entitlement, and round two shares the rest
 * equally. A core changes hands only if its owner has more than its share.
 *
 * The cost is linear in cores and in claims. Only a claim that is kept off some
 * cores can cost a further pass over them.
 */
void muxq_allot(struct muxq_board *board)
{
	u32 i, cpu, cores = bitmap_weight(board->usable, board->nr_cpus);
	struct muxq_claim *claim;

	for (i = 0; i < board->nr_claims; i++) {
		claim = board->claims[i];
		claim->wanted = claim->demand;
		if (claim->wanted)
			claim->wanted = min_t(
				u32, claim->wanted,
				bitmap_weight_and(claim->cpus, board->usable,
						  board->nr_cpus));
		claim->share = 0;
		claim->placed = 0;
		claim->favoured = false;
	}
	muxq_fill(board, false, muxq_fill(board, true, cores));

	bitmap_copy(board->loose, board->usable, board->nr_cpus);
	bitmap_zero(board->taken, board->nr_cpus);
	muxq_place(board, false);
	for (i = 0; i < board->nr_claims; i++) {
		claim = board->claims[i];
		while (claim->placed < claim->share &&
		       muxq_displace(board, claim))
			;
	}
	if (!bitmap_empty(board->loose, board->nr_cpus))
		muxq_place(board, true);

	for (cpu = 0; cpu < board->nr_cpus; cpu++)
		if (test_bit(cpu, board->loose) ||
		    !test_bit(cpu, board->usable))
			board->owners[cpu] = NULL;
	muxq_favoured_go_last(board);
}

/* What is less than one part in this of a CPU does not count. */
#define MUXQ_TRIFLE 16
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
	u64 used =
		div64_u64(used_ns + elapsed_ns - elapsed_ns / MUXQ_TRIFLE - 1,
			  elapsed_ns);

	used = min_t(u64, used, entitlement);
	return max_t(u64, runnable, used);
}

/**
 * muxq_intruder_pause() - how long to stop those who have run on others' cores
 * @used_ns: their CPU time there
 * @elapsed_ns: over how long
 *
 * They are left a trifle, so that they never starve.
 *
 * Return: nanoseconds, or 0 if they have had no more than that.
 */
u64 muxq_intruder_pause(u64 used_ns, u64 elapsed_ns)
{
	u64 due = min(used_ns, elapsed_ns) * MUXQ_TRIFLE;

	if (due <= elapsed_ns)
		return 0;
	return min(due - elapsed_ns, MUXQ_PAUSE_MAX_NS);
}
