// SPDX-License-Identifier: MIT
/* An RDMA connection is a stream like any other. */
#include <arpa/inet.h>
#include <kselftest_harness.h>

#include "raw.h"
#include "rdma.h"

TEST(a_listener_is_a_source_and_a_message_is_answered)
{
	struct sockaddr_storage address, peer;
	int listener = rdma_listener(&address);
	struct muxq *q = open_engine();
	struct muxq_source_info infos[2];
	struct muxq_listing listing = { (uintptr_t)infos, .max = 2 };
	muxq_source client, server;
	struct muxq_event event;

	add(q, listener, POLLIN, 0);
	/* The module watches it, with no help from the library's epoll. */
	ASSERT_EQ(1, raw_call(muxq_fd(q), MUXQ_IOC_LIST, &listing));
	ASSERT_EQ(listener, infos[0].fd);
	ASSERT_EQ(-EAGAIN, muxq_rdma_accept(listener, NULL));
	client = attach(q, muxq_rdma_connect(&address, 1), LINES);
	ASSERT_EQ(0, muxq_send(q, client, TEXT("early\r\n"), 1, 0, 0));
	ASSERT_EQ(POLLIN, take(q).events);
	server = attach(q, muxq_rdma_accept(listener, &peer), LINES);
	ASSERT_EQ(AF_INET, peer.ss_family);

	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(event.source == server && holds(&event, "early\r\n"));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("one\r\ntwo\r\n"), 1, 0, 0));
	ASSERT_TRUE(delivers(q, "one\r\n") && delivers(q, "two\r\n"));
	ASSERT_TRUE(quiet(q));
}

TEST(a_shutdown_ends_the_peer_after_its_data)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q, .flags = MUXQ_PAUSED);

	ASSERT_EQ(0, muxq_send(q, ends.client, TEXT("last"), 1, 0, 0));
	ASSERT_EQ(0, muxq_shutdown(q, ends.client));
	ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_resume(q, ends.server));
	ASSERT_TRUE(delivers(q, "last"));
	ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
	ASSERT_EQ(0, muxq_send(q, ends.server, TEXT("x"), 1, MUXQ_NOTIFY, 0));
	ASSERT_EQ(-EPIPE, expect_done(q, MUXQ_SENT).error);
	ASSERT_EQ(0, muxq_shutdown(q, ends.server));
	expect(q, MUXQ_CLOSED);
}

static void send_large_frames(unsigned int flags, uint32_t buffer_size)
{
	enum {
		BODY = 100000
	};
	struct muxq *q = open_engine(.buffer_size = buffer_size);
	struct ends ends = connect_ends(q, PREFIXED);
	char *body = registered(q, BODY + 1, 1) + 1;
	struct iovec parts[] = { { &(uint32_t){ htonl(BODY) }, 4 },
				 { body, BODY } };
	int messages = 0, sent = 0;

	for (int i = 0; i < 2; i++)
		must(!muxq_send(q, ends.client, parts, 2, flags, i));
	while (messages + sent < 4) {
		struct muxq_event event = next(q);

		must(event.length == BODY + 4 && !event.error);
		if (event.events == MUXQ_SENT)
			must(event.value == sent++);
		else
			must(!memcmp(event.data + 4, body, BODY) && ++messages);
		finish(q, &event);
	}
	muxq_close(q);
}

TEST(messages_larger_than_a_buffer)
{
	send_large_frames(MUXQ_NOTIFY, 0);
	send_large_frames(MUXQ_ZEROCOPY, 0);
	send_large_frames(MUXQ_ZEROCOPY, 1024);
}

TEST(a_slow_receiver_holds_the_sender_back_and_loses_nothing)
{
	enum {
		TOTAL = 300000
	};
	struct muxq *q = open_engine(.buffers = 8);
	struct ends ends = connect_ends(q, .sharing = MUXQ_ANY_ORDER);
	char *data = registered(q, TOTAL, 1);
	struct muxq_event held[9];
	size_t done = 0;
	int count = 0;

	ASSERT_EQ(0, muxq_send(q, ends.client, PART(data, TOTAL), 1, 0, 0));
	held[count++] = expect(q, MUXQ_MESSAGE);
	while (muxq_wait(q, &held[count], 1, 500 * MS) == 1)
		ASSERT_GE(8, ++count);
	/* The connections keep none of the pool for themselves. */
	ASSERT_EQ(8, count);
	for (int i = 0; i < count; done += held[i++].length) {
		ASSERT_EQ(MUXQ_MESSAGE, held[i].events);
		ASSERT_EQ(0, memcmp(held[i].data, data + done, held[i].length));
		finish(q, &held[i]);
	}
	expect_bytes(q, data + done, TOTAL - done);
}

/* After a burst a work item wakes the worker, and may still be due at the close. */
TEST(bursts_and_lone_messages_all_wake_a_worker)
{
	struct muxq *q = open_engine();
	struct ends ends[4];

	for (int i = 0; i < 4; i++)
		ends[i] = connect_ends(q, .sharing = MUXQ_ANY_ORDER);
	for (int round = 0; round < 60; round++) {
		int count = round % 3 ? 4 : 1;

		for (int i = 0; i < count; i++)
			ASSERT_EQ(0,
				  muxq_send(q, ends[i].client, PART("hello", 5),
					    1, MUXQ_MORE, 0));
		for (int i = 0; i < count; i++)
			ASSERT_TRUE(delivers(q, "hello"));
	}
	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, muxq_send(q, ends[i].client, PART("hello", 5), 1,
				       MUXQ_MORE, 0));
	ASSERT_EQ(0, muxq_flush(q));
	muxq_close(q);
}

