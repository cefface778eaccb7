// SPDX-License-Identifier: MIT
/* Replies in parts, files, and the end of the output. */
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/mman.h>

#include "engine.h"

#define LARGE (5 << 20)
#define PIECE (64 << 10)
#define RANGE(...)                                                           \
	{                                                                    \
		&(struct muxq_file){ __VA_ARGS__ }, sizeof(struct muxq_file) \
	}

static int file_of(const void *data, size_t length)
{
	int fd = memfd_create("file", 0);

	must(write(fd, data, length) == length);
	return fd;
}

TEST(partial_replies_keep_their_message_s_place)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_IN_ORDER);
	struct muxq_event a, b, c;

	say(pair.peer, "abc");
	a = expect(q, MUXQ_MESSAGE);
	b = expect(q, MUXQ_MESSAGE);
	c = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reply(q, &c, PART(c.data, 1), 1, 0, 0));
	ASSERT_EQ(0, muxq_reply(q, &b, PART(b.data, 1), 1, MUXQ_PARTIAL, 0));
	ASSERT_EQ(0, muxq_reply(q, &b, TEXT("2"), 1, MUXQ_PARTIAL, 0));
	ASSERT_EQ(0, muxq_reply(q, &a, PART(a.data, 1), 1, MUXQ_PARTIAL, 0));
	ASSERT_TRUE(hears(pair.peer, "a") && !readable(pair.peer, QUIET));
	ASSERT_EQ(0, muxq_reply(q, &a, TEXT("1"), 1, 0, 0));
	ASSERT_TRUE(hears(pair.peer, "1b2") && !readable(pair.peer, QUIET));
	finish(q, &b);
	ASSERT_TRUE(hears(pair.peer, "c"));
	ASSERT_EQ(-EALREADY, muxq_reply(q, &b, TEXT("x"), 1, MUXQ_PARTIAL, 0));
}

TEST(a_message_s_buffer_is_given_up_once)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
	struct muxq_event a, b, c;

	say(pair.peer, "ab");
	a = expect(q, MUXQ_MESSAGE);
	b = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reply(q, &a, TEXT("1"), 1, MUXQ_PARTIAL, 0));
	ASSERT_EQ(0, muxq_reply(q, &a, PART(a.data, 0), 1, 0, 0));
	for (int i = 0; i < 4; i++) {
		say(pair.peer, "xy");
		c = expect(q, MUXQ_MESSAGE);
		ASSERT_TRUE(holds(&b, "b") && delivers(q, "y"));
		finish(q, &c);
	}
}

TEST(early_parts_are_limited_by_max_unsent)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_IN_ORDER,
				      .max_unsent = 3000);
	char *data = random_bytes(4000, 1);
	struct muxq_event a, b;

	say(pair.peer, "ab");
	a = expect(q, MUXQ_MESSAGE);
	b = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reply(q, &b, PART(data, 2000), 1, MUXQ_PARTIAL, 0));
	ASSERT_EQ(-ENOBUFS,
		  muxq_reply(q, &b, PART(data, 2000), 1, MUXQ_PARTIAL, 0));
	finish(q, &a);
	ASSERT_EQ(0, muxq_reply(q, &b, PART(data + 2000, 2000), 1, 0, 0));
	ASSERT_TRUE(receives(pair.peer, data, 4000));
}

