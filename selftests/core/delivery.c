// SPDX-License-Identifier: MIT
/* Contract 2 and 3: nothing is lost, and nothing comes without a cause. */
#include <kselftest_harness.h>

#include "helpers.h"

TEST(an_edge_is_delivered_once)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(0);

	add(q, fd, POLLIN, 0);
	ASSERT_TRUE(quiet(q));
	ring(fd);
	ring(fd);
	ASSERT_EQ(1, drain(q));
	ASSERT_TRUE(quiet(q));
	ring(fd);
	ASSERT_EQ(POLLIN, take(q).events);
}

TEST(only_the_mask_is_delivered)
{
	struct muxq *q = open_queue();
	int fds[2];

	tcp_pair(fds);
	add(q, fds[0], POLLPRI, 0);
	ASSERT_EQ(1, write(fds[1], "x", 1));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(1, send(fds[1], "!", 1, MSG_OOB));
	ASSERT_EQ(POLLPRI, take(q).events);
}

TEST(a_wake_up_during_a_claim_shows_in_the_next)
{
	struct muxq *q = open_queue();
	muxq_source source;
	int fds[2];

	unix_pair(fds);
	source = add(q, fds[0], POLLIN | POLLRDHUP, 0);
	ASSERT_EQ(1, write(fds[1], "x", 1));
	ASSERT_EQ(POLLIN, next(q).events);
	shutdown(fds[1], SHUT_WR);
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_EQ(POLLIN | POLLRDHUP, take(q).events);
}

TEST(a_wake_up_that_the_owner_dealt_with_is_dropped)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source source = add(q, fd, POLLIN, 0);

	next(q);
	ring(fd);
	ASSERT_EQ(2, hush(fd));
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_TRUE(quiet(q));
}

TEST(again_delivers_even_what_is_drained)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source source = add(q, fd, POLLIN, 0);

	next(q);
	ASSERT_EQ(0, muxq_release(q, source, MUXQ_AGAIN));
	ASSERT_EQ(POLLIN, next(q).events);
	hush(fd);
	ASSERT_EQ(0, muxq_release(q, source, MUXQ_AGAIN));
	ASSERT_EQ(POLLIN, take(q).events);
	ASSERT_TRUE(quiet(q));
}

TEST(level_repeats_until_drained)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	muxq_source source = add(q, fd, POLLIN | MUXQ_LEVEL, 0);

	for (int i = 0; i < 5; i++)
		ASSERT_EQ(POLLIN, take(q).events);
	next(q);
	hush(fd);
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_TRUE(quiet(q));
}

TEST(modify_rechecks_and_replaces_the_mask)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(0);
	muxq_source source = add(q, fd, POLLIN, 5);

	ASSERT_EQ(0, muxq_modify(q, source, POLLOUT));
	ASSERT_EQ(POLLOUT, take(q).events);

	ASSERT_EQ(0, muxq_modify(q, source, POLLOUT));
	ASSERT_EQ(0, muxq_modify(q, source, POLLIN));
	ASSERT_TRUE(quiet(q));

	ring(fd);
	ASSERT_EQ(5, next(q).token);
	ASSERT_EQ(0, muxq_modify(q, source, POLLOUT | MUXQ_LEVEL));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_EQ(POLLOUT, take(q).events);
	ASSERT_EQ(POLLOUT, next(q).events);
	ASSERT_EQ(0, muxq_modify(q, source, 0));
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_TRUE(quiet(q));
}

#define MANY 2500

/* More than the rings, a selector or one turn of a server can hold. */
TEST(any_number_may_be_ready_at_once)
{
	static struct muxq_event events[MANY];
	struct muxq *q = open_queue();
	static int fds[MANY], seen[MANY];

	add_eventfds(q, fds, MANY, false);
	for (int i = 0; i < MANY; i++)
		ring(fds[i]);
	for (int i = 0; i < MANY; i++) {
		events[i] = next(q);
		ASSERT_EQ(0, seen[events[i].token]++);
	}
	ASSERT_TRUE(quiet(q));

	for (int i = 0; i < MANY; i++)
		ASSERT_EQ(0, muxq_release(q, events[i].source, MUXQ_AGAIN));
	ASSERT_EQ(MANY, muxq_wait(q, events, MANY, 0));
	for (int i = 0; i < MANY; i++)
		ASSERT_EQ(1, seen[events[i].token]++);
}

TEST(a_file_can_be_in_two_queues_and_under_two_fds)
{
	struct muxq *first = open_queue(), *second = open_queue();
	int fd = new_eventfd(0);

	add(first, fd, POLLIN, 0);
	add(first, dup(fd), POLLIN, 0);
	add(second, fd, POLLIN, 0);
	ring(fd);
	ASSERT_EQ(2, drain(first));
	ASSERT_EQ(1, drain(second));
}

TEST(an_event_has_all_of_the_mask_that_is_true)
{
	struct muxq *q = open_queue();
	muxq_source source;
	int fds[2];

	tcp_pair(fds);
	source = add(q, fds[0], POLLIN | POLLOUT, 0);
	ASSERT_EQ(POLLOUT, take(q).events);
	ASSERT_EQ(1, write(fds[1], "x", 1));
	ASSERT_EQ(POLLIN | POLLOUT, take(q).events);

	ASSERT_EQ(0, muxq_modify(q, source, POLLOUT | POLLRDHUP));
	ASSERT_EQ(POLLOUT, take(q).events);
	shutdown(fds[1], SHUT_WR);
	ASSERT_EQ(POLLOUT | POLLRDHUP, take(q).events);
}

TEST_HARNESS_MAIN
