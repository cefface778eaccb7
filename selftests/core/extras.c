// SPDX-License-Identifier: MIT
/* Posted events, timers and the worker pool. */
#include <kselftest_harness.h>

#include "helpers.h"

TEST(posts_arrive_in_order_and_are_bounded)
{
	struct muxq *q = open_queue(.max_posts = 100, .ring_entries = 8);

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 100; i++)
			ASSERT_EQ(0, muxq_post(q, i, ~0ULL - i));
		ASSERT_EQ(-EAGAIN, muxq_post(q, 0, 0));
		for (int i = 0; i < 100; i++) {
			struct muxq_event event = next(q);
			struct muxq_event expected = {
				.token = i,
				.events = MUXQ_POSTED,
				.value = ~0ULL - i,
			};

			ASSERT_EQ(0, memcmp(&event, &expected, sizeof(event)));
		}
		ASSERT_TRUE(quiet(q));
	}
}

TEST(posts_and_sources_do_not_starve_each_other)
{
	struct muxq *q = open_queue();
	int posts = 0;

	add(q, new_eventfd(1), POLLIN | MUXQ_LEVEL, 0);
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	for (int i = 0; i < 200; i++) {
		struct muxq_event event = next(q);

		posts += !event.source;
		ASSERT_EQ(0, event.source ? muxq_release(q, event.source, 0) :
					    muxq_post(q, 0, 0));
	}
	ASSERT_LE(50, posts);
	ASSERT_GE(150, posts);
}

static unsigned int double_and_pass_on(struct muxq *q,
				       const struct muxq_event *event, void *to)
{
	eventually(muxq_post(to, event->token, 2 * event->value) == 0);
	return 0;
}

static void *run_stage(void *arg)
{
	struct muxq **queues = arg;
	struct muxq_run_opts pool = { sizeof(pool), double_and_pass_on,
				      .arg = queues[1] };

	must(muxq_run(queues[0], &pool) == 0);
	return NULL;
}

TEST(a_pipeline_of_queues)
{
	struct muxq *queues[] = { open_queue(), open_queue(.max_posts = 4),
				  open_queue() };
	pthread_t stages[] = { spawn(run_stage, queues),
			       spawn(run_stage, queues + 1) };
	bool seen[300] = {};

	for (int i = 0; i < 300; i++)
		ASSERT_EQ(0, muxq_post(queues[0], i, i));
	for (int i = 0; i < 300; i++) {
		struct muxq_event event = next(queues[2]);

		ASSERT_EQ(4 * event.token, event.value);
		ASSERT_FALSE(seen[event.token]);
		seen[event.token] = true;
	}
	for (int i = 0; i < 2; i++) {
		muxq_stop(queues[i]);
		pthread_join(stages[i], NULL);
		muxq_close(queues[i]);
	}
}

TEST(a_timer_fires_once_and_not_early)
{
	struct muxq *q = open_queue();
	int64_t start = now_ns();
	struct muxq_event event;

	ASSERT_EQ(0, muxq_timer_add(q, 30 * MS, 0, 9, NULL));
	event = take(q);
	ASSERT_LE(30 * MS, now_ns() - start);
	ASSERT_EQ(9, event.token);
	ASSERT_EQ(POLLIN, event.events);
	ASSERT_EQ(1, event.value);
	ASSERT_TRUE(quiet(q));
}

TEST(a_periodic_timer_counts_what_was_missed)
{
	struct muxq *q = open_queue();
	muxq_source timer;

	ASSERT_EQ(0, muxq_timer_add(q, 0, 5 * MS, 0, &timer));
	next(q);
	pause_ns(52 * MS);
	ASSERT_EQ(0, muxq_release(q, timer, 0));
	ASSERT_LE(10, take(q).value);

	/* It has fired again by now, and setting it drops that. */
	pause_ns(20 * MS);
	ASSERT_EQ(0, muxq_timer_set(q, timer, -1, 0));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_timer_set(q, timer, MS, 0));
	ASSERT_EQ(timer, take(q).source);
}

static int lowest_free_fd(void)
{
	int fd = new_eventfd(0);

	close(fd);
	return fd;
}

TEST(timers_check_their_arguments_and_leak_no_fd)
{
	struct muxq *q = open_queue();
	muxq_source timer, plain = add(q, new_eventfd(0), POLLIN, 0);
	int fd = lowest_free_fd();

	ASSERT_EQ(-EINVAL, muxq_timer_add(q, 0, -1, 0, &timer));
	ASSERT_EQ(-EINVAL, muxq_timer_set(q, plain, 0, 0));
	ASSERT_EQ(0, muxq_timer_add(q, 0, 0, 0, &timer));
	ASSERT_EQ(-EINVAL, muxq_modify(q, timer, POLLOUT));
	next(q);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, timer));
	ASSERT_EQ(MUXQ_GONE, muxq_release(q, timer, 0));
	/* The queue keeps one for all its timers. */
	ASSERT_EQ(fd + 1, lowest_free_fd());

	ASSERT_EQ(0, muxq_timer_add(q, -1, 0, 0, &timer));
	muxq_close(q);
	ASSERT_EQ(-1, fcntl(fd, F_GETFD));
}

struct pool_state {
	struct muxq *q;
	int turns;
	uint64_t freed;
};

static unsigned int
remove_on_third_turn(struct muxq *q, const struct muxq_event *event, void *arg)
{
	if (++((struct pool_state *)arg)->turns == 3)
		must(muxq_remove(q, event->source) == MUXQ_BUSY);
	return MUXQ_AGAIN;
}

static void stop_when_gone(uint64_t token, void *arg)
{
	struct pool_state *state = arg;

	state->freed = token;
	muxq_stop(state->q);
}

TEST(the_pool_requeues_frees_and_stops)
{
	struct pool_state state = { open_queue() };
	struct muxq_run_opts pool = { sizeof(pool), remove_on_third_turn,
				      stop_when_gone, &state, .workers = 4097 };

	ASSERT_EQ(-EINVAL, muxq_run(state.q, NULL));
	ASSERT_EQ(-EINVAL, muxq_run(state.q, &pool));
	pool.workers = 3;
	add(state.q, new_eventfd(1), POLLIN, 77);
	ASSERT_EQ(0, muxq_run(state.q, &pool));
	ASSERT_EQ(3, state.turns);
	ASSERT_EQ(77, state.freed);
}

TEST_HARNESS_MAIN