/* The pool has two buffers, so another source is served only if the stream holds none. */
TEST(a_stream_goes_at_its_reader_s_pace_and_holds_no_buffer)
{
	for (int in_order = 0; in_order < 2; in_order++) {
		struct muxq *q = open_engine(.buffers = 2);
		struct pair pair =
			attach_tcp(q, .sharing = in_order ? MUXQ_IN_ORDER : 0,
				   .window = 1 + in_order);
		struct pair others[] = { attach_tcp(q), attach_tcp(q) };
		char *data = random_bytes(LARGE, 1);
		struct reader reader = { pair.peer, data, LARGE };
		struct muxq_event request, event;
		pthread_t thread = 0;

		shrink_buffers(&pair);
		say(pair.peer, "stream");
		request = expect(q, MUXQ_MESSAGE);
		if (in_order) {
			say(pair.peer, "next");
			event = expect(q, MUXQ_MESSAGE);
			ASSERT_EQ(0, muxq_reply(q, &event, PART(event.data, 4),
						1, 0, 0));
		}
		for (size_t done = 0; done < LARGE; done += PIECE) {
			ASSERT_EQ(0,
				  muxq_reply(q, &request,
					     PART(data + done, PIECE), 1,
					     MUXQ_PARTIAL | MUXQ_NOTIFY, done));
			if (!thread && !muxq_wait(q, &event, 1, 4 * QUIET)) {
				say(others[0].peer, "a");
				say(others[1].peer, "b");
				expect(q, MUXQ_MESSAGE);
				expect(q, MUXQ_MESSAGE);
				thread = reader_start(&reader);
			}
			if (thread)
				event = next(q);
			ASSERT_EQ(MUXQ_SENT, event.events);
			ASSERT_EQ(done, event.value);
			finish(q, &event);
		}
		ASSERT_NE(0, thread);
		finish(q, &request);
		eventually(quiet(q) && !pthread_tryjoin_np(thread, NULL));
		ASSERT_TRUE(!in_order || hears(pair.peer, "next"));
	}
}

TEST(a_file_keeps_its_place_and_needs_its_fd_no_longer)
{
	for (int local = 0; local < 2; local++) {
		struct muxq *q = open_engine();
		char *data = random_bytes(LARGE, 1);
		int fd = file_of(data, LARGE), fds[2], before;
		struct iovec parts[] = { { data, 100 },
					 RANGE(fd, 100, LARGE - 200) };
		struct reader reader = { .data = data, .length = LARGE };
		struct muxq_event event;
		muxq_source source;
		pthread_t thread;

		(local ? unix_pair : tcp_pair)(fds);
		ASSERT_EQ(0, fcntl(fds[0], F_SETFL, 0) |
				     fcntl(fds[1], F_SETFL, 0));
		source = attach(q, fds[0]);
		before = count_fds();
		ASSERT_EQ(0, muxq_send(q, source, parts, 2,
				       MUXQ_FILE | MUXQ_NOTIFY, 5));
		close(fd);
		ASSERT_EQ(0, muxq_send(q, source, PART(data + LARGE - 100, 100),
				       1, 0, 0));
		ASSERT_TRUE(quiet(q));

		reader.fd = fds[1];
		thread = reader_start(&reader);
		event = expect_done(q, MUXQ_SENT);
		ASSERT_EQ(0, event.error);
		ASSERT_EQ(LARGE - 100, event.length);
		eventually(quiet(q) && !pthread_tryjoin_np(thread, NULL));
		ASSERT_EQ(before - 1, count_fds());
	}
}

TEST(a_file_answers_in_order)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_IN_ORDER);
	int fd = file_of("0123456789", 10);
	struct muxq_event a, b;

	say(pair.peer, "ab");
	a = expect(q, MUXQ_MESSAGE);
	b = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reply(q, &b, &(struct iovec)RANGE(fd, 5, 5), 1,
				MUXQ_FILE | MUXQ_LAST, 0));
	ASSERT_EQ(0, muxq_reply(q, &a, &(struct iovec)RANGE(fd, 10, 0), 1,
				MUXQ_FILE | MUXQ_PARTIAL, 0));
	ASSERT_EQ(0, muxq_reply(q, &a, &(struct iovec)RANGE(fd, 0, 2), 1,
				MUXQ_FILE, 0));
	eventually(quiet(q) &&
		   poll(&(struct pollfd){ pair.peer, POLLRDHUP }, 1, 0));
	ASSERT_TRUE(hears(pair.peer, "0156789"));
	ASSERT_EQ(0, read(pair.peer, &fd, 1));
}

