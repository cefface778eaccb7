// SPDX-License-Identifier: MIT
/* Counts, by lockdep's tracepoint, how often scheduled workers take the machine's lock. */
#include <kselftest_harness.h>

#include "service.h"

#define ACQUIRE TRACING "events/lock/lock_acquire/"
#define SLEEPS 300

FIXTURE(locks){};

FIXTURE_SETUP(locks)
{
	ASSERT_EQ(0, set_cores(3, LONG_PERIOD_US) | set_group("a", 1, 0));
	make_two_gangs(MUXQ_SLOT_MAX_US, 0);
}

FIXTURE_TEARDOWN_PARENT(locks)
{
	write_file(ACQUIRE "enable", "0");
	forget_groups();
	forget_gangs();
}

static long locks_in_sleeps(struct muxq *q)
{
	struct service service = { q };
	long before = traced_events(), wakeups;

	service_staff(&service, 1);
	write_file(ACQUIRE "filter", "name == \"muxq_sched_lock\"");
	write_file(ACQUIRE "enable", "1");
	wakeups = fdinfo(q, "worker_wakeups");
	while (fdinfo(q, "worker_wakeups") < wakeups + SLEEPS)
		job_finish(job_start(&service));
	write_file(ACQUIRE "enable", "0");
	service_stop(&service);
	return traced_events() - before;
}

TEST_F(locks, a_worker_of_a_group_sleeps_without_it)
{
	long locks = locks_in_sleeps(open_queue(.group = "a"));

	ASSERT_LT(0, locks);
	ASSERT_GT(SLEEPS, locks);
}

TEST_F(locks, a_worker_of_a_gang_sleeps_without_it)
{
	long locks = locks_in_sleeps(open_queue(.gang = "a"));

	ASSERT_LT(0, locks);
	ASSERT_GT(SLEEPS, locks);
}

TEST_HARNESS_MAIN
