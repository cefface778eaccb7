// SPDX-License-Identifier: MIT
/* The example servers, over TCP. */
#include <kselftest_harness.h>
#include <signal.h>

#include "helpers.h"
#include "server.h"

#define KV                                                          \
	"exec build/bin/muxq-kv --port $PORT ${MUXQ_TEST_THREADS:+" \
	"--io engine --engines $MUXQ_TEST_THREADS} --workers "
#define MAX_VALUE (64 << 20)

static bool answers_ping(int fd)
{
	say(fd, "PING\r\n");
	return hears(fd, "+PONG\r\n");
}

static bool ends(int fd)
{
	char byte;

	return receive_all(fd, &byte, 1) == 0;
}

static void set_big(int fd, const char *value, size_t length)
{
	dprintf(fd, "*3\r\n$3\r\nSET\r\n$3\r\nbig\r\n$%zu\r\n", length);
	send_all(fd, value, length);
	say(fd, "\r\n");
	must(hears(fd, "+OK\r\n"));
}

static bool hears_bulk(int fd, const char *value, size_t length)
{
	char header[32];

	sprintf(header, "$%zu\r\n", length);
	return hears(fd, header) && receives(fd, value, length) &&
	       hears(fd, "\r\n");
}

TEST(requests_may_come_a_byte_at_a_time)
{
	static const char requests[] =
		"*3\r\n$3\r\nSET\r\n$2\r\n\0\n\r\n$4\r\n\r\n\0x\r\n"
		"MGET \"\\x00\\n\" none\r\n";
	static const char replies[] = "+OK\r\n*2\r\n$4\r\n\r\n\0x\r\n$-1\r\n";
	int fd = connect_to(server_start(KV "3").address);

	for (size_t i = 0; i < sizeof(requests) - 1; i++) {
		send_all(fd, &requests[i], 1);
		pause_ns(MS);
	}
	shutdown(fd, SHUT_WR);
	ASSERT_TRUE(receives(fd, replies, sizeof(replies) - 1));
	ASSERT_TRUE(ends(fd));
}

TEST(the_largest_value_and_one_byte_more)
{
	int fd = connect_to(server_start(KV "2").address);
	char *value = random_bytes(MAX_VALUE, 1);

	set_big(fd, value, MAX_VALUE);
	say(fd, "GET big\r\n");
	ASSERT_TRUE(hears_bulk(fd, value, MAX_VALUE));

	dprintf(fd, "*3\r\n$3\r\nSET\r\n$3\r\nbig\r\n$%d\r\n", MAX_VALUE + 1);
	send_all(fd, value, 1 << 20);
	ASSERT_TRUE(hears(fd, "-ERR Protocol error: invalid bulk length\r\n"));
	ASSERT_TRUE(ends(fd));
}

/* It asks for more than the server will hold, so its requests must wait too. */
TEST(a_slow_reader_holds_up_nobody)
{
	struct server server = server_start(KV "1");
	int slow = connect_to(server.address),
	    other = connect_to(server.address);
	const size_t length = 1 << 20, count = 140;
	char *value = random_bytes(length, 2);

	set_big(slow, value, length);
	for (size_t i = 0; i < count; i++)
		say(slow, "GET big\r\n");
	say(slow, "INCR done\r\n");
	ASSERT_TRUE(readable(slow, PATIENCE));
	pause_ns(QUIET);

	say(other, "EXISTS done\r\n");
	ASSERT_TRUE(hears(other, ":0\r\n"));
	ASSERT_GT(32 << 10, read_key("VmRSS:", "/proc/%d/status", server.pid));

	for (size_t i = 0; i < count; i++)
		ASSERT_TRUE(hears_bulk(slow, value, length));
	ASSERT_TRUE(hears(slow, ":1\r\n"));
}

TEST(a_malformed_request_ends_only_its_client)
{
	struct server server = server_start(KV "2");
	int good = connect_to(server.address), bad = connect_to(server.address);

	say(good, "*1\r\n$4\r\nPI");
	say(bad, "PING\r\n*1\r\n:1\r\nPING\r\n");
	ASSERT_TRUE(hears(
		bad,
		"+PONG\r\n-ERR Protocol error: expected '$', got ':'\r\n"));
	ASSERT_TRUE(ends(bad));

	for (unsigned int seed = 0; seed < 40; seed++) {
		bad = connect_to(server.address);
		say(bad, seed % 2 ? "*2\r\n$" : "");
		send_all(bad, random_bytes(2000, seed), 2000);
		close(bad);
	}
	say(good, "NG\r\n");
	ASSERT_TRUE(hears(good, "+PONG\r\n"));
}

#define CLIENTS 8
#define INCREMENTS 1000

static void *increment(void *address)
{
	int fd = connect_to(*(struct sockaddr_in *)address);
	FILE *replies = fdopen(fd, "r");
	char line[32];
	long last = 0;

	for (int i = 0; i < INCREMENTS / 4; i++)
		say(fd, "INCR n\nINCR n\nINCR n\nINCR n\n");
	for (int i = 0; i < INCREMENTS; i++) {
		must(fgets(line, sizeof(line), replies) &&
		     atol(line + 1) > last);
		last = atol(line + 1);
	}
	return NULL;
}

