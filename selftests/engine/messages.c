// SPDX-License-Identifier: MIT
/* Receiving: what comes, in what order, and to how many workers at once. */
#include <kselftest_harness.h>

#include "engine.h"

TEST(a_message_comes_in_its_event_and_is_answered)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	struct muxq_event event;

	ASSERT_TRUE(quiet(q));
	say(pair.peer, "ping");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(pair.source, event.source);
	ASSERT_EQ(pair.fd, event.token);
	ASSERT_TRUE(holds(&event, "ping"));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("pong"), 1, 0, 0));
	ASSERT_TRUE(hears(pair.peer, "pong"));
	ASSERT_TRUE(quiet(q));
}

TEST(a_zero_timeout_sees_what_came_before_the_attach)
{
	struct muxq *q = open_engine();
	struct muxq_event event;
	int fds[2];

	unix_pair(fds);
	say(fds[1], "one\r\n");
	attach(q, fds[0], LINES);
	ASSERT_EQ(1, muxq_wait(q, &event, 1, 0));
	ASSERT_TRUE(holds(&event, "one\r\n"));
}

TEST(the_end_comes_after_the_last_message_is_finished)
{
	struct muxq *q = open_engine();
	struct muxq_event first, second;
	int fds[2];

	tcp_pair(fds);
	say(fds[1], "ab");
	shutdown(fds[1], SHUT_WR);
	attach(q, fds[0], FIXED(1), .sharing = MUXQ_ANY_ORDER);
	first = expect(q, MUXQ_MESSAGE);
	second = expect(q, MUXQ_MESSAGE);
	finish(q, &second);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_reply(q, &first, TEXT("late"), 1, 0, 0));
	ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
	ASSERT_TRUE(hears(fds[1], "late"));
	ASSERT_TRUE(quiet(q));
}

TEST(a_reset_comes_after_the_data_before_it)
{
	struct muxq *q = open_engine();
	int fds[2];

	tcp_pair(fds);
	say(fds[1], "last words");
	reset(fds[1]);
	attach(q, fds[0]);
	ASSERT_TRUE(delivers(q, "last words"));
	ASSERT_EQ(-ECONNRESET, expect_done(q, MUXQ_END).error);
}

TEST(one_owner_gets_one_event_at_a_time)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(2));
	struct muxq_event event;

	say(pair.peer, "aabb");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1, MUXQ_NOTIFY, 7));
	ASSERT_TRUE(quiet(q));
	finish(q, &event);
	event = expect(q, MUXQ_SENT);
	ASSERT_EQ(7, event.value);
	ASSERT_TRUE(quiet(q));
	finish(q, &event);
	ASSERT_TRUE(delivers(q, "bb"));
}

TEST(shared_messages_fill_the_window_and_are_answered_in_any_order)
{
	struct muxq *q = open_engine();
	struct pair pair =
		attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER, .window = 3);
	struct muxq_event events[3];

	say(pair.peer, "abcd");
	for (int i = 0; i < 3; i++) {
		events[i] = expect(q, MUXQ_MESSAGE);
		ASSERT_EQ(i, events[i].value);
	}
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0,
		  muxq_reply(q, &events[2], PART(events[2].data, 1), 1, 0, 0));
	ASSERT_TRUE(hears(pair.peer, "c"));
	ASSERT_TRUE(delivers(q, "d"));
	ASSERT_TRUE(holds(&events[0], "a"));
}

TEST(replies_are_put_back_in_order)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_IN_ORDER);
	struct muxq_event events[4];
	char reply[] = "fourth";

	say(pair.peer, "abcd");
	for (int i = 0; i < 4; i++)
		events[i] = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_reply(q, &events[3], TEXT(reply), 1, 0, 0));
	memset(reply, '?', 6);
	ASSERT_EQ(0,
		  muxq_reply(q, &events[2], PART(events[2].data, 1), 1, 0, 0));
	finish(q, &events[1]);
	ASSERT_EQ(-EALREADY, muxq_finish(q, &events[1], 0));
	ASSERT_FALSE(readable(pair.peer, QUIET));
	ASSERT_EQ(0, muxq_reply(q, &events[0], TEXT("first "), 1, 0, 0));
	ASSERT_TRUE(hears(pair.peer, "first cfourth"));
}

