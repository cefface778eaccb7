// SPDX-License-Identifier: MIT
/* muxq-kv-client: talks to muxq-kv over RDMA, on libibverbs alone. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../args.h"
#include "../stream.h"

#define RESOLVE_MS 5000
#define CHUNK 65536
#define MAX_CLIENTS 4096

static const char usage[] =
	"Usage: muxq-kv-client [OPTION]... HOST\n"
	"Sends SET and GET over RDMA, checks each reply, and prints the rate.\n"
	"  --port N       default 6379\n"
	"  --clients N    connections; default 4\n"
	"  --requests N   for each connection; default 1000\n"
	"  --size N       bytes in a value; default 64\n"
	"  --pipe         instead, send standard input, which should end with\n"
	"                 QUIT, and print the replies\n";

static struct {
	struct addrinfo *address;
	long port, clients, requests, size;
	bool pipe;
} config = { NULL, KV_DEFAULT_PORT, 4, 1000, 64, false };

static pthread_barrier_t all_connected;

/* The id has no channel, so each call waits for its result. */
static void connect_stream(struct stream *s)
{
	struct rdma_conn_param param = { .retry_count = 7 };
	struct rdma_cm_id *id;

	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) ||
	    rdma_resolve_addr(id, NULL, config.address->ai_addr, RESOLVE_MS) ||
	    rdma_resolve_route(id, RESOLVE_MS) || !stream_create(s, id) ||
	    rdma_connect(id, &param))
		err(1, "cannot connect over RDMA");
}

static void disconnect_stream(struct stream *s)
{
	/* After the server has, this would wait seconds for another event. */
	if (!s->broken)
		rdma_disconnect(s->id);
	stream_destroy(s);
	rdma_destroy_id(s->id);
}

static bool reap(struct stream *s)
{
	struct ibv_wc wc[2 * STREAM_BUFFERS];
	int i, count = ibv_poll_cq(s->cq, 2 * STREAM_BUFFERS, wc);

	if (count < 0)
		errx(1, "cannot poll the CQ");
	for (i = 0; i < count; i++)
		stream_complete(s, &wc[i]);
	return count;
}

/* Waits for a completion, or for the server to disconnect. */
static void progress(struct stream *s)
{
	struct pollfd fds[] = {
		{ .fd = s->channel->fd, .events = POLLIN },
		{ .fd = s->id->channel->fd, .events = POLLIN },
	};
	struct rdma_cm_event *event;
	struct ibv_cq *cq;
	void *context;

	if (reap(s))
		return;
	if (ibv_req_notify_cq(s->cq, 0))
		errx(1, "cannot arm the CQ");
	if (reap(s) || poll(fds, 2, -1) < 0)
		return;

	if (fds[0].revents && !ibv_get_cq_event(s->channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	if (fds[1].revents && !rdma_get_cm_event(s->id->channel, &event)) {
		rdma_ack_cm_event(event);
		reap(s);
		s->broken = true;
	}
}

static bool send_all(struct stream *s, const char *data, size_t length)
{
	struct iovec iov = { (void *)data, length };

	while (iov.iov_len) {
		ssize_t n = stream_write(s, &iov, 1);

		if (n == -EAGAIN) {
			progress(s);
			continue;
		}
		if (n < 0)
			return false;
		iov.iov_base = (char *)iov.iov_base + n;
		iov.iov_len -= n;
	}
	return true;
}

/* Returns 0 once the server has disconnected. */
static size_t receive(struct stream *s, char *data, size_t length)
{
	ssize_t n;

	while ((n = stream_read(s, data, length)) == -EAGAIN)
		progress(s);
	return n < 0 ? 0 : n;
}

static void exchange(struct stream *s, const char *request, size_t length,
		     const char *reply, size_t left)
{
	char chunk[CHUNK];

	send_all(s, request, length);
	while (left) {
		size_t n = receive(s, chunk, left < CHUNK ? left : CHUNK);

		if (!n)
			errx(1, "the server disconnected");
		if (memcmp(chunk, reply, n))
			errx(1, "wrong reply");
		reply += n;
		left -= n;
	}
}

/* The reply to the GET is the last argument of the SET, byte for byte. */
static void *load(void *arg)
{
	char *set = malloc(config.size + 128), *bulk, *value, get[64];
	unsigned int seed = gettid();
	struct stream s;
	long i, j;

	if (!set)
		err(1, "malloc");
	sprintf(get, "GET rdma:%08x\r\n", seed);
	bulk = set +
	       sprintf(set, "*3\r\n$3\r\nSET\r\n$13\r\nrdma:%08x\r\n", seed);
	value = bulk + sprintf(bulk, "$%ld\r\n", config.size);
	memcpy(value + config.size, "\r\n", 2);

	connect_stream(&s);
	pthread_barrier_wait(&all_connected);
	for (i = 0; i < config.requests; i++) {
		const char *end = value + config.size + 2;

		if (i % 2) {
			exchange(&s, get, strlen(get), bulk, end - bulk);
			continue;
		}
		for (j = 0; j < config.size; j++)
			value[j] = rand_r(&seed);
		exchange(&s, set, end - set, "+OK\r\n", 5);
	}
	disconnect_stream(&s);
	free(set);
	return NULL;
}

static void run_load(void)
{
	static pthread_t threads[MAX_CLIENTS];
	double start;
	long i;

	pthread_barrier_init(&all_connected, NULL, config.clients + 1);
	for (i = 0; i < config.clients; i++) {
		errno = pthread_create(&threads[i], NULL, load, NULL);
		if (errno)
			err(1, "cannot start a client");
	}
	pthread_barrier_wait(&all_connected);
	start = seconds_now();
	for (i = 0; i < config.clients; i++)
		pthread_join(threads[i], NULL);
	printf("RDMA SET and GET: %.2f requests per second\n",
	       config.clients * config.requests / (seconds_now() - start));
}

static void run_pipe(void)
{
	char chunk[CHUNK];
	struct stream s;
	size_t n;

	connect_stream(&s);
	do
		n = fread(chunk, 1, sizeof(chunk), stdin);
	while (n && send_all(&s, chunk, n));
	while ((n = receive(&s, chunk, sizeof(chunk))))
		fwrite(chunk, 1, n, stdout);
	disconnect_stream(&s);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "clients", required_argument, NULL, 'c' },
		{ "requests", required_argument, NULL, 'n' },
		{ "size", required_argument, NULL, 's' },
		{ "pipe", no_argument, NULL, 'i' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		switch (option) {
		case 'p':
			config.port = arg_number("--port", optarg, 1, 65535);
			break;
		case 'c':
			config.clients =
				arg_number("--clients", optarg, 1, MAX_CLIENTS);
			break;
		case 'n':
			config.requests =
				arg_number("--requests", optarg, 1, 1L << 40);
			break;
		case 's':
			config.size = arg_number("--size", optarg, 0, 64 << 20);
			break;
		case 'i':
			config.pipe = true;
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			exit(option == 'h' ? 0 : 2);
		}
	}
	if (optind != argc - 1)
		errx(2, "name one host: see --help");
	config.address = arg_address(argv[optind], config.port);
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	if (config.pipe)
		run_pipe();
	else
		run_load();
	return 0;
}
