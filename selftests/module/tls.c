// SPDX-License-Identifier: MIT
/* Kernel TLS, which only the guests are sure to have. */
#include <kselftest_harness.h>
#include <linux/sockios.h>
#include <linux/tls.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "engine.h"

#define RECORD 16384
#define OVERHEAD 22
#define ALERT 21
#define HANDSHAKE 22

static void start_tls(int fd)
{
	struct tls12_crypto_info_aes_gcm_128 keys = {
		{ TLS_1_3_VERSION, TLS_CIPHER_AES_GCM_128 },
		.key = "sixteen byte key",
	};

	must(!setsockopt(fd, SOL_TCP, TCP_ULP, "tls", sizeof("tls")));
	must(!setsockopt(fd, SOL_TLS, TLS_TX, &keys, sizeof(keys)));
	must(!setsockopt(fd, SOL_TLS, TLS_RX, &keys, sizeof(keys)));
}

static void send_record(int fd, uint8_t type, const void *data, size_t length)
{
	struct {
		struct cmsghdr header;
		uint8_t type;
	} control = { { CMSG_LEN(1), SOL_TLS, TLS_SET_RECORD_TYPE }, type };
	struct msghdr msg = {
		.msg_iov = PART(data, length),
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	must(sendmsg(fd, &msg, 0) == length);
}

static void send_close_notify(int fd)
{
	send_record(fd, ALERT, "\1\0", 2);
}

TEST(kernel_tls_carries_messages_and_ends_them_at_close_notify)
{
	struct muxq *q = open_engine();
	char *memory = registered(q, 40000, 1);
	struct muxq_event event;
	muxq_source source;
	int fds[2];

	tcp_pair(fds);
	start_tls(fds[0]);
	start_tls(fds[1]);
	source = attach(q, fds[0], LINES);
	say(fds[1], "one\r\ntw");
	say(fds[1], "o\r\n");
	send_close_notify(fds[1]);
	ASSERT_TRUE(delivers(q, "one\r\n"));

	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(holds(&event, "two\r\n"));
	ASSERT_EQ(0, muxq_send(q, source, PART(memory, 40000), 1, MUXQ_ZEROCOPY,
			       0));
	finish(q, &event);
	ASSERT_EQ(40000, expect_done(q, MUXQ_SENT).length);
	ASSERT_TRUE(receives(fds[1], memory, 40000));
	ASSERT_EQ(0, fdinfo(q, "engine_zerocopy_sends"));
	ASSERT_EQ(0, expect(q, MUXQ_END).error);
}

static const char *const backends[] = { "kernel", "epoll" };

static void set_send_buffer(int fd, int size)
{
	must(!setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)));
}

/* The peer has yet to start TLS. */
static struct pair tls_pair(struct muxq **q, const char *backend,
			    uint64_t send_timeout_ns)
{
	int fds[2];

	setenv("MUXQ_BACKEND", backend, true);
	*q = open_engine();
	tcp_pair(fds);
	shrink_buffers(&(struct pair){ .fd = fds[0], .peer = fds[1] });
	set_send_buffer(fds[0], 2 * RECORD);
	start_tls(fds[0]);
	return (struct pair){ attach(*q, fds[0],
				     .send_timeout_ns = send_timeout_ns),
			      fds[0], fds[1] };
}

TEST(tickets_are_dropped_and_a_key_update_loses_nothing)
{
	/* One of 6,000 bytes, and one of 2 in the same record as the update. */
	static char tickets[6004 + 6 + 5] = "\4\0\x17\x70";

	memcpy(tickets + 6004, "\4\0\0\2..\x18\0\0\1\0", 11);
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		struct muxq *q;
		struct pair pair = tls_pair(&q, backends[i], 0);
		struct muxq_event event;
		char record[16];
		struct msghdr msg = { .msg_iov = PART(record, 16),
				      .msg_iovlen = 1,
				      .msg_control = (uint64_t[4]){},
				      .msg_controllen = 32 };

		ASSERT_EQ(0, muxq_reframe(q, pair.source, 0, OPTS(LINES), 0));
		start_tls(pair.peer);
		say(pair.peer, "fir");
		send_record(pair.peer, HANDSHAKE, tickets, 6004);
		say(pair.peer, "st\r\nhalf");
		send_record(pair.peer, HANDSHAKE, tickets + 6004, 11);
		ASSERT_TRUE(delivers(q, "first\r\n"));

		event = expect(q, MUXQ_END);
		ASSERT_EQ(-EIO, event.error);
		ASSERT_EQ(0, muxq_detach(q, pair.source));
		finish(q, &event);
		ASSERT_TRUE(delivers_body(q, "half", 0));
		ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
		ASSERT_EQ(5, recvmsg(pair.fd, &msg, 0));
		ASSERT_EQ(0x18, record[0]);
	}
}

