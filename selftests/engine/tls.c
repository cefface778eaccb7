// SPDX-License-Identifier: MIT
/* TLS with OpenSSL. The guests' kernels take 1.2, and the library keeps 1.3. */
#include <kselftest_harness.h>
#include <muxq_openssl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/mman.h>

#include "engine.h"

#define LARGE (1 << 20)

FIXTURE(tls)
{
	struct muxq *q;
	SSL_CTX *server, *client;
	struct sockaddr_in address;
	muxq_source listener;
};

FIXTURE_VARIANT(tls)
{
	int version;
};

FIXTURE_VARIANT_ADD(tls, v1_2){ TLS1_2_VERSION };
FIXTURE_VARIANT_ADD(tls, v1_3){ TLS1_3_VERSION };

static void certify(SSL_CTX *server, SSL_CTX *client)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *cert = X509_new();

	must(X509_gmtime_adj(X509_getm_notBefore(cert), -3600));
	must(X509_gmtime_adj(X509_getm_notAfter(cert), 3600));
	must(X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), "CN",
					MBSTRING_ASC, (const void *)"localhost",
					-1, -1, 0));
	must(X509_set_issuer_name(cert, X509_get_subject_name(cert)));
	must(X509_set_pubkey(cert, key) && X509_sign(cert, key, EVP_sha256()));
	must(SSL_CTX_use_certificate(server, cert) &&
	     SSL_CTX_use_PrivateKey(server, key));
	must(X509_STORE_add_cert(SSL_CTX_get_cert_store(client), cert));
	SSL_CTX_set_verify(client, SSL_VERIFY_PEER, NULL);
}

#define SERVER .tls = &muxq_openssl_server, .tls_arg = self->server

FIXTURE_SETUP(tls)
{
	self->q = open_engine();
	self->server = SSL_CTX_new(TLS_server_method());
	self->client = SSL_CTX_new(TLS_client_method());
	ASSERT_TRUE(
		SSL_CTX_set_max_proto_version(self->client, variant->version));
	certify(self->server, self->client);
	self->listener = attach(self->q,
				bound_socket(SOCK_STREAM, &self->address),
				LINES, SERVER);
}

FIXTURE_TEARDOWN(tls)
{
}

static void *shake_hands(void *ssl)
{
	must(SSL_connect(ssl) == 1);
	return NULL;
}

/* A blocking client on @pair->peer. Fills in the rest of @pair. */
static SSL *meet(struct muxq *q, SSL_CTX *context, struct pair *pair)
{
	SSL *ssl = SSL_new(context);
	struct muxq_event event;
	pthread_t thread;

	must(SSL_set_fd(ssl, pair->peer));
	thread = spawn(shake_hands, ssl);
	event = expect(q, MUXQ_CONNECTED);
	pthread_join(thread, NULL);
	must(SSL_version(event.data) == SSL_version(ssl));
	pair->source = event.source;
	pair->fd = event.value;
	finish(q, &event);
	return ssl;
}

#define MEET(pair)                                 \
	((pair)->peer = connect_to(self->address), \
	 meet(self->q, self->client, pair))

static void tell(SSL *ssl, const char *text)
{
	must(SSL_write(ssl, text, strlen(text)) > 0);
}

struct listening {
	SSL *ssl;
	const char *data;
	size_t length;
};

/* Reads exactly that, and then close_notify. */
static void *hear_all(void *arg)
{
	struct listening *l = arg;
	char piece[16384];
	size_t done = 0;
	int count;

	for (; (count = SSL_read(l->ssl, piece, sizeof(piece))) > 0;
	     done += count)
		must(done + count <= l->length &&
		     !memcmp(piece, l->data + done, count));
	must(done == l->length &&
	     SSL_get_error(l->ssl, count) == SSL_ERROR_ZERO_RETURN);
	return NULL;
}

static bool is_in_kernel(int fd)
{
	char ulp[8] = "";

	getsockopt(fd, SOL_TCP, TCP_ULP, ulp, &(socklen_t){ sizeof(ulp) });
	return *ulp;
}

TEST_F(tls, messages_a_file_and_a_clean_close)
{
	/* Each record waits for a delayed acknowledgement. */
	const int size = 300000;
	char *data = random_bytes(size, 1);
	int file = memfd_create("file", 0), before = count_fds();
	struct iovec parts[] = { { data, 100000 },
				 { &(struct muxq_file){ file, 100000,
							size - 100000 },
				   sizeof(struct muxq_file) } };
	struct muxq *q = self->q;
	struct pair pair;
	struct listening listening = { MEET(&pair), data, size };
	struct muxq_event event;
	pthread_t thread;

	ASSERT_EQ(variant->version == TLS1_2_VERSION, is_in_kernel(pair.fd));
	ASSERT_EQ(size, write(file, data, size));
	shrink_buffers(&pair);
	tell(listening.ssl, "one\r\ntw");
	tell(listening.ssl, "o\r\n");
	ASSERT_EQ(0, SSL_shutdown(listening.ssl));
	ASSERT_TRUE(delivers(q, "one\r\n"));
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_TRUE(holds(&event, "two\r\n"));
	ASSERT_EQ(0, muxq_reply(q, &event, parts, 2, MUXQ_FILE, 0));

	thread = spawn(hear_all, &listening);
	ASSERT_EQ(0, expect_done(q, MUXQ_END).error);
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	event = expect(q, MUXQ_CLOSED);
	ASSERT_EQ(0, event.error);
	close(event.token);
	pthread_join(thread, NULL);
	ASSERT_EQ(before + 1, count_fds());
}

