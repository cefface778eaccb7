// SPDX-License-Identifier: MIT
/* The pool runs out, and no peer can keep it for itself. */
#include <kselftest_harness.h>

#include "engine.h"

TEST(four_held_buffers_hold_back_ten_megabytes)
{
	enum {
		TOTAL = 10 << 20
	};
	struct muxq *q = open_engine(.buffers = 4, .buffer_size = 16384);
	struct pair pair = attach_tcp(q, .sharing = MUXQ_ANY_ORDER);
	struct writer writer = { pair.peer, random_bytes(TOTAL, 1), TOTAL };
	struct muxq_event held[4];
	size_t done = 0;

	writer_start(&writer);
	for (int i = 0; i < 4; i++)
		held[i] = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(quiet(q));
	ASSERT_FALSE(writer.done);

	for (int i = 0; done < TOTAL; i++) {
		struct muxq_event event = i < 4 ? held[i] : next(q);

		ASSERT_EQ(0,
			  memcmp(event.data, writer.data + done, event.length));
		done += event.length;
		ASSERT_EQ(0, muxq_finish(q, &event, MUXQ_MORE));
	}
	ASSERT_TRUE(quiet(q));
}

TEST(connections_get_a_free_buffer_in_the_order_that_they_asked)
{
	struct muxq *q = open_engine(.buffers = 2);
	struct muxq_event held[2];
	struct pair pairs[6];

	for (int i = 0; i < 6; i++) {
		pairs[i] = attach_tcp(q, .flags = MUXQ_PAUSED);
		say(pairs[i].peer, "x");
		ASSERT_EQ(0, muxq_resume(q, pairs[i].source));
		if (i < 2)
			held[i] = expect(q, MUXQ_MESSAGE);
		else
			ASSERT_TRUE(quiet(q));
	}
	/* One that goes while it waits takes nothing with it. */
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pairs[2].source));
	expect(q, MUXQ_CLOSED);
	finish(q, &held[0]);
	for (int i = 3; i < 6; i++)
		ASSERT_EQ(pairs[i].source, expect_done(q, MUXQ_MESSAGE).source);
}

TEST(peers_that_stop_inside_a_message_keep_nobody_out)
{
	static const char large[600] = { 0, 0, 3, 0 };
	struct muxq *q = open_engine(.buffers = 8, .buffer_size = 256);
	struct pair pairs[20], last = attach_tcp(q);

	for (int i = 0; i < 20; i++) {
		pairs[i] = attach_tcp(q, PREFIXED);
		send_all(pairs[i].peer, large, i % 2 ? 5 : sizeof(large));
	}
	ASSERT_TRUE(quiet(q));
	say(last.peer, "through");
	ASSERT_TRUE(delivers(q, "through"));

	/* And none of them waits for another, once the rest has come. */
	for (int i = 0; i < 20; i++)
		send_all(pairs[i].peer, random_bytes(772, i),
			 772 - (i % 2 ? 5 : sizeof(large)));
	for (int i = 0; i < 20; i++)
		ASSERT_EQ(772, expect_done(q, MUXQ_MESSAGE).length);
}

static unsigned int answer_at_length(struct muxq *q,
				     const struct muxq_event *event, void *arg)
{
	struct iovec parts[] = { { event->data, 1 }, { arg, 8000 } };

	must(!muxq_reply(q, event, parts, 2, MUXQ_MORE, 0));
	return 0;
}

TEST(peers_that_do_not_read_keep_nobody_out)
{
	struct muxq *q = open_engine(.buffers = 2);
	char *requests = random_bytes(2000, 1), reply[8001];
	struct pair pair;
	struct crew crew;

	crew_start(&crew, q, 2, answer_at_length, registered(q, 8000, 1));
	for (int i = 0; i < 3; i++) {
		pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
		shrink_buffers(&pair);
		send_all(pair.peer, requests, 2000);
		ASSERT_TRUE(readable(pair.peer, PATIENCE));
	}
	pair = attach_tcp(q, FIXED(1));
	say(pair.peer, "x");
	ASSERT_TRUE(readable(pair.peer, PATIENCE));
	ASSERT_EQ(sizeof(reply), receive_all(pair.peer, reply, sizeof(reply)));
	crew_stop(&crew);
}

/* Turns are counted, not timed: a quiet message waits for three windows at most. */
TEST(a_flood_does_not_delay_a_hundred_quiet_connections)
{
	enum {
		FLOOD = 16 << 20,
		WINDOW = 16
	};
	/* Between two engine threads, the turns would be the scheduler's. */
	struct muxq *q = open_engine(.threads = !!engine_threads());
	struct pair flood = attach_tcp(q, FIXED(64), .sharing = MUXQ_ANY_ORDER,
				       .window = WINDOW);
	struct writer writer = { flood.peer, calloc(1, FLOOD), FLOOD };
	int floods = 0;

	writer_start(&writer);
	ASSERT_TRUE(readable(flood.fd, PATIENCE));
	for (int i = 0; i < 100; i++) {
		struct pair pair = attach_tcp(q);
		struct muxq_event event;
		int before = floods;

		say(pair.peer, "quiet");
		/* Beside a flood, Linux 6.1 may leave loopback's work to ksoftirqd. */
		if (!engine_threads())
			ASSERT_TRUE(readable(pair.fd, PATIENCE));
		for (; (event = next(q)).source != pair.source; floods++) {
			finish(q, &event);
			ASSERT_GE(3 * WINDOW, floods - before);
		}
		finish(q, &event);
	}
	ASSERT_LE(100, floods);
	ASSERT_FALSE(writer.done);
}

TEST_HARNESS_MAIN
