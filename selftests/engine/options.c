// SPDX-License-Identifier: MIT
/* Socket options and ancillary data: each works, or is refused by name. */
#include <arpa/inet.h>
#include <kselftest_harness.h>
#include <linux/net_tstamp.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "engine.h"

#define OPTION(family, type, level, name, value)        \
	{                                               \
		family, type, level, name, value, #name \
	}

TEST(an_option_that_cannot_work_is_named)
{
	static const struct {
		int family, type, level, number, value;
		const char *name;
	} options[] = {
		OPTION(AF_INET, SOCK_DGRAM, SOL_UDP, UDP_GRO, 1),
		OPTION(AF_INET6, SOCK_DGRAM, SOL_UDP, UDP_CORK, 1),
		OPTION(AF_INET, SOCK_DGRAM, SOL_IP, IP_RECVERR, 1),
		OPTION(AF_INET6, SOCK_DGRAM, SOL_IP, IP_RECVTOS, 1),
		OPTION(AF_INET6, SOCK_DGRAM, SOL_IPV6, IPV6_RECVERR, 1),
		OPTION(AF_INET6, SOCK_DGRAM, SOL_IPV6, IPV6_RECVPATHMTU, 1),
		OPTION(AF_INET, SOCK_DGRAM, SOL_SOCKET, SO_TIMESTAMPNS, 1),
		OPTION(AF_INET, SOCK_STREAM, SOL_SOCKET, SO_TIMESTAMPING,
		       SOF_TIMESTAMPING_TX_ACK),
		OPTION(AF_INET, SOCK_STREAM, SOL_TCP, TCP_INQ, 1),
		OPTION(AF_UNIX, SOCK_STREAM, SOL_SOCKET, SO_PASSCRED, 1),
		OPTION(AF_UNIX, SOCK_SEQPACKET, SOL_SOCKET, SO_TIMESTAMP, 1),
	};
	struct muxq *q = open_engine();

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		int fd = socket(options[i].family, options[i].type, 0);

		ASSERT_EQ(NULL, muxq_refused_option(fd));
		ASSERT_EQ(0, setsockopt(fd, options[i].level, options[i].number,
					&options[i].value, sizeof(int)));
		ASSERT_EQ(-ENOPROTOOPT, muxq_attach(q, fd, NULL, 0, NULL));
		ASSERT_STREQ(options[i].name, muxq_refused_option(fd));
	}
	ASSERT_EQ(-EPROTONOSUPPORT,
		  muxq_attach(q, socket(AF_INET, SOCK_RAW, IPPROTO_UDP), NULL,
			      0, NULL));
}

TEST(a_low_water_mark_and_urgent_data_hold_nothing_back)
{
	struct muxq *q = open_engine();
	int fds[2];

	tcp_pair(fds);
	ASSERT_EQ(0, setsockopt(fds[0], SOL_SOCKET, SO_RCVLOWAT, &(int){ 100 },
				sizeof(int)));
	attach(q, fds[0], FIXED(4));
	ASSERT_TRUE(quiet(q));
	say(fds[1], "ab");
	ASSERT_EQ(1, send(fds[1], "!", 1, MSG_OOB));
	say(fds[1], "cd");
	ASSERT_TRUE(delivers(q, "abcd"));
}

static void say_with_file(int fd, const char *text, int file)
{
	struct {
		struct cmsghdr header;
		int file;
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, file };
	struct msghdr msg = {
		.msg_iov = TEXT(text),
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	must(sendmsg(fd, &msg, 0) == strlen(text));
}

TEST(a_message_that_came_with_a_file_says_so)
{
	static const int types[] = { SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM };
	struct muxq *q = open_engine();

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct muxq_event event;
		int fds[2], ends[2];

		ASSERT_EQ(0,
			  socketpair(AF_UNIX, types[i], 0, fds) | pipe(ends));
		say(fds[1], "one\r\n");
		say_with_file(fds[1], "two\r\n", ends[1]);
		say(fds[1], "three\r\n");
		close(ends[1]);
		if (i)
			attach(q, fds[0]);
		else
			attach(q, fds[0], LINES);

		ASSERT_TRUE(delivers(q, "one\r\n"));
		event = expect(q, MUXQ_MESSAGE);
		ASSERT_EQ(-EOPNOTSUPP, event.error);
		ASSERT_TRUE(event.length == 5 && !memcmp(event.data, "two", 3));
		finish(q, &event);
		ASSERT_TRUE(delivers(q, "three\r\n"));
		ASSERT_TRUE(readable(ends[0], PATIENCE));
	}
}

