// SPDX-License-Identifier: MIT
/* Input that is not cut as at the attach: bodies, new framings, and what a detach gives back. */
#include <kselftest_harness.h>

#include "engine.h"

#define LARGE (6 << 20)

/* Takes a message, and says what follows it. */
static void after(struct muxq *q, const char *text, uint64_t body,
		  const struct muxq_attach_opts *opts)
{
	struct muxq_event event = expect(q, MUXQ_MESSAGE);

	must(holds(&event, text));
	must(!muxq_reframe(q, event.source, body, opts, MUXQ_MORE));
	finish(q, &event);
}

TEST(a_body_comes_as_it_arrives_and_then_messages_again)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES);

	say(pair.peer, "head\r\na\r\n");
	after(q, "head\r\n", 7, NULL);
	ASSERT_TRUE(delivers_body(q, "a\r\n", 4) && quiet(q));
	say(pair.peer, "bcdenext\r\n");
	ASSERT_TRUE(delivers_body(q, "bcde", 0));
	ASSERT_TRUE(delivers(q, "next\r\n"));
}

TEST(a_body_may_be_larger_than_the_pool)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES, .flags = MUXQ_PAUSED);
	char *data = random_bytes(LARGE, 1);
	struct writer writer = { pair.peer, data, LARGE, 300000,
				 .then_end = true };
	pthread_t thread = writer_start(&writer);

	ASSERT_EQ(0,
		  muxq_reframe(q, pair.source, LARGE + (1ULL << 40), NULL, 0));
	ASSERT_EQ(0, muxq_resume(q, pair.source));
	for (size_t done = 0; done < LARGE;) {
		struct muxq_event event = expect(q, MUXQ_BODY);

		ASSERT_EQ(0, memcmp(event.data, data + done, event.length));
		done += event.length;
		ASSERT_EQ(LARGE + (1ULL << 40) - done, event.value);
		finish(q, &event);
	}
	pthread_join(thread, NULL);
	ASSERT_EQ(-ENODATA, expect(q, MUXQ_END).error);
}

TEST(the_framing_changes_for_what_was_read_ahead_too)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES);

	say(pair.peer, "upgrade\r\nab\r\ncd;xy");
	after(q, "upgrade\r\n", 0, OPTS(FIXED(3)));
	ASSERT_TRUE(delivers(q, "ab\r"));
	after(q, "\ncd", 1, OPTS());
	ASSERT_TRUE(delivers_body(q, ";", 0));
	ASSERT_TRUE(delivers(q, "xy"));
}

TEST(a_peer_that_stops_or_trickles_in_a_body_times_out)
{
	for (int trickles = 0; trickles < 3; trickles++) {
		struct muxq *q = open_engine();
		struct muxq_event event;
		int fds[2];

		/* There, and under TLS, a short read does not show that no more has come. */
		if (trickles == 2)
			must(!socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
		else
			tcp_pair(fds);
		attach(q, fds[0], LINES, .message_timeout_ns = 200 * MS);
		say(fds[1], "head\r\n");
		after(q, "head\r\n", 1000, NULL);
		for (;; finish(q, &event)) {
			if (trickles && muxq_wait(q, &event, 1, 20 * MS))
				break;
			if (trickles)
				say(fds[1], "x");
			event = next(q);
			if (event.events != MUXQ_BODY)
				break;
			ASSERT_LT(0, event.value);
		}
		ASSERT_EQ(MUXQ_END, event.events);
		ASSERT_EQ(-ETIMEDOUT, event.error);
	}
}

TEST(a_reframe_that_cannot_work_is_refused)
{
	struct muxq *q = open_engine();
	muxq_source source = attach_tcp(q).source;
	muxq_source shared = attach_tcp(q, .sharing = MUXQ_ANY_ORDER).source;

	ASSERT_EQ(-EOPNOTSUPP, muxq_reframe(q, shared, 1, NULL, 0));
	ASSERT_EQ(-EINVAL, muxq_reframe(q, source, 1, NULL, MUXQ_NOTIFY));
	ASSERT_EQ(-EINVAL, muxq_reframe(q, source, 0, OPTS(FIXED(0)), 0));
	ASSERT_EQ(-EMSGSIZE, muxq_reframe(q, source, 0, OPTS(FIXED(LARGE)), 0));
	ASSERT_EQ(-EPROTOTYPE,
		  muxq_reframe(q, source, 0,
			       OPTS(.framing = MUXQ_FRAMING_DATAGRAM), 0));
	ASSERT_TRUE(quiet(q));
}

TEST(a_detach_hands_a_connection_over_with_nothing_lost)
{
	struct muxq *q = open_engine(), *heir = open_engine();
	struct pair pair = attach_tcp(q, LINES);
	struct muxq_event event;

	say(pair.peer, "move\r\none\r\ntw");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_detach(q, pair.source));
	say(pair.peer, "o\r\n");
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("ok"), 1, 0, 0));
	ASSERT_TRUE(delivers_body(q, "one\r\ntw", 0));
	ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);

	attach(heir, pair.fd, LINES, .read_ahead = *TEXT("one\r\ntw"));
	ASSERT_TRUE(delivers(heir, "one\r\n") && delivers(heir, "two\r\n"));
	say(pair.fd, "on");
	ASSERT_TRUE(hears(pair.peer, "okon"));
}

TEST(a_detach_returns_half_a_long_message_in_pieces)
{
	const size_t size = 300000;
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(2 * size));
	char *data = random_bytes(size, 2);
	struct writer writer = { pair.peer, data, size };
	pthread_t thread = writer_start(&writer);
	struct muxq_event event;
	size_t done = 0;

	eventually(quiet(q) && writer.done && quiet(q));
	pthread_join(thread, NULL);
	ASSERT_EQ(0, muxq_detach(q, pair.source));
	for (; (event = next(q)).events == MUXQ_BODY; finish(q, &event)) {
		ASSERT_EQ(0, memcmp(event.data, data + done, event.length));
		done += event.length;
	}
	ASSERT_EQ(MUXQ_CLOSED, event.events);
	ASSERT_EQ(size, done);
}

TEST(a_paused_source_hears_of_a_reset)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .flags = MUXQ_PAUSED);

	say(pair.peer, "unread");
	ASSERT_TRUE(quiet(q));
	reset(pair.peer);
	ASSERT_EQ(-ECONNRESET, expect(q, MUXQ_END).error);
}

TEST(a_reset_passes_a_held_message_only_if_that_was_asked_for)
{
	for (int i = 0; i < 4; i++) {
		struct muxq *q = open_engine();
		bool early = i % 2;
		struct pair pair =
			attach_tcp(q, .flags = early ? MUXQ_EARLY_RESET : 0,
				   .sharing = i / 2 ? MUXQ_IN_ORDER : 0);
		struct muxq_event held;

		say(pair.peer, "slow");
		held = expect(q, MUXQ_MESSAGE);
		shutdown(pair.peer, SHUT_WR);
		ASSERT_TRUE(quiet(q));
		reset(pair.peer);
		if (early) {
			ASSERT_GT(0, expect_done(q, MUXQ_END).error);
			ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		}
		ASSERT_TRUE(quiet(q));
		finish(q, &held);
		expect(q, early ? MUXQ_CLOSED : MUXQ_END);
	}
}

TEST_HARNESS_MAIN
