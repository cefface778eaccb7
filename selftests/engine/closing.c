// SPDX-License-Identifier: MIT
/* The default ending delivers what was sent, and a failed send is always heard of. */
#include <kselftest_harness.h>

#include "engine.h"

#define REPLY 300000

/* Its socket takes the whole reply, and the peer's only a little. */
static struct pair slow_reader(struct muxq *q, struct muxq_attach_opts opts)
{
	struct pair pair = pair_with(q, opts);

	shrink_buffers(&pair);
	must(!setsockopt(pair.fd, SOL_SOCKET, SO_SNDBUFFORCE,
			 &(int){ 4 * REPLY }, sizeof(int)));
	return pair;
}

#define attach_slow(q, ...) \
	slow_reader(q, (struct muxq_attach_opts){ __VA_ARGS__ })

TEST(input_that_comes_after_a_shutdown_does_not_cut_the_reply)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_slow(q);
	struct reader reader = { pair.peer, random_bytes(2 * REPLY, 1),
				 2 * REPLY };
	pthread_t thread;

	ASSERT_EQ(0, muxq_send(q, pair.source, PART(reader.data, reader.length),
			       1, 0, 0));
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	ASSERT_TRUE(quiet(q));
	say(pair.peer, "one more request");
	ASSERT_TRUE(quiet(q));

	thread = reader_start(&reader);
	ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	close(pair.fd);
	pthread_join(thread, NULL);
	ASSERT_EQ(0, receive_all(pair.peer, &(char){ 0 }, 1));
}

static unsigned int refuse(struct muxq *q, const struct muxq_event *event,
			   void *reason)
{
	if (event->events == MUXQ_END)
		must(event->error == -EMSGSIZE &&
		     !muxq_send(q, event->source, PART(reason, REPLY), 1, 0,
				0));
	return echo(q, event, NULL);
}

TEST(a_peer_that_writes_all_before_it_reads_gets_the_reason)
{
	enum {
		REQUEST = 8 << 20
	};
	char *request = memset(malloc(REQUEST), 'x', REQUEST),
	     *reason = random_bytes(REPLY, 1);
	struct muxq *q = open_engine();
	struct crew crew;

	crew_start(&crew, q, 1, refuse, reason);
	for (int tcp = 0; tcp < 2; tcp++) {
		int fds[2];

		(tcp ? tcp_pair : unix_pair)(fds);
		fcntl(fds[1], F_SETFL, 0);
		attach(q, fds[0], LINES);
		send_all(fds[1], request, REQUEST);
		ASSERT_TRUE(receives(fds[1], reason, REPLY));
		ASSERT_EQ(0, receive_all(fds[1], request, 1));
	}
	crew_stop(&crew);
}

static void *keep_sending(void *fd)
{
	while (send((long)fd, "x", 1, MSG_NOSIGNAL) == 1)
		pause_ns(10 * MS);
	return NULL;
}

TEST(a_send_that_comes_too_late_does_not_end_the_wait)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, LINES);
	char *late = registered(q, 4, 1);
	struct muxq_event event;

	say(pair.peer, "a\r\nhalf");
	ASSERT_TRUE(delivers(q, "a\r\n"));
	spawn(keep_sending, (void *)(long)pair.peer);
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	ASSERT_EQ(0, receive_all(pair.peer, &(char){ 0 }, 1));

	for (int zerocopy = 0; zerocopy < 2; zerocopy++) {
		ASSERT_EQ(0, muxq_send(q, pair.source, PART(late, 4), 1,
				       zerocopy * MUXQ_ZEROCOPY, 0));
		event = next(q);
		/* A stall of half a second has let it close first. */
		if (event.events == MUXQ_CLOSED)
			break;
		ASSERT_EQ(MUXQ_REFUSED, event.events);
		ASSERT_EQ(-ENOENT, event.error);
	}
	shutdown(pair.peer, SHUT_WR);
	if (event.events != MUXQ_CLOSED)
		event = expect(q, MUXQ_CLOSED);
	ASSERT_EQ(0, event.error);
}

FIXTURE(paused_peer)
{
	struct muxq *q;
	struct pair pair;
	int64_t start;
};

FIXTURE_SETUP(paused_peer)
{
	self->q = open_engine();
	self->pair = attach_tcp(self->q, LINES, .length = 8);
	self->start = now_ns();
}

FIXTURE_TEARDOWN(paused_peer)
{
}

/* Refuses the request, and returns whether the peer had its half second to go on. */
static bool lingers(FIXTURE_DATA(paused_peer) * self)
{
	struct muxq_event event;

	must(!muxq_send(self->q, self->pair.source, TEXT("no"), 1, 0, 0));
	must(!muxq_shutdown(self->q, self->pair.source));
	while ((event = next(self->q)).events != MUXQ_CLOSED)
		finish(self->q, &event);
	return now_ns() - self->start > 300 * MS &&
	       hears(self->pair.peer, "no");
}

