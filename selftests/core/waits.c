// SPDX-License-Identifier: MIT
/* Contract 5: waits are exact. Also stopping, and the queue's own fd. */
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include "helpers.h"

TEST(a_zero_timeout_sees_all_that_came_before)
{
	struct muxq *q = open_queue(.ring_entries = 4);
	struct muxq_event events[16];

	for (int round = 0; round < 100; round++) {
		int fds[9][2];

		for (int i = 0; i < 9; i++) {
			unix_pair(fds[i]);
			add(q, fds[i][0], POLLIN, i);
		}
		for (int i = 0; i < 9; i++)
			ASSERT_EQ(0, i % 2 ? shutdown(fds[i][1], SHUT_WR) :
					     write(fds[i][1], "x", 1) - 1);
		ASSERT_EQ(0, muxq_post(q, 0, 0));
		ASSERT_EQ(10, muxq_wait(q, events, 16, 0));

		for (int i = 0; i < 10; i++)
			if (events[i].source)
				ASSERT_EQ(0, muxq_release(q, events[i].source,
							  MUXQ_AGAIN));
		ASSERT_EQ(9, muxq_wait(q, events, 16, 0));
		for (int i = 0; i < 9; i++) {
			ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, events[i].source));
			ASSERT_EQ(MUXQ_GONE,
				  muxq_release(q, events[i].source, 0));
			close(fds[i][0]);
			close(fds[i][1]);
		}
	}
}

static void *keep_ringing(void *fd)
{
	for (;; pause_ns(MS))
		ring(*(int *)fd);
	return NULL;
}

/* Wake-ups for a claimed source must neither end the wait nor prolong it. */
TEST(a_wait_never_times_out_early)
{
	struct muxq *queues[] = { open_queue(), open_queue(.concurrency = 1) };
	int fd = new_eventfd(1);
	struct muxq_event event;

	spawn(keep_ringing, &fd);
	for (int i = 0; i < 2; i++) {
		add(queues[i], fd, POLLIN, 0);
		next(queues[i]);
		for (int64_t ns = 1; ns < 200 * MS; ns *= 3) {
			int64_t start = now_ns();

			ASSERT_EQ(0, muxq_wait(queues[i], &event, 1, ns));
			ASSERT_LE(ns, now_ns() - start);
		}
	}
}

TEST(huge_and_negative_timeouts_just_wait)
{
	const int64_t timeouts[] = { INT64_MAX, INT64_MAX / 2, -1, INT64_MIN };
	struct muxq *q = open_queue();
	struct waiter waiter;

	for (int i = 0; i < 4; i++) {
		waiter_start(&waiter, q, timeouts[i]);
		pause_ns(QUIET);
		ASSERT_FALSE(waiter.done);
		ASSERT_EQ(0, muxq_post(q, 0, 0));
		ASSERT_EQ(1, waiter_join(&waiter));
	}
}

static struct muxq *signalled_queue;

static void on_signal(int number)
{
	if (signalled_queue)
		muxq_stop(signalled_queue);
}

TEST(a_signal_ends_a_wait_despite_sa_restart)
{
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_RESTART };
	struct muxq *queues[] = { open_queue(), open_queue(.concurrency = 1) };
	struct waiter waiter;

	sigaction(SIGUSR1, &action, NULL);
	for (int i = 0; i < 2; i++) {
		add(queues[i], new_eventfd(1), POLLIN, 0);
		next(queues[i]);
		waiter_start(&waiter, queues[i], -1);
		pthread_kill(waiter.thread, SIGUSR1);
		ASSERT_EQ(-EINTR, waiter_join(&waiter));
	}
}

TEST(stop_ends_every_wait_that_the_concurrency_limit_holds_back)
{
	struct muxq *q = open_queue(.concurrency = 1);
	struct waiter waiters[3];

	add(q, new_eventfd(1), POLLIN, 0);
	next(q);
	for (int i = 0; i < 3; i++)
		waiter_start(&waiters[i], q, -1);
	muxq_stop(q);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(-ESHUTDOWN, waiter_join(&waiters[i]));
}

TEST(stop_ends_every_wait_for_good)
{
	struct muxq *q = open_queue();
	struct waiter waiters[6];
	struct muxq_event event;
	muxq_source source = add(q, new_eventfd(1), POLLIN, 0);

	next(q);
	for (int i = 0; i < 6; i++)
		waiter_start(&waiters[i], q, -1);
	signalled_queue = q;
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	for (int i = 0; i < 6; i++)
		ASSERT_EQ(-ESHUTDOWN, waiter_join(&waiters[i]));

	ASSERT_EQ(0, muxq_release(q, source, MUXQ_AGAIN));
	ASSERT_EQ(-ESHUTDOWN, muxq_wait(q, &event, 1, 0));
	ASSERT_TRUE(readable(muxq_fd(q), 0));
	ASSERT_EQ(0, muxq_remove(q, source));
}

