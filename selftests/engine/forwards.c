// SPDX-License-Identifier: MIT
/* Any memory may be sent: ordinary memory of any size, and other sources' messages. */
#include <kselftest_harness.h>

#include "engine.h"

#define LARGE (1 << 20)

TEST(ordinary_memory_is_copied_up_to_max_unsent)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .max_unsent = LARGE);
	struct reader reader = { pair.peer, random_bytes(LARGE, 1), LARGE };
	char *memory = random_bytes(LARGE + 1, 1);
	struct iovec parts[] = { { memory, 10 }, { memory + 10, LARGE - 10 } };
	pthread_t thread;

	shrink_buffers(&pair);
	ASSERT_EQ(-EMSGSIZE,
		  muxq_send(q, pair.source, PART(memory, LARGE + 1), 1, 0, 0));
	ASSERT_EQ(0, muxq_send(q, pair.source, parts, 2,
			       MUXQ_MORE | MUXQ_NOTIFY, 0));
	memset(memory, 0, LARGE);
	thread = reader_start(&reader);
	ASSERT_EQ(LARGE, expect(q, MUXQ_SENT).length);
	pthread_join(thread, NULL);
}

TEST(replies_that_wait_their_turn_keep_whatever_they_name)
{
	enum {
		SIZE = 20000
	};
	struct muxq *q = open_engine(.buffers = 2);
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_IN_ORDER),
		    other = attach_tcp(q);
	char *pinned = registered(q, SIZE, 1), *plain = random_bytes(SIZE, 2);
	struct muxq_event events[4], lent;

	say(pair.peer, "abcd");
	for (int i = 0; i < 4; i++)
		events[i] = expect(q, MUXQ_MESSAGE);
	say(other.peer, "borrowed");
	lent = expect(q, MUXQ_MESSAGE);

	ASSERT_EQ(0, muxq_reply(q, &events[1], PART(pinned, SIZE), 1, 0, 0));
	ASSERT_EQ(0, muxq_reply(q, &events[2], PART(plain, SIZE), 1, 0, 0));
	ASSERT_EQ(0, muxq_reply(q, &events[3], PART(lent.data, 8), 1, 0, 0));
	ASSERT_EQ(0, muxq_unregister(q, pinned));
	registered(q, SIZE, 3);
	memset(plain, 0, SIZE);
	finish(q, &lent);
	say(other.peer, "overwritten");
	ASSERT_TRUE(delivers(q, "overwritten"));

	finish(q, &events[0]);
	ASSERT_TRUE(quiet(q));
	ASSERT_TRUE(receives(pair.peer, pinned, SIZE));
	ASSERT_TRUE(receives(pair.peer, random_bytes(SIZE, 2), SIZE));
	ASSERT_TRUE(hears(pair.peer, "borrowed"));
}

/* Together they are far over max_unsent, and the window is their limit. */
TEST(a_window_of_large_replies_waits_for_its_reader)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER,
				      .max_unsent = LARGE / 4);
	struct reader reader = { pair.peer, random_bytes(LARGE, 1), LARGE };
	pthread_t thread;

	shrink_buffers(&pair);
	say(pair.peer, "abcd");
	for (int i = 0; i < 4; i++) {
		struct muxq_event event = expect(q, MUXQ_MESSAGE);

		ASSERT_EQ(0, muxq_reply(q, &event,
					PART(reader.data + i * LARGE / 4,
					     LARGE / 4),
					1, 0, 0));
	}
	thread = reader_start(&reader);
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	pthread_join(thread, NULL);
}

struct proxy {
	struct pair pairs[2];
	struct muxq_event held[2];
	bool holds;
};

static unsigned int pass_on(struct muxq *q, const struct muxq_event *event,
			    void *arg)
{
	struct proxy *proxy = arg;
	int side = event->source == proxy->pairs[1].source;

	must(!event->error);
	if (event->events == MUXQ_SENT) {
		finish(q, &proxy->held[!side]);
		finish(q, event);
		return 0;
	}
	must(event->events == MUXQ_MESSAGE);
	proxy->held[side] = *event;
	must(!muxq_send(q, proxy->pairs[!side].source,
			PART(event->data, event->length), 1,
			MUXQ_MORE | (proxy->holds ? MUXQ_NOTIFY : 0), 0));
	if (!proxy->holds)
		must(!muxq_finish(q, event, MUXQ_MORE));
	return 0;
}

