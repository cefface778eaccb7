// SPDX-License-Identifier: MIT
/* However a stream is split on the way, it is cut into the same messages. */
#include <kselftest_harness.h>

#include "engine.h"

#define BUFFER_SIZE 256
#define MAX_MESSAGES 40
#define MAX_LENGTH 1500

struct stream {
	struct muxq_attach_opts opts;
	uint8_t bytes[MAX_MESSAGES * MAX_LENGTH];
	size_t length, lengths[MAX_MESSAGES];
	int count;
};

static void append(struct stream *s, const void *message, size_t length)
{
	memcpy(s->bytes + s->length, message, length);
	s->length += length;
	s->lengths[s->count++] = length;
}

/* Holds each message until the next has come, if the window allows that. */
static void check(struct muxq *q, const struct stream *s, size_t max_piece,
		  unsigned int seed)
{
	struct pair pair = pair_with(q, s->opts);
	struct writer writer = { pair.peer, s->bytes, s->length,
				 max_piece, seed,     .then_end = true };
	pthread_t thread = writer_start(&writer);
	struct muxq_event event, held = {};
	const uint8_t *at = s->bytes;

	for (int i = 0; i < s->count; at += s->lengths[i++]) {
		event = expect(q, MUXQ_MESSAGE);
		must(event.value == i && event.length == s->lengths[i]);
		must(!memcmp(event.data, at, event.length));
		if (held.source) {
			must(!memcmp(held.data, at - held.length, held.length));
			finish(q, &held);
		}
		if (s->opts.sharing && i < s->count - 1)
			held = event;
		else
			finish(q, &event);
	}
	must(expect_done(q, MUXQ_END).error == 0);
	must(!muxq_shutdown(q, pair.source));
	expect(q, MUXQ_CLOSED);
	pthread_join(thread, NULL);
	close(pair.fd);
	close(pair.peer);
}

#define APPEND(s, text) append(s, text, sizeof(text) - 1)

static void check_protocol(const struct stream *s)
{
	struct muxq *q = open_engine();

	check(q, s, 0, 0);
	check(q, s, 1, 0);
}

TEST(grpc)
{
	static struct stream s = { { PREFIXED, .prefix_offset = 1 } };

	APPEND(&s, "\0\0\0\0\7\x0a\5world");
	APPEND(&s, "\0\0\0\0\0");
	APPEND(&s, "\1\0\0\0\2\x1f\x8b");
	check_protocol(&s);
}

TEST(thrift_framed_and_kafka)
{
	static struct stream s = { { PREFIXED } };

	/* A call of "ping" in the binary protocol, and an ApiVersions request. */
	APPEND(&s, "\0\0\0\x11\x80\1\0\1\0\0\0\4ping\0\0\0\1\0");
	APPEND(&s, "\0\0\0\x0e\0\x12\0\0\0\0\0\x2a\0\4muxq");
	check_protocol(&s);
}

TEST(memcached_binary)
{
	static struct stream s = { { PREFIXED, .prefix_offset = 8,
				     .prefix_adjust = 12 } };

	/* A get of "Hello", and a no-op. */
	APPEND(&s, "\x80\0\0\5\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0\0Hello");
	APPEND(&s, "\x80\x0a\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0");
	check_protocol(&s);
}

TEST(lines)
{
	static struct stream s = { { LINES } };

	APPEND(&s, "GET / HTTP/1.1\r\n");
	APPEND(&s, "lone \r and\n\r\r\n");
	APPEND(&s, "\r\n");
	check_protocol(&s);
}

TEST(more_lines_than_one_turn_delivers)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES, .sharing = MUXQ_ANY_ORDER);
	char text[600 * 3 + 1] = "";

	for (int i = 0; i < 600; i++)
		strcat(text, "x\r\n");
	say(pair.peer, text);
	for (int i = 0; i < 600; i++)
		ASSERT_TRUE(delivers(q, "x\r\n"));
	ASSERT_TRUE(quiet(q));
}

static void invent_framing(struct muxq_attach_opts *o, unsigned int *seed)
{
	*o = (struct muxq_attach_opts){
		.framing = MUXQ_FRAMING_FIXED + rand_r(seed) % 3,
		.sharing = rand_r(seed) % 3,
		.length = MAX_LENGTH,
	};
	if (o->framing == MUXQ_FRAMING_FIXED) {
		o->length = 1 + rand_r(seed) % (rand_r(seed) % 2 ? 9 : 700);
	} else if (o->framing == MUXQ_FRAMING_PREFIX) {
		o->prefix_offset = rand_r(seed) % 20;
		o->prefix_width = 1 + rand_r(seed) % 8;
		o->prefix_adjust = rand_r(seed) % 41 - 20;
		o->flags = rand_r(seed) % 2 * MUXQ_LITTLE_ENDIAN;
	} else {
		/* Only its last byte is a 'b', so near misses are easy to make. */
		o->delimiter_length = 1 + rand_r(seed) % 8;
		memset(o->delimiter, 'a', o->delimiter_length);
		o->delimiter[o->delimiter_length - 1] = 'b';
	}
}