static unsigned int echo_unevenly(struct muxq *q,
				  const struct muxq_event *event, void *arg)
{
	if (event->events == MUXQ_MESSAGE && *(uint8_t *)(event->data + 7) < 16)
		pause_ns(MS);
	return echo(q, event, arg);
}

TEST(many_workers_keep_each_connection_in_order)
{
	enum {
		PAIRS = 3,
		LENGTH = 1500 * 8
	};
	struct muxq *q = open_engine();
	struct writer writers[PAIRS];
	struct crew crew;

	crew_start(&crew, q, 6, echo_unevenly, NULL);
	for (int i = 0; i < PAIRS; i++) {
		struct pair pair = attach_tcp(
			q, FIXED(8), .sharing = MUXQ_IN_ORDER, .window = 5 + i);

		writers[i] = (struct writer){
			pair.peer, random_bytes(LENGTH, i), LENGTH,
			200,	   test_seed() + i,	    .then_end = true
		};
		writer_start(&writers[i]);
	}
	for (int i = 0; i < PAIRS; i++) {
		ASSERT_TRUE(receives(writers[i].fd, writers[i].data, LENGTH));
		ASSERT_EQ(0, receive_all(writers[i].fd, &(char){ 0 }, 1));
	}
	crew_stop(&crew);
}

TEST(reports_wait_behind_a_full_event_ring)
{
	struct muxq *q = open_queue(.ring_entries = 2);
	struct pair pair;

	ASSERT_EQ(0, muxq_engine_start(q, NULL));
	pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER,
			  .window = 600);
	send_all(pair.peer, random_bytes(600, 1), 600);
	for (int i = 0; i < 600; i++)
		ASSERT_EQ(i, expect(q, MUXQ_MESSAGE).value);
}

TEST(a_datagram_is_answered_to_its_sender)
{
	struct muxq *q = open_engine();
	struct sockaddr_in server, client;
	int fd = bound_socket(SOCK_DGRAM, &server);
	int peer = bound_socket(SOCK_DGRAM, &client);
	const struct sockaddr *sender;
	struct muxq_event event;
	socklen_t length;
	char reply[8];

	attach(q, fd, .length = 4);
	ASSERT_EQ(0, connect(peer, (void *)&server, sizeof(server)));
	say(peer, "");
	say(peer, "too long");
	say(peer, "ping");
	ASSERT_TRUE(delivers(q, ""));
	event = expect_done(q, MUXQ_MESSAGE);
	ASSERT_EQ(-EMSGSIZE, event.error);
	ASSERT_EQ(4, event.length);

	event = expect(q, MUXQ_MESSAGE);
	sender = muxq_sender(q, &event, &length);
	ASSERT_EQ(sizeof(client), length);
	ASSERT_EQ(0, memcmp(sender, &client, length));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("pong"), 1, 0, 0));
	ASSERT_TRUE(readable(peer, PATIENCE));
	ASSERT_EQ(4, recv(peer, reply, sizeof(reply), 0));
}