TEST_F(tls, an_end_with_no_alert_is_told_apart_and_can_be_answered)
{
	struct pair pair;
	struct listening listening = { MEET(&pair), "reason", 6 };

	shutdown(pair.peer, SHUT_WR);
	ASSERT_EQ(-ENODATA, expect_done(self->q, MUXQ_END).error);
	ASSERT_EQ(0, muxq_send(self->q, pair.source, TEXT("reason"), 1, 0, 0));
	ASSERT_EQ(0, muxq_shutdown(self->q, pair.source));
	ASSERT_EQ(0, expect(self->q, MUXQ_CLOSED).error);
	hear_all(&listening);
}

/* The engine never sees what the pump drops, nor half a record. */
TEST_F(tls, a_pumped_peer_is_awaited_inside_a_record)
{
	struct pair pair;
	int64_t start;

	ASSERT_TRUE(SSL_CTX_set_cipher_list(self->client,
					    "ECDHE-ECDSA-AES128-SHA256"));
	MEET(&pair);
	ASSERT_FALSE(is_in_kernel(pair.fd));
	say(pair.peer, "\x17\x03");
	start = now_ns();
	ASSERT_EQ(0, muxq_shutdown(self->q, pair.source));
	ASSERT_EQ(0, expect(self->q, MUXQ_CLOSED).error);
	ASSERT_GT(now_ns() - start, 300 * MS);
}

TEST_F(tls, the_input_goes_on_after_the_last_send_and_a_change_of_keys)
{
	struct pair pair;
	struct listening listening = { MEET(&pair), "bye", 3 };

	tell(listening.ssl, "bef");
	if (variant->version == TLS1_3_VERSION)
		ASSERT_EQ(1, SSL_key_update(listening.ssl,
					    SSL_KEY_UPDATE_REQUESTED));
	tell(listening.ssl, "ore\r\n");
	ASSERT_TRUE(delivers(self->q, "before\r\n"));
	ASSERT_EQ(0, muxq_send(self->q, pair.source, TEXT("bye"), 1, MUXQ_LAST,
			       0));
	eventually(quiet(self->q) &&
		   poll(&(struct pollfd){ pair.peer, POLLRDHUP }, 1, 0));
	hear_all(&listening);
	tell(listening.ssl, "after\r\n");
	ASSERT_TRUE(delivers(self->q, "after\r\n"));
}

