// SPDX-License-Identifier: MIT
/* Contract 7 and 8: closing files, forking and dying. */
#include <kselftest_harness.h>
#include <signal.h>

#include "helpers.h"

static bool at_end(int fd)
{
	char byte;

	return readable(fd, PATIENCE) && read(fd, &byte, 1) <= 0;
}

TEST(closing_a_socket_closes_it)
{
	struct muxq *q = open_queue();
	int fds[2];

	for (int i = 0; i < 2; i++) {
		muxq_source source;

		(i ? tcp_pair : unix_pair)(fds);
		source = add(q, fds[0], POLLIN, 0);
		close(fds[0]);
		ASSERT_TRUE(at_end(fds[1]));
		ASSERT_EQ(0, muxq_modify(q, source, POLLIN | POLLOUT));
		ASSERT_TRUE(quiet(q));
		ASSERT_EQ(0, muxq_remove(q, source));
	}
}

TEST(closing_a_listener_frees_its_port)
{
	struct muxq *q = open_queue();
	struct sockaddr_in address;
	int fd = bound_socket(SOCK_STREAM, &address);

	add(q, fd, POLLIN, 0);
	close(fd);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	ASSERT_EQ(0, bind(fd, (void *)&address, sizeof(address)));
}

TEST(closing_never_removes)
{
	struct muxq *q = open_queue();
	int old[2], new[2];
	muxq_source source;

	unix_pair(old);
	source = add(q, old[0], POLLOUT | MUXQ_LEVEL, 1);
	next(q);
	close(old[0]);

	/* The old source must not disturb the new owner of its number. */
	unix_pair(new);
	ASSERT_EQ(old[0], new[0]);
	add(q, new[0], POLLIN, 2);
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_EQ(0, muxq_modify(q, source, POLLOUT));
	ASSERT_EQ(0, muxq_remove(q, source));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(1, write(new[1], "x", 1));
	ASSERT_EQ(2, take(q).token);
}

TEST(a_file_removed_while_closed_can_be_added_again)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(0), copy = dup(fd);
	muxq_source source = add(q, fd, POLLIN, 1);

	close(fd);
	ASSERT_EQ(0, muxq_remove(q, source));
	ring(copy);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(fd, dup2(copy, fd));
	add(q, fd, POLLIN, 2);
	ASSERT_EQ(2, take(q).token);
}

static void *take_forever(void *q)
{
	struct muxq_event event;

	while (muxq_wait(q, &event, 1, -1) == 1)
		must(muxq_release(q, event.source, 0) >= 0);
	return NULL;
}

/* A level source is polled over and over, so the close meets a poll. */
TEST(closing_races_with_polling)
{
	struct muxq *q = open_queue();

	spawn(take_forever, q);
	for (int i = 0; i < 300; i++) {
		muxq_source source;
		int fds[2];

		unix_pair(fds);
		source = add(q, fds[0], POLLOUT | MUXQ_LEVEL, 0);
		pause_ns(i % 4 * 100000);
		close(fds[0]);
		ASSERT_TRUE(at_end(fds[1]));
		ASSERT_LE(0, muxq_remove(q, source));
		close(fds[1]);
	}
}

TEST(removing_or_closing_the_queue_lets_go_of_a_pipe)
{
	struct muxq *q = open_queue();
	int removed[2], left[2];

	ASSERT_EQ(0, pipe(removed) | pipe(left));
	add(q, left[1], POLLOUT, 0);
	ASSERT_EQ(0, muxq_remove(q, add(q, removed[1], POLLOUT, 0)));
	close(removed[1]);
	ASSERT_TRUE(at_end(removed[0]));

	muxq_close(q);
	ASSERT_EQ(1, write(left[1], "x", 1));
	close(left[1]);
	ASSERT_FALSE(at_end(left[0]));
	ASSERT_TRUE(at_end(left[0]));
}

TEST(a_forked_child_leaves_the_parent_whole)
{
	struct muxq *q = open_queue();
	struct muxq_event event;
	muxq_source source, timer;
	int fds[2];
	pid_t child;

	unix_pair(fds);
	source = add(q, fds[0], POLLIN, 1);
	ASSERT_EQ(0, muxq_timer_add(q, -1, 0, 2, &timer));
	ASSERT_EQ(0, muxq_post(q, 3, 0));

	child = fork();
	if (!child) {
		must(muxq_wait(q, &event, 1, 0) == -EPERM);
		must(muxq_add(q, fds[1], POLLIN, 0, NULL) == -EPERM);
		must(muxq_release(q, source, 0) == -EPERM);
		must(muxq_remove(q, source) == -EPERM);
		must(muxq_stop(q) == -EPERM);
		muxq_close(q);
		close(fds[0]);
		must(quiet(open_queue()));
		_exit(0);
	}
	ASSERT_EQ(0, reap(child));

	ASSERT_EQ(3, next(q).token);
	ASSERT_EQ(1, write(fds[1], "x", 1));
	ASSERT_EQ(1, take(q).token);
	ASSERT_EQ(0, muxq_timer_set(q, timer, 0, 0));
	ASSERT_EQ(2, take(q).token);
}

/* Leaves behind a child that holds the queue's fd, but not the pipe. */
static void own_a_queue_and_end(int pipe_end, int hold, bool by_exec)
{
	struct muxq *q = open_queue(.ring_entries = 2);
	struct waiter waiter;
	char byte;

	add(q, pipe_end, 0, 0);
	if (!fork()) {
		close(pipe_end);
		_exit(read(hold, &byte, 1));
	}
	close(pipe_end);
	waiter_start(&waiter, q, -1);
	for (int i = 0; i < 10; i++)
		must(muxq_post(q, 0, 0) == 0);
	if (by_exec)
		execlp("cat", "cat", NULL);
	raise(SIGKILL);
}

TEST(death_or_exec_frees_everything)
{
	for (int by_exec = 0; by_exec < 2; by_exec++) {
		int watched[2], hold[2];
		pid_t owner;

		ASSERT_EQ(0, pipe(watched) | pipe(hold));
		owner = fork();
		if (!owner) {
			close(hold[1]);
			dup2(hold[0], STDIN_FILENO);
			own_a_queue_and_end(watched[1], hold[0], by_exec);
		}
		close(watched[1]);
		ASSERT_TRUE(at_end(watched[0]));
		close(hold[1]);
		ASSERT_EQ(by_exec ? 0 : 128 + SIGKILL, reap(owner));
	}
}

TEST(a_pipe_stays_open_until_it_is_removed)
{
	struct muxq *q = open_queue();
	muxq_source source;
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	source = add(q, fds[1], POLLOUT, 0);
	take(q);
	close(fds[1]);
	ASSERT_FALSE(readable(fds[0], QUIET));
	ASSERT_EQ(0, muxq_remove(q, source));
	ASSERT_TRUE(at_end(fds[0]));
}

TEST_HARNESS_MAIN
