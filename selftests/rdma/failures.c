// SPDX-License-Identifier: MIT
/* Refusals, deaths, and devices that come and go. */
#include <kselftest_harness.h>
#include <signal.h>

#include "rdma.h"

#define LARGE (1 << 20)
#define SECOND_ADDR "198.51.100.1"

TEST(a_connection_that_nobody_takes_is_refused)
{
	struct sockaddr_storage address;
	int listener = rdma_listener(&address);
	struct muxq *q = open_engine();

	attach(q, muxq_rdma_connect(&address, 1));
	close(next_request(listener));
	ASSERT_EQ(-ECONNREFUSED, expect_done(q, MUXQ_END).error);

	attach(q, muxq_rdma_connect(&address, 1));
	ASSERT_TRUE(readable(listener, PATIENCE));
	close(listener);
	ASSERT_EQ(-ECONNREFUSED, expect_done(q, MUXQ_END).error);

	attach(q, muxq_rdma_connect(&address, 1));
	ASSERT_EQ(-ECONNREFUSED, expect_done(q, MUXQ_END).error);
}

/* The peer must not be reading. */
static void get_stuck(struct muxq *q, muxq_source source)
{
	char *memory = registered(q, LARGE, 1);
	struct muxq_remote remote;

	must(!has_remote_access() ||
	     !muxq_rdma_grant(q, source, memory, 100, MUXQ_REMOTE_READ,
			      &remote));
	must(!muxq_send(q, source, PART(memory, LARGE), 1, MUXQ_ZEROCOPY, 1));
	must(!muxq_send(q, source, TEXT("x"), 1, MUXQ_NOTIFY, 2));
	if (has_remote_access())
		must(!muxq_rdma_read(q, source, PART(memory, 8), 1, &remote, 0,
				     4));
	else
		must(!muxq_receive(q, source, PART(memory, 8), 1, 0, 4));
	must(!muxq_receive(q, source, PART(memory, 8), 1, 0, 8));
	must(quiet(q));
}

/* Returns the error of the end, if each of those operations has failed once. */
static int all_fail(struct muxq *q, muxq_source source)
{
	struct muxq_event event;
	int cookies = 0, error = 0;

	while (!error || cookies < 15) {
		event = next(q);
		must(event.source == source && event.error);
		if (event.events == MUXQ_END)
			error = event.error;
		must(!(cookies & event.value));
		cookies |= event.value;
		finish(q, &event);
	}
	must(!muxq_shutdown(q, source));
	expect(q, MUXQ_CLOSED);
	return error;
}

TEST(a_peer_that_is_killed_fails_each_operation_once)
{
	struct sockaddr_storage address;
	int listener = rdma_listener(&address);
	pid_t child = fork();
	muxq_source source;
	struct muxq *q = open_engine();

	if (!child) {
		source = attach(q, muxq_rdma_connect(&address, 1),
				.flags = MUXQ_PAUSED);
		muxq_wait(q, &(struct muxq_event){}, 1, PATIENCE);
		_exit(1);
	}
	source = attach(q, next_request(listener));
	get_stuck(q, source);
	kill(child, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, reap(child));
	ASSERT_EQ(-ECONNRESET, all_fail(q, source));
}

TEST(a_remove_or_a_close_in_mid_flight_leaves_nothing)
{
	struct muxq *q = open_engine();
	struct ends one = connect_ends(q, .flags = MUXQ_PAUSED);
	struct ends two = connect_ends(q, .flags = MUXQ_PAUSED);
	struct muxq_event event;
	int cookies = 0;

	get_stuck(q, one.client);
	get_stuck(q, two.client);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, one.client));
	while ((event = next(q)).events != MUXQ_CLOSED) {
		/* The other end may hear of it first. */
		ASSERT_EQ(event.source == one.server ? -ECONNRESET : -ECANCELED,
			  event.error);
		cookies += event.value;
		finish(q, &event);
	}
	ASSERT_EQ(15, cookies);

	muxq_close(q);
	ASSERT_EQ(0, close_range(one.client_fd, ~0U, 0));
	eventually(!read_key("", "/sys/module/muxq_rdma/refcnt"));
	ASSERT_EQ(0, read_key("VmPin:", "/proc/self/status"));
}

FIXTURE(device){};

FIXTURE_SETUP(device)
{
	ASSERT_EQ(0, system("ip link add second up type dummy"));
	ASSERT_EQ(0, system("ip address add " SECOND_ADDR "/24 dev second"));
	ASSERT_EQ(
		0,
		system("rdma link add second type ${RDMA_DRIVER:-rxe} netdev second"));
}

FIXTURE_TEARDOWN(device)
{
	EXPECT_EQ(0, system("ip link delete second"));
}

TEST_F(device, two_serve_one_queue_and_one_is_removed)
{
	struct sockaddr_storage any = address_of("0.0.0.0", 0), both[2], peer;
	int listener = muxq_rdma_listen(&any), bound, on_second = 0;
	int port = ntohs(((struct sockaddr_in *)&any)->sin_port);
	struct muxq *q = open_engine(), *clients = open_engine();
	muxq_source servers[2], sources[2];

	both[0] = address_of(getenv("GUEST_ADDR"), port);
	both[1] = address_of(SECOND_ADDR, port);
	for (int i = 0; i < 2; i++) {
		muxq_source source = attach(clients, muxq_rdma_connect(both, 2),
					    .flags = MUXQ_PAUSED);
		int fd, second;

		ASSERT_TRUE(readable(listener, PATIENCE));
		fd = muxq_rdma_accept(listener, &peer);
		second = !memcmp(&((struct sockaddr_in *)&peer)->sin_addr,
				 &((struct sockaddr_in *)&both[1])->sin_addr,
				 4);
		on_second += second;
		sources[second] = source;
		servers[second] = attach(q, fd);
	}
	ASSERT_EQ(1, on_second);
	get_stuck(q, servers[1]);
	peer = address_of(SECOND_ADDR, 0);
	bound = muxq_rdma_listen(&peer);

	/* This returns although nobody is waiting on either queue. */
	ASSERT_EQ(0, system("rdma link delete second"));
	ASSERT_NE(0, all_fail(q, servers[1]));
	ASSERT_EQ(-ENODEV, muxq_rdma_accept(bound, NULL));
	ASSERT_EQ(sources[1], expect_done(clients, MUXQ_END).source);

	ASSERT_EQ(0, muxq_send(clients, sources[0], TEXT("fine"), 1, 0, 0));
	ASSERT_TRUE(quiet(clients));
	ASSERT_TRUE(delivers(q, "fine"));
}

TEST_HARNESS_MAIN
