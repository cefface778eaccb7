// SPDX-License-Identifier: MIT
/* Each kind of source, and each event that it has. */
#include <kselftest_harness.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "helpers.h"

TEST(tcp_listener_and_connect)
{
	struct muxq *q = open_queue(), *other = open_queue();
	int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	struct sockaddr_in address;
	int listener = bound_socket(SOCK_STREAM, &address);

	add(q, listener, POLLIN, 0);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(-1, connect(client, (void *)&address, sizeof(address)));
	add(other, client, POLLOUT, 0);
	ASSERT_EQ(POLLIN, take(q).events);
	ASSERT_EQ(POLLOUT, take(other).events);
	ASSERT_LE(0, accept(listener, NULL, NULL));
}

TEST(tcp_data_and_end)
{
	struct muxq *q = open_queue();
	int fds[2];

	tcp_pair(fds);
	add(q, fds[0], POLLIN | POLLRDHUP, 0);
	ASSERT_EQ(1, write(fds[1], "x", 1));
	ASSERT_EQ(POLLIN, take(q).events);
	close(fds[1]);
	ASSERT_EQ(POLLIN | POLLRDHUP, take(q).events);
}

TEST(tcp_reset_comes_unasked)
{
	struct linger reset = { .l_onoff = 1 };
	struct muxq *q = open_queue();
	int fds[2];

	tcp_pair(fds);
	add(q, fds[0], 0, 0);
	ASSERT_EQ(0, setsockopt(fds[1], SOL_SOCKET, SO_LINGER, &reset,
				sizeof(reset)));
	close(fds[1]);
	await(q, POLLERR | POLLHUP);
}

static void room_comes_when_the_peer_reads(int writer, int reader)
{
	static char chunk[65536];
	struct muxq *q = open_queue();
	ssize_t n, total = 0;

	add(q, writer, POLLOUT, 0);
	do {
		while ((n = write(writer, chunk, sizeof(chunk))) > 0)
			total += n;
		must(errno == EAGAIN);
		pause_ns(5 * QUIET);
	} while (drain(q));
	must(quiet(q));

	for (; total; total -= n) {
		n = read(reader, chunk, sizeof(chunk));
		must(n > 0);
	}
	must(take(q).events == POLLOUT);
}

TEST(a_full_writer_gets_pollout)
{
	int fds[2];

	tcp_pair(fds);
	room_comes_when_the_peer_reads(fds[0], fds[1]);
	unix_pair(fds);
	room_comes_when_the_peer_reads(fds[0], fds[1]);
	ASSERT_EQ(0, pipe2(fds, O_NONBLOCK));
	room_comes_when_the_peer_reads(fds[1], fds[0]);
}

TEST(udp_over_ipv6)
{
	struct sockaddr_in6 address = { AF_INET6,
					.sin6_addr = in6addr_loopback };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);
	socklen_t size = sizeof(address);
	struct muxq *q = open_queue();

	ASSERT_EQ(0, bind(fd, (void *)&address, size));
	ASSERT_EQ(0, getsockname(fd, (void *)&address, &size));
	add(q, fd, POLLIN, 0);
	ASSERT_EQ(1, sendto(fd, "x", 1, 0, (void *)&address, size));
	ASSERT_EQ(POLLIN, take(q).events);
}

TEST(udp_error_comes_unasked_and_goes_when_read)
{
	struct sockaddr_in closed, own;
	int fd = bound_socket(SOCK_DGRAM, &own), on = 1;
	struct muxq *q = open_queue();
	struct muxq_event event;
	struct msghdr msg = {};

	close(bound_socket(SOCK_DGRAM, &closed));
	ASSERT_EQ(0, setsockopt(fd, SOL_IP, IP_RECVERR, &on, sizeof(on)));
	add(q, fd, POLLIN | MUXQ_LEVEL, 0);
	ASSERT_EQ(1, sendto(fd, "x", 1, 0, (void *)&closed, sizeof(closed)));

	event = next(q);
	ASSERT_EQ(POLLERR, event.events);
	ASSERT_LE(0, recvmsg(fd, &msg, MSG_ERRQUEUE));
	ASSERT_EQ(0, muxq_release(q, event.source, 0));
	ASSERT_TRUE(quiet(q));
}

TEST(unix_datagrams)
{
	struct muxq *in = open_queue(), *out = open_queue();
	int fds[2];
	char byte;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, fds));
	add(in, fds[0], POLLIN, 0);
	while (write(fds[1], "x", 1) == 1)
		;
	add(out, fds[1], POLLOUT, 0);
	ASSERT_EQ(POLLIN, take(in).events);
	ASSERT_TRUE(quiet(out));
	while (read(fds[0], &byte, 1) == 1)
		;
	ASSERT_EQ(POLLOUT, take(out).events);
}

TEST(both_ends_of_a_pipe)
{
	struct muxq *q = open_queue();
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	add(q, fds[0], POLLIN, 0);
	ASSERT_EQ(1, write(fds[1], "x", 1));
	ASSERT_EQ(POLLIN, take(q).events);
	close(fds[1]);
	ASSERT_EQ(POLLIN | POLLHUP, take(q).events);

	ASSERT_EQ(0, pipe(fds));
	add(q, fds[1], 0, 0);
	close(fds[0]);
	ASSERT_EQ(POLLERR, take(q).events);
}

TEST(each_write_to_a_pipe_is_an_event_though_nothing_is_read)
{
	struct muxq *q = open_queue();
	int fds[2];

	ASSERT_EQ(0, pipe(fds));
	add(q, fds[0], POLLIN, 0);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(1, write(fds[1], "x", 1));
		ASSERT_EQ(POLLIN, take(q).events);
	}
}

TEST(a_fifo_open_both_ways)
{
	struct muxq *q = open_queue();
	char path[32], *page = calloc(1, getpagesize());
	muxq_source source;
	int fd;

	sprintf(path, "/tmp/fifo.%d", getpid());
	ASSERT_EQ(0, mkfifo(path, 0600));
	fd = open(path, O_RDWR | O_NONBLOCK);
	unlink(path);
	source = add(q, fd, POLLIN | POLLOUT, 0);
	ASSERT_EQ(POLLOUT, take(q).events);

	while (write(fd, page, getpagesize()) > 0)
		;
	await(q, POLLIN);
	drain(q);
	ASSERT_EQ(getpagesize(), read(fd, page, getpagesize()));
	await(q, POLLOUT);
	ASSERT_EQ(0, muxq_remove(q, source));
	free(page);
}

TEST(timerfd_from_a_hard_interrupt)
{
	struct itimerspec soon = { .it_value.tv_nsec = 10 * MS };
	int fd = timerfd_create(CLOCK_MONOTONIC, 0);
	struct muxq *q = open_queue();

	add(q, fd, POLLIN, 0);
	ASSERT_EQ(0, timerfd_settime(fd, 0, &soon, NULL));
	ASSERT_EQ(POLLIN, take(q).events);
}

TEST_HARNESS_MAIN
