// SPDX-License-Identifier: MIT
/* A peer that stops, trickles or does not read costs only itself. */
#include <kselftest_harness.h>
#include <sys/param.h>

#include "engine.h"

#define KB 1024

/* The peer's end does not block, and the other takes little. */
static struct pair narrow_pair(struct muxq *q, struct muxq_attach_opts opts)
{
	int fds[2];

	must(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
	must(!setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){ 1 },
			 sizeof(int)));
	return (struct pair){ attach_with(q, fds[0], opts), fds[0], fds[1] };
}

#define narrow(q, ...) narrow_pair(q, (struct muxq_attach_opts){ __VA_ARGS__ })

/* It suits both a prefix and a delimiter. */
static char *message_of(uint32_t length)
{
	char *message = memset(malloc(length), 'x', length);

	memcpy(message, &(uint32_t){ htonl(length - 4) }, 4);
	memcpy(message + length - 2, "\r\n", 2);
	return message;
}

static bool is_echoed(int fd, uint32_t length)
{
	char *message = message_of(length);

	send_all(fd, message, length);
	return readable(fd, PATIENCE) && receives(fd, message, length);
}

static void stop_inside(struct muxq_attach_opts opts)
{
	struct muxq *q = open_engine(.buffers = 16);
	char *message = message_of(32 * KB);
	struct pair pairs[12];
	struct crew crew;

	crew_start(&crew, q, 2, echo, NULL);
	for (int i = 0; i < 12; i++) {
		pairs[i] = pair_with(q, opts);
		send_all(pairs[i].peer, message, 5000 + 2000 * i);
	}
	pause_ns(QUIET);
	must(is_echoed(pair_with(q, opts).peer, 32 * KB));

	for (int i = 11; i >= 0; i--) {
		size_t done = 5000 + 2000 * i;

		send_all(pairs[i].peer, message + done, 32 * KB - done);
		must(receives(pairs[i].peer, message, 32 * KB));
	}
	crew_stop(&crew);
}

TEST(peers_that_stop_inside_long_messages_keep_no_long_one_out)
{
	stop_inside((struct muxq_attach_opts){ PREFIXED });
	stop_inside((struct muxq_attach_opts){ LINES });
	stop_inside((struct muxq_attach_opts){ FIXED(32 * KB) });
}

TEST(echoes_that_are_not_read_hold_no_buffer)
{
	struct muxq *q = open_engine(.buffers = 4, .buffer_size = 16 * KB);
	char *message = message_of(12000);
	struct crew crew;

	crew_start(&crew, q, 2, echo, NULL);
	for (int i = 0; i < 6; i++) {
		struct pair pair = narrow(q, PREFIXED, .sharing = i % 3,
					  .window = i % 3 ? 3 : 0);

		for (int n = 0; n < 6; n++)
			send_all(pair.peer, message, 12000);
		ASSERT_TRUE(readable(pair.peer, PATIENCE));
	}
	ASSERT_TRUE(is_echoed(attach_tcp(q, PREFIXED).peer, 30 * KB));
	crew_stop(&crew);
}

TEST(under_pressure_those_go_that_have_held_the_most_for_longest)
{
	struct muxq *q = open_engine(.threads = !!engine_threads(),
				     .max_waiting = 256 * KB);
	struct pair small = attach_tcp(q, PREFIXED),
		    half = attach_tcp(q, PREFIXED);
	struct pair deaf = narrow(q), young = narrow(q);
	char *bytes = message_of(200 * KB);
	struct muxq_event event;

	send_all(small.peer, message_of(100), 50);
	send_all(half.peer, bytes, 30 * KB);
	ASSERT_EQ(0, muxq_send(q, deaf.source, PART(bytes, 150 * KB), 1, 0, 0));
	ASSERT_EQ(0, muxq_wait(q, &event, 1, 1000 * MS));

	/* The newcomer's send is the largest, and is not the one to fail. */
	ASSERT_EQ(0,
		  muxq_send(q, young.source, PART(bytes, 200 * KB), 1, 0, 0));
	for (int i = 0; i < 2; i++) {
		event = expect(q, MUXQ_END);
		ASSERT_EQ(-ENOBUFS, event.error);
		ASSERT_TRUE(event.source == deaf.source ||
			    event.source == half.source);
	}
	ASSERT_TRUE(quiet(q));
	if (muxq_backend(q) == MUXQ_BACKEND_KERNEL)
		ASSERT_EQ(2, fdinfo(q, "engine_evictions"));

	send_all(small.peer, message_of(100) + 50, 50);
	ASSERT_EQ(100, expect(q, MUXQ_MESSAGE).length);
}

/* Their bytes stay in their sockets, so nobody has to be ended for them. */
TEST(long_messages_do_not_pile_up_while_the_pool_is_held)
{
	struct muxq *q = open_engine(.buffers = 32, .max_waiting = 256 * KB);
	char *message = message_of(60 * KB);
	struct muxq_event held;

	for (int i = 0; i < 10; i++) {
		send_all(narrow(q, PREFIXED).peer, message, 60 * KB);
		if (!i)
			held = expect(q, MUXQ_MESSAGE);
	}
	ASSERT_TRUE(quiet(q));
	for (int i = 1; i < 10; i++) {
		finish(q, &held);
		held = expect(q, MUXQ_MESSAGE);
		ASSERT_EQ(0, memcmp(held.data, message, 60 * KB));
	}
}

TEST(a_source_that_waits_for_the_pool_sees_its_peer_go)
{
	struct muxq *q = open_engine(.buffers = 2);
	struct pair pair = attach_tcp(q);
	struct muxq_event held, event;
	int packets[2];

	say(pair.peer, "x");
	held = expect(q, MUXQ_MESSAGE);
	say(attach_tcp(q).peer, "y");
	expect(q, MUXQ_MESSAGE);

	close(attach_tcp(q).peer);
	ASSERT_EQ(0, expect(q, MUXQ_END).error);

	pair = attach_tcp(q, PREFIXED);
	send_all(pair.peer, message_of(4000), 3000);
	ASSERT_TRUE(quiet(q));
	close(pair.peer);
	event = expect(q, MUXQ_END);
	ASSERT_TRUE(event.error == -ENODATA && event.length == 3000);

	pair = attach_tcp(q);
	say(pair.peer, "never mind");
	ASSERT_TRUE(quiet(q));
	reset(pair.peer);
	ASSERT_EQ(-ECONNRESET, expect(q, MUXQ_END).error);

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, packets));
	attach(q, packets[0]);
	close(packets[1]);
	ASSERT_EQ(0, expect(q, MUXQ_END).error);

	/* A whole message still comes first. */
	pair = attach_tcp(q, LINES);
	say(pair.peer, "whole\r\n");
	close(pair.peer);
	ASSERT_TRUE(quiet(q));
	finish(q, &held);
	ASSERT_TRUE(delivers(q, "whole\r\n"));
	ASSERT_EQ(0, expect(q, MUXQ_END).error);
}

TEST_HARNESS_MAIN
