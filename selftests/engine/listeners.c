// SPDX-License-Identifier: MIT
/* Attached listeners, draining, and the tokens that a close gives back. */
#include <kselftest_harness.h>
#include <sys/resource.h>

#include "engine.h"

#define TOKEN 1000000
#define CROWD 200

FIXTURE(listeners)
{
	struct muxq *q;
	struct sockaddr_in address;
	muxq_source source;
	int fd;
};

FIXTURE_SETUP(listeners)
{
	self->q = open_engine();
	self->fd = bound_socket(SOCK_STREAM, &self->address);
	ASSERT_EQ(0, listen(self->fd, CROWD) | fcntl(self->fd, F_SETFL, 0));
	ASSERT_EQ(0, muxq_attach(self->q, self->fd, OPTS(LINES), TOKEN,
				 &self->source));
}

FIXTURE_TEARDOWN(listeners)
{
}

static struct pair accept_one(struct muxq *q, struct sockaddr_in address)
{
	int peer = connect_to(address);
	struct muxq_event event = expect_done(q, MUXQ_CONNECTED);

	return (struct pair){ event.source, event.value, peer };
}

TEST_F(listeners, nothing_comes_before_the_first_event_is_finished)
{
	struct muxq *q = self->q;
	struct muxq_event event;
	int peer;

	ASSERT_EQ(0, muxq_remove(q, self->source) - MUXQ_BUSY);
	ASSERT_EQ(TOKEN, expect(q, MUXQ_CLOSED).token);
	ASSERT_EQ(0,
		  muxq_attach(q, self->fd,
			      OPTS(LINES, .sharing = MUXQ_IN_ORDER), 7, NULL));
	peer = connect_to(self->address);
	say(peer, "one\r\n");

	event = expect(q, MUXQ_CONNECTED);
	ASSERT_EQ(7, event.token);
	ASSERT_EQ(FD_CLOEXEC, fcntl(event.value, F_GETFD));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_set_token(q, event.source, 8));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("hello"), 1, 0, 0));
	ASSERT_EQ(-EALREADY, muxq_finish(q, &event, 0));
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(8, event.token);
	ASSERT_TRUE(holds(&event, "one\r\n") && hears(peer, "hello"));
}

TEST_F(listeners, a_crowd_that_came_at_once_is_served)
{
	int peers[CROWD];
	struct crew crew;

	for (int i = 0; i < CROWD; i++) {
		peers[i] = connect_to(self->address);
		say(peers[i], "x\r\n");
	}
	crew_start(&crew, self->q, 3, echo, NULL);
	for (int i = 0; i < CROWD; i++)
		ASSERT_TRUE(hears(peers[i], "x\r\n"));
	crew_stop(&crew);
}

TEST_F(listeners, those_who_met_a_shortage_of_fds_get_in_later)
{
	int peers[] = { connect_to(self->address), connect_to(self->address) };
	struct rlimit limit, none;

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &limit));
	none = (struct rlimit){ 0, limit.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	ASSERT_TRUE(quiet(self->q));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
	for (int i = 0; i < 2; i++) {
		muxq_source source =
			expect_done(self->q, MUXQ_CONNECTED).source;

		ASSERT_EQ(0, muxq_send(self->q, source, TEXT("in"), 1, 0, 0));
		ASSERT_TRUE(hears(peers[i], "in"));
	}
}

TEST(one_that_was_accepted_waits_for_a_free_source)
{
	struct muxq *q = open_queue(.max_sources = 2);
	struct sockaddr_in address;
	int fd = bound_socket(SOCK_STREAM, &address), late;
	struct pair first;

	ASSERT_EQ(0, muxq_engine_start(q, NULL));
	attach(q, fd);
	first = accept_one(q, address);
	late = connect_to(address);
	say(late, "kept");
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_shutdown(q, first.source));
	expect(q, MUXQ_CLOSED);
	expect_done(q, MUXQ_CONNECTED);
	ASSERT_TRUE(delivers(q, "kept"));
}

