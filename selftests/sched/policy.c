// SPDX-License-Identifier: MIT
/* The policy's properties, on machines far larger than a guest. It needs no module. */
#include <kselftest_harness.h>

#include "bitmap.h"
#include "helpers.h"

#include "../../kmod/sched/gangs/rank.c"
#include "../../kmod/sched/groups/policy.c"

#define CORES 256
#define GROUPS 1000
#define WORDS (CORES / 64)

struct machine {
	struct muxq_allotment allot;
	struct muxq_share groups[GROUPS];
	unsigned long cpus[GROUPS][WORDS], usable[WORDS];
	struct muxq_share *owners[CORES], *order[GROUPS], *favoured[GROUPS];
	u32 levels[CORES + 1], held[GROUPS];
	unsigned long loose[WORDS], taken[WORDS];
	u32 cores, moves;
};

static struct machine m;

static u32 below(u32 limit)
{
	return random() % limit;
}

static void set_up(u32 cores, u32 groups)
{
	memset(&m, 0, sizeof(m));
	m.allot = (struct muxq_allotment){ cores,    m.usable, m.owners,
					   m.order,  groups,   m.favoured,
					   m.levels, m.loose,  m.taken };
	m.cores = cores;
	for (u32 cpu = 0; cpu < cores; cpu++)
		__set_bit(cpu, m.usable);
	for (u32 i = 0; i < groups; i++) {
		memset(m.cpus[i], 0xff, sizeof(m.cpus[i]));
		m.groups[i].cpus = m.cpus[i];
		m.order[i] = &m.groups[i];
	}
}

/* Half are small, where the corners are, and one in eight is the largest. */
static void set_up_at_random(int trial)
{
	if (trial % 8 == 0)
		set_up(CORES, GROUPS);
	else if (trial % 2)
		set_up(1 + below(8), 1 + below(8));
	else
		set_up(1 + below(CORES), 1 + below(GROUPS));
	for (u32 left = below(m.cores + 1); left; left--)
		m.groups[below(min(m.allot.nr_shares, 1 + below(64)))]
			.entitlement++;
}

static void vary_demand(void)
{
	u32 one_in = 1 + below(m.allot.nr_shares), most = 1 + below(m.cores);

	for (u32 i = 0; i < m.allot.nr_shares; i++)
		if (below(2))
			m.groups[i].demand = below(one_in) ? 0 :
							     below(most + 2);
}

/* Runs a period, and counts who holds what and the cores that changed hands. */
static void period(void)
{
	struct muxq_share *before[CORES];

	memcpy(before, m.owners, sizeof(before));
	muxq_allot(&m.allot);
	memset(m.held, 0, sizeof(m.held));
	m.moves = 0;
	for (u32 cpu = 0; cpu < m.allot.nr_cpus; cpu++) {
		m.moves += before[cpu] && before[cpu] != m.owners[cpu];
		if (!m.owners[cpu])
			continue;
		must(test_bit(cpu, m.usable));
		must(test_bit(cpu, m.owners[cpu]->cpus));
		m.held[m.owners[cpu] - m.groups]++;
	}
	for (u32 i = 0; i < m.allot.nr_shares; i++)
		must(m.held[i] <= m.groups[i].demand);
}

static bool idle_core_beside_demand(void)
{
	unsigned long idle[WORDS] = {};

	for (u32 cpu = 0; cpu < m.allot.nr_cpus; cpu++)
		if (!m.owners[cpu] && test_bit(cpu, m.usable))
			__set_bit(cpu, idle);
	for (u32 i = 0; i < m.allot.nr_shares; i++)
		if (m.held[i] < m.groups[i].demand &&
		    bitmap_weight_and(idle, m.cpus[i], CORES))
			return true;
	return false;
}

TEST(entitlement_is_met_and_the_rest_is_shared_with_no_needless_move)
{
	srandom(test_seed());
	for (int round = 0; round < 2000; round++) {
		int most_borrowed = 0, least_below_demand = CORES;
		u32 before[GROUPS], lost = 0;

		if (round % 10 == 0)
			set_up_at_random(round / 10);
		vary_demand();
		memcpy(before, m.held, sizeof(before));
		period();

		for (u32 i = 0; i < m.allot.nr_shares; i++) {
			struct muxq_share *group = &m.groups[i];
			int borrowed = m.held[i] - group->entitlement;

			ASSERT_GE(m.held[i],
				  min(group->demand, group->entitlement));
			most_borrowed = max(most_borrowed, borrowed);
			if (m.held[i] < min(group->demand, m.cores))
				least_below_demand =
					min(least_below_demand, borrowed);
			lost += before[i] - min(before[i], m.held[i]);
		}
		ASSERT_LE(most_borrowed, least_below_demand + 1);
		ASSERT_FALSE(idle_core_beside_demand());
		ASSERT_EQ(lost, m.moves);
	}
}

TEST(a_steady_load_that_divides_evenly_moves_nothing)
{
	set_up(CORES, 16);
	for (int i = 0; i < 16; i++)
		m.groups[i].demand = CORES;
	for (int round = 0; round < 50; round++) {
		period();
		ASSERT_EQ(0, m.moves);
	}
}

