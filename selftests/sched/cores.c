// SPDX-License-Identifier: MIT
/* Cores follow demand. Groups "a" and "b" are entitled to one each, "c" to none. */
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "raw.h"
#include "service.h"
#include "stress.h"
#include "tenant.h"

#define CPU1 "/sys/devices/system/cpu/cpu1/online"
#define CGROUPS "/sys/fs/cgroup/"

static struct service a, b, c;

FIXTURE(cores){};

FIXTURE_SETUP(cores)
{
	ASSERT_EQ(0, set_cores(3, 0));
	ASSERT_EQ(0, set_group("a", 1, 0) | set_group("b", 1, 0));
	ASSERT_EQ(0, set_group("c", 0, 0));
	service_start(&a, "a", 0, 2);
	service_start(&b, "b", 0, 2);
	service_start(&c, "c", 0, 2);
}

FIXTURE_TEARDOWN_PARENT(cores)
{
	forget_groups();
	write_file(CPU1, "1");
	rmdir(CGROUPS "confined");
	tenants_end();
}

static bool hold(long of_a, long of_b, long of_c)
{
	return group_figure("a", "cores") == of_a &&
	       group_figure("b", "cores") == of_b &&
	       group_figure("c", "cores") == of_c;
}

/* Each change shows before the post that causes it returns. */
TEST_F(cores, idle_and_borrowed_cores_come_without_waiting_for_a_period)
{
	struct job *first, *second, *entitled;

	ASSERT_EQ(0, set_cores(3, LONG_PERIOD_US));
	first = job_start(&a);
	second = job_start(&a);
	ASSERT_TRUE(hold(2, 0, 0));
	ASSERT_NE(first->cpu, second->cpu);

	entitled = job_post(&b);
	ASSERT_TRUE(policy_is_always() || hold(1, 1, 0));
	eventually(entitled->tid);
	ASSERT_EQ(1, group_figure("a", "evictions"));
	ASSERT_EQ(2, group_figure("a", "demand"));
	job_finish(entitled);
	eventually(hold(2, 0, 0));
	eventually(sched_getscheduler(first->tid) == SCHED_OTHER &&
		   sched_getscheduler(second->tid) == SCHED_OTHER);
}

TEST_F(cores, a_stuck_borrower_finishes_on_its_own_group_s_core)
{
	struct job *first = job_start(&a), *second = job_start(&a);
	struct job *entitled = job_start(&b);
	uint64_t other = 3 ^ cpus_of(entitled->tid);

	eventually(cpus_of(first->tid) == other &&
		   cpus_of(second->tid) == other);
	eventually(sched_getscheduler(first->tid) == SCHED_OTHER &&
		   sched_getscheduler(second->tid) == SCHED_OTHER);
	job_finish(entitled);
	eventually(hold(2, 0, 0) && first->cpu != second->cpu);
}

TEST_F(cores, a_stuck_borrower_with_no_core_is_demoted_until_there_is_one)
{
	struct job *stuck = job_start(&c), *first = job_start(&a);

	job_start(&b);
	ASSERT_TRUE(hold(1, 1, 0));
	eventually(sched_getscheduler(stuck->tid) == SCHED_IDLE);
	pause_ns(QUIET);
	ASSERT_EQ(SCHED_IDLE, sched_getscheduler(stuck->tid));
	job_finish(first);
	eventually(hold(0, 1, 1) &&
		   sched_getscheduler(stuck->tid) == SCHED_OTHER);
}

TEST_F(cores, a_stuck_borrower_with_no_core_leaves_an_entitled_one)
{
	struct job *stuck;

	ASSERT_EQ(0, set_group("b", 0, 0));
	ASSERT_EQ(0, set_cores(2, 0));
	stuck = job_start(&c);
	ASSERT_EQ(1, stuck->cpu);
	job_start(&a);
	eventually(cpus_of(stuck->tid) == 1);
	ASSERT_EQ(SCHED_IDLE, sched_getscheduler(stuck->tid));
}

TEST_F(cores, a_reply_that_waits_for_the_next_wait_goes_though_that_has_no_core)
{
	struct muxq *q = open_queue(.group = "c");
	struct muxq_event event;
	struct pair pair;

	ASSERT_EQ(0, muxq_engine_start(q, NULL));
	pair = attach_tcp(q, FIXED(1));
	ASSERT_EQ(1, write(pair.peer, "?", 1));
	event = expect(q, MUXQ_MESSAGE);
	job_start(&a);
	job_start(&b);
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("!"), 1, MUXQ_MORE, 0));
	ASSERT_EQ(0, muxq_wait(q, &event, 1, MS));
	ASSERT_TRUE(readable(pair.peer, PATIENCE));
}

static void ignore(int signal)
{
}

