// SPDX-License-Identifier: MIT
/* How long a source waits for its peer. None comes early, or cuts a steady one. */
#include <kselftest_harness.h>

#include "engine.h"

#define LIMIT (400 * MS)
#define LARGE (1 << 20)

/* Serves the queue for a while, in which nothing may come. */
static bool quiet_for(struct muxq *q, int64_t ns)
{
	return muxq_wait(q, &(struct muxq_event){}, 1, ns) == 0;
}

static struct muxq_event times_out(struct muxq *q, int64_t start, int64_t limit)
{
	struct muxq_event end = expect(q, MUXQ_END);

	must(end.error == -ETIMEDOUT && now_ns() - start >= limit);
	return end;
}

TEST(a_source_is_idle_only_while_it_waits_for_its_peer)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .idle_timeout_ns = LIMIT);
	struct muxq_event event;
	int64_t start;

	attach_tcp(q);
	attach_tcp(q, .idle_timeout_ns = LIMIT, .flags = MUXQ_PAUSED);
	say(pair.peer, "slow");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(quiet_for(q, 2 * LIMIT));
	finish(q, &event);

	/* A finish and a send each start it again. */
	say(pair.peer, "quick");
	event = expect(q, MUXQ_MESSAGE);
	pause_ns(LIMIT / 4);
	finish(q, &event);
	pause_ns(LIMIT / 4);
	start = now_ns();
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("news"), 1, 0, 0));
	event = times_out(q, start, LIMIT);
	ASSERT_EQ(pair.source, event.source);
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("bye"), 1, 0, 0));
	ASSERT_TRUE(hears(pair.peer, "newsbye"));
	ASSERT_TRUE(quiet(q));
}

TEST(a_shared_source_is_not_idle_while_a_worker_has_a_message)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .idle_timeout_ns = LIMIT,
				      .sharing = MUXQ_ANY_ORDER, .window = 3);
	struct muxq_event event;
	int64_t start;

	say(pair.peer, "slow");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(quiet_for(q, 2 * LIMIT));
	start = now_ns();
	finish(q, &event);
	ASSERT_EQ(pair.source, times_out(q, start, LIMIT).source);
}

TEST(alarms_come_in_order_and_go_with_their_sources)
{
	static const int turns[] = { 3, 0, 5, 1, 4, 2 };
	struct muxq *q = open_engine();
	muxq_source sources[6];

	for (int i = 0; i < 6; i++)
		sources[turns[i]] =
			attach_tcp(q, .idle_timeout_ns =
					      LIMIT + turns[i] * LIMIT * 3 / 4)
				.source;
	ASSERT_TRUE(quiet(q));
	for (int i = 1; i < 6; i += 2) {
		ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, sources[i]));
		expect(q, MUXQ_CLOSED);
	}
	for (int i = 0; i < 6; i += 2)
		ASSERT_EQ(sources[i], expect(q, MUXQ_END).source);
}

TEST(a_byte_at_a_time_is_no_progress)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES, .message_timeout_ns = LIMIT);
	struct muxq_event event;
	int64_t start;
	int sent = 0;

	/* The clock does not run between messages. */
	ASSERT_TRUE(quiet_for(q, LIMIT * 3 / 2));
	start = now_ns();
	do {
		say(pair.peer, "x");
		ASSERT_GT(200, ++sent);
	} while (!muxq_wait(q, &event, 1, LIMIT / 8));
	ASSERT_TRUE(event.events == MUXQ_END && event.error == -ETIMEDOUT);
	ASSERT_LE(LIMIT, now_ns() - start);
	ASSERT_LT(0, event.length);
	if (muxq_backend(q) == MUXQ_BACKEND_KERNEL)
		ASSERT_EQ(1, fdinfo(q, "engine_timeouts"));
}

TEST(a_body_that_stops_times_out)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .flags = MUXQ_PAUSED,
				      .message_timeout_ns = LIMIT);
	struct muxq_event event;

	ASSERT_EQ(0, muxq_receive(q, pair.source, PART(registered(q, 9, 0), 9),
				  1, 0, 0));
	say(pair.peer, "half");
	event = expect_done(q, MUXQ_RECEIVED);
	ASSERT_TRUE(event.error == -ETIMEDOUT && event.length == 4);
	ASSERT_EQ(-ETIMEDOUT, expect(q, MUXQ_END).error);
}

TEST(slow_and_steady_transfers_are_not_cut)
{
	enum {
		PIECE = 8192,
		PIECES = 24
	};
	struct muxq *q = open_engine();
	struct pair in = attach_tcp(q, FIXED(PIECE * PIECES),
				    .message_timeout_ns = 2 * LIMIT);
	char *bytes = random_bytes(LARGE, 1);
	struct sockaddr_in address;
	int listener = bound_socket(SOCK_STREAM, &address);
	int peer = socket(AF_INET, SOCK_STREAM, 0), fd;
	muxq_source out;

	/* What it reads never frees enough of the other's buffer for a wake-up. */
	ASSERT_EQ(0, setsockopt(peer, SOL_SOCKET, SO_RCVBUF, &(int){ 4096 },
				sizeof(int)));
	ASSERT_EQ(0, connect(peer, (void *)&address, sizeof(address)));
	fd = accept(listener, NULL, NULL);
	ASSERT_EQ(0, setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &(int){ LARGE },
				sizeof(int)));
	out = attach(q, fd, .send_timeout_ns = 2 * LIMIT);
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, muxq_send(q, out, PART(bytes, LARGE), 1, 0, 0));

	for (int i = 0; i < PIECES; i++) {
		ASSERT_TRUE(quiet_for(q, LIMIT / 4));
		ASSERT_TRUE(receives(peer, bytes + i * PIECE, PIECE));
		send_all(in.peer, bytes + i * PIECE, PIECE);
	}
	ASSERT_EQ(0,
		  memcmp(expect(q, MUXQ_MESSAGE).data, bytes, PIECE * PIECES));
}

TEST(a_peer_that_takes_nothing_is_reset)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .send_timeout_ns = LIMIT);
	char *bytes = calloc(1, LARGE);
	int64_t start = now_ns();
	struct muxq_event event;

	shrink_buffers(&pair);
	ASSERT_EQ(0, muxq_send(q, pair.source, PART(bytes, LARGE), 1,
			       MUXQ_NOTIFY, 0));
	event = expect_done(q, MUXQ_SENT);
	ASSERT_TRUE(event.error == -ETIMEDOUT && event.length < LARGE);
	times_out(q, start, LIMIT);

	/* It cannot take what it got for the whole. */
	while (recv(pair.peer, bytes, LARGE, 0) > 0)
		errno = 0;
	ASSERT_EQ(ECONNRESET, errno);
}

TEST_HARNESS_MAIN