TEST_F(paused_peer, is_awaited_just_past_the_limit)
{
	say(self->pair.peer, "12345678");
	ASSERT_EQ(-EMSGSIZE, expect_done(self->q, MUXQ_END).error);
	ASSERT_TRUE(lingers(self));
}

TEST_F(paused_peer, is_awaited_inside_a_message)
{
	say(self->pair.peer, "a\r\nhalf");
	ASSERT_TRUE(delivers(self->q, "a\r\n"));
	ASSERT_TRUE(lingers(self));
}

TEST_F(paused_peer, is_awaited_before_its_body)
{
	struct muxq_event head;

	say(self->pair.peer, "a\r\n");
	head = expect(self->q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reframe(self->q, head.source, 100, NULL, 0));
	finish(self->q, &head);
	ASSERT_TRUE(lingers(self));
}

TEST_F(paused_peer, is_awaited_while_a_receive_is_pending)
{
	ASSERT_EQ(0, muxq_receive(self->q, self->pair.source,
				  PART(registered(self->q, 100, 1), 100), 1, 0,
				  0));
	ASSERT_TRUE(lingers(self));
}

TEST_F(paused_peer, is_awaited_inside_a_request_that_a_drain_drops)
{
	say(self->pair.peer, "a\r\nb");
	ASSERT_TRUE(delivers(self->q, "a\r\n"));
	ASSERT_EQ(0, muxq_drain(self->q, self->pair.source));
	ASSERT_EQ(0,
		  muxq_send(self->q, self->pair.source, TEXT("ok"), 1, 0, 0));
	ASSERT_TRUE(hears(self->pair.peer, "ok"));
	/* So the drain has begun, and this waits for the end of that turn. */
	ASSERT_EQ(0, muxq_unregister(self->q, registered(self->q, 1, 1)));
	say(self->pair.peer, "\r\nhalf");
	ASSERT_TRUE(delivers(self->q, "b\r\n"));
	ASSERT_EQ(0, expect_done(self->q, MUXQ_END).error);
	ASSERT_TRUE(lingers(self));
}

TEST(a_local_peer_sees_the_end_while_it_is_awaited)
{
	struct muxq *q = open_engine();
	muxq_source source;
	int fds[2];

	unix_pair(fds);
	source = attach(q, fds[0], LINES);
	say(fds[1], "a\r\nhalf");
	ASSERT_TRUE(delivers(q, "a\r\n"));
	ASSERT_EQ(0, muxq_shutdown(q, source));
	ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	/* Our end is still open, so the engine has shut it. */
	ASSERT_EQ(0, recv(fds[1], &(char){ 0 }, 1, MSG_DONTWAIT));
}

TEST(unread_packets_do_not_hide_the_reply_behind_a_reset)
{
	struct muxq *q = open_engine();
	struct muxq_event event;
	int fds[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds));
	attach(q, fds[0]);
	say(fds[1], "one");
	say(fds[1], "two");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_shutdown(q, event.source));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("bye"), 1, 0, 0));
	expect(q, MUXQ_CLOSED);
	close(fds[0]);
	ASSERT_TRUE(hears(fds[1], "bye"));
}

TEST(the_last_event_says_if_the_reply_did_not_arrive)
{
	struct muxq *q = open_engine();
	char *reply = calloc(2, REPLY);

	for (int deaf = 0; deaf < 2; deaf++) {
		struct pair pair =
			attach_slow(q, .send_timeout_ns = deaf * 300 * MS);

		ASSERT_EQ(0, muxq_send(q, pair.source, PART(reply, 2 * REPLY),
				       1, 0, 0));
		ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		if (!deaf) {
			ASSERT_TRUE(quiet(q));
			reset(pair.peer);
		}
		ASSERT_EQ(deaf ? -ETIMEDOUT : -ECONNRESET,
			  expect(q, MUXQ_CLOSED).error);
	}
}

TEST(a_failed_send_ends_a_paused_source)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .flags = MUXQ_PAUSED);

	reset(pair.peer);
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(-ECONNRESET, expect_done(q, MUXQ_END).error);
	ASSERT_TRUE(quiet(q));
}

TEST(a_failed_send_ends_a_half_closed_source_once_more)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);

	shutdown(pair.peer, SHUT_WR);
	ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
	reset(pair.peer);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(-EPIPE, expect_done(q, MUXQ_END).error);
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1, 0, 0));
	ASSERT_TRUE(quiet(q));
}

TEST(a_closed_fd_does_not_lead_to_the_connection_that_gets_its_number)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	int other[2];

	ASSERT_TRUE(quiet(q));
	unix_pair(other);
	ASSERT_EQ(pair.fd, dup2(other[0], pair.fd));
	say(other[1], "private");
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("secret"), 1, 0, 0));
	ASSERT_EQ(-EBADF, expect_done(q, MUXQ_END).error);
	ASSERT_FALSE(readable(other[1], 0));
	ASSERT_TRUE(hears(other[0], "private"));
}

TEST_HARNESS_MAIN
