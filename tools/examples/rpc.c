// SPDX-License-Identifier: MIT
/*
 * muxq-rpc: many workers serve the calls of one connection at once.
 *
 * A call is a 4-byte length, a number, and how many milliseconds it is to take,
 * all big-endian. Its reply is the call itself.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <muxq_engine.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORKERS 8
#define MAX_MS 10000
#define MAX_CALLS 1000

struct call {
	uint32_t length, number, ms;
};

static const char usage[] =
	"Usage: muxq-rpc serve PORT [in-order]\n"
	"       muxq-rpc call PORT MILLISECONDS...\n"
	"Both use loopback. The caller prints each reply as it comes.\n";

static struct muxq_attach_opts framing = {
	.size = sizeof(framing),
	.framing = MUXQ_FRAMING_PREFIX,
	.prefix_width = sizeof(uint32_t),
	.length = sizeof(struct call),
	.sharing = MUXQ_ANY_ORDER,
};

static long number(const char *name, const char *text, long min, long max)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < min || value > max)
		errx(2, "%s takes a number from %ld to %ld", name, min, max);
	return value;
}

static void answer(struct muxq *q, const struct muxq_event *event)
{
	struct iovec reply = { event->data, event->length };
	struct call call = { .ms = UINT32_MAX };

	if (event->length == sizeof(call))
		memcpy(&call, event->data, sizeof(call));
	if (ntohl(call.ms) <= MAX_MS)
		usleep(ntohl(call.ms) * 1000);
	else
		muxq_remove(q, event->source);
	/* No MUXQ_MORE: this worker's next call may be a slow one. */
	muxq_reply(q, event, &reply, 1, 0, 0);
}

static unsigned int handle(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	switch (event->events) {
	case MUXQ_MESSAGE:
		answer(q, event);
		return 0;
	case MUXQ_END:
		muxq_shutdown(q, event->source);
		muxq_finish(q, event, 0);
		return 0;
	case MUXQ_CONNECTED:
		muxq_finish(q, event, 0);
		return 0;
	default:
		return 0;
	}
}

static void gone(uint64_t fd, void *arg)
{
	close(fd);
}

static void serve(const struct sockaddr_in *address)
{
	struct muxq_run_opts run = { sizeof(run), handle, gone,
				     .workers = WORKERS };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	struct muxq *q;

	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, (void *)address, sizeof(*address)) ||
	    listen(fd, SOMAXCONN))
		err(1, "cannot listen");
	errno = -(muxq_open(&q, NULL) ?: muxq_engine_start(q, NULL));
	if (!errno)
		errno = -(muxq_attach(q, fd, &framing, fd, NULL) ?:
				  muxq_run(q, &run));
	err(1, "cannot serve");
}

static void make_calls(const struct sockaddr_in *address, char **times,
		       int count)
{
	int i, fd = socket(AF_INET, SOCK_STREAM, 0);
	struct call calls[MAX_CALLS], reply;

	if (count > MAX_CALLS)
		errx(2, "at most %d calls", MAX_CALLS);
	for (i = 0; i < count; i++)
		calls[i] = (struct call){
			htonl(sizeof(*calls) - sizeof(calls->length)),
			htonl(i + 1),
			htonl(number("MILLISECONDS", times[i], 0, MAX_MS)),
		};
	if (connect(fd, (void *)address, sizeof(*address)) ||
	    send(fd, calls, count * sizeof(*calls), MSG_NOSIGNAL) < 0)
		err(1, "cannot call");

	for (i = 0; i < count; i++) {
		if (recv(fd, &reply, sizeof(reply), MSG_WAITALL) !=
		    sizeof(reply))
			errx(1, "the server has gone");
		printf("call %u (%u ms)\n", ntohl(reply.number),
		       ntohl(reply.ms));
	}
}

int main(int argc, char **argv)
{
	bool in_order = argc == 4 && !strcmp(argv[3], "in-order");
	bool serves = (argc == 3 || in_order) && !strcmp(argv[1], "serve");
	struct sockaddr_in address = { .sin_family = AF_INET };

	if (!serves && (argc < 4 || strcmp(argv[1], "call"))) {
		fputs(usage, stderr);
		return 2;
	}
	address.sin_port = htons(number("PORT", argv[2], 1, 65535));
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (in_order)
		framing.sharing = MUXQ_IN_ORDER;
	if (serves)
		serve(&address);
	else
		make_calls(&address, argv + 3, argc - 3);
	return 0;
}
