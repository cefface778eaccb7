// SPDX-License-Identifier: MIT
/* muxq-http as raw clients see it, serving files and in front of an upstream. */
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/stat.h>

#include "engine.h"

#define LARGE (3 << 20)
#define CROWD 300
#define GET(target, fields) \
	"GET " target " HTTP/1.1\r\nHost: x\r\n" fields "\r\n"
#define POST(fields) "POST /p HTTP/1.1\r\nHost: x\r\n" fields "\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"

static char head[40000], root[] = "/tmp/http.XXXXXX";

/* Reads a head into @head. Returns the status of a response, or 0. */
static int read_head(int fd)
{
	size_t length = 0;
	int status;

	while (length < 4 || memcmp(head + length - 4, "\r\n\r\n", 4))
		must(receive_all(fd, head + length++, 1) == 1);
	head[length] = '\0';
	return sscanf(head, "HTTP/1.1 %d", &status) == 1 ? status : 0;
}

/* Whether a response with this status comes, and with this body if that is not NULL. */
static bool answers(int fd, int status, const char *body)
{
	const char *length;
	char page[100];

	if (read_head(fd) != status)
		return false;
	length = strstr(head, "Content-Length: ");
	if (body)
		return !*body ||
		       (atoi(length + 16) == strlen(body) && hears(fd, body));
	return receive_all(fd, page, atoi(length + 16)) == atoi(length + 16);
}

static bool ends(int fd)
{
	char byte;

	return !read(fd, &byte, 1);
}

static int ask(struct server server, const char *request)
{
	int fd = connect_to(server.address);

	say(fd, request);
	return fd;
}

static void put_file(const char *name, const void *data, size_t length)
{
	char path[100];
	int fd;

	sprintf(path, "%s/%s", root, name);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	must(write(fd, data, length) == length && !close(fd));
}

static struct server serve(const char *options)
{
	char command[200];

	sprintf(command, "exec build/bin/muxq-http --port $PORT --workers 3 %s",
		options);
	return server_start(command);
}

static struct server serve_files(int timeout)
{
	char options[100];
	int dir;

	must(mkdtemp(root));
	dir = open(root, O_PATH);
	must(!mkdirat(dir, "www", 0755) && !mkdirat(dir, "www/dir", 0755));
	must(!symlinkat("../secret", dir, "www/out") &&
	     !symlinkat("/etc/passwd", dir, "www/absolute"));
	must(!symlinkat("dir/index.html", dir, "www/in") &&
	     !mkfifoat(dir, "www/fifo", 0644));
	put_file("secret", "secret", 6);
	put_file("www/a b.txt", "0123456789", 10);
	put_file("www/dir/index.html", "index", 5);
	put_file("www/large", random_bytes(LARGE, 1), LARGE);
	sprintf(options, "--root %s/www --timeout %d", root, timeout);
	return serve(options);
}

TEST(requests_are_pipelined_whatever_their_bodies)
{
	struct server server = serve_files(60);
	int fd = ask(
		server,
		GET("/a%20b.txt?q", "") "\r\n" GET("/large", "")
			POST("Content-Length: 4\r\n") "\r\n\r\n" POST(
				CHUNKED) "2;x=y\r\n\r\n\r\n0\r\nT: v\r\n\r\n"
					 "HEAD /large HTTP/1.1\r\nHost: x\r\n\r\n" GET("http://x/dir/", "Connection: upgrade\r\nUpgrade: h2c\r\n") "GET /in HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" GET(
						 "/dir",
						 "Connection: close\r\n")
						 GET("/in", ""));

	ASSERT_TRUE(answers(fd, 200, "0123456789") &&
		    strstr(head, "text/plain"));
	ASSERT_TRUE(read_head(fd) == 200 &&
		    receives(fd, random_bytes(LARGE, 1), LARGE));
	ASSERT_TRUE(answers(fd, 405, NULL) && answers(fd, 405, NULL));
	ASSERT_TRUE(answers(fd, 200, "") && strstr(head, "Length: 3145728\r"));
	ASSERT_TRUE(answers(fd, 200, "index"));
	ASSERT_TRUE(answers(fd, 200, "index") && strstr(head, "keep-alive"));
	ASSERT_TRUE(answers(fd, 301, NULL) &&
		    strstr(head, "Location: ./dir/\r"));
	ASSERT_TRUE(ends(fd));
}

