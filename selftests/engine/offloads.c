// SPDX-License-Identifier: MIT
/* Relay, multicast and reduce, which no worker hears of. */
#include <endian.h>
#include <kselftest_harness.h>

#include "engine.h"

static int offload_with(struct muxq *q, muxq_source source,
			struct muxq_offload_opts opts)
{
	opts.size = sizeof(opts);
	return muxq_offload(q, source, &opts) ?: muxq_resume(q, source);
}

#define offload(q, source, ...) \
	offload_with(q, source, (struct muxq_offload_opts){ __VA_ARGS__ })
#define RELAY(list, count) \
	.op = MUXQ_OFFLOAD_RELAY, .targets = (list), .nr_targets = (count)

static unsigned int never(struct muxq *q, const struct muxq_event *event,
			  void *arg)
{
	must(!"a worker got an event");
	return 0;
}

/* Frames of up to 20,000 bytes, each after its length. */
static void *make_frames(size_t total, unsigned int seed)
{
	char *stream = random_bytes(total, seed);

	for (size_t at = 0, size; at < total; at += size) {
		size = 4 + rand_r(&seed) % (rand_r(&seed) % 8 ? 500 : 20000);
		if (at + size + 4 > total)
			size = total - at;
		memcpy(stream + at, &(uint32_t){ htobe32(size - 4) }, 4);
	}
	return stream;
}

TEST(a_multicast_waits_for_a_target_that_has_no_send_timeout)
{
	enum {
		TARGETS = 3,
		TOTAL = 1 << 20
	};
	struct muxq *q = open_engine();
	struct pair from = attach_tcp(q, PREFIXED, .flags = MUXQ_PAUSED);
	struct writer writer = { from.peer, make_frames(TOTAL, 1), TOTAL };
	struct reader readers[TARGETS];
	muxq_source targets[TARGETS];
	pthread_t threads[TARGETS];
	struct crew crew;

	for (int i = 0; i < TARGETS; i++) {
		struct pair to = attach_tcp(q, .max_unsent = 64 << 10,
					    .send_timeout_ns = MUXQ_NO_TIMEOUT);

		shrink_buffers(&to);
		targets[i] = to.source;
		readers[i] = (struct reader){ to.peer, writer.data, TOTAL };
	}
	ASSERT_EQ(0, offload(q, from.source, RELAY(targets, TARGETS)));
	crew_start(&crew, q, 2, never, NULL);
	writer_start(&writer);
	for (int i = 1; i < TARGETS; i++)
		threads[i] = reader_start(&readers[i]);
	pause_ns(4 * QUIET);
	ASSERT_EQ(EBUSY, pthread_tryjoin_np(threads[1], NULL));

	threads[0] = reader_start(&readers[0]);
	for (int i = 0; i < TARGETS; i++)
		pthread_join(threads[i], NULL);
	crew_stop(&crew);
}

static unsigned int note_end(struct muxq *q, const struct muxq_event *event,
			     void *ended)
{
	must(event->events == MUXQ_END && event->error == -ETIMEDOUT);
	must(!atomic_exchange((_Atomic muxq_source *)ended, event->source));
	return 0;
}

TEST(a_target_that_does_not_read_lags_and_then_is_ended)
{
	const size_t total = 1 << 20;
	struct muxq *q = open_engine();
	struct pair from = attach_tcp(q, FIXED(4096), .flags = MUXQ_PAUSED);
	struct pair deaf = attach_tcp(q, .max_unsent = total * 5 / 4),
		    good = attach_tcp(q);
	muxq_source targets[] = { deaf.source, good.source };
	struct writer writer = { from.peer, random_bytes(total, 1), total };
	atomic_ullong ended = 0;
	struct crew crew;

	shrink_buffers(&deaf);
	ASSERT_EQ(0, offload(q, from.source, RELAY(targets, 2)));
	crew_start(&crew, q, 2, note_end, &ended);
	for (int round = 0; round < 2; round++) {
		int64_t start = now_ns();
		pthread_t thread = writer_start(&writer);

		ASSERT_EQ(0, ended);
		ASSERT_TRUE(receives(good.peer, writer.data, total));
		ASSERT_GT(PATIENCE, now_ns() - start);
		pthread_join(thread, NULL);
		pause_ns(QUIET);
	}
	eventually(ended == deaf.source);
	crew_stop(&crew);
}

