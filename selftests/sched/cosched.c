// SPDX-License-Identifier: MIT
/* Coscheduling: who is boosted, for how long, and what is left afterwards. */
#include <kselftest_harness.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "rdma.h"
#include "service.h"

#define HOGS 2

static int policy(void)
{
	return sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
}

static int niceness(void)
{
	return getpriority(PRIO_PROCESS, gettid());
}

/* Joins, and lets a scheduling thread and the budget catch up. */
static struct muxq *become_worker(void)
{
	struct muxq *q = open_queue(.flags = MUXQ_COSCHED);
	struct muxq_event event;

	must(muxq_wait(q, &event, 1, QUIET) == 0);
	return q;
}

static void expect_nothing(void)
{
	become_worker();
	must(policy() == SCHED_OTHER && niceness() == 0);
	must(sysfs("cosched/workers") == 0);
}

static void expect_nice(void)
{
	become_worker();
	eventually(niceness() == -5);
	must(policy() == SCHED_OTHER);
	muxq_leave();
	must(niceness() == 0);
}

static void expect_realtime(void)
{
	struct sched_param param;

	become_worker();
	eventually(policy() == SCHED_FIFO);
	must(!sched_getparam(0, &param) && param.sched_priority <= 1);
}

TEST(a_user_gets_what_its_rlimits_allow)
{
	ASSERT_EQ(0, as_nobody(expect_nothing, 0, 0));
	ASSERT_EQ(0, as_nobody(expect_nothing, 0, 20));
	ASSERT_EQ(0, as_nobody(expect_nice, 0, 25));
	ASSERT_EQ(0, as_nobody(expect_realtime, 50, 0));
}

TEST(a_limit_on_realtime_cpu_cannot_kill_a_worker)
{
	ASSERT_EQ(0, setrlimit(RLIMIT_RTTIME, &(struct rlimit){ 1, 1 }));
	become_worker();
	eventually(niceness() == -20);
	ASSERT_EQ(SCHED_OTHER, policy());
}

static void *tell_policy(void *arg)
{
	return (void *)(long)policy();
}

TEST(a_thread_has_its_own_settings_back_and_passes_no_boost_on)
{
	struct muxq *q;
	void *inherited;

	ASSERT_EQ(0, setpriority(PRIO_PROCESS, gettid(), 3));
	ASSERT_EQ(0, prctl(PR_SET_TIMERSLACK, 1234));
	q = become_worker();
	eventually(policy() == SCHED_FIFO);
	pthread_join(spawn(tell_policy, NULL), &inherited);
	ASSERT_EQ(SCHED_OTHER, (long)inherited);

	muxq_leave();
	ASSERT_EQ(SCHED_OTHER, sched_getscheduler(0));
	ASSERT_EQ(3, niceness());
	ASSERT_EQ(1234, prctl(PR_GET_TIMERSLACK));
	muxq_close(q);
}

TEST(a_change_by_someone_else_is_kept)
{
	become_worker();
	eventually(policy() == SCHED_FIFO);
	ASSERT_EQ(0,
		  sched_setscheduler(0, SCHED_RR, &(struct sched_param){ 7 }));
	muxq_leave();
	ASSERT_EQ(SCHED_RR, policy());
}

static void *hog(void *arg)
{
	for (;;)
		;
	return NULL;
}

static pthread_t hogs[HOGS];

/* Whoever is started next shares CPU 1 with them. */
static void start_hogs(void)
{
	confine(2);
	for (int i = 0; i < HOGS; i++)
		hogs[i] = spawn(hog, NULL);
}

static int64_t hogs_time(void)
{
	return cpu_time_ns(hogs[0]) + cpu_time_ns(hogs[1]);
}

/* The worker's CPU time for each 100 of a hog's, which is 100 where all is fair. */
static int64_t worker_against_hog(struct service *service)
{
	int64_t worker, others;

	pause_ns(4 * QUIET);
	worker = cpu_time_ns(service->crew.thread);
	others = hogs_time();
	eventually(hogs_time() - others > 1500 * MS);
	return (cpu_time_ns(service->crew.thread) - worker) * 100 * HOGS /
	       (hogs_time() - others);
}

TEST(a_worker_that_never_returns_leaves_others_their_share)
{
	long throttles = sysfs("cosched/throttles");
	struct service service;

	start_hogs();
	service_start(&service, "", MUXQ_COSCHED, 1);
	confine(1);
	job_start(&service);
	ASSERT_GE(120, worker_against_hog(&service));
	ASSERT_LT(throttles, sysfs("cosched/throttles"));
}

static void *flood(void *q)
{
	static struct job job = { .let_go = true };

	for (;;)
		muxq_post(q, (uintptr_t)&job, 0);
	return NULL;
}

TEST(a_flood_leaves_others_their_share)
{
	struct service service;

	start_hogs();
	service_start(&service, "", MUXQ_COSCHED, 1);
	confine(1);
	spawn(flood, service.q);
	ASSERT_GE(120, worker_against_hog(&service));
}

static atomic_long answered, answered_boosted;

static unsigned int answer(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	if (event->events == MUXQ_MESSAGE) {
		answered_boosted += policy() == SCHED_FIFO;
		answered++;
	}
	finish(q, event);
	return 0;
}

/* On the sender's own CPU, "at once" means before the sender goes on. */
TEST(a_message_over_tcp_runs_its_receiver_at_once)
{
	struct muxq_engine_opts opts = { sizeof(opts),
					 .threads = engine_threads() };
	int ahead = 0;
	struct crew crew;
	struct pair pair;
	struct muxq *q;

	start_hogs();
	q = open_queue(.flags = MUXQ_COSCHED, .policy = MUXQ_POLICY_AUTO);
	ASSERT_EQ(0, muxq_engine_start(q, &opts));
	pair = attach_tcp(q, FIXED(1));
	crew_start(&crew, q, 1, answer, NULL);
	eventually(sysfs("cosched/workers") == 1 + opts.threads);

	for (int i = 1; i <= 20; i++) {
		pause_ns(20 * MS);
		ASSERT_EQ(1, write(pair.peer, "", 1));
		ahead += answered == i;
		eventually(answered == i);
	}
	ASSERT_LE(15, ahead);
}

TEST(a_message_over_rdma_finds_its_receiver_boosted)
{
	struct crew crew;
	struct ends ends;
	struct muxq *q;

	setenv("MUXQ_COSCHED", "1", 1);
	q = open_engine();
	ends = connect_ends(q, FIXED(1));
	muxq_leave();
	start_hogs();
	crew_start(&crew, q, 1, answer, NULL);
	for (int i = 1; i <= 20; i++) {
		pause_ns(20 * MS);
		ASSERT_EQ(0, muxq_send(q, ends.client, TEXT("x"), 1, 0, 0));
		eventually(answered == i);
	}
	ASSERT_LE(15, answered_boosted);
}

TEST_HARNESS_MAIN