TEST(nobody_starves_while_others_come_and_go)
{
	srandom(test_seed());
	for (int trial = 0; trial < 16; trial++) {
		u32 waited[GROUPS] = {}, spare, groups;

		set_up_at_random(trial);
		groups = m.allot.nr_shares;
		spare = m.cores;
		for (u32 i = 0; i < groups; i++)
			spare -= m.groups[i].entitlement;

		for (u32 round = 0; spare && round < 3 * groups / spare + 20;
		     round++) {
			vary_demand();
			for (u32 i = 0; i < groups; i += 2)
				m.groups[i].demand = m.cores;
			period();
			for (u32 i = 0; i < groups; i += 2) {
				waited[i] = m.held[i] ? 0 : waited[i] + 1;
				ASSERT_LE(waited[i], groups / spare);
			}
		}
	}
}

TEST(cpusets_and_offline_cores_are_kept_to)
{
	srandom(test_seed());
	for (int round = 0; round < 1000; round++) {
		if (round % 10 == 0)
			set_up_at_random(round / 10);
		for (u32 word = 0; word < WORDS; word++)
			m.cpus[below(m.allot.nr_shares)][word] =
				random() << 33 ^ random();
		m.usable[0] ^= 1UL << below(min(m.cores, 64U));
		vary_demand();
		period();
		ASSERT_FALSE(idle_core_beside_demand());
	}
}

TEST(a_group_that_can_move_makes_room_for_one_that_cannot)
{
	set_up(2, 2);
	m.groups[0].entitlement = m.groups[1].entitlement = 1;
	m.groups[0].demand = m.groups[1].demand = 1;
	m.cpus[1][0] = 1;
	m.owners[0] = &m.groups[0];
	period();
	ASSERT_TRUE(m.owners[0] == &m.groups[1] && m.owners[1] == &m.groups[0]);
}

TEST(groups_confined_to_one_core_alternate)
{
	u32 periods[3] = {};

	set_up(8, 3);
	for (int i = 0; i < 3; i++) {
		m.groups[i].demand = 1;
		m.cpus[i][0] = 4;
	}
	for (int round = 0; round < 30; round++) {
		period();
		periods[m.owners[2] - m.groups]++;
	}
	for (int i = 0; i < 3; i++)
		ASSERT_GE(periods[i], 9);
}

static long steps_for(u32 cores, u32 groups)
{
	long before = bitmap_steps;

	set_up(cores, groups);
	for (int round = 0; round < 20; round++) {
		for (u32 i = 0; i < groups; i++)
			m.groups[i].demand = 1 + below(cores);
		muxq_allot(&m.allot);
	}
	return bitmap_steps - before;
}

TEST(the_cost_grows_linearly)
{
	long small = steps_for(CORES / 8, GROUPS / 8);

	ASSERT_LE(steps_for(CORES, GROUPS), 9 * small);
}

TEST(a_job_asks_for_its_runnable_threads_or_the_entitled_cores_that_it_uses)
{
	ASSERT_EQ(5, muxq_job_demand(5, 10 * MS, 10 * MS, 2));
	ASSERT_EQ(2, muxq_job_demand(0, 40 * MS, 10 * MS, 2));
	ASSERT_EQ(1, muxq_job_demand(0, 10 * MS + 1, 10 * MS, 2));
	ASSERT_EQ(1, muxq_job_demand(0, MS, 10 * MS, 2));
	ASSERT_EQ(0, muxq_job_demand(0, MS / 2, 10 * MS, 2));
	ASSERT_EQ(0, muxq_job_demand(0, MS, 10 * MS, 0));
	ASSERT_EQ(0, muxq_job_demand(0, 0, 1, 2));
}

TEST(an_intruder_runs_for_a_sixteenth_of_the_time_and_never_waits_long)
{
	ASSERT_EQ(0, muxq_intruder_pause(MS, 16 * MS));
	ASSERT_EQ(70 * MS, muxq_intruder_pause(5 * MS, 10 * MS));
	ASSERT_EQ(150 * MS, muxq_intruder_pause(640 * MS, 10 * MS));
	ASSERT_EQ(500 * MS, muxq_intruder_pause(1000 * MS, 1000 * MS));
}

static u64 rank_of(const char *name, u32 slot, u64 number)
{
	return muxq_gang_rank(muxq_name_hash(name), slot, number, 8);
}

TEST(a_gang_has_its_own_slot_and_an_even_chance_of_an_empty_one)
{
	int first = 0, empty = 0;

	for (u64 number = 17000000000; number < 17000008000; number++) {
		bool ahead = rank_of("job1", 0, number) >
			     rank_of("job2", 9, number);

		if (number % 8 < 2) {
			ASSERT_EQ(number % 8 == 0, ahead);
		} else {
			first += ahead;
			empty++;
		}
	}
	ASSERT_GT(empty / 20, abs(first - empty / 2));
}

/* Machines with different releases must agree. */
TEST(the_order_of_gangs_never_changes)
{
	ASSERT_EQ(0xf6a8fef21344c92e, rank_of("job1", 3, 17000000003));
}

TEST_HARNESS_MAIN