TEST(a_read_that_stops_at_urgent_data_is_not_the_last)
{
	struct server server = server_start(KV "2");
	int fd = connect_to(server.address);

	ASSERT_TRUE(answers_ping(fd));
	kill(server.pid, SIGSTOP);
	ASSERT_EQ(server.pid, waitpid(server.pid, NULL, WUNTRACED));
	say(fd, "PING\r\n");
	ASSERT_EQ(1, send(fd, "!", 1, MSG_OOB));
	say(fd, "PING\r\n");
	pause_ns(4 * QUIET);
	kill(server.pid, SIGCONT);
	ASSERT_TRUE(hears(fd, "+PONG\r\n+PONG\r\n"));
}

TEST(clients_that_do_not_read_share_a_limit_and_the_oldest_goes)
{
	struct server server = server_start(KV "2 --max-unsent 32");
	int good = connect_to(server.address), deaf[8];
	const size_t length = 1 << 20;
	char *value = random_bytes(length, 2);
	struct pollfd oldest = {};

	set_big(good, value, length);
	for (size_t i = 0; i < ARRAY_SIZE(deaf); i++) {
		deaf[i] = connect_to(server.address);
		for (int n = 0; n < 20; n++)
			say(deaf[i], "GET big\r\n");
		ASSERT_TRUE(readable(deaf[i], PATIENCE));
		pause_ns(QUIET);
	}
	oldest.fd = deaf[0];
	ASSERT_EQ(1, poll(&oldest, 1, PATIENCE / MS));
	say(good, "GET big\r\n");
	ASSERT_TRUE(hears_bulk(good, value, length));
}

TEST(pipelines_keep_their_order_and_lose_no_increment)
{
	struct server server = server_start(KV "4");
	int fd = connect_to(server.address);
	pthread_t clients[CLIENTS];

	for (int i = 0; i < CLIENTS; i++)
		clients[i] = spawn(increment, &server.address);
	for (int i = 0; i < CLIENTS; i++)
		pthread_join(clients[i], NULL);
	say(fd, "GET n\r\n");
	ASSERT_TRUE(hears_bulk(fd, "8000", 4));
}

TEST(clients_wait_while_the_server_is_out_of_fds)
{
	struct server server = server_start("ulimit -n 16; " KV "2");
	int fds[30];

	for (int i = 0; i < 30; i++)
		fds[i] = connect_to(server.address);
	for (int i = 0; i < 30; i++) {
		ASSERT_TRUE(answers_ping(fds[i]));
		close(fds[i]);
	}
}

TEST(it_listens_on_loopback_alone_and_stops_on_sigterm)
{
	struct server server = server_start(KV "2");
	struct sockaddr_in other = server.address;
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	other.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
	ASSERT_EQ(-1, connect(fd, (void *)&other, sizeof(other)));
	ASSERT_TRUE(answers_ping(connect_to(server.address)));
	kill(server.pid, SIGTERM);
	ASSERT_EQ(0, reap(server.pid));
}

#define ECHO_BYTES (8 << 20)

static void *send_stream(void *fd)
{
	send_all(*(int *)fd, random_bytes(ECHO_BYTES, 3), ECHO_BYTES);
	shutdown(*(int *)fd, SHUT_WR);
	return NULL;
}

TEST(the_echo_server_echoes)
{
	int fd = connect_to(
		server_start("exec build/bin/muxq-echo $PORT").address);

	spawn(send_stream, &fd);
	pause_ns(500 * MS);
	ASSERT_TRUE(receives(fd, random_bytes(ECHO_BYTES, 3), ECHO_BYTES));
	ASSERT_TRUE(ends(fd));
}

static void outlast_a_lack_of_fds(const char *command, const char *request,
				  size_t length)
{
	struct server server = server_start(command);
	int fds[30];

	for (int i = 0; i < 30; i++) {
		fds[i] = connect_to(server.address);
		send_all(fds[i], request, length);
	}
	pause_ns(QUIET);
	for (int i = 0; i < 30; i++) {
		must(!ends(fds[i]));
		close(fds[i]);
	}
}

TEST(the_small_servers_go_on_after_they_were_out_of_fds)
{
	outlast_a_lack_of_fds("ulimit -n 20; exec build/bin/muxq-echo $PORT",
			      "x", 1);
	outlast_a_lack_of_fds(
		"ulimit -n 20; exec build/bin/muxq-rpc serve $PORT",
		"\0\0\0\x08\0\0\0\1\0\0\0\0", 12);
}

/* The first call is slow, and the second is not. */
static int first_reply(const char *command)
{
	struct server server = server_start(command);
	int first, second;
	char call[64];
	FILE *output;

	sprintf(call, "build/bin/muxq-rpc call %d 700 0",
		ntohs(server.address.sin_port));
	output = popen(call, "re");
	must(fscanf(output, "call %d%*[^\n] call %d", &first, &second) == 2);
	must(!pclose(output) && first + second == 3);
	return first;
}

TEST(a_quick_call_overtakes_a_slow_one_unless_replies_are_in_order)
{
	ASSERT_EQ(2, first_reply("exec build/bin/muxq-rpc serve $PORT"));
	ASSERT_EQ(1,
		  first_reply("exec build/bin/muxq-rpc serve $PORT in-order"));
}

TEST_HARNESS_MAIN
