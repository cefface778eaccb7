// SPDX-License-Identifier: MIT
/*
 * Groups and gangs that follow cgroups, whose programs know nothing of muxq. The
 * group "a" is entitled to the one managed core, CPU 1, and "b" to none.
 */
#include <kselftest_harness.h>

#include "raw.h"
#include "service.h"
#include "tenant.h"

FIXTURE(jobs){};

FIXTURE_SETUP(jobs)
{
	ASSERT_EQ(0, set_cores(2, 0));
	ASSERT_EQ(0, set_group("a", 1, 0) | set_group("b", 0, 0));
	tenant_make("one");
	tenant_make("two");
}

FIXTURE_TEARDOWN_PARENT(jobs)
{
	tenant_remove("one/inner");
	tenant_remove("one/other");
	tenant_remove("one");
	tenant_remove("two");
	tenants_end();
	forget_groups();
	forget_gangs();
}

static int follow(const char *tenant, struct muxq_follow args)
{
	int err;

	args.cgroup = tenant_open(tenant, ".", O_RDONLY);
	err = administer(MUXQ_IOC_FOLLOW, &args);
	close(args.cgroup);
	return err;
}

#define follow(tenant, ...) follow(tenant, (struct muxq_follow){ __VA_ARGS__ })

static int64_t billed(const char *group)
{
	return group_figure(group, "entitled_ns") +
	       group_figure(group, "borrowed_ns");
}

TEST_F(jobs, all_threads_are_counted_confined_and_billed)
{
	pid_t threads[3];
	int64_t used;

	ASSERT_EQ(0, follow("one", "a"));
	tenant_make("one/inner");
	for (int i = 0; i < 3; i++)
		threads[i] = tenant_spin(i ? "one" : "one/inner");
	eventually(group_figure("a", "demand") == 3 &&
		   group_figure("a", "workers") == 3 &&
		   group_figure("a", "cores") == 1);
	for (int i = 0; i < 3; i++)
		eventually(cpus_of(threads[i]) == 2);

	eventually(tenant_usage("one") > 300 * MS);
	tenant_write("one", "cgroup.freeze", "1");
	eventually(!group_figure("a", "cores") && !group_figure("a", "demand"));
	eventually((used = tenant_usage("one"), billed("a") == used));

	ASSERT_EQ(0, follow("one", .flags = MUXQ_FOLLOW_STOP));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(3, cpus_of(threads[i]));
	ASSERT_EQ(1, tenant_figure("one", "cgroup.freeze", ""));
}

TEST_F(jobs, a_core_is_lent_taken_back_and_lent_again)
{
	pid_t borrower = tenant_spin("two"), owner;

	ASSERT_EQ(0, follow("one", "a") | follow("two", "b"));
	eventually(cpus_of(borrower) == 2 && group_figure("a", "lent_ns"));
	owner = tenant_spin("one");
	eventually(cpus_of(owner) == 2 && cpus_of(borrower) == 1);
	kill(owner, SIGKILL);
	eventually(cpus_of(borrower) == 2);
}

TEST_F(jobs, a_queue_takes_its_core_back_from_a_job_at_once)
{
	pid_t borrower = tenant_spin("two");
	struct service service;

	service_start(&service, "a", 0, 1);
	ASSERT_EQ(0, follow("two", "b"));
	eventually(group_figure("b", "cores") == 1);
	job_post(&service);
	ASSERT_EQ(1, group_figure("a", "cores"));
	eventually(cpus_of(borrower) == 1);
}

TEST_F(jobs, an_entitlement_holds_across_cgroups_and_nobody_starves)
{
	int64_t owner, intruder;

	tenant_write("two", "cpuset.cpus", "1");
	ASSERT_EQ(0, follow("one", "a") | follow("two", "b"));
	tenant_spin("one");
	tenant_spin("two");
	eventually(tenant_figure("two", "cgroup.events", "frozen "));
	owner = tenant_usage("one");
	intruder = tenant_usage("two");
	eventually(tenant_usage("two") > intruder + 100 * MS);
	ASSERT_LT(4 * (tenant_usage("two") - intruder),
		  tenant_usage("one") - owner);
}

TEST_F(jobs, a_cpuset_within_a_job_is_no_way_onto_another_s_core)
{
	ASSERT_EQ(0, follow("one", "b") | follow("two", "a"));
	tenant_write("one", "cgroup.subtree_control", "+cpuset");
	tenant_make("one/inner");
	tenant_make("one/other");
	tenant_write("one/inner", "cpuset.cpus", "1");
	if (!tenant_fork("one/other"))
		pause();
	tenant_spin("one/inner");
	tenant_spin("two");
	eventually(tenant_figure("one", "cgroup.events", "frozen "));
}

