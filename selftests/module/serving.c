// SPDX-License-Identifier: MIT
/* Who serves, what is counted and traced, and what costs nothing. */
#include <kselftest_harness.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "helpers.h"

#define SOURCES 200

static int fds[SOURCES];

/* From here on, only reading the clock and exiting are allowed. */
static void forbid_system_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clock_gettime, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

TEST(claim_and_release_make_no_system_call)
{
	struct muxq *q = open_queue();
	struct muxq_event event;

	add_eventfds(q, fds, SOURCES, true);
	eventually(fdinfo(q, "unclaimed") == SOURCES);
	/* The first wait gets a lane. */
	take(q);
	forbid_system_calls();
	for (int i = 1; i < SOURCES; i++) {
		ASSERT_EQ(1, muxq_wait(q, &event, 1, -1));
		ASSERT_EQ(0, muxq_release(q, event.source,
					  i % 2 ? MUXQ_AGAIN : 0));
	}
}

TEST(the_policy_decides_who_serves)
{
	struct muxq *q = open_queue(.patience_ns = 1000 * MS);
	bool always = policy_is_always();
	struct waiter waiter;
	int pair[2];

	add_eventfds(q, fds, SOURCES, false);
	for (int i = 0; i < SOURCES; i++) {
		ring(fds[i]);
		take(q);
	}
	/* This wake-up names no event, so it needs a poll. */
	ASSERT_EQ(0, pipe(pair));
	add(q, pair[0], POLLIN, 0);
	waiter_start(&waiter, q, -1);
	close(pair[1]);
	ASSERT_EQ(1, waiter_join(&waiter));

	eventually(fdinfo(q, "events") == SOURCES + 1);
	ASSERT_EQ(always ? 0 : SOURCES, fdinfo(q, "served_by_callback"));
	ASSERT_EQ(always ? 0 : 1, fdinfo(q, "served_by_worker"));
	ASSERT_EQ(always ? SOURCES + 1 : 0, fdinfo(q, "served_by_muxer"));
}

TEST(a_muxer_serves_what_a_poller_cannot_see)
{
	struct muxq *q = open_queue();
	int pair[2];

	ASSERT_EQ(0, pipe(pair));
	add(q, pair[0], POLLIN, 0);
	ASSERT_FALSE(readable(muxq_fd(q), QUIET));
	close(pair[1]);
	ASSERT_TRUE(readable(muxq_fd(q), PATIENCE));
	eventually(fdinfo(q, "served_by_muxer") == 1);
}

TEST(a_poller_that_has_gone_costs_nothing)
{
	struct muxq *q = open_queue(.policy = MUXQ_POLICY_AUTO);

	add_eventfds(q, fds, 1, false);
	ASSERT_FALSE(readable(muxq_fd(q), QUIET));
	for (int i = 0; i < SOURCES; i++) {
		ring(fds[0]);
		take(q);
	}
	ASSERT_EQ(SOURCES, fdinfo(q, "served_by_callback"));

	ring(fds[0]);
	ASSERT_EQ(0, muxq_release(q, next(q).source, MUXQ_AGAIN));
	ASSERT_EQ(0, fdinfo(q, "kicks"));
}

/*
 * The shutdown wakes the worker to poll. It finds nothing, and sleeps again.
 * Linux's epoll_wait() fails this test, so it is not among the core ones.
 */
TEST(a_worker_that_sleeps_again_keeps_no_socket_open)
{
	struct muxq *q = open_queue();
	unsigned int seed = test_seed();
	struct waiter waiter;

	waiter_start(&waiter, q, -1);
	for (int64_t end = now_ns() + 3000 * MS; now_ns() < end;) {
		struct pollfd peer = {};
		muxq_source source;
		int pair[2];

		unix_pair(pair);
		source = add(q, pair[0], 0, 0);
		shutdown(pair[1], SHUT_WR);
		for (int64_t at = now_ns() + rand_r(&seed) % 100000;
		     now_ns() < at;)
			;
		close(pair[0]);
		peer.fd = pair[1];
		ASSERT_EQ(1, poll(&peer, 1, PATIENCE / MS));
		ASSERT_EQ(0, muxq_remove(q, source));
		close(pair[1]);
	}
}

static long over_cpus(const char *stage, const char *name)
{
	long sum = 0;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
		sum += read_key("", "/sys/kernel/muxq/%s/%d/%s", stage, cpu,
				name);
	return sum;
}

