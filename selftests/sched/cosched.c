// SPDX-License-Identifier: MIT
/* Coscheduling: a worker has a short slice, and never gets more than its share. */
#include <kselftest_harness.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "service.h"
#include "tenant.h"

static bool has_slices(void)
{
	struct utsname names;

	uname(&names);
	return strncmp(names.release, "6.1.", 4);
}

static uint64_t slice(void)
{
	uint64_t attr[6] = {};

	must(!syscall(SYS_sched_getattr, 0, attr, sizeof(attr), 0));
	return attr[3];
}

static void become_worker(void)
{
	struct muxq *q = open_queue(.flags = MUXQ_COSCHED);
	struct muxq_event event;

	must(muxq_wait(q, &event, 1, QUIET) == 0);
	must(sysfs("cosched/workers") == 1);
	eventually(!has_slices() || slice() == MUXQ_COSCHED_SLICE_NS);
}

TEST(it_takes_no_privilege)
{
	ASSERT_EQ(0, as_nobody(become_worker));
}

TEST(even_root_s_worker_keeps_its_policy_and_has_its_slice_back)
{
	uint64_t own = slice();

	ASSERT_EQ(0, setpriority(PRIO_PROCESS, gettid(), 3));
	become_worker();
	ASSERT_EQ(SCHED_OTHER, sched_getscheduler(0));
	ASSERT_EQ(3, getpriority(PRIO_PROCESS, gettid()));
	muxq_leave();
	ASSERT_EQ(own, slice());
	ASSERT_EQ(0, sysfs("cosched/workers"));
}

TEST(a_change_by_someone_else_is_kept)
{
	become_worker();
	ASSERT_EQ(0,
		  sched_setscheduler(0, SCHED_RR, &(struct sched_param){ 7 }));
	muxq_leave();
	ASSERT_EQ(SCHED_RR, sched_getscheduler(0));
}

FIXTURE(tenants){};

/* They share CPU 1. */
FIXTURE_SETUP(tenants)
{
	tenant_make("worker");
	tenant_make("hog");
	tenant_write("worker", "cpuset.cpus", "1");
	tenant_write("hog", "cpuset.cpus", "1");
}

FIXTURE_TEARDOWN_PARENT(tenants)
{
	tenant_remove("worker");
	tenant_remove("hog");
	tenants_end();
}

/* Each thread sleeps often, and would use most of a CPU. */
static void *tick(void *arg)
{
	struct muxq *q = open_queue(.flags = MUXQ_COSCHED);
	struct muxq_event event;

	must(!muxq_timer_add(q, MS, MS, 0, NULL));
	while (muxq_wait(q, &event, 1, -1) == 1) {
		for (int64_t end = now_ns() + MS / 2; now_ns() < end;)
			;
		muxq_release(q, event.source, 0);
	}
	return NULL;
}

static void start_workers(void)
{
	if (!tenant_fork("worker")) {
		for (int i = 0; i < 3; i++)
			spawn(tick, NULL);
		tick(NULL);
	}
	eventually(sysfs("cosched/workers") == 4);
}

/* The workers' CPU time for each 100 of a hog's. */
static int64_t against_a_hog(void)
{
	int64_t worker, hog;

	tenant_spin("hog");
	eventually(tenant_usage("hog") > 200 * MS);
	worker = tenant_usage("worker");
	hog = tenant_usage("hog");
	eventually(tenant_usage("hog") > hog + 1000 * MS);
	return (tenant_usage("worker") - worker) * 100 /
	       (tenant_usage("hog") - hog);
}

TEST_F(tenants, cpu_weight_holds)
{
	start_workers();
	tenant_write("worker", "cpu.weight", "10");
	ASSERT_GE(20, against_a_hog());
}

TEST_F(tenants, cpu_max_holds)
{
	start_workers();
	tenant_write("worker", "cpu.max", "5000 100000");
	ASSERT_GE(20, against_a_hog());
}

TEST_HARNESS_MAIN