TEST_F(jobs, every_cpuset_holds_as_it_shrinks_and_grows)
{
	pid_t thread;

	ASSERT_EQ(0, follow("one", "a"));
	tenant_write("one", "cgroup.subtree_control", "+cpuset");
	tenant_make("one/inner");
	thread = tenant_spin("one/inner");
	for (int i = 0; i < 2; i++) {
		const char *limited = i ? "one" : "one/inner";

		eventually(cpus_of(thread) == 2);
		tenant_write(limited, "cpuset.cpus", "0");
		eventually(!group_figure("a", "cores"));
		pause_ns(4 * QUIET);
		ASSERT_EQ(1, cpus_of(thread));
		tenant_write(limited, "cpuset.cpus", "0-1");
	}
	eventually(cpus_of(thread) == 2);
}

/* As a login does: sshd forks, and the child moves to a cgroup of its own. */
TEST_F(jobs, a_process_that_leaves_a_job_has_its_cpus_back)
{
	pid_t moved, parent, child;
	int ends[2];

	/* Another cpuset would set its CPUs anew. */
	tenant_write(".", "cgroup.subtree_control", "-cpuset");
	ASSERT_EQ(0, follow("one", "a") | pipe(ends));
	moved = tenant_spin("one");
	parent = tenant_fork("one");
	if (!parent) {
		eventually(cpus_of(0) == 2);
		child = tenant_spin("two");
		must(write(ends[1], &child, sizeof(child)) > 0);
		pause();
	}
	ASSERT_LT(0, read(ends[0], &child, sizeof(child)));
	eventually(cpus_of(moved) == 2);
	write_file(TENANTS "two/cgroup.procs", "%d", moved);
	eventually(cpus_of(moved) == 3);
	eventually(cpus_of(child) == 3);
	ASSERT_EQ(2, cpus_of(parent));
}

TEST_F(jobs, a_throttled_job_lends_its_core)
{
	tenant_write("one", "cpu.max", "10000 1000000");
	ASSERT_EQ(0, follow("one", "a") | follow("two", "b"));
	tenant_spin("one");
	tenant_spin("two");
	eventually(group_figure("a", "lent_ns") > 1000 * MS);
	ASSERT_GE(tenant_usage("one"), billed("a") - 20 * MS);
}

TEST_F(jobs, a_throttled_worker_lends_its_core_and_pays_for_what_it_had)
{
	struct service service;

	tenant_write("one", "cpu.max", "10000 500000");
	ASSERT_EQ(0, follow("two", "b"));
	if (!tenant_fork("one")) {
		service_start(&service, "a", 0, 1);
		job_post(&service);
		pause();
	}
	eventually(group_figure("a", "entitled_ns") > 10 * MS);
	tenant_spin("two");
	eventually(group_figure("a", "lent_ns") > 1000 * MS);
	ASSERT_GE(tenant_usage("one"), billed("a") - 20 * MS);
}

/* service_start() would wait for the group to count one more. */
static void start_in_a_job(struct service *service)
{
	service->q = open_queue(.group = "a");
	service_staff(service, 1);
}

TEST_F(jobs, a_worker_in_a_job_is_not_billed_twice)
{
	struct service service;
	int64_t used, bill;

	ASSERT_EQ(0, follow("one", "a"));
	if (!tenant_fork("one")) {
		start_in_a_job(&service);
		job_post(&service);
		pause();
	}
	eventually(tenant_usage("one") > 500 * MS);
	used = tenant_usage("one");
	bill = billed("a");
	eventually(billed("a") > bill + 1000 * MS);
	ASSERT_LT(700 * MS, tenant_usage("one") - used);
}

TEST_F(jobs, a_worker_in_a_job_is_woken_at_once_and_keeps_none_of_its_cpus)
{
	struct service service;
	struct job *job;

	ASSERT_EQ(0, follow("one", "a"));
	tenant_spin("one");
	tenant_write("one", "cgroup.procs", "0");
	eventually(cpus_of(0) == 2 && group_figure("a", "cores"));
	start_in_a_job(&service);
	job_finish(job_start(&service));
	eventually(group_figure("a", "workers") == 3);
	ASSERT_EQ(0, set_cores(2, LONG_PERIOD_US));
	pause_ns(QUIET);
	job = job_post(&service);
	pause_ns(4 * QUIET);
	ASSERT_NE(0, job->tid);
	ASSERT_EQ(0, follow("one", .flags = MUXQ_FOLLOW_STOP));
	ASSERT_EQ(3, cpus_of(job->tid));
}

static int set_own_cgroup(const char *group, const char *path)
{
	struct muxq_group_config config = { .entitlement = 1,
					    .cgroup = (uintptr_t)path };

	memcpy(config.name, group, strlen(group));
	return administer(MUXQ_IOC_SET_GROUP, &config);
}