TEST(ranges_conditions_and_changes)
{
	static const struct {
		const char *fields;
		int status;
		const char *body;
	} cases[] = {
		{ "Range: bytes=2-4", 206, "234" },
		{ "range: bytes=7-", 206, "789" },
		{ "Range: bytes=-2", 206, "89" },
		{ "Range: bytes=8-99999999999999999999999", 206, "89" },
		{ "Range: bytes=10-", 416 },
		{ "Range: bytes=-0", 416 },
		{ "Range: bytes=4-2", 200, "0123456789" },
		{ "Range: bytes=0-1,3-4", 200, "0123456789" },
		{ "Range: bytes=0-1\r\nIf-Range: \"old\"", 200, "0123456789" },
		{ "If-None-Match: *", 304, "" },
	};
	struct server server = serve_files(60);
	int fd = ask(server, GET("/large", "Range: bytes=100000-\r\n"));
	char tag[64];

	ASSERT_TRUE(read_head(fd) == 206 &&
		    strstr(head, "bytes 100000-3145727/3145728\r"));
	ASSERT_TRUE(
		receives(fd, random_bytes(LARGE, 1) + 100000, LARGE - 100000));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		dprintf(fd, GET("/a%%20b.txt", "%s\r\n"), cases[i].fields);
		ASSERT_TRUE(answers(fd, cases[i].status, cases[i].body))
		TH_LOG("%s", cases[i].fields);
	}
	ASSERT_EQ(1, sscanf(strstr(head, "ETag"), "ETag: %63s", tag));
	dprintf(fd, GET("/a%%20b.txt", "If-None-Match: %s\r\n"), tag);
	ASSERT_TRUE(answers(fd, 304, ""));
	put_file("www/a b.txt", "new", 3);
	pause_ns(QUIET);
	dprintf(fd, GET("/a%%20b.txt", "If-None-Match: %s\r\n"), tag);
	ASSERT_TRUE(answers(fd, 200, "new"));
}

TEST(it_never_leaves_its_root_and_names_what_is_wrong)
{
	static const struct {
		const char *request;
		int status;
	} cases[] = {
		{ GET("/../secret", ""), 404 },
		{ GET("/dir/%2e%2e%2f%2e%2e/secret", ""), 404 },
		{ GET("/out", ""), 404 },
		{ GET("/absolute", ""), 404 },
		{ GET("//etc/passwd", ""), 404 },
		{ GET("/fifo", ""), 403 },
		{ GET("/in%00", ""), 400 },
		{ GET("/in%2", ""), 400 },
		{ GET("/in", "Host: y\r\n"), 400 },
		{ GET("/in", "A: b\r\n c\r\n"), 400 },
		{ GET("/in", "A: b\nC: d\r\n"), 400 },
		{ GET("/in", "A: b\rC: d\r\n"), 400 },
		{ GET("/in", "Expect: more\r\n"), 417 },
		{ GET("/in", ": x\r\n"), 400 },
		{ POST("Content-Length: 1\r\n" CHUNKED), 400 },
		{ POST("Transfer-Encoding:\r\nContent-Length: 1\r\n"), 400 },
		{ POST(CHUNKED "Transfer-Encoding:\r\n"), 400 },
		{ POST("Connection: upgrade\r\nUpgrade: x\r\nTransfer-Encoding: gzip\r\n"),
		  400 },
		{ POST("Content-Length: 1\r\nExpect: 100-continue\r\n"), 405 },
		{ "GET /in HTTP/1.1\r\n\r\n", 400 },
		{ "GET /in HTTP/2.0\r\n\r\n", 505 },
		{ "CONNECT x:1 HTTP/1.1\r\nHost: x\r\n\r\n", 501 },
		{ "GET /in HTTP/1.1\r\n", 408 },
		{ "", 431 },
	};
	struct server server = serve_files(1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = ask(server, cases[i].request);

		if (!*cases[i].request)
			dprintf(fd, GET("/", "A: %040000d\r\n"), 0);
		ASSERT_TRUE(answers(fd, cases[i].status, NULL))
		TH_LOG("%s gave %s", cases[i].request, head);
		close(fd);
	}
	ASSERT_TRUE(ends(ask(server, "")));
}