TEST(the_counters_add_up)
{
	long events = sysfs("events"), arrivals = sysfs("arrivals");
	long delay = sysfs("delay_ns"), samples = sysfs("delay_samples");
	long overflows = over_cpus("selectors", "overflows");
	struct muxq *q = open_queue(.ring_entries = 16);

	add_eventfds(q, fds, SOURCES, false);
	for (int i = 0; i < SOURCES; i++)
		ring(fds[i]);
	eventually(fdinfo(q, "unclaimed") == 16);
	ASSERT_EQ(SOURCES - 16, fdinfo(q, "depth"));
	eventually(sysfs("queues") == 1 && sysfs("sources") == SOURCES);
	ASSERT_EQ(SOURCES - 16, sysfs("depth"));
	ASSERT_LT(overflows, over_cpus("selectors", "overflows"));

	pause_ns(100 * MS);
	ASSERT_EQ(SOURCES, drain(q));
	muxq_close(q);
	ASSERT_EQ(0, sysfs("depth"));
	ASSERT_EQ(SOURCES, sysfs("events") - events);
	ASSERT_EQ(SOURCES, sysfs("arrivals") - arrivals);
	ASSERT_EQ(4, sysfs("delay_samples") - samples);
	ASSERT_LE(4 * 100 * MS, sysfs("delay_ns") - delay);

	ASSERT_EQ(sysfs("arrivals"), over_cpus("selectors", "arrivals"));
	ASSERT_EQ(sysfs("served_by_callback"),
		  over_cpus("selectors", "direct"));
	ASSERT_EQ(sysfs("served_by_muxer"), over_cpus("muxers", "events"));
}

static long muxer_switches(void)
{
	FILE *pids = popen("pgrep '^muxq/'", "r");
	long sum = 0, muxers = 0;
	char pid[16];

	for (; fgets(pid, sizeof(pid), pids); muxers++)
		sum += read_key("voluntary_ctxt_switches:", "/proc/%d/status",
				atoi(pid));
	pclose(pids);
	must(muxers == sysconf(_SC_NPROCESSORS_CONF));
	return sum;
}

TEST(an_idle_queue_runs_nothing)
{
	struct muxq *q = open_queue();
	struct timespec before, after;
	struct waiter waiter;
	long switches;
	clockid_t clock;

	add_eventfds(q, fds, SOURCES, true);
	ASSERT_EQ(SOURCES, drain(q));
	waiter_start(&waiter, q, -1);
	pause_ns(QUIET);
	pthread_getcpuclockid(waiter.thread, &clock);

	switches = muxer_switches();
	ASSERT_EQ(0, clock_gettime(clock, &before));
	pause_ns(1000 * MS);
	ASSERT_EQ(0, clock_gettime(clock, &after));
	ASSERT_EQ(0, memcmp(&before, &after, sizeof(after)));
	ASSERT_EQ(switches, muxer_switches());
}

TEST(each_stage_has_a_tracepoint)
{
	static const char *const stages[] = { "sleep",	 "arrive",  "select",
					      "drain",	 "publish", "serve",
					      "wake",	 "requeue", "block",
					      "overdue", "offer" };
	static char trace[65536];
	struct muxq *q = open_queue();
	struct waiter waiter;
	int pair[2];

	ASSERT_EQ(0, pipe(pair));
	add(q, pair[0], POLLIN, 0);
	write_file(TRACING "trace", "\n");
	write_file(TRACING "events/muxq/enable", "1");
	waiter_start(&waiter, q, -1);
	close(pair[1]);
	waiter_join(&waiter);
	muxq_release(q, waiter.event.source, MUXQ_AGAIN);
	take(q);
	/* A runner stays busy beside an entry, with nobody to take over, and then blocks. */
	add_eventfds(q, fds, 1, true);
	take(q);
	for (int tries = 0;
	     tries < 100 && !(fdinfo(q, "offers") && fdinfo(q, "overdue"));
	     tries++) {
		ring(fds[0]);
		for (int64_t end = now_ns() + QUIET; now_ns() < end;)
			;
		take(q);
	}
	pause_ns(QUIET);
	write_file(TRACING "events/muxq/enable", "0");

	ASSERT_LT(0, fread(trace, 1, sizeof(trace) - 1,
			   fopen(TRACING "trace", "r")));
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		char line[64];

		sprintf(line, "muxq_%s: queue=%ld ", stages[i],
			fdinfo(q, "id"));
		ASSERT_TRUE(strstr(trace, line) != NULL)
		TH_LOG("no %s", line);
	}
}

TEST_HARNESS_MAIN