static void *call_everything(void *finished)
{
	int fd = new_eventfd(1);
	struct muxq_event event;
	muxq_source source;
	struct muxq *q;

	pthread_cancel(pthread_self());
	q = open_queue();
	must(muxq_wait(q, &event, 1, MS) == 0);
	must(muxq_timer_add(q, 0, 0, 0, &source) == 0);
	take(q);
	must(muxq_remove(q, source) == 0);
	source = add(q, fd, POLLIN, 0);
	must(muxq_release(q, next(q).source, MUXQ_AGAIN) == 0);
	must(muxq_modify(q, source, POLLOUT) == 0);
	must(muxq_post(q, 0, 0) == 0 && muxq_stop(q) == 0);
	muxq_close(q);
	*(bool *)finished = true;
	pthread_testcancel();
	return NULL;
}

TEST(no_call_is_a_cancellation_point)
{
	bool finished = false;
	void *result;

	pthread_join(spawn(call_everything, &finished), &result);
	ASSERT_TRUE(finished);
	ASSERT_TRUE(result == PTHREAD_CANCELED);
}

TEST(the_fd_is_readable_while_there_is_work)
{
	struct muxq *q = open_queue(.ring_entries = 2);
	int fds[8];

	add_eventfds(q, fds, 8, false);
	ASSERT_FALSE(readable(muxq_fd(q), QUIET));
	for (int i = 0; i < 8; i++)
		ring(fds[i]);
	for (int i = 0; i < 8; i++) {
		ASSERT_TRUE(readable(muxq_fd(q), PATIENCE));
		take(q);
	}
	ASSERT_FALSE(readable(muxq_fd(q), QUIET));

	ASSERT_EQ(0, muxq_post(q, 0, 0));
	ASSERT_TRUE(readable(muxq_fd(q), PATIENCE));
	next(q);
	ASSERT_FALSE(readable(muxq_fd(q), QUIET));
}

TEST(the_fd_wakes_an_edge_triggered_epoll)
{
	struct epoll_event outer = { .events = EPOLLIN | EPOLLET };
	int loop = epoll_create1(0), fds[2];
	struct muxq *q = open_queue();
	struct muxq_event event;

	/* Work that nobody has served yet must show too. */
	unix_pair(fds);
	add(q, fds[0], POLLIN, 0);
	shutdown(fds[1], SHUT_WR);
	ASSERT_EQ(0, epoll_ctl(loop, EPOLL_CTL_ADD, muxq_fd(q), &outer));

	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(1, epoll_wait(loop, &outer, 1, PATIENCE / MS));
		ASSERT_EQ(1, muxq_wait(q, &event, 1, 0));
		ASSERT_EQ(0, drain(q));
		ASSERT_EQ(0, epoll_wait(loop, &outer, 1, 5));
		ASSERT_EQ(0, muxq_release(q, event.source, MUXQ_AGAIN));
	}
}

/* The parent continues it. */
static void wait_through_a_stop(struct muxq_opts opts)
{
	struct muxq *q = queue_with(opts);
	struct waiter waiter;

	signal(SIGUSR1, on_signal);
	add(q, new_eventfd(1), POLLIN, 0);
	next(q);
	waiter_start(&waiter, q, -1);
	raise(SIGSTOP);
	pause_ns(QUIET);
	must(!waiter.done);
	muxq_stop(q);
	must(waiter_join(&waiter) == -ESHUTDOWN);
	_exit(0);
}

TEST(stopping_and_continuing_the_process_ends_no_wait)
{
	for (int limit = 0; limit < 2; limit++) {
		pid_t child = fork();

		if (!child)
			wait_through_a_stop(
				(struct muxq_opts){ .concurrency = limit });
		ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
		kill(child, SIGCONT);
		ASSERT_EQ(0, reap(child));
	}
}

TEST(a_handler_on_another_stack_ends_a_wait)
{
	stack_t stack = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	struct sigaction action = { .sa_handler = on_signal,
				    .sa_flags = SA_ONSTACK };
	struct timeval period = { .tv_usec = QUIET / 1000 };
	struct muxq *q = open_queue();

	ASSERT_EQ(0, sigaltstack(&stack, NULL));
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
	ASSERT_EQ(-EINTR, muxq_wait(q, &(struct muxq_event){}, 1, PATIENCE));
}

TEST_HARNESS_MAIN