TEST(a_scatter_takes_the_next_bytes)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q, .flags = MUXQ_PAUSED);
	char *from = registered(q, 10000, 1), *to = registered(q, 10000, 2);
	struct iovec parts[] = { { to + 9000, 1000 }, { to, 9000 } };

	ASSERT_EQ(0, muxq_receive(q, ends.server, parts, 2, 0, 0));
	ASSERT_EQ(0, muxq_send(q, ends.client, PART(from, 10000), 1, 0, 0));
	ASSERT_EQ(10000, expect(q, MUXQ_RECEIVED).length);
	ASSERT_TRUE(!memcmp(to + 9000, from, 1000) &&
		    !memcmp(to, from + 1000, 9000));
}

TEST(a_value_is_reduced_and_relayed_from_tcp_over_rdma_and_back)
{
	struct muxq *q = open_engine();
	struct pair in = attach_tcp(q, FIXED(1)), out = attach_tcp(q);
	struct ends ends = connect_ends(q, FIXED(1));
	int64_t *word = memset(registered(q, 8, 0), 0, 8);
	struct muxq_offload_opts relay = { sizeof(relay), &ends.client,
					   .op = MUXQ_OFFLOAD_RELAY,
					   .nr_targets = 1 };
	struct muxq_offload_opts most = {
		sizeof(most),	  &out.source,	   word,
		MUXQ_OFFLOAD_MAX, .nr_targets = 1, .value_width = 1
	};
	struct crew crew;

	ASSERT_EQ(0, muxq_offload(q, in.source, &relay));
	ASSERT_EQ(0, muxq_offload(q, ends.server, &most));
	ASSERT_TRUE(quiet(q));
	crew_start(&crew, q, 1, echo, NULL);
	say(in.peer, "bacdzy");
	ASSERT_TRUE(hears(out.peer, "bcdz"));
	ASSERT_EQ('z', *word);
	crew_stop(&crew);
}

TEST(two_ends_that_shut_down_with_sends_waiting_both_close)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q, .flags = MUXQ_PAUSED);

	for (int i = 0; i < 40; i++) {
		ASSERT_EQ(0, muxq_send(q, ends.client, TEXT("x"), 1, 0, 0));
		ASSERT_EQ(0, muxq_send(q, ends.server, TEXT("x"), 1, 0, 0));
	}
	ASSERT_EQ(0, muxq_shutdown(q, ends.client));
	ASSERT_EQ(0, muxq_shutdown(q, ends.server));
	expect(q, MUXQ_CLOSED);
	expect(q, MUXQ_CLOSED);
}

TEST(the_server_may_speak_first_and_grants_need_a_device_for_them)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q);
	struct muxq_remote remote;

	ASSERT_EQ(0, muxq_send(q, ends.server, TEXT("hello"), 1, 0, 0));
	ASSERT_TRUE(delivers(q, "hello"));
	ASSERT_EQ(has_remote_access() ? 0 : -EOPNOTSUPP,
		  muxq_rdma_grant(q, ends.server, registered(q, 8, 0), 8, 1,
				  &remote));
}

TEST(bad_calls_are_refused)
{
	struct muxq *q = open_engine();
	struct sockaddr_storage address, nowhere = { AF_UNIX };
	int listener = rdma_listener(&address);
	struct ends ends = connect_ends(q);

	ASSERT_EQ(-EADDRINUSE, muxq_rdma_listen(&address));
	ASSERT_EQ(-EAFNOSUPPORT, muxq_rdma_listen(&nowhere));
	ASSERT_EQ(-EINVAL, muxq_rdma_connect(&address, 0));
	nowhere = address_of("198.51.100.1", 1);
	ASSERT_EQ(-ENETUNREACH, muxq_rdma_connect(&nowhere, 1));
	ASSERT_EQ(-EINVAL, muxq_rdma_accept(ends.client_fd, NULL));
	ASSERT_EQ(-EINVAL, muxq_attach(q, listener, NULL, 0, NULL));
	ASSERT_EQ(-EEXIST, muxq_attach(q, ends.client_fd, NULL, 0, NULL));
	ASSERT_EQ(0,
		  muxq_add(q, muxq_rdma_connect(&address, 1), POLLIN, 0, NULL));
	ASSERT_EQ(POLLERR, next(q).events);
}

TEST(a_listing_has_the_addresses_of_each_end)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q);
	struct muxq_source_info infos[3];
	struct muxq_listing listing = { (uintptr_t)infos, .max = 3 };
	in_addr_t host = inet_addr(getenv("GUEST_ADDR"));

	ASSERT_EQ(0, muxq_send(q, ends.client, TEXT("x"), 1, 0, 0));
	expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(2, raw_call(muxq_fd(q), MUXQ_IOC_LIST, &listing));
	for (int i = 0; i < 2; i++) {
		bool server = infos[i].source == ends.server;

		ASSERT_STREQ("RDMA", infos[i].kind);
		ASSERT_EQ(server ? ends.server_fd : ends.client_fd,
			  infos[i].fd);
		ASSERT_EQ(server, infos[i].unfinished);
		ASSERT_EQ(AF_INET, infos[i].family);
		ASSERT_EQ(0, memcmp(infos[i].peer, &host, sizeof(host)));
		ASSERT_NE(0, infos[i].local_port);
		ASSERT_EQ(infos[!i].local_port, infos[i].peer_port);
	}
}

TEST_HARNESS_MAIN
