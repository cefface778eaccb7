// SPDX-License-Identifier: MIT
/*
 * On PREEMPT_RT, ordinary timers and irq_works run in a thread of their CPU, which a
 * realtime task there keeps waiting. The module must not depend on those.
 */
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "service.h"
#include "tenant.h"

/* Above the kernel's threads for timers, and below those for interrupts. */
#define PRIORITY 10
/* Linux takes the CPU from realtime tasks once they have had 950 ms. */
#define SOON (500 * MS)

static void go_realtime(int cpu)
{
	pin_to(cpu);
	must(!sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
				 &(struct sched_param){ PRIORITY }));
}

static bool comes_while_spinning(atomic_bool *done)
{
	int64_t start = now_ns();

	while (!*done && now_ns() - start < SOON)
		;
	return *done;
}

FIXTURE(realtime){};

FIXTURE_SETUP(realtime)
{
	/* A page that has to be read would make it block. */
	ASSERT_EQ(0, mlockall(MCL_CURRENT));
	pin_to(0);
}

FIXTURE_TEARDOWN_PARENT(realtime)
{
	tenant_remove("one");
	tenant_remove("two");
	tenants_end();
	forget_groups();
	forget_gangs();
}

/* Leaves the caller as the runner of CPU 1's lane, and @other asleep on CPU 0's. */
static struct muxq *run_opposite(struct waiter *other, int *fd,
				 int64_t patience_ns)
{
	struct muxq *q = open_queue(.patience_ns = patience_ns);

	add_eventfds(q, fd, 1, false);
	waiter_start(other, q, -1);
	go_realtime(1);
	must(!muxq_timer_add(q, 4 * QUIET, 0, 0, NULL));
	take(q);
	ring(*fd);
	take(q);
	must(!other->done);
	return q;
}

TEST_F(realtime, a_runner_that_stays_busy_is_replaced)
{
	struct waiter other;
	int fd;

	run_opposite(&other, &fd, QUIET);
	ring(fd);
	ASSERT_TRUE(comes_while_spinning(&other.done));
}

static atomic_bool hogging, hog_won;

/* Has the CPU from the moment that the runner blocks. */
static void *hog(void *done)
{
	go_realtime(1);
	hogging = true;
	sched_yield();
	hog_won = comes_while_spinning(done);
	return NULL;
}

TEST_F(realtime, a_runner_that_blocks_before_another_task_is_replaced)
{
	struct waiter other;
	pthread_t thread;
	int fd;

	run_opposite(&other, &fd, 1000 * MS);
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_FIFO,
					&(struct sched_param){ PRIORITY }));
	ASSERT_EQ(0, pthread_create(&thread, NULL, hog, &other.done));
	while (!hogging)
		sched_yield();
	ring(fd);
	pthread_join(thread, NULL);
	ASSERT_TRUE(hog_won);
}

static atomic_bool polled;

static void *poll_queue(void *q)
{
	polled = readable(muxq_fd(q), PATIENCE);
	return NULL;
}

TEST_F(realtime, a_poller_is_woken)
{
	struct muxq *q = open_queue();
	int fd;

	add_eventfds(q, &fd, 1, false);
	spawn(poll_queue, q);
	pause_ns(4 * QUIET);
	go_realtime(1);
	ring(fd);
	ASSERT_TRUE(comes_while_spinning(&polled));
}

/* Spins, and returns by how much a figure in sysfs has grown meanwhile. */
static long growth_while_spinning(const char *figure)
{
	long before = sysfs(figure);

	comes_while_spinning(&(atomic_bool){ false });
	return sysfs(figure) - before;
}

static int follow(const char *tenant, struct muxq_follow args)
{
	args.cgroup = tenant_open(tenant, ".", O_RDONLY);
	return administer(MUXQ_IOC_FOLLOW, &args);
}

TEST_F(realtime, gangs_take_turns)
{
	tenant_make("one");
	tenant_make("two");
	tenant_spin("one");
	tenant_spin("two");
	/* The timer is on the CPU that starts it. */
	go_realtime(1);
	make_two_gangs(20000, 0);
	ASSERT_EQ(0, follow("one", (struct muxq_follow){ "", "a" }));
	ASSERT_EQ(0, follow("two", (struct muxq_follow){ "", "b" }));
	ASSERT_LT(10, growth_while_spinning("slots/switches"));
}

TEST_F(realtime, periods_go_on)
{
	struct service service;

	ASSERT_EQ(0, set_cores(1, 0) | set_group("a", 1, 0));
	service_start(&service, "a", 0, 1);
	job_start(&service);
	go_realtime(1);
	ASSERT_LT(10, growth_while_spinning("cores/periods"));
}

TEST_HARNESS_MAIN