TEST(a_socket_that_only_encrypts_is_refused)
{
	struct tls12_crypto_info_aes_gcm_128 keys = {
		{ TLS_1_3_VERSION, TLS_CIPHER_AES_GCM_128 }
	};
	int fds[2];

	tcp_pair(fds);
	ASSERT_EQ(0,
		  setsockopt(fds[0], SOL_TCP, TCP_ULP, "tls", sizeof("tls")));
	ASSERT_EQ(0, setsockopt(fds[0], SOL_TLS, TLS_TX, &keys, sizeof(keys)));
	ASSERT_EQ(-ENOPROTOOPT,
		  muxq_attach(open_engine(), fds[0], NULL, 0, NULL));
	ASSERT_STREQ("TLS_TX without TLS_RX", muxq_refused_option(fds[0]));
}

/* Sends records until TCP has not taken all of one. Returns how many bytes. */
static size_t fill(struct muxq *q, const struct pair *pair, const char *data)
{
	int records = 0, unsent, unread;

	do {
		set_send_buffer(pair->fd, 2 * RECORD);
		must(!muxq_send(q, pair->source,
				PART(data + records++ * RECORD, RECORD), 1, 0,
				0));
		must(quiet(q));
		/* Or a late acknowledgement could make room for the rest. */
		set_send_buffer(pair->fd, 0);
		must(!ioctl(pair->fd, SIOCOUTQ, &unsent) &&
		     !ioctl(pair->peer, SIOCINQ, &unread));
	} while (unsent + unread >= records * (RECORD + OVERHEAD));
	must((unsent + unread) % (RECORD + OVERHEAD));
	start_tls(pair->peer);
	return records * RECORD;
}

TEST(the_fin_waits_for_the_last_record)
{
	char *data = random_bytes(1 << 20, 1);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(backends); i++) {
		struct muxq *q;
		struct pair pair = tls_pair(&q, backends[i / 2], 0);
		struct reader reader = { pair.peer, data,
					 fill(q, &pair, data) };
		pthread_t thread;

		if (i % 2) {
			shutdown(pair.peer, SHUT_WR);
			expect_done(q, MUXQ_END);
		}
		ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		ASSERT_TRUE(quiet(q));
		thread = reader_start(&reader);
		ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
		close(pair.fd);
		pthread_join(thread, NULL);
	}
}

TEST(a_reset_behind_an_alert_is_seen)
{
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		struct muxq *q;
		struct pair pair = tls_pair(&q, backends[i], MUXQ_NO_TIMEOUT);

		fill(q, &pair, random_bytes(1 << 20, 1));
		ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		send_close_notify(pair.peer);
		ASSERT_TRUE(quiet(q));
		close(pair.peer);
		ASSERT_GT(0, expect(q, MUXQ_CLOSED).error);
	}
}

TEST(a_peer_that_closes_before_our_alert_has_lost_nothing)
{
	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		struct muxq *q;
		struct pair pair = tls_pair(&q, backends[i], 0);

		start_tls(pair.peer);
		ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("all"), 1, 0, 0));
		ASSERT_TRUE(quiet(q) && hears(pair.peer, "all"));
		send_close_notify(pair.peer);
		close(pair.peer);
		ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
		ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	}
}

TEST(a_stream_that_was_cut_short_ends_in_a_reset)
{
	static char data[1 << 20];

	for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
		struct muxq *q;
		struct pair pair = tls_pair(&q, backends[i], 100 * MS);
		struct pollfd peer = { .fd = pair.peer };

		ASSERT_EQ(0, muxq_send(q, pair.source, PART(data, sizeof(data)),
				       1, 0, 0));
		ASSERT_EQ(-ETIMEDOUT, expect_done(q, MUXQ_END).error);
		ASSERT_EQ(0, muxq_shutdown(q, pair.source));
		expect(q, MUXQ_CLOSED);
		close(pair.fd);
		ASSERT_EQ(1, poll(&peer, 1, PATIENCE / MS));
		ASSERT_TRUE(peer.revents & POLLERR);
	}
}

TEST_HARNESS_MAIN