TEST_F(cores, a_worker_with_no_core_times_out_and_stops)
{
	struct muxq *q = open_queue(.group = "c");
	struct job *first = job_start(&a);
	struct muxq_event event;
	struct waiter waiter;

	job_start(&b);
	/* So that no guest is invited. */
	ASSERT_EQ(0, set_cores(3, LONG_PERIOD_US));
	pause_ns(QUIET);
	ASSERT_EQ(0, muxq_post(q, 7, 0));
	ASSERT_EQ(0, muxq_wait(q, &event, 1, MS));
	muxq_leave();

	signal(SIGUSR1, ignore);
	waiter_start(&waiter, q, -1);
	eventually(group_figure("c", "demand") == 1);
	pthread_kill(waiter.thread, SIGUSR1);
	ASSERT_EQ(-EINTR, waiter_join(&waiter));

	service_stop(&c);
	waiter_start(&waiter, q, -1);
	job_finish(first);
	ASSERT_EQ(1, waiter_join(&waiter));
	ASSERT_EQ(7, waiter.event.token);
}

TEST_F(cores, a_group_with_no_core_does_not_starve)
{
	job_start(&a);
	job_start(&b);
	for (int i = 0; i < 3; i++)
		job_finish(job_post(&c));
	ASSERT_TRUE(hold(1, 1, 0));
	ASSERT_EQ(0, group_figure("a", "evictions") +
			     group_figure("b", "evictions"));
}

TEST_F(cores, a_group_with_no_core_works_on_a_cpu_that_is_not_managed)
{
	static struct job job = { .let_go = true };
	struct job *last;
	long periods;

	ASSERT_EQ(0, set_group("b", 0, 0));
	ASSERT_EQ(0, set_cores(2, 100000));
	job_start(&a);
	periods = sysfs("cores/periods");
	for (int i = 0; i < 200; i++)
		ASSERT_EQ(0, muxq_post(c.q, (uintptr_t)&job, 0));
	last = job_start(&c);
	ASSERT_EQ(0, last->cpu);
	ASSERT_GT(periods + 50, sysfs("cores/periods"));
}

TEST_F(cores, a_worker_that_keeps_its_core_stays_on_it)
{
	struct job *steady = job_start(&a);
	int cpu = steady->cpu;

	job_start(&c);
	job_post(&c);
	for (int i = 0; i < 20; i++) {
		job_finish(job_start(&b));
		ASSERT_EQ(1U << cpu, cpus_of(steady->tid));
	}
	ASSERT_EQ(0, group_figure("a", "evictions"));
}

/* Its head says that the ring is full, and its workers never come back. */
static void *lie(void *arg)
{
	struct muxq_sleep sleep = { MUXQ_NO_DEADLINE };
	int team = (long)arg;

	must(mmap(NULL, 1, PROT_READ, MAP_SHARED, team, 0) != MAP_FAILED);
	must(!raw_call(team, MUXQ_IOC_WORKER_WAIT, &sleep));
	for (;;)
		;
}

TEST_F(cores, a_liar_gets_a_fair_share_of_the_spare_cores)
{
	struct muxq_team_setup setup = { "liar" };
	struct raw raw = raw_open();
	long team, evictions, liar = 0, honest = 0;

	ASSERT_EQ(0, set_group("liar", 0, 0));
	team = raw_call(raw.fd, MUXQ_IOC_TEAM, &setup);
	raw.shared->ends->head = -1000000;
	for (int i = 0; i < 4; i++)
		spawn(lie, (void *)team);
	eventually(group_figure("liar", "demand") == 4);

	job_start(&a);
	job_start(&c);
	/* A period may have woken its second worker for the same job. */
	eventually(group_figure("a", "demand") == 1);
	evictions = group_figure("a", "evictions");
	/* Not by the bill, which also has what its threads run with no core. */
	eventually((liar += group_figure("liar", "cores"),
		    honest += group_figure("c", "cores")) > 200);
	ASSERT_LT(liar, 2 * honest);
	ASSERT_EQ(evictions, group_figure("a", "evictions"));
}

static long total(const char *figure)
{
	return group_figure("a", figure) + group_figure("b", figure) +
	       group_figure("c", figure);
}

TEST_F(cores, what_one_group_borrows_the_others_have_lent)
{
	int64_t start = now_ns();
	struct job *first = job_start(&a), *second = job_start(&a);
	long borrowed;

	eventually(group_figure("a", "borrowed_ns") > 4 * QUIET);
	job_finish(first);
	job_finish(second);
	eventually(hold(0, 0, 0));
	borrowed = group_figure("a", "borrowed_ns");

	ASSERT_GE(now_ns() - start, borrowed);
	ASSERT_LE(borrowed - MS, group_figure("a", "entitled_ns"));
	/* The workers' first waits, before any job, have counted a little. */
	ASSERT_LE(total("lent_ns"), total("borrowed_ns"));
	ASSERT_LE(borrowed - MS, group_figure("b", "lent_ns"));
	ASSERT_EQ(0, group_figure("c", "lent_ns"));
}