/* Each way carries more than may wait, and both ends read late. */
static void proxy_both_ways(bool holds)
{
	enum {
		TOTAL = 3 * LARGE
	};
	struct muxq *q = open_engine(.buffers = 4, .buffer_size = 32768);
	struct proxy proxy = { .holds = holds };
	struct writer writers[2];
	struct reader readers[2];
	pthread_t threads[2];
	struct crew crew;

	for (int i = 0; i < 2; i++) {
		proxy.pairs[i] = attach_tcp(q, .max_unsent = LARGE / 2);
		shrink_buffers(&proxy.pairs[i]);
	}
	crew_start(&crew, q, 2, pass_on, &proxy);
	for (int i = 0; i < 2; i++) {
		writers[i] = (struct writer){ proxy.pairs[i].peer,
					      random_bytes(TOTAL, i), TOTAL };
		readers[i] = (struct reader){ proxy.pairs[!i].peer,
					      writers[i].data, TOTAL };
		writer_start(&writers[i]);
	}
	pause_ns(10 * QUIET);
	for (int i = 0; i < 2; i++)
		threads[i] = reader_start(&readers[i]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	crew_stop(&crew);
}

TEST(a_proxy_may_finish_each_message_at_once)
{
	proxy_both_ways(false);
}

TEST(a_proxy_may_hold_each_message_until_it_is_sent)
{
	proxy_both_ways(true);
}

TEST(a_subscriber_that_does_not_read_holds_up_no_other)
{
	enum {
		TOTAL = 2 * LARGE
	};
	struct muxq *q = open_engine(.buffers = 4, .buffer_size = 32768);
	struct pair from = attach_tcp(q), good = attach_tcp(q),
		    deaf = attach_tcp(q, .max_unsent = LARGE / 2);
	struct writer writer = { from.peer, random_bytes(TOTAL, 1), TOTAL,
				 .then_end = true };
	struct reader reader = { good.peer, writer.data, TOTAL };
	pthread_t thread = reader_start(&reader);
	struct muxq_event event;
	int error = 0;

	shrink_buffers(&deaf);
	writer_start(&writer);
	while ((event = next(q)).events != MUXQ_END ||
	       event.source != from.source) {
		if (event.events == MUXQ_MESSAGE) {
			ASSERT_EQ(0, muxq_send(q, good.source,
					       PART(event.data, event.length),
					       1, 0, 0));
			ASSERT_EQ(0, muxq_send(q, deaf.source,
					       PART(event.data, event.length),
					       1, 0, 0));
		} else if (event.events == MUXQ_END) {
			ASSERT_EQ(deaf.source, event.source);
			error = event.error;
		}
		finish(q, &event);
	}
	ASSERT_EQ(-ENOBUFS, error);
	ASSERT_EQ(0, muxq_shutdown(q, good.source));
	expect(q, MUXQ_CLOSED);
	pthread_join(thread, NULL);
}

TEST(a_forward_that_waits_lets_through_the_report_that_was_held_back)
{
	struct muxq *q = open_engine();
	struct pair a = attach_tcp(q), b = attach_tcp(q);
	struct muxq_event from_a, from_b;

	shrink_buffers(&b);
	ASSERT_EQ(0, muxq_send(q, b.source, PART(calloc(1, 1 << 20), 1 << 20),
			       1, 0, 0));
	say(a.peer, "a");
	from_a = expect(q, MUXQ_MESSAGE);
	say(b.peer, "b");
	from_b = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_send(q, a.source, PART(from_b.data, 1), 1,
			       MUXQ_NOTIFY, 7));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_send(q, b.source, PART(from_a.data, 1), 1,
			       MUXQ_NOTIFY, 8));
	ASSERT_EQ(7, expect(q, MUXQ_SENT).value);
}

TEST_HARNESS_MAIN