TEST_F(tls, a_reset_and_a_forged_record_end_it)
{
	static const char forged[5 + 32] = "\x17\3\3\0\x20";
	struct pair pair;

	signal(SIGPIPE, SIG_DFL);
	MEET(&pair);
	ASSERT_EQ(0, muxq_pause(self->q, pair.source));
	reset(pair.peer);
	ASSERT_EQ(-ECONNRESET, expect_done(self->q, MUXQ_END).error);
	ASSERT_EQ(0, muxq_send(self->q, pair.source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(0, muxq_shutdown(self->q, pair.source));
	expect(self->q, MUXQ_CLOSED);

	MEET(&pair);
	send_all(pair.peer, forged, sizeof(forged));
	ASSERT_EQ(is_in_kernel(pair.fd) ? -EBADMSG : -EPROTO,
		  expect(self->q, MUXQ_END).error);
}

TEST_F(tls, a_peer_that_does_not_read_is_cut_off)
{
	static char data[LARGE];

	for (int size = LARGE; size >= LARGE / 4; size /= 4) {
		struct muxq_event event;
		struct pair pair;
		int fds[2];

		tcp_pair(fds);
		pair.peer = fds[1];
		attach(self->q, fds[0], SERVER, .send_timeout_ns = 200 * MS);
		meet(self->q, self->client, &pair);
		shrink_buffers(&pair);
		ASSERT_EQ(0, muxq_send(self->q, pair.source, PART(data, size),
				       1, 0, 0));
		ASSERT_EQ(0, muxq_shutdown(self->q, pair.source));
		event = expect(self->q, MUXQ_CLOSED);
		ASSERT_EQ(-ETIMEDOUT, event.error);
		close(pair.fd);
		ASSERT_EQ(1, poll(&(struct pollfd){ pair.peer }, 1,
				  PATIENCE / MS));
	}
}

TEST_F(tls, a_failed_handshake_costs_a_listener_nothing)
{
	int before = count_fds(), peer = connect_to(self->address);
	char answer[100];

	say(peer, "GET / HTTP/1.1\r\n\r\n");
	eventually(quiet(self->q) &&
		   recv(peer, answer, sizeof(answer), MSG_DONTWAIT) <= 0 &&
		   count_fds() == before + 1);

	/* Nor does one that is under way hold up a drain, or outlast a close. */
	connect_to(self->address);
	ASSERT_TRUE(quiet(self->q));
	ASSERT_EQ(0, muxq_drain(self->q, self->listener));
	ASSERT_EQ(self->listener, expect(self->q, MUXQ_CLOSED).source);
	ASSERT_EQ(before + 2, count_fds());
}

TEST_F(tls, a_client_that_leaves_at_once_raises_no_signal)
{
	SSL *ssl = SSL_new(self->client);
	int peer = connect_to(self->address);

	signal(SIGPIPE, SIG_DFL);
	ASSERT_TRUE(SSL_set_fd(ssl, peer) && !fcntl(peer, F_SETFL, O_NONBLOCK));
	while (SSL_connect(ssl) != 1) {
		struct muxq_event event;

		if (muxq_wait(self->q, &event, 1, QUIET))
			finish(self->q, &event);
	}
	close(peer);
	if (variant->version == TLS1_3_VERSION)
		expect_done(self->q, MUXQ_CONNECTED);
	ASSERT_GT(0, expect(self->q, MUXQ_END).error);
}

TEST_F(tls, a_drain_serves_what_had_arrived)
{
	struct pair pair;
	SSL *ssl = MEET(&pair);

	ASSERT_TRUE(quiet(self->q));
	tell(ssl, "in time\r\n");
	ASSERT_EQ(0, muxq_drain(self->q, pair.source));
	ASSERT_TRUE(delivers(self->q, "in time\r\n"));
	ASSERT_EQ(0, expect(self->q, MUXQ_END).error);
}

static void count_token(uint64_t token, void *count)
{
	++*(int *)count;
}

TEST_F(tls, a_close_ends_handshakes_and_sessions)
{
	int tokens = 0, peer = connect_to(self->address);
	struct pair pair;
	char byte;

	MEET(&pair);
	muxq_close_with(self->q, count_token, &tokens);
	ASSERT_EQ(2, tokens);
	ASSERT_EQ(0, read(peer, &byte, 1));
}

TEST_F(tls, a_handshake_times_out_or_is_cancelled)
{
	struct pair slow =
		attach_tcp(self->q, SERVER, .message_timeout_ns = 100 * MS);
	struct pair unwanted;

	ASSERT_EQ(-ENOTCONN,
		  muxq_send(self->q, slow.source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(-ETIMEDOUT, expect(self->q, MUXQ_CLOSED).error);
	unwanted = attach_tcp(self->q, SERVER);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(self->q, unwanted.source));
	ASSERT_EQ(-ECANCELED, expect(self->q, MUXQ_CLOSED).error);
	ASSERT_EQ(-EINVAL,
		  muxq_attach(self->q, unwanted.fd,
			      OPTS(SERVER, .read_ahead = *TEXT("x")), 0, NULL));
}

TEST_F(tls, a_client_checks_the_name_and_gets_past_tickets)
{
	struct muxq *q = open_engine();
	struct crew crew;

	crew_start(&crew, self->q, 2, echo, NULL);
	for (int right = 0; right < 2; right++) {
		SSL *ssl = SSL_new(self->client);
		muxq_source source;

		ASSERT_TRUE(SSL_set1_host(ssl, right ? "localhost" : "other"));
		source = attach(q, connect_to(self->address), LINES,
				.tls = &muxq_openssl_client, .tls_arg = ssl);
		SSL_free(ssl);
		if (!right) {
			ASSERT_EQ(-EKEYREJECTED, expect(q, MUXQ_CLOSED).error);
			continue;
		}
		expect_done(q, MUXQ_CONNECTED);
		ASSERT_EQ(0, muxq_send(q, source, TEXT("echo\r\n"), 1,
				       MUXQ_LAST, 0));
		ASSERT_TRUE(delivers(q, "echo\r\n"));
		ASSERT_EQ(0, expect(q, MUXQ_END).error);
	}
	crew_stop(&crew);
}

TEST_F(tls, starttls)
{
	struct muxq *q = self->q;
	struct pair pair = attach_tcp(q, LINES);
	struct muxq_event event;

	say(pair.peer, "STARTTLS\r\ninjected\r\n");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_detach(q, pair.source));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("go"), 1, 0, 0));
	ASSERT_TRUE(delivers_body(q, "injected\r\n", 0));
	expect(q, MUXQ_CLOSED);
	ASSERT_TRUE(hears(pair.peer, "go"));

	attach(q, pair.fd, LINES, SERVER);
	tell(meet(q, self->client, &pair), "secret\r\n");
	ASSERT_TRUE(delivers(q, "secret\r\n"));
	ASSERT_EQ(is_in_kernel(pair.fd) ? 0 : -EOPNOTSUPP,
		  muxq_detach(q, pair.source));
}

TEST_HARNESS_MAIN