TEST_F(listeners, it_pauses_and_ends_as_any_attached_source)
{
	struct muxq *q = self->q;
	struct muxq_event event;
	struct pair pair;

	ASSERT_EQ(0, muxq_pause(q, self->source));
	pair.peer = connect_to(self->address);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_resume(q, self->source));
	pair.fd = expect_done(q, MUXQ_CONNECTED).value;
	ASSERT_EQ(-EINVAL, muxq_send(q, self->source, TEXT("x"), 1, 0, 0));

	ASSERT_EQ(0, muxq_shutdown(q, self->source));
	event = expect(q, MUXQ_CLOSED);
	ASSERT_EQ(self->source, event.source);
	ASSERT_EQ(-ENOENT, muxq_shutdown(q, self->source));
	say(pair.peer, "on\r\n");
	ASSERT_EQ(pair.fd, expect_done(q, MUXQ_MESSAGE).token);
}

TEST_F(listeners, a_bad_framing_is_refused_at_once_and_a_dead_socket_ends_it)
{
	ASSERT_EQ(-EINVAL,
		  muxq_attach(self->q, dup(self->fd),
			      OPTS(.framing = MUXQ_FRAMING_PREFIX), 0, NULL));
	ASSERT_EQ(-EPROTOTYPE,
		  muxq_attach(self->q, dup(self->fd),
			      OPTS(.framing = MUXQ_FRAMING_DATAGRAM), 0, NULL));
	ASSERT_EQ(-EEXIST, muxq_attach(self->q, self->fd, NULL, 0, NULL));
	ASSERT_EQ(0, shutdown(self->fd, SHUT_RD));
	ASSERT_EQ(-EINVAL, expect(self->q, MUXQ_CLOSED).error);
}

static void ends_cleanly(struct muxq *q, muxq_source source)
{
	struct muxq_event event = expect(q, MUXQ_END);

	must(event.source == source && !event.error && !event.length);
	must(!muxq_shutdown(q, source));
	finish(q, &event);
	must(expect(q, MUXQ_CLOSED).source == source);
}

TEST_F(listeners, a_drain_waits_for_requests_that_have_begun)
{
	struct muxq *q = self->q;
	struct pair idle = accept_one(q, self->address);
	struct pair half = accept_one(q, self->address);
	struct muxq_event event;

	say(half.peer, "hea");
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_drain(q, self->source));
	ends_cleanly(q, idle.source);
	connect_to(self->address);
	ASSERT_TRUE(quiet(q));

	say(half.peer, "d\r\n");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(holds(&event, "head\r\n") && quiet(q));
	ASSERT_EQ(0, muxq_reframe(q, half.source, 4, NULL, MUXQ_PARTIAL));
	finish(q, &event);
	say(half.peer, "body");
	ASSERT_TRUE(delivers_body(q, "body", 0) && quiet(q));
	say(half.peer, "end\r\ntoo late\r\n");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reframe(q, half.source, 0, NULL, 0));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("done"), 1, 0, 0));
	ASSERT_TRUE(hears(half.peer, "done"));
	close(half.peer);
	ends_cleanly(q, half.source);
	ASSERT_EQ(self->source, expect(q, MUXQ_CLOSED).source);
}

TEST(a_drain_serves_all_that_had_arrived)
{
	for (int type = 0; type < 2; type++) {
		struct muxq *q = open_engine();
		muxq_source source;
		int fds[2];

		ASSERT_EQ(0, socketpair(AF_UNIX,
					type ? SOCK_SEQPACKET : SOCK_STREAM, 0,
					fds));
		source = type ? attach(q, fds[0]) : attach(q, fds[0], LINES);
		for (int i = 0; i < 3; i++)
			say(fds[1], "x\r\n");
		ASSERT_EQ(0, muxq_drain(q, source));
		for (int i = 0; i < 3; i++)
			ASSERT_TRUE(delivers(q, "x\r\n"));
		ends_cleanly(q, source);
	}
}

static void add_up(uint64_t token, void *sum)
{
	*(uint64_t *)sum += token;
}

TEST_F(listeners, a_close_gives_back_each_token_once)
{
	struct muxq *q = self->q;
	struct pair pair = accept_one(q, self->address);
	uint64_t sum = 0;

	ASSERT_EQ(0, muxq_set_token(q, pair.source, 1));
	ASSERT_EQ(0, muxq_timer_add(q, -1, 0, 10, NULL));
	add(q, new_eventfd(0), POLLIN, 100);
	ASSERT_EQ(0, muxq_remove(q, add(q, new_eventfd(0), POLLIN, 7)));
	add(q, new_eventfd(1), POLLIN, 1000);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, next(q).source));
	muxq_close_with(q, add_up, &sum);
	ASSERT_EQ(TOKEN + 1111, sum);
}

TEST_HARNESS_MAIN