TEST(a_target_that_lags_lets_the_others_go_on_as_it_moves)
{
	const size_t total = 4 << 20;
	struct muxq *q = open_engine();
	struct pair from = attach_tcp(q, FIXED(4096), .flags = MUXQ_PAUSED);
	struct pair slow = attach_tcp(q, .max_unsent = total / 2,
				      .send_timeout_ns = MUXQ_NO_TIMEOUT),
		    good = attach_tcp(q);
	muxq_source targets[] = { slow.source, good.source };
	struct writer writer = { from.peer, random_bytes(total, 1), total };
	static char got[1 << 20];
	struct crew crew;

	shrink_buffers(&slow);
	ASSERT_EQ(0, offload(q, from.source, RELAY(targets, 2)));
	crew_start(&crew, q, 2, never, NULL);
	writer_start(&writer);
	ASSERT_TRUE(receives(good.peer, writer.data, total * 3 / 8));
	while (readable(good.peer, 10 * QUIET))
		ASSERT_LT(0, read(good.peer, got, sizeof(got)));

	ASSERT_TRUE(receives(slow.peer, writer.data, total / 4));
	ASSERT_TRUE(readable(good.peer, PATIENCE));
}

TEST(a_relay_outlives_a_target_and_can_be_turned_off)
{
	struct muxq *q = open_engine();
	struct pair from = attach_tcp(q, LINES), to = attach_tcp(q);
	muxq_source targets[] = { attach_tcp(q).source, to.source };

	ASSERT_EQ(0, offload(q, from.source, RELAY(targets, 2),
			     .flags = MUXQ_DELIVER));
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, targets[0]));
	expect(q, MUXQ_CLOSED);
	say(from.peer, "one\r\ntwo\r\n");
	ASSERT_TRUE(delivers(q, "one\r\n") && delivers(q, "two\r\n"));
	ASSERT_TRUE(quiet(q));
	ASSERT_TRUE(hears(to.peer, "one\r\ntwo\r\n"));

	ASSERT_EQ(0, muxq_offload(q, from.source, NULL));
	ASSERT_TRUE(quiet(q));
	say(from.peer, "three\r\n");
	ASSERT_TRUE(delivers(q, "three\r\n"));
	ASSERT_FALSE(readable(to.peer, QUIET));
}

TEST(a_proxy_hears_of_the_end_once_all_has_been_passed_on)
{
	enum {
		TOTAL = 500000
	};
	struct muxq *q = open_engine();
	struct pair from = attach_tcp(q, .flags = MUXQ_PAUSED);
	struct pair to = attach_tcp(q);
	struct writer writer = { from.peer, random_bytes(TOTAL, 1), TOTAL,
				 .then_end = true };
	struct reader reader = { to.peer, writer.data, TOTAL };
	pthread_t thread = reader_start(&reader);

	shrink_buffers(&to);
	ASSERT_EQ(0, offload(q, from.source, RELAY(&to.source, 1)));
	writer_start(&writer);
	ASSERT_EQ(from.source, expect(q, MUXQ_END).source);
	close(to.fd);
	pthread_join(thread, NULL);
}

TEST(a_minimum_is_passed_on_only_when_it_changes)
{
	struct muxq *q = open_engine();
	struct pair from = attach_tcp(q, FIXED(3)), to = attach_tcp(q);
	int64_t *word = registered(q, sizeof(*word), 0);
	struct crew crew;

	*word = 1000;
	ASSERT_EQ(0, offload(q, from.source, .op = MUXQ_OFFLOAD_MIN,
			     .word = word, .value_offset = 1, .value_width = 2,
			     .targets = &to.source, .nr_targets = 1));
	ASSERT_TRUE(quiet(q));
	crew_start(&crew, q, 1, never, NULL);
	/* 513, 514, 513 and -2. */
	say(from.peer, "a\2\1b\2\2c\2\1d\xff\xfe");
	ASSERT_TRUE(hears(to.peer, "a\2\1d\xff\xfe"));
	ASSERT_EQ(-2, *word);
	crew_stop(&crew);
}