TEST(an_error_on_a_datagram_socket_is_not_its_end)
{
	struct muxq *q = open_engine();
	struct sockaddr_in own, nobody;
	int fd = bound_socket(SOCK_DGRAM, &own);
	muxq_source source = attach(q, fd);

	/* It has no peer yet. */
	ASSERT_EQ(0, muxq_send(q, source, TEXT("x"), 1, 0, 3));
	ASSERT_EQ(-EDESTADDRREQ, expect_done(q, MUXQ_SENT).error);

	close(bound_socket(SOCK_DGRAM, &nobody));
	ASSERT_EQ(0, connect(fd, (void *)&nobody, sizeof(nobody)));
	ASSERT_EQ(0, muxq_send(q, source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(-ECONNREFUSED, expect_done(q, MUXQ_MESSAGE).error);

	ASSERT_EQ(0, connect(fd, (void *)&own, sizeof(own)));
	ASSERT_EQ(0, muxq_send_to(q, source, TEXT("me"), 1, 0, 0, (void *)&own,
				  sizeof(own)));
	ASSERT_TRUE(delivers(q, "me"));
}

TEST(sequenced_packets_keep_their_bounds_and_end)
{
	struct muxq *q = open_engine();
	int fds[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds));
	say(fds[1], "one");
	say(fds[1], "");
	say(fds[1], "three");
	close(fds[1]);
	attach(q, fds[0]);
	ASSERT_TRUE(delivers(q, "one"));
	ASSERT_TRUE(delivers(q, ""));
	ASSERT_TRUE(delivers(q, "three"));
	ASSERT_EQ(0, expect(q, MUXQ_END).error);
}

TEST(a_body_is_scattered_after_its_header)
{
	enum {
		BODY = 300000
	};
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(4));
	char *stream = random_bytes(BODY + 8, 1),
	     *into = registered(q, BODY, 2);
	struct iovec parts[] = { { into + 10, BODY - 10 }, {}, { into, 10 } };
	struct writer writer = { pair.peer, stream, BODY + 8,
				 .then_end = true };
	struct muxq_event event;

	memcpy(stream + 4 + BODY, "next", 4);
	writer_start(&writer);
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_receive(q, pair.source, parts, 3, MUXQ_MORE, 9));
	finish(q, &event);

	event = expect_done(q, MUXQ_RECEIVED);
	ASSERT_TRUE(event.value == 9 && event.length == BODY && !event.error);
	ASSERT_EQ(0, memcmp(into + 10, stream + 4, BODY - 10));
	ASSERT_EQ(0, memcmp(into, stream + 4 + BODY - 10, 10));
	ASSERT_TRUE(delivers(q, "next"));
	expect(q, MUXQ_END);
}

TEST(a_scatter_says_how_much_came_before_the_end)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .flags = MUXQ_PAUSED);
	char *into = registered(q, 100, 1);
	struct muxq_event event;

	ASSERT_EQ(0, muxq_receive(q, pair.source, PART(into, 100), 1, 0, 0));
	say(pair.peer, "short");
	close(pair.peer);
	event = expect_done(q, MUXQ_RECEIVED);
	ASSERT_TRUE(event.length == 5 && event.error == -ENODATA);
	ASSERT_EQ(0, memcmp(into, "short", 5));
	ASSERT_EQ(0, expect(q, MUXQ_END).error);
}

TEST(the_fd_of_the_queue_wakes_for_a_message)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	struct writer writer = { pair.peer, "x", 1 };
	struct muxq_event event;

	readable(muxq_fd(q), 0);
	ASSERT_TRUE(quiet(q));
	ASSERT_FALSE(readable(muxq_fd(q), QUIET));
	writer_start(&writer);
	ASSERT_TRUE(readable(muxq_fd(q), PATIENCE));
	ASSERT_EQ(1, muxq_wait(q, &event, 1, 0));
	ASSERT_TRUE(holds(&event, "x"));
}

TEST(the_concurrency_limit_counts_unfinished_events)
{
	struct muxq *q = open_queue(.concurrency = 1);
	struct muxq_event event;
	struct pair pair;

	ASSERT_EQ(0, muxq_engine_start(q, NULL));
	pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
	say(pair.peer, "ab");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(quiet(q));
	finish(q, &event);
	ASSERT_TRUE(delivers(q, "b"));
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	expect(q, MUXQ_CLOSED);
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	expect(q, MUXQ_POSTED);
}

TEST_HARNESS_MAIN