TEST(empty_packets_are_not_the_end)
{
	static const char *const packets[] = { "", "one", "", "", "two", "" };
	struct muxq *q = open_engine();
	int fds[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds));
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		say(fds[1], packets[i]);
	close(fds[1]);
	attach(q, fds[0]);
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		ASSERT_TRUE(delivers(q, packets[i]));
	ASSERT_EQ(0, expect(q, MUXQ_END).error);
}

/* Takes any address, but only of loopback. Returns the port. */
static int bind_wildcard(int fd, int family)
{
	struct sockaddr_in6 any = {
		family
	}; /* IPv4 has its port in the same place */
	socklen_t size = sizeof(any);

	must(!setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3));
	must(!bind(fd, (void *)&any, size) &&
	     !getsockname(fd, (void *)&any, &size));
	return ntohs(any.sin6_port);
}

/* Answers in both ways. A connected client takes only what comes from its peer. */
static void answer_twice(struct muxq *q, int client)
{
	struct muxq_event event = expect(q, MUXQ_MESSAGE);
	const struct sockaddr *sender;
	socklen_t length;

	sender = muxq_sender(q, &event, &length);
	must(!muxq_send_to(q, event.source, TEXT("one"), 1, 0, 0, sender,
			   length));
	must(!muxq_reply(q, &event, TEXT("two"), 1, 0, 0));
	must(readable(client, PATIENCE) && hears(client, "one"));
	must(readable(client, PATIENCE) && hears(client, "two"));
	must(!muxq_sender(q, &event, NULL));
}

TEST(a_udp_reply_comes_from_the_address_that_was_asked)
{
	struct muxq *q = open_engine();

	for (int family = AF_INET; family;
	     family = family == AF_INET ? AF_INET6 : 0) {
		int fd = socket(family, SOCK_DGRAM, 0),
		    port = bind_wildcard(fd, family);
		int client = socket(AF_INET, SOCK_DGRAM, 0);
		struct sockaddr_in6 six = { AF_INET6, htons(port),
					    .sin6_addr = in6addr_loopback };
		struct sockaddr_in asked = loopback(port);

		asked.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
		ASSERT_EQ(0, connect(client, (void *)&asked, sizeof(asked)));
		say(client, "before the attach");
		attach(q, fd);
		answer_twice(q, client);
		say(client, "after it");
		answer_twice(q, client);

		/* Nothing can come from a broadcast address. */
		client = socket(AF_INET, SOCK_DGRAM, 0);
		ASSERT_EQ(0, setsockopt(client, SOL_SOCKET, SO_BROADCAST,
					&(int){ 1 }, sizeof(int)));
		inet_aton("127.255.255.255", &asked.sin_addr);
		ASSERT_EQ(1, sendto(client, "?", 1, 0, (void *)&asked,
				    sizeof(asked)));
		answer_twice(q, client);

		if (family == AF_INET6) {
			client = socket(AF_INET6, SOCK_DGRAM, 0);
			ASSERT_EQ(0,
				  connect(client, (void *)&six, sizeof(six)));
			say(client, "over IPv6");
			answer_twice(q, client);
		}
	}
}

TEST(another_source_answers_from_its_own_address)
{
	struct sockaddr_in asked, other = loopback(0), from;
	int client = socket(AF_INET, SOCK_DGRAM, 0),
	    fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct muxq *q = open_engine();
	const struct sockaddr *sender;
	struct muxq_event event;
	muxq_source source;
	socklen_t length;

	other.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 2);
	ASSERT_EQ(0, bind(fd, (void *)&other, sizeof(other)));
	source = attach(q, fd);
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	asked = loopback(bind_wildcard(fd, AF_INET));
	attach(q, fd);
	ASSERT_EQ(1, sendto(client, "?", 1, 0, (void *)&asked, sizeof(asked)));

	event = expect(q, MUXQ_MESSAGE);
	sender = muxq_sender(q, &event, &length);
	ASSERT_EQ(0,
		  muxq_send_to(q, source, TEXT("!"), 1, 0, 0, sender, length));
	ASSERT_EQ(1, recvfrom(client, &fd, 1, 0, (void *)&from, &length));
	ASSERT_EQ(other.sin_addr.s_addr, from.sin_addr.s_addr);
}

TEST_HARNESS_MAIN
