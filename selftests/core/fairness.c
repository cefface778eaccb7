// SPDX-License-Identifier: MIT
/* Contract 4: fairness, who is woken, and the concurrency limit. */
#include <kselftest_harness.h>

#include "helpers.h"

#define SOURCES 24
#define ROUNDS 20

/* Each of three ways to stay ready must get the same share. */
static void take_turns(struct muxq *q)
{
	int fds[SOURCES], turns[SOURCES] = {};

	for (int i = 0; i < SOURCES; i++) {
		fds[i] = new_eventfd(1);
		add(q, fds[i], POLLIN | (i % 3 == 0 ? MUXQ_LEVEL : 0), i);
	}
	for (int i = 0; i < SOURCES * ROUNDS; i++) {
		struct muxq_event event = next(q);
		int n = event.token;

		turns[n]++;
		must(!muxq_release(q, event.source,
				   n % 3 == 1 ? MUXQ_AGAIN : 0));
		if (n % 3 == 2)
			ring(fds[n]);
	}
	for (int i = 0; i < SOURCES; i++)
		must(turns[i] >= ROUNDS / 3 && turns[i] <= ROUNDS * 2);
}

TEST(ready_sources_take_turns)
{
	take_turns(open_queue());
	take_turns(open_queue(.ring_entries = 4));
}

TEST(again_goes_behind_the_backlog)
{
	struct muxq *q = open_queue(.ring_entries = 4);
	struct muxq_event first;
	int fds[SOURCES];

	add_eventfds(q, fds, SOURCES, true);
	first = next(q);
	ASSERT_EQ(0, muxq_release(q, first.source, MUXQ_AGAIN));
	for (int i = 1; i < SOURCES; i++)
		ASSERT_NE(first.source, next(q).source);
	ASSERT_EQ(first.source, next(q).source);
}

static long switches_of(const struct waiter *waiter)
{
	return read_key("voluntary_ctxt_switches:", "/proc/self/task/%d/status",
			waiter->tid);
}

/* On one CPU, so that they all sleep on one lane. */
TEST(one_event_wakes_the_most_recently_idle)
{
	struct muxq *q = open_queue(.patience_ns = 1000 * MS);
	struct waiter waiters[4];
	int fds[4];

	pin_to(0);
	add_eventfds(q, fds, 4, false);
	for (int i = 0; i < 4; i++)
		waiter_start(&waiters[i], q, -1);
	for (int i = 3; i >= 0; i--) {
		long switches = 0;

		for (int j = 0; j < i; j++)
			switches += switches_of(&waiters[j]);
		ring(fds[i]);
		ASSERT_EQ(1, waiter_join(&waiters[i]));
		pause_ns(QUIET);
		for (int j = 0; j < i; j++)
			switches -= switches_of(&waiters[j]);
		ASSERT_EQ(0, switches);
	}
}

/* No waiter comes back for more, so each event has to wake one of its own. */
static void burst_wakes_everyone(struct muxq *q, bool by_closing)
{
	struct waiter waiters[12];
	int fds[12][2];

	for (int i = 0; i < 12; i++) {
		unix_pair(fds[i]);
		add(q, fds[i][0], POLLIN, i);
		waiter_start(&waiters[i], q, -1);
	}
	for (int i = 0; i < 12; i++)
		must(by_closing ? !close(fds[i][1]) :
				  write(fds[i][1], "x", 1) == 1);
	for (int i = 0; i < 12; i++)
		must(waiter_join(&waiters[i]) == 1);
}

TEST(a_burst_reaches_workers_that_never_come_back)
{
	burst_wakes_everyone(open_queue(), false);
	burst_wakes_everyone(open_queue(), true);
	burst_wakes_everyone(open_queue(.ring_entries = 2), false);
	burst_wakes_everyone(open_queue(.ring_entries = 2), true);
}

TEST(a_requeue_wakes_a_sleeper)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source source = add(q, fd, POLLIN, 0);
	struct waiter waiter;

	next(q);
	waiter_start(&waiter, q, -1);
	ASSERT_EQ(0, muxq_release(q, source, MUXQ_AGAIN));
	ASSERT_EQ(1, waiter_join(&waiter));

	ring(fd);
	waiter_start(&waiter, q, -1);
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_EQ(1, waiter_join(&waiter));
}

struct stall {
	int fds[SOURCES];
	atomic_int handled;
	atomic_bool stalled, resume;
};

static unsigned int stall_on_first(struct muxq *q,
				   const struct muxq_event *event, void *arg)
{
	struct stall *stall = arg;

	if (event->token == 0) {
		stall->stalled = true;
		eventually(stall->resume);
	}
	stall->handled += hush(stall->fds[event->token]);
	return 0;
}

static struct stall stall;

static void *run_four(void *q)
{
	struct muxq_run_opts pool = { sizeof(pool), stall_on_first,
				      .arg = &stall, .workers = 4 };

	must(muxq_run(q, &pool) == 0);
	return NULL;
}

TEST(a_stalled_worker_holds_nothing_up)
{
	struct muxq *q = open_queue();

	add_eventfds(q, stall.fds, SOURCES, true);
	spawn(run_four, q);
	eventually(stall.stalled);
	for (int round = 1; round <= ROUNDS; round++) {
		eventually(stall.handled == round * (SOURCES - 1));
		for (int i = 1; i < SOURCES; i++)
			ring(stall.fds[i]);
	}
	pause_ns(1000 * MS);
	if (muxq_backend(q) == MUXQ_BACKEND_KERNEL) {
		eventually(fdinfo(q, "claimed") == 1);
		ASSERT_LE(990, fdinfo(q, "oldest_claim_ms"));
		ASSERT_EQ(0, fdinfo(q, "unclaimed"));
	}
	stall.resume = true;
	eventually(stall.handled == (ROUNDS + 1) * (SOURCES - 1) + 1);
}

TEST(the_concurrency_limit_holds_claims_back)
{
	struct muxq *q = open_queue(.concurrency = 2);
	struct muxq_event events[4];
	struct waiter waiter;
	int fds[5];

	ASSERT_EQ(0, muxq_post(q, 0, 0));
	ASSERT_EQ(MUXQ_POSTED, next(q).events);
	add_eventfds(q, fds, 5, true);
	ASSERT_EQ(2, muxq_wait(q, events, 4, -1));
	ASSERT_TRUE(quiet(q));

	waiter_start(&waiter, q, -1);
	ASSERT_FALSE(waiter.done);
	ASSERT_EQ(0, muxq_release(q, events[0].source, 0));
	ASSERT_EQ(1, waiter_join(&waiter));

	/* A refused release frees no place, and one that ends a source does. */
	ASSERT_EQ(-EINVAL, muxq_release(q, events[0].source, 0));
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, events[1].source));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(MUXQ_GONE, muxq_release(q, events[1].source, 0));
	ASSERT_EQ(1, muxq_wait(q, events, 4, 0));

	waiter_start(&waiter, q, -1);
	ASSERT_EQ(0, muxq_stop(q));
	ASSERT_EQ(-ESHUTDOWN, waiter_join(&waiter));
}

TEST_HARNESS_MAIN