TEST(a_crowd_of_slow_clients_holds_up_nobody)
{
	static const char *const requests[] = {
		"GET /in HT", GET("/large", ""),
		POST("Content-Length: 9\r\n") "x"
	};
	struct server server = serve_files(60);
	int fds[CROWD];

	for (int i = 0; i < CROWD; i++) {
		fds[i] = socket(AF_INET, SOCK_STREAM, 0);
		ASSERT_EQ(0, setsockopt(fds[i], SOL_SOCKET, SO_RCVBUF,
					&(int){ 4096 }, sizeof(int)));
		ASSERT_EQ(0, connect(fds[i], (void *)&server.address,
				     sizeof(server.address)));
		say(fds[i], requests[i % 10 < 3 ? i % 10 : 0]);
	}
	ASSERT_TRUE(answers(ask(server, GET("/in", "")), 200, "index"));
	for (int i = 0; i < CROWD; i++)
		reset(fds[i]);
	ASSERT_TRUE(answers(ask(server, GET("/in", "")), 200, "index"));
	kill(server.pid, SIGTERM);
	ASSERT_EQ(0, reap(server.pid));
}

TEST(a_stop_lets_requests_end)
{
	struct server server = serve_files(60);
	int half = ask(server, "GET /in HT"), idle = ask(server, "");
	int busy = ask(server, GET("/large", ""));

	ASSERT_EQ(200, read_head(busy));
	kill(server.pid, SIGTERM);
	ASSERT_TRUE(ends(idle));
	say(half, "TP/1.1\r\nHost: x\r\n\r\n");
	ASSERT_TRUE(answers(half, 200, "index") && strstr(head, "close") &&
		    ends(half));
	ASSERT_TRUE(receives(busy, random_bytes(LARGE, 1), LARGE) &&
		    ends(busy));
	ASSERT_EQ(0, reap(server.pid));
}

FIXTURE(proxy)
{
	struct server server;
	int listener;
};

FIXTURE_SETUP(proxy)
{
	struct sockaddr_in address;
	char options[100];

	self->listener = bound_socket(SOCK_STREAM, &address);
	sprintf(options, "--proxy 127.0.0.1:%d --timeout %d",
		ntohs(address.sin_port),
		strstr(_metadata->name, "fails") ? 1 : 60);
	ASSERT_EQ(0, fcntl(self->listener, F_SETFD, FD_CLOEXEC));
	self->server = serve(options);
}

FIXTURE_TEARDOWN(proxy)
{
}

/* Takes the next connection, and reads its head. */
static int upstream(int listener)
{
	int fd;

	must(readable(listener, PATIENCE));
	fd = accept(listener, NULL, NULL);
	read_head(fd);
	return fd;
}