TEST_F(cores, a_handler_that_blocks_frees_its_core_for_what_it_awaits)
{
	struct job *other = job_start(&b);
	static struct job blocked;
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	blocked.pipe = fds[0];
	ASSERT_EQ(0, muxq_post(a.q, (uintptr_t)&blocked, 0));
	eventually(blocked.tid);
	job_finish(job_start(&a));

	/* Once it runs again it is billed, though all else is quiet by then. */
	job_finish(other);
	pause_ns(2 * QUIET);
	ASSERT_EQ(1, write(fds[1], "", 1));
	eventually(hold(1, 0, 0));
}

TEST_F(cores, the_queues_of_a_group_take_turns)
{
	struct service other;

	service_start(&other, "a", 0, 1);
	job_start(&b);
	job_start(&a);
	job_post(&a);
	job_finish(job_start(&other));
	ASSERT_EQ(0, group_figure("b", "evictions"));
}

TEST_F(cores, only_managed_cpus_are_used)
{
	struct job *first, *second;

	ASSERT_EQ(0, set_group("b", 0, 0));
	ASSERT_EQ(0, set_cores(2, 0));
	first = job_start(&a);
	second = job_post(&a);
	pause_ns(QUIET);
	ASSERT_EQ(2, cpus_of(first->tid));
	ASSERT_EQ(0, second->tid);
	ASSERT_EQ(0, set_cores(3, 0));
	eventually(second->tid);
	ASSERT_EQ(1, cpus_of(second->tid));
}

static void expect_only_cpu(int cpu)
{
	for (int i = 0; i < 4; i++) {
		struct job *first = job_start(&a), *second = job_post(&a);
		struct job *other = job_start(&b);

		must(first->cpu == cpu && cpus_of(first->tid) == 1U << cpu);
		job_finish(other);
		job_finish(first);
		eventually(second->tid);
		must(second->cpu == cpu && cpus_of(second->tid) == 1U << cpu);
		job_finish(second);
	}
}

static bool both_cores_are_used(void)
{
	struct job *first = job_start(&a), *second = job_post(&a);

	eventually(second->tid && first->cpu != second->cpu);
	job_finish(first);
	job_finish(second);
	return true;
}

TEST_F(cores, a_cpuset_is_followed_as_it_shrinks_and_grows)
{
	ASSERT_TRUE(both_cores_are_used());
	write_file(CGROUPS "cgroup.subtree_control", "+cpuset");
	ASSERT_EQ(0, mkdir(CGROUPS "confined", 0755));
	write_file(CGROUPS "confined/cgroup.procs", "0");
	for (int cpu = 0; cpu < 2; cpu++) {
		write_file(CGROUPS "confined/cpuset.cpus", "%d", cpu);
		expect_only_cpu(cpu);
	}
	/* These workers have never seen the other CPU. */
	service_stop(&a);
	service_start(&a, "a", 0, 2);
	write_file(CGROUPS "confined/cpuset.cpus", "0-1");
	ASSERT_TRUE(both_cores_are_used());
}

TEST_F(cores, a_worker_outside_the_managed_cpus_runs_unmanaged)
{
	struct service outside;

	ASSERT_EQ(0, set_group("b", 0, 0));
	ASSERT_EQ(0, set_cores(2, 0));
	job_start(&a);
	confine(1);
	service_start(&outside, "c", 0, 1);
	ASSERT_EQ(0, job_start(&outside)->cpu);
	ASSERT_TRUE(hold(1, 0, 0));
}

TEST_F(cores, a_core_goes_offline_under_its_worker_and_comes_back)
{
	struct job *first = job_start(&a), *second = job_start(&b);

	write_file(CPU1, "0");
	eventually(job_advances(first));
	eventually(job_advances(second));
	job_finish(first);
	job_finish(second);
	expect_only_cpu(0);
	write_file(CPU1, "1");
	ASSERT_TRUE(both_cores_are_used());
}

/* The timer's interrupt comes at every point of a worker's way to sleep. */
TEST_F(cores, work_from_an_interrupt_always_wakes_a_worker)
{
	struct muxq *q = open_queue(.group = "a");
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);

	add(q, timer, POLLIN, 0);
	for (int i = 0; i < 2000; i++) {
		struct itimerspec soon = { .it_value.tv_nsec = 1000 + i * 100 };
		int64_t start = now_ns();

		ASSERT_EQ(0, timerfd_settime(timer, 0, &soon, NULL));
		take(q);
		ASSERT_GT(PATIENCE / 2, now_ns() - start);
	}
}

static void disturb(int round)
{
	job_finish(job_start(&b));
	if (round % 4 == 0)
		must(!set_cores(3, round % 8 ? 1000 : 10000));
	if (round % 8 == 3 || round % 8 == 5)
		write_file(CPU1, "%d", round % 8 == 5);
}

TEST_F(cores, no_event_is_lost_as_cores_come_and_go)
{
	job_start(&c);
	ASSERT_LT(0, stress(open_queue(.group = "a"), 24, disturb));
}

TEST_HARNESS_MAIN
