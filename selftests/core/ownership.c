// SPDX-License-Identifier: MIT
/* Contract 1 and 6: one owner, and exactly one thread frees. */
#include <kselftest_harness.h>

#include "helpers.h"

TEST(a_claimed_source_is_not_delivered_again)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source source = add(q, fd, POLLIN, 7);
	struct muxq_event event = next(q);

	ASSERT_EQ(7, event.token);
	ASSERT_EQ(source, event.source);
	ASSERT_EQ(POLLIN, event.events);
	ring(fd);
	ASSERT_TRUE(quiet(q));

	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_EQ(source, take(q).source);
	ASSERT_TRUE(quiet(q));
}

TEST(any_thread_may_release)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	struct waiter waiter;

	add(q, fd, POLLIN, 0);
	waiter_start(&waiter, q, -1);
	ASSERT_EQ(1, waiter_join(&waiter));
	ASSERT_EQ(0, muxq_release(q, waiter.event.source, 0));
	ring(fd);
	ASSERT_EQ(waiter.event.source, next(q).source);
}

TEST(a_wait_claims_no_more_than_it_returns)
{
	struct muxq *q = open_queue();
	struct muxq_event events[8];
	int fds[8];

	add_eventfds(q, fds, 8, true);
	ASSERT_EQ(3, muxq_wait(q, events, 3, 0));
	ASSERT_EQ(5, muxq_wait(q, events, 8, 0));
}

TEST(removing_a_queued_source_takes_its_event)
{
	struct muxq *q = open_queue(.ring_entries = 2);
	muxq_source sources[200];

	/* Some are in the ring by now, and the rest behind it. */
	for (int i = 0; i < 200; i++) {
		int fd = new_eventfd(0);

		sources[i] = add(q, fd, POLLIN, i);
		ring(fd);
	}
	for (int i = 0; i < 199; i++)
		ASSERT_EQ(0, muxq_remove(q, sources[i]));
	ASSERT_EQ(199, take(q).token);
	ASSERT_TRUE(quiet(q));
}

TEST(removing_a_claimed_source_leaves_it_to_the_owner)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source source = add(q, fd, POLLIN | MUXQ_LEVEL, 0);

	next(q);
	ring(fd);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, source));
	ASSERT_EQ(-ENOENT, muxq_remove(q, source));
	ASSERT_EQ(-ENOENT, muxq_modify(q, source, POLLIN));
	ASSERT_EQ(MUXQ_GONE, muxq_release(q, source, MUXQ_AGAIN));
	ASSERT_EQ(-ENOENT, muxq_release(q, source, 0));
	ASSERT_TRUE(quiet(q));
}

TEST(a_requeued_source_can_be_removed)
{
	struct muxq *q = open_queue();
	muxq_source source = add(q, new_eventfd(1), POLLIN, 1);

	ASSERT_EQ(0, muxq_release(q, next(q).source, MUXQ_AGAIN));
	ASSERT_EQ(0, muxq_remove(q, source));
	add(q, new_eventfd(1), POLLIN, 2);
	ASSERT_EQ(2, take(q).token);
	ASSERT_TRUE(quiet(q));
}

TEST(a_reused_fd_never_shows_the_old_token)
{
	struct muxq *q = open_queue();

	for (int i = 0; i < 100; i++) {
		int fd = new_eventfd(1);
		muxq_source old = add(q, fd, POLLIN, 1), new;

		ASSERT_EQ(0, muxq_remove(q, old));
		close(fd);
		ASSERT_EQ(fd, new_eventfd(1));
		new = add(q, fd, POLLIN, 2);
		ASSERT_NE(old, new);

		ASSERT_EQ(2, next(q).token);
		ASSERT_EQ(-ENOENT, muxq_release(q, old, 0));
		ASSERT_EQ(-ENOENT, muxq_remove(q, old));
		ASSERT_EQ(0, muxq_release(q, new, 0));
		ASSERT_EQ(0, drain(q));
		ASSERT_EQ(0, muxq_remove(q, new));
		close(fd);
	}
}

struct race {
	struct muxq *q;
	atomic_int gone;
};

static void *claim_and_requeue(void *arg)
{
	struct race *race = arg;
	struct muxq_event event;

	while (muxq_wait(race->q, &event, 1, -1) == 1) {
		int ret = muxq_release(race->q, event.source, MUXQ_AGAIN);

		must(ret == 0 || ret == MUXQ_GONE);
		race->gone += ret == MUXQ_GONE;
	}
	return NULL;
}

TEST(each_busy_has_exactly_one_gone)
{
	struct race race = { open_queue() };
	pthread_t worker = spawn(claim_and_requeue, &race);
	int fd = new_eventfd(1), busy = 0;

	for (int i = 0; i < 500; i++) {
		muxq_source source = add(race.q, fd, POLLIN, 0);
		int ret;

		pause_ns(i % 5 * 50000);
		ret = muxq_remove(race.q, source);
		ASSERT_TRUE(ret == 0 || ret == MUXQ_BUSY);
		busy += ret == MUXQ_BUSY;
	}
	muxq_stop(race.q);
	pthread_join(worker, NULL);
	ASSERT_EQ(busy, race.gone);
}

static void *check_handle(void *q)
{
	struct muxq_event event;

	while (muxq_wait(q, &event, 1, -1) == 1) {
		muxq_source *handle = (void *)event.token;

		must(*handle == event.source);
		must(muxq_remove(q, *handle) == MUXQ_BUSY);
		must(muxq_release(q, *handle, 0) == MUXQ_GONE);
		__atomic_store_n(handle, 0, __ATOMIC_RELEASE);
	}
	return NULL;
}

TEST(the_handle_is_stored_before_the_first_claim)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source handle;

	spawn(check_handle, q);
	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(0,
			  muxq_add(q, fd, POLLIN, (uintptr_t)&handle, &handle));
		eventually(!__atomic_load_n(&handle, __ATOMIC_ACQUIRE));
	}
}

TEST_HARNESS_MAIN