TEST_F(proxy, fields_and_bodies_pass_and_requests_keep_their_order)
{
	int fd = ask(
		self->server,
		POST(CHUNKED
		     "Expect: 100-continue\r\nConnection: Hop, Transfer-Encoding\r\nHop: 1\r\nX-Forwarded-For: 10.0.0.1\r\nKept: 2\r\n"));
	int up = upstream(self->listener);

	ASSERT_STREQ(
		POST(CHUNKED
		     "Kept: 2\r\nX-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: http\r\nConnection: close\r\n"),
		head);
	ASSERT_EQ(100, read_head(fd));
	say(fd, "3\r\nabc\r\n0\r\n\r\nHEAD / HTTP/1.1\r\nHost: x\r\n\r\n" GET(
			"/last", ""));
	ASSERT_TRUE(hears(up, "3\r\nabc\r\n0\r\n\r\n"));
	ASSERT_FALSE(readable(self->listener, QUIET));
	say(up, "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 201 Made\r\n" CHUNKED
		"Connection: close\r\n\r\n1\r\nx\r\n0\r\n\r\nextra");
	ASSERT_TRUE(hears(fd, "HTTP/1.1 201 Made\r\n" CHUNKED
			      "\r\n1\r\nx\r\n0\r\n\r\n"));

	say(upstream(self->listener),
	    "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n");
	ASSERT_TRUE(answers(fd, 200, ""));
	up = upstream(self->listener);
	say(up, "HTTP/1.0 200 OK\r\n\r\nto the end");
	close(up);
	ASSERT_TRUE(read_head(fd) == 200 && strstr(head, "close"));
	ASSERT_TRUE(hears(fd, "to the end") && ends(fd));
}

static void *echo_all(void *arg)
{
	int fd = (long)arg, count;
	char piece[65536];

	while ((count = read(fd, piece, sizeof(piece))) > 0)
		send_all(fd, piece, count);
	return NULL;
}

TEST_F(proxy, large_bodies_flow_both_ways_at_the_pace_of_the_slower)
{
	const size_t size = 40 << 20;
	int fd = ask(self->server, POST("Content-Length: 41943040\r\n"));
	struct writer writer = { fd, random_bytes(size, 1), size };
	long up = upstream(self->listener);

	say(up, "HTTP/1.1 200 OK\r\nContent-Length: 41943040\r\n\r\n");
	spawn(echo_all, (void *)up);
	writer_start(&writer);
	ASSERT_EQ(200, read_head(fd));
	pause_ns(20 * QUIET);
	ASSERT_TRUE(receives(fd, writer.data, size));
	say(fd, GET("/next", ""));
	upstream(self->listener);
}

TEST_F(proxy, a_client_that_goes_ends_its_request)
{
	int fd = ask(self->server, GET("/", "")), up = upstream(self->listener);

	reset(fd);
	ASSERT_TRUE(ends(up));
	fd = ask(self->server, POST(CHUNKED));
	up = upstream(self->listener);
	say(fd, "no size\r\n");
	ASSERT_TRUE(ends(up) && ends(fd));
}

TEST_F(proxy, an_upstream_that_fails_is_reported)
{
	int up, fd = ask(self->server, GET("/", ""));

	upstream(self->listener);
	ASSERT_TRUE(answers(fd, 504, NULL) && ends(fd));
	fd = ask(self->server, GET("/", ""));
	say(upstream(self->listener), "nonsense\r\n\r\n");
	ASSERT_TRUE(answers(fd, 502, NULL));
	fd = ask(self->server, GET("/", ""));
	up = upstream(self->listener);
	say(up, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf");
	close(up);
	ASSERT_TRUE(read_head(fd) == 200 && hears(fd, "half") && ends(fd));

	/* A slow stream goes on, and one that breaks does not pass for whole. */
	fd = ask(self->server, GET("/", ""));
	up = upstream(self->listener);
	say(up, "HTTP/1.1 200 OK\r\n\r\n");
	ASSERT_EQ(200, read_head(fd));
	for (int i = 0; i < 15; i++) {
		pause_ns(100 * MS);
		say(up, "x");
		ASSERT_TRUE(hears(fd, "x"));
	}
	reset(up);
	ASSERT_TRUE(read(fd, head, 1) < 0 && errno == ECONNRESET);
	close(self->listener);
	ASSERT_TRUE(answers(ask(self->server, GET("/", "")), 502, NULL));
}

TEST_HARNESS_MAIN
