// SPDX-License-Identifier: MIT
/*
 * CPU 1 has no tick, so Linux counts the time of a lone task there once a second.
 * The group "a" is entitled to that CPU. The test itself keeps off it.
 */
#include <kselftest_harness.h>

#include "service.h"
#include "tenant.h"

#define WATCH (3000 * MS)
/* Many periods, and far less than a second. */
#define LAG (300 * MS)

FIXTURE(tickless){};

FIXTURE_SETUP(tickless)
{
	tenant_make("one");
	tenant_write("one", "cpuset.cpus", "1");
	ASSERT_EQ(0, set_cores(2, 0) | set_group("a", 1, 0));
}

FIXTURE_TEARDOWN_PARENT(tickless)
{
	tenant_remove("one");
	tenants_end();
	forget_groups();
	forget_gangs();
}

static int follow(const char *tenant, struct muxq_follow args)
{
	args.cgroup = tenant_open(tenant, ".", O_RDONLY);
	return administer(MUXQ_IOC_FOLLOW, &args);
}

/* Returns the longest time for which the bill of "a" stands still. */
static int64_t longest_lag(void)
{
	int64_t start = now_ns(), changed = start, longest = 0;
	long bill = 0;

	for (int64_t now = start; now - start < WATCH; now = now_ns()) {
		long before = bill;

		bill = group_figure("a", "entitled_ns");
		if (bill != before)
			changed = now;
		if (now - changed > longest)
			longest = now - changed;
		pause_ns(10 * MS);
	}
	return longest;
}

TEST_F(tickless, a_worker_is_billed_as_it_runs_and_keeps_its_core)
{
	struct service service;
	struct job *job;
	int64_t bill;
	pid_t worker;

	service_start(&service, "a", 0, 1);
	pin_to(0);
	job = job_start(&service);
	worker = job->tid;
	EXPECT_GT(LAG, longest_lag());
	EXPECT_EQ(1, group_figure("a", "cores"));

	job_finish(job);
	eventually(!group_figure("a", "cores"));
	bill = group_figure("a", "entitled_ns");
	EXPECT_GE(read_key("", "/proc/%d/schedstat", worker) + 20 * MS, bill);
}

TEST_F(tickless, a_job_is_billed_as_it_runs_and_borrows_nothing)
{
	pin_to(0);
	ASSERT_EQ(0, follow("one", (struct muxq_follow){ "a" }));
	tenant_spin("one");
	eventually(group_figure("a", "cores"));
	EXPECT_GT(LAG, longest_lag());
	EXPECT_GT(LAG, group_figure("a", "borrowed_ns"));

	tenant_write("one", "cgroup.freeze", "1");
	eventually(!group_figure("a", "demand"));
	pause_ns(QUIET);
	EXPECT_GT(20 * MS,
		  labs(group_figure("a", "entitled_ns") +
		       group_figure("a", "borrowed_ns") - tenant_usage("one")));
}

static bool gang_is_idle(void)
{
	int fd = open("/sys/kernel/muxq/gangs/a/state", O_RDONLY);
	char text[16] = "";

	must(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return !strcmp(text, "idle\n");
}

TEST_F(tickless, a_gang_is_idle_only_when_its_job_is)
{
	int idle = 0;
	pid_t job;

	pin_to(0);
	make_two_gangs(MUXQ_SLOT_DEFAULT_US, 0);
	job = tenant_spin("one");
	ASSERT_EQ(0, follow("one", (struct muxq_follow){ "", "a" }));
	for (int64_t start = now_ns(); now_ns() - start < WATCH; pause_ns(MS))
		idle += gang_is_idle();
	EXPECT_EQ(0, idle);

	kill(job, SIGSTOP);
	eventually(gang_is_idle());
	kill(job, SIGCONT);
	within(LAG, !gang_is_idle());
}

TEST_HARNESS_MAIN