static void invent_message(struct stream *s, unsigned int *seed)
{
	const struct muxq_attach_opts *o = &s->opts;
	size_t size = rand_r(seed) % (rand_r(seed) % 4 ? 40 : 1400);
	uint8_t message[MAX_LENGTH];

	for (int i = 0; i < MAX_LENGTH; i++)
		message[i] = o->delimiter_length ? "aac"[rand_r(seed) % 3] :
						   rand_r(seed);
	if (o->framing == MUXQ_FRAMING_FIXED) {
		size = o->length;
	} else if (o->framing == MUXQ_FRAMING_PREFIX) {
		uint64_t value =
			20 + size % (o->prefix_width == 1 ? 236 : 1400);

		size = o->prefix_offset + o->prefix_width + value +
		       o->prefix_adjust;
		for (uint32_t i = 0; i < o->prefix_width; i++, value >>= 8)
			message[o->prefix_offset +
				(o->flags ? i : o->prefix_width - 1 - i)] =
				value;
	} else {
		memcpy(message + size, o->delimiter, o->delimiter_length);
		size += o->delimiter_length;
	}
	append(s, message, size);
}

TEST(random_framings_over_random_splits)
{
	static const size_t pieces[] = { 0, 40, 300, 2000 };
	struct muxq *q = open_engine(.buffers = 40, .buffer_size = BUFFER_SIZE);
	unsigned int seed = test_seed();
	static struct stream s;

	for (int round = 0; round < 40; round++) {
		s.length = s.count = 0;
		invent_framing(&s.opts, &seed);
		while (s.count < MAX_MESSAGES)
			invent_message(&s, &seed);
		check(q, &s, pieces[round % ARRAY_SIZE(pieces)], seed);
	}
}

/* Returns the end of a connection that sends @bad after one good message. */
static struct muxq_event end_of(struct muxq_attach_opts opts, const char *bytes,
				size_t length)
{
	struct muxq *q = open_engine();
	struct pair other = attach_tcp(q), pair = pair_with(q, opts);
	struct muxq_event end;

	send_all(pair.peer, bytes, length);
	shutdown(pair.peer, SHUT_WR);
	must(expect_done(q, MUXQ_MESSAGE).source == pair.source);
	end = expect(q, MUXQ_END);

	/* The peer can still be told why, and others notice nothing. */
	must(!muxq_reply(q, &end, TEXT("why"), 1, 0, 0));
	must(hears(pair.peer, "why"));
	say(other.peer, "fine");
	must(delivers(q, "fine"));
	muxq_close(q);
	return end;
}

#define END_OF(text, ...) \
	end_of((struct muxq_attach_opts){ __VA_ARGS__ }, text, sizeof(text) - 1)

TEST(a_bad_frame_fails_only_its_connection)
{
	ASSERT_EQ(-EMSGSIZE,
		  END_OF("\0\0\0\2ok\0\0\0\3bad", PREFIXED, .length = 6).error);
	ASSERT_EQ(-EMSGSIZE,
		  END_OF("\0\0\0\0\0\0\0\0\xff\xff\xff\xff\xff\xff\xff\xf8",
			 .framing = MUXQ_FRAMING_PREFIX, .prefix_width = 8)
			  .error);
	ASSERT_EQ(
		-EBADMSG,
		END_OF("\0\0\0\4\0\0\0\3", PREFIXED, .prefix_adjust = -4).error);
	ASSERT_EQ(-EMSGSIZE, END_OF("ok\r\nbad\r\n", LINES, .length = 4).error);
	ASSERT_EQ(-EMSGSIZE, END_OF("ok\r\nendless", LINES, .length = 4).error);
}

TEST(a_stream_that_ends_inside_a_message_says_so)
{
	struct muxq_event end = END_OF("\0\0\0\2ok\0\0\0\3b", PREFIXED);

	ASSERT_TRUE(end.error == -ENODATA && end.length == 5);
	end = END_OF("ok\r\nno end\r", LINES);
	ASSERT_TRUE(end.error == -ENODATA && end.length == 7);
}

TEST_HARNESS_MAIN