TEST_F(jobs, a_group_finds_its_own_cgroup_each_time_that_is_made)
{
	pid_t thread;

	ASSERT_EQ(-EINVAL, set_own_cgroup("a", "one"));
	ASSERT_EQ(0, set_own_cgroup("a", TENANTS "one"));
	for (int i = 0; i < 2; i++) {
		tenant_remove("one");
		eventually(!group_figure("a", "workers"));
		tenant_make("one");
		thread = tenant_spin("one");
		eventually(cpus_of(thread) == 2);
	}
	ASSERT_EQ(-EBUSY, follow("one", .flags = MUXQ_FOLLOW_STOP));
	ASSERT_EQ(0, remove_group("a"));
	ASSERT_EQ(3, cpus_of(thread));
}

static void try_as_a_tenant(void)
{
	must(follow("one", "mine") == -EACCES);
	must(follow("two", "a") == -EPERM);
	must(follow("two", "mine", .flags = MUXQ_FOLLOW_OWN) == -EACCES);
	must(follow("two", "mine") == 0);
	must(follow("two", .flags = MUXQ_FOLLOW_STOP) == -EPERM);
}

TEST_F(jobs, bad_requests_are_refused)
{
	ASSERT_EQ(0, set_group("mine", 0, NOBODY));
	ASSERT_EQ(0, chown(TENANTS "two/cgroup.freeze", NOBODY, -1));
	ASSERT_EQ(0, as_nobody(try_as_a_tenant));
	ASSERT_EQ(-EBUSY, remove_group("mine"));

	ASSERT_EQ(-EINVAL, follow("one"));
	ASSERT_EQ(-EINVAL, follow("one", "a", "a"));
	ASSERT_EQ(-EINVAL, follow("one", "a", .flags = 1U << 31));
	ASSERT_EQ(-EMEDIUMTYPE, follow("..", "a"));
	ASSERT_EQ(-ENOENT, follow("one", "c"));
	ASSERT_EQ(-ENOENT, follow("one", .flags = MUXQ_FOLLOW_STOP));
	tenant_make("one/inner");
	ASSERT_EQ(0, follow("one/inner", "a"));
	ASSERT_EQ(-EEXIST, follow("one", "b"));
	ASSERT_EQ(-EEXIST, follow("one/inner", "", "a"));
}

TEST_F(jobs, a_cgroup_that_was_made_for_a_job_goes_when_it_has_emptied)
{
	pid_t thread;

	ASSERT_EQ(0, follow("one", "a", .flags = MUXQ_FOLLOW_OWN));
	pause_ns(4 * QUIET);
	thread = tenant_spin("one");
	eventually(cpus_of(thread) == 2);
	kill(thread, SIGKILL);
	eventually(access(TENANTS "one", F_OK));
	ASSERT_EQ(0, remove_group("a"));
}

static void wait_for_turns(int count)
{
	long turns = sysfs("gangs/a/turns");

	eventually(sysfs("gangs/a/turns") >= turns + count);
}

TEST_F(jobs, a_gang_never_thaws_what_an_administrator_froze)
{
	int64_t used;

	make_two_gangs(20000, 0);
	ASSERT_EQ(0, follow("one", "", "a", .flags = MUXQ_CLOCK_SYNCHRONISED));
	ASSERT_EQ(1, sysfs("slots/synchronised"));
	ASSERT_EQ(0, follow("two", "", "b"));
	tenant_spin("one");
	tenant_spin("two");

	/* In the gang's slot and out of it. */
	for (int frozen = 0; frozen < 2; frozen++) {
		eventually(tenant_figure("one", "cgroup.events", "frozen ") ==
			   frozen);
		ASSERT_EQ(0, tenant_figure("one", "cgroup.freeze", ""));
		tenant_write("one", "cgroup.freeze", "1");
		wait_for_turns(3);
		used = tenant_usage("one");
		wait_for_turns(3);
		ASSERT_EQ(used, tenant_usage("one"));

		tenant_write("one", "cgroup.freeze", "0");
		eventually(tenant_usage("one") > used + 50 * MS);
		eventually(tenant_figure("one", "cgroup.events", "frozen "));
	}
}

static void hold_the_freezer_open(void)
{
	tenant_open("one", "cgroup.freeze", O_RDONLY);
	eventually(!tenant_figure("one", "cgroup.events", "frozen "));
	eventually(tenant_figure("one", "cgroup.events", "frozen "));
}

TEST_F(jobs, one_who_may_only_read_the_freezer_cannot_keep_a_job_running)
{
	make_two_gangs(20000, 0);
	ASSERT_EQ(0, follow("one", "", "a") | follow("two", "", "b"));
	tenant_spin("one");
	tenant_spin("two");
	ASSERT_EQ(0, as_nobody(hold_the_freezer_open));
}

TEST_HARNESS_MAIN
