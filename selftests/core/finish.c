// SPDX-License-Identifier: MIT
/* muxq_finish() knows which claim it ends, and a claim is not lost in silence. */
#include <inttypes.h>
#include <kselftest_harness.h>

#include "helpers.h"

TEST(a_repeat_does_not_end_the_next_claim)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	struct muxq_event old, held;

	add(q, fd, POLLIN, 0);
	for (int released = 0; released < 2; released++) {
		old = next(q);
		ASSERT_EQ(0, released ? muxq_release(q, old.source, 0) :
					muxq_finish(q, &old, 0));
		ASSERT_EQ(-EALREADY, muxq_finish(q, &old, 0));
		ring(fd);
		held = next(q);
		ASSERT_EQ(-EALREADY, muxq_finish(q, &old, 0));
		ring(fd);
		ASSERT_TRUE(quiet(q));
		ASSERT_EQ(0, muxq_finish(q, &held, 0));
	}
}

TEST(it_requeues_frees_and_takes_every_kind_of_event)
{
	struct muxq *q = open_queue();
	struct muxq_event events[3];

	add(q, new_eventfd(1), POLLIN, 0);
	events[0] = next(q);
	ASSERT_EQ(0, muxq_finish(q, events, MUXQ_AGAIN));
	ASSERT_EQ(0, muxq_timer_add(q, 0, 0, 0, NULL));
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	pause_ns(QUIET);
	ASSERT_EQ(3, muxq_wait(q, events, 3, 0));

	for (int i = 0; i < 3; i++) {
		muxq_source source = events[i].source;

		ASSERT_EQ(source ? MUXQ_BUSY : -ENOENT, muxq_remove(q, source));
		ASSERT_EQ(source ? MUXQ_GONE : 0,
			  muxq_finish(q, &events[i], 0));
		ASSERT_EQ(source ? -EALREADY : 0,
			  muxq_finish(q, &events[i], 0));
	}
	ASSERT_EQ(-EINVAL, muxq_finish(q, NULL, 0));
}

/* From here on, the result has what the process writes to standard error. */
static int catch_stderr(void)
{
	int ends[2];

	must(!pipe2(ends, O_NONBLOCK) && dup2(ends[1], STDERR_FILENO) >= 0);
	return ends[0];
}

static bool has_named(int fd, muxq_source source)
{
	char text[512] = "", name[32];

	sprintf(name, "source %#" PRIx64 ",", source);
	return read(fd, text, sizeof(text) - 1) > 0 && strstr(text, name);
}

TEST(a_thread_that_ends_with_a_claim_is_reported)
{
	struct muxq *q = open_queue();
	muxq_source source = add(q, new_eventfd(1), POLLIN, 0);
	int fd = catch_stderr();
	struct waiter waiter, other;

	waiter_start(&waiter, q, -1);
	ASSERT_EQ(1, waiter_join(&waiter));
	ASSERT_TRUE(has_named(fd, source));

	/* The claim is still good, and no other thread is blamed for it. */
	waiter_start(&other, q, 0);
	ASSERT_EQ(0, waiter_join(&other));
	ASSERT_FALSE(readable(fd, 0));
	ASSERT_EQ(0, muxq_finish(q, &waiter.event, 0));
}

struct pool {
	struct muxq *q;
	pthread_t caller;
	atomic_int freed;
};

enum {
	FINISHES = 1,
	DIES
};

static unsigned int handle(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	struct pool *pool = arg;

	if (event->token == FINISHES) {
		must(!muxq_finish(q, event, 0));
		return 0;
	}
	/* The caller has to live, to bring the result. */
	if (pthread_equal(pthread_self(), pool->caller)) {
		pause_ns(MS);
		must(!muxq_finish(q, event, MUXQ_AGAIN));
		pause_ns(QUIET);
		return 0;
	}
	pthread_exit(NULL);
}

static void gone(uint64_t token, void *arg)
{
	struct pool *pool = arg;

	if (++pool->freed == 3)
		muxq_stop(pool->q);
}

TEST(the_pool_replaces_a_worker_that_dies_and_says_so)
{
	struct pool pool = { open_queue(), pthread_self() };
	struct muxq_run_opts opts = { sizeof(opts), handle, gone, &pool,
				      .workers = 2 };
	int fd = catch_stderr();
	muxq_source source;

	add(pool.q, new_eventfd(1), POLLIN, FINISHES);
	for (int i = 0; i < 3; i++)
		source = add(pool.q, new_eventfd(1), POLLIN, DIES);
	ASSERT_EQ(-EOWNERDEAD, muxq_run(pool.q, &opts));
	ASSERT_EQ(3, pool.freed);
	ASSERT_TRUE(has_named(fd, source));
}

static _Atomic muxq_source doomed;
static atomic_int removal;

static void *remove_doomed(void *q)
{
	for (unsigned int seed = test_seed();;) {
		muxq_source source = atomic_exchange(&doomed, 0);

		if (!source)
			continue;
		for (atomic_int spins = rand_r(&seed) % 200; spins--;)
			;
		removal = muxq_remove(q, source);
	}
	return NULL;
}

/* A wait claims a timer that has nothing to report, and lets it go again. */
TEST(a_removal_that_meets_an_unseen_claim_leads_to_gone)
{
	struct muxq *q = open_queue();
	struct muxq_event event;
	muxq_source source;

	spawn(remove_doomed, q);
	for (int64_t start = now_ns(); now_ns() - start < 1000 * MS;) {
		int ret = 0;

		ASSERT_EQ(0, muxq_timer_add(q, 0, 0, 0, &source));
		event = next(q);
		ASSERT_EQ(0, muxq_finish(q, &event, MUXQ_AGAIN));
		removal = -1;
		doomed = source;
		if (muxq_wait(q, &event, 1, 0) != 1)
			event.source = 0;
		while (removal == -1)
			sched_yield();
		if (event.source)
			ret = muxq_finish(q, &event, 0);
		ASSERT_EQ(removal == MUXQ_BUSY ? MUXQ_GONE : 0, ret);
	}
}

static pthread_barrier_t all_busy;
static pthread_key_t key;
static atomic_int destroyed;

static void destroy_slowly(void *unused)
{
	pause_ns(QUIET);
	destroyed++;
}

static unsigned int set_key(struct muxq *q, const struct muxq_event *event,
			    void *arg)
{
	pthread_setspecific(key, q);
	pthread_barrier_wait(&all_busy);
	muxq_stop(q);
	return 0;
}

TEST(the_pool_returns_once_its_threads_have_ended)
{
	struct muxq_run_opts pool = { sizeof(pool), set_key, .workers = 4 };
	struct muxq *q = open_queue();

	pthread_key_create(&key, destroy_slowly);
	pthread_barrier_init(&all_busy, NULL, 4);
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, muxq_post(q, 0, 0));
	ASSERT_EQ(0, muxq_run(q, &pool));
	ASSERT_EQ(3, destroyed);
}

TEST_HARNESS_MAIN