TEST(a_range_that_is_not_there_is_refused)
{
	struct muxq *q = open_engine();
	muxq_source source = attach_tcp(q).source;
	int fd = file_of("0123", 4), fds[2];

#define SEND(flags, ...)                                           \
	muxq_send(q, source, &(struct iovec)RANGE(__VA_ARGS__), 1, \
		  MUXQ_FILE | (flags), 0)
	ASSERT_EQ(-ERANGE, SEND(0, fd, 2, 3));
	ASSERT_EQ(-ERANGE, SEND(0, fd, -1, 2));
	ASSERT_EQ(-EBADF, SEND(0, -1, 0, 1));
	ASSERT_EQ(-EINVAL, SEND(0, new_eventfd(0), 0, 1));
	ASSERT_EQ(-EINVAL, SEND(MUXQ_ZEROCOPY, fd, 0, 1));
	ASSERT_EQ(-EINVAL, muxq_send(q, source, TEXT("x"), 1, MUXQ_FILE, 0));
	ASSERT_EQ(-EINVAL, muxq_send(q, source, TEXT("x"), 1, MUXQ_PARTIAL, 0));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
	source = attach(q, fds[0]);
	ASSERT_EQ(-EOPNOTSUPP, SEND(0, fd, 0, 1));
	ASSERT_TRUE(quiet(q));
}

enum mishap {
	SHRINKS,
	PEER_GOES,
	PEER_STOPS,
	REMOVED,
	MISHAPS
};

TEST(a_file_that_fails_ends_its_stream_and_leaks_nothing)
{
	static const int errors[] = { -ENODATA, 0, -ETIMEDOUT, -ECANCELED };

	signal(SIGPIPE, SIG_DFL);
	for (int mishap = 0; mishap < MISHAPS; mishap++) {
		struct muxq *q = open_engine();
		struct pair pair = attach_tcp(
			q, .flags = MUXQ_PAUSED,
			.send_timeout_ns = mishap == PEER_STOPS ? 100 * MS : 0);
		int fd = memfd_create("file", 0), before = count_fds();
		struct muxq_event event;
		bool ended;

		shrink_buffers(&pair);
		ASSERT_EQ(0, ftruncate(fd, LARGE));
		ASSERT_EQ(0, muxq_send(q, pair.source,
				       &(struct iovec)RANGE(fd, 0, LARGE), 1,
				       MUXQ_FILE | MUXQ_NOTIFY, 0));
		if (mishap == SHRINKS)
			ASSERT_EQ(0, ftruncate(fd, 10));
		if (mishap == PEER_GOES)
			close(pair.peer);
		if (mishap == REMOVED)
			ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pair.source));

		/* The input may meet a reset before the send does. */
		ASSERT_EQ(1, muxq_wait(q, &event, 1, PATIENCE));
		finish(q, &event);
		ended = mishap == PEER_GOES && event.events == MUXQ_END;
		if (ended)
			event = expect_done(q, MUXQ_SENT);
		ASSERT_EQ(MUXQ_SENT, event.events);
		ASSERT_GT(0, event.error);
		ASSERT_TRUE(!errors[mishap] || errors[mishap] == event.error);
		if (mishap != REMOVED) {
			if (!ended)
				expect_done(q, MUXQ_END);
			ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		}
		ASSERT_GT(0, expect(q, MUXQ_CLOSED).error);
		ASSERT_EQ(before - (mishap == PEER_GOES), count_fds());
	}
}

TEST(the_input_goes_on_after_the_last_send)
{
	for (int local = 0; local < 2; local++) {
		struct muxq *q = open_engine();
		char *data = random_bytes(LARGE, 1), byte;
		struct reader reader = { .data = data, .length = LARGE / 2 };
		muxq_source source;
		pthread_t thread;
		int fds[2];

		(local ? unix_pair : tcp_pair)(fds);
		ASSERT_EQ(0, fcntl(fds[1], F_SETFL, 0));
		source = attach(q, fds[0]);
		ASSERT_EQ(0, muxq_send(q, source, PART(data, LARGE / 2), 1,
				       MUXQ_LAST | MUXQ_NOTIFY, 0));
		reader.fd = fds[1];
		thread = reader_start(&reader);
		ASSERT_EQ(0, expect_done(q, MUXQ_SENT).error);
		pthread_join(thread, NULL);
		ASSERT_EQ(0, read(fds[1], &byte, 1));

		say(fds[1], "answer");
		close(fds[1]);
		ASSERT_TRUE(delivers(q, "answer"));
		ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
		ASSERT_EQ(0, muxq_shutdown(q, source));
		ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	}
}

TEST_HARNESS_MAIN
