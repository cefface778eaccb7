// SPDX-License-Identifier: MIT
/* The kinds of file that the library watches for the module, and timers in numbers. */
#include <kselftest_harness.h>
#include <linux/netlink.h>
#include <pty.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "helpers.h"

#define TIMERS 3000

TEST(inotify_and_a_terminal)
{
	int watch = inotify_init1(0), master = posix_openpt(O_RDWR), terminal;
	struct muxq *q = open_queue();
	char path[] = "/tmp/watched.XXXXXX";

	ASSERT_LE(0, mkstemp(path));
	ASSERT_LE(0, inotify_add_watch(watch, path, IN_ATTRIB));
	ASSERT_EQ(0, unlockpt(master));
	terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
	add(q, watch, POLLIN, 1);
	add(q, terminal, POLLIN, 2);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, unlink(path));
	ASSERT_EQ(1, take(q).token);
	ASSERT_EQ(2, write(master, "x\n", 2));
	ASSERT_EQ(2, take(q).token);
	close(master);
	await(q, POLLHUP);
}

TEST(a_signalfd_and_a_pidfd)
{
	struct muxq *q = open_queue();
	struct waiter waiter;
	sigset_t set;
	pid_t child;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &set, NULL));
	add(q, signalfd(-1, &set, 0), POLLIN, 1);
	waiter_start(&waiter, q, -1);
	ASSERT_EQ(0, kill(getpid(), SIGUSR1));
	ASSERT_EQ(1, waiter_join(&waiter));
	ASSERT_EQ(1, waiter.event.token);

	child = fork();
	if (!child)
		pause();
	add(q, syscall(SYS_pidfd_open, child, 0), POLLIN, 2);
	ASSERT_TRUE(quiet(q));
	kill(child, SIGKILL);
	ASSERT_EQ(2, take(q).token);
}

TEST(netlink_has_edges_levels_and_modifies)
{
	struct nlmsghdr request = { sizeof(request), NLMSG_NOOP,
				    NLM_F_REQUEST | NLM_F_ACK };
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
	struct muxq *q = open_queue();
	muxq_source source = add(q, fd, POLLOUT, 0);
	struct muxq_event event;
	char reply[256];

	ASSERT_EQ(-EEXIST, muxq_add(q, fd, POLLIN, 0, NULL));
	ASSERT_EQ(POLLOUT, take(q).events);
	ASSERT_EQ(0, muxq_modify(q, source, POLLIN));
	ASSERT_TRUE(quiet(q));
	ASSERT_LT(0, send(fd, &request, sizeof(request), 0));
	ASSERT_EQ(1, muxq_wait(q, &event, 1, 0));
	ASSERT_EQ(0, muxq_finish(q, &event, 0));
	ASSERT_TRUE(quiet(q));

	ASSERT_EQ(0, muxq_modify(q, source, POLLIN | MUXQ_LEVEL));
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(POLLIN, take(q).events);
	event = next(q);
	ASSERT_LT(0, recv(fd, reply, sizeof(reply), 0));
	ASSERT_EQ(0, muxq_finish(q, &event, 0));
	ASSERT_TRUE(quiet(q));

	ASSERT_EQ(0, muxq_remove(q, source));
	add(q, fd, POLLOUT, 5);
	ASSERT_EQ(5, take(q).token);
}

TEST(an_epoll_and_another_queue)
{
	struct muxq *q = open_queue(), *other = open_queue();
	int loop = epoll_create1(0), fd = new_eventfd(0);

	ASSERT_EQ(0, epoll_ctl(loop, EPOLL_CTL_ADD, fd,
			       &(struct epoll_event){ EPOLLIN }));
	add(q, loop, POLLIN, 1);
	add(q, muxq_fd(other), POLLIN, 2);
	ASSERT_TRUE(quiet(q));
	ring(fd);
	ASSERT_EQ(1, take(q).token);
	ASSERT_EQ(0, muxq_post(other, 0, 0));
	ASSERT_EQ(2, take(q).token);
	ASSERT_EQ(-EINVAL, muxq_add(q, muxq_fd(q), POLLIN, 0, NULL));
}

TEST(timers_take_no_fd_and_a_zero_timeout_finds_all_that_are_due)
{
	static struct muxq_event events[TIMERS + 1];
	struct muxq *q = open_queue(.max_sources = TIMERS + 1);
	int before;

	ASSERT_EQ(0, muxq_timer_add(q, INT64_MAX, INT64_MAX, 0, NULL));
	before = count_fds();
	for (int i = 0; i < TIMERS; i++)
		ASSERT_EQ(0, muxq_timer_add(q, i % 7 * MS, 0, i, NULL));
	ASSERT_EQ(before, count_fds());
	ASSERT_EQ(-ENOSPC, muxq_timer_add(q, 0, 0, 0, NULL));
	pause_ns(7 * MS);
	ASSERT_EQ(TIMERS, muxq_wait(q, events, TIMERS + 1, 0));
}

TEST(no_timer_waits_behind_a_later_one)
{
	struct muxq *q = open_queue();
	struct muxq_event events[200];

	/* Among these, every third is due soon and the others never. */
	for (int i = 0; i < 300; i++)
		ASSERT_EQ(0, muxq_timer_add(q, i % 3 ? INT64_MAX / i : QUIET, 0,
					    i, NULL));
	pause_ns(QUIET);
	ASSERT_EQ(100, muxq_wait(q, events, 200, 0));
}

TEST(the_library_has_the_version_of_its_header)
{
	ASSERT_EQ(MUXQ_VERSION, muxq_version());
}

TEST_HARNESS_MAIN