TEST(sums_and_maxima_from_several_engines_meet_in_one_word)
{
	enum {
		PAIRS = 4,
		COUNT = 2000
	};
	struct muxq *q = open_engine();
	int64_t *words = memset(registered(q, 16, 0), 0, 16);
	struct writer writers[PAIRS];
	static uint64_t values[COUNT];

	for (int i = 0; i < COUNT; i++)
		values[i] = htole64(i % 2 ? i : 1);
	for (int i = 0; i < PAIRS; i++) {
		struct pair pair =
			attach_tcp(q, FIXED(8), .flags = MUXQ_PAUSED);

		ASSERT_EQ(0, offload(q, pair.source, .word = &words[i == 3],
				     .op = i == 3 ? MUXQ_OFFLOAD_MAX :
						    MUXQ_OFFLOAD_SUM,
				     .value_width = 8,
				     .flags = MUXQ_LITTLE_ENDIAN));
		writers[i] =
			(struct writer){ pair.peer, values, sizeof(values),
					 1000,	    i,	    .then_end = true };
		writer_start(&writers[i]);
	}
	for (int i = 0; i < PAIRS; i++)
		ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
	ASSERT_EQ(3 * (COUNT * COUNT / 4 + COUNT / 2), words[0]);
	ASSERT_EQ(COUNT - 1, words[1]);
}

TEST(a_wait_times_out_beside_an_endless_offload)
{
	enum {
		FLOOD = 64 << 20
	};
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .flags = MUXQ_PAUSED);
	struct writer writer = { pair.peer, calloc(1, FLOOD), FLOOD };

	ASSERT_EQ(0, offload(q, pair.source, RELAY(NULL, 0)));
	writer_start(&writer);
	ASSERT_TRUE(readable(pair.fd, PATIENCE));
	ASSERT_TRUE(quiet(q));
	ASSERT_FALSE(writer.done);
}

TEST(a_message_with_no_value_goes_to_a_worker)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES, .flags = MUXQ_PAUSED);
	int64_t *word = memset(registered(q, 8, 0), 0, 8);
	struct muxq_event event;

	ASSERT_EQ(0, offload(q, pair.source, .op = MUXQ_OFFLOAD_SUM,
			     .word = word, .value_width = 4));
	say(pair.peer, "x\r\n");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(event.error == -EBADMSG && event.length == 3 && !*word);
}

TEST(bad_offloads_are_refused)
{
	struct muxq *q = open_engine();
	muxq_source source = attach_tcp(q).source,
		    stale = source + (1ULL << 32);
	muxq_source plain = add(q, new_eventfd(0), POLLIN, 0);
	char *memory = registered(q, 16, 0);
	int64_t unregistered;

	ASSERT_EQ(-EINVAL, offload(q, source, .op = 99));
	ASSERT_EQ(-EINVAL, offload(q, source, RELAY(NULL, 1)));
	ASSERT_EQ(-EINVAL, offload(q, source, RELAY(&source, 257)));
	ASSERT_EQ(-EINVAL, offload(q, source, RELAY(&plain, 1)));
	ASSERT_EQ(-ENOENT, offload(q, source, RELAY(&stale, 1)));
	ASSERT_EQ(-EINVAL, offload(q, source, .op = MUXQ_OFFLOAD_MIN));
	ASSERT_EQ(-EINVAL,
		  offload(q, source, .op = MUXQ_OFFLOAD_MIN,
			  .word = (void *)(memory + 1), .value_width = 1));
	ASSERT_EQ(-EFAULT, offload(q, source, .op = MUXQ_OFFLOAD_MIN,
				   .word = &unregistered, .value_width = 1));
	ASSERT_TRUE(quiet(q));
}

TEST_HARNESS_MAIN
