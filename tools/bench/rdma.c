// SPDX-License-Identifier: MIT
/* rdma: echoes on the module's connections, and on libibverbs with epoll. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <math.h>
#include <muxq_rdma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"
#include "mux.h"
#include "services.h"
#include "verbs.h"

#define CONNECTIONS 8
#define RDMA_ECHOES 4096
#define DEPTH 128
#define STEADY_ECHOES 16384
#define STEADY_WORKERS 2
#define STEADY_WORK_NS 50000
#define MAX_DEVICES 2

enum side {
	CLIENT,
	SERVER
};

struct network {
	struct muxq *queues[2]; /* by side, and perhaps the same */
	muxq_source clients[CONNECTIONS];
	int fds[2][CONNECTIONS];
	uint64_t asked, answered;
	int64_t work_ns;
};

/* $MUXQ_BENCH_RDMA has this machine's address on each device. */
static int device_addresses(struct sockaddr_storage *addresses)
{
	char *words = strdup(getenv("MUXQ_BENCH_RDMA") ?: ""), *word;
	int count = 0;

	for (word = strtok(words, " "); word && count < MAX_DEVICES;
	     word = strtok(NULL, " ")) {
		struct sockaddr_in *in = (void *)&addresses[count++];

		in->sin_family = AF_INET;
		must(inet_aton(word, &in->sin_addr));
	}
	free(words);
	if (!count)
		errx(1,
		     "set MUXQ_BENCH_RDMA to an IPv4 address on each RDMA device");
	return count;
}

static struct muxq *engine_queue(uint32_t threads)
{
	struct muxq_opts opts = { sizeof(opts),
				  .backend = MUXQ_BACKEND_KERNEL };
	struct muxq_engine_opts engine = { sizeof(engine), .threads = threads };
	struct muxq *q;

	errno = -(muxq_open(&q, &opts) ?: muxq_engine_start(q, &engine));
	must(!errno);
	return q;
}

static void network_connect(struct network *n, int devices)
{
	struct muxq_attach_opts opts = {
		sizeof(opts),		.framing = MUXQ_FRAMING_FIXED,
		.length = REQUEST_SIZE, .sharing = MUXQ_ANY_ORDER,
		.window = DEPTH,
	};
	struct sockaddr_storage any = { .ss_family = AF_INET };
	struct sockaddr_storage addresses[MAX_DEVICES] = {};
	struct pollfd listener = { muxq_rdma_listen(&any), .events = POLLIN };

	must(listener.fd >= 0 && device_addresses(addresses) >= devices);
	for (int i = 0; i < devices; i++)
		((struct sockaddr_in *)&addresses[i])->sin_port =
			((struct sockaddr_in *)&any)->sin_port;
	for (int i = 0; i < CONNECTIONS; i++) {
		n->fds[CLIENT][i] = muxq_rdma_connect(addresses, devices);
		must(!muxq_attach(n->queues[CLIENT], n->fds[CLIENT][i], &opts,
				  CLIENT, &n->clients[i]));
		must(poll(&listener, 1, 10000) == 1);
		n->fds[SERVER][i] = muxq_rdma_accept(listener.fd, NULL);
		must(!muxq_attach(n->queues[SERVER], n->fds[SERVER][i], &opts,
				  SERVER, NULL));
	}
	close(listener.fd);
}

/* A queue that is the server's alone has been closed with its service. */
static void network_close(struct network *n)
{
	muxq_close(n->queues[CLIENT]);
	for (int i = 0; i < 2 * CONNECTIONS; i++)
		close(n->fds[i % 2][i / 2]);
}

static void ask(struct network *n, muxq_source source)
{
	uint64_t request[REQUEST_SIZE / sizeof(uint64_t)];

	request_fill(request, n->asked++, -n->work_ns);
	must(!muxq_send(n->queues[CLIENT], source,
			&(struct iovec){ request, sizeof(request) }, 1,
			MUXQ_MORE, 0));
}

static unsigned int serve(struct muxq *q, const struct muxq_event *event,
			  void *arg)
{
	must(event->events == MUXQ_MESSAGE);
	request_serve(event->data);
	must(!muxq_reply(q, event,
			 &(struct iovec){ event->data, event->length }, 1,
			 MUXQ_MORE, 0));
	return 0;
}

/* Each reply is followed by a request, until there have been @total of them. */
static void collect(struct network *n, uint64_t total)
{
	struct muxq *q = n->queues[CLIENT];
	struct muxq_event events[MAX_BATCH];

	while (n->answered < n->asked) {
		int count = muxq_wait(q, events, MAX_BATCH, -1);

		for (struct muxq_event *e = events; e < events + count; e++) {
			if (e->token == SERVER) {
				serve(q, e, NULL);
				continue;
			}
			must(e->events == MUXQ_MESSAGE);
			request_check(e->data);
			must(!muxq_finish(q, e, MUXQ_MORE));
			n->answered++;
			if (n->asked < total)
				ask(n, e->source);
		}
	}
}

static void exchange(void *arg, int ready, int echoes)
{
	struct network *n = arg;

	for (int done = 0; done < echoes; done += ready) {
		for (int i = 0; i < ready; i++)
			ask(n, n->clients[(done + i) % CONNECTIONS]);
		collect(n, 0);
	}
}

static void measure_costs(void (*run)(void *arg, int ready, int echoes),
			  void *arg, double costs[2])
{
	for (int i = 0; i < 2; i++) {
		int ready = i ? CONNECTIONS : 1;
		int64_t start;

		settle();
		run(arg, ready, RDMA_ECHOES / 8);
		start = now_ns();
		run(arg, ready, RDMA_ECHOES);
		costs[i] = (double)(now_ns() - start) / RDMA_ECHOES;
	}
}

/* Sets the echoes a second, and the server's system calls for each. */
static void measure_load(int devices, int64_t work_ns, double figures[2])
{
	struct network n = { { engine_queue(0), engine_queue(1) },
			     .work_ns = work_ns };
	struct mux server = { &contenders[ENGINE], .queue = n.queues[SERVER] };
	struct service service = { serve, .workers = STEADY_WORKERS,
				   .queue = server.queue };
	int64_t start;

	service_start(&service);
	network_connect(&n, devices);
	settle();
	start = now_ns();
	for (int i = 0; i < CONNECTIONS * DEPTH; i++)
		ask(&n, n.clients[i % CONNECTIONS]);
	collect(&n, STEADY_ECHOES);
	figures[0] = (double)STEADY_ECHOES * SECOND / (now_ns() - start);
	figures[1] = mux_calls_per_event(&server);

	service_stop(&service);
	network_close(&n);
}

void bench_rdma(void)
{
	struct sockaddr_storage addresses[MAX_DEVICES] = {};
	int devices = device_addresses(addresses);
	double own[2], verbs[2], loads[MAX_DEVICES][4];
	struct muxq *q = engine_queue(0);
	struct network n = { .queues = { q, q } };
	void *peer;

	progress("the module's connections");
	network_connect(&n, 1);
	measure_costs(exchange, &n, own);
	network_close(&n);
	progress("libibverbs and epoll");
	peer = verbs_open(addresses, CONNECTIONS);
	measure_costs(verbs_exchange, peer, verbs);

	table(COLUMNS("1 ready", "8 ready"), "A whole echo, in %s",
	      clock_unit());
	row("muxq_rdma", own);
	row("verbs and epoll", verbs);

	for (int i = 0; i < devices; i++) {
		progress("heavy load on %d of %d devices", i + 1, devices);
		measure_load(i + 1, 0, loads[i]);
		measure_load(i + 1, STEADY_WORK_NS, loads[i] + 2);
	}
	table(COLUMNS("a second", "calls each", "with 50 us of work",
		      "calls each then"),
	      "Echoes under heavy load, with an engine thread");
	for (int i = 0; i < devices; i++)
		row(i ? "two devices" : "one device", loads[i]);

	result("cost_vs_verbs_epoll",
	       fmax(own[0] / verbs[0], own[1] / verbs[1]));
	result("syscalls_per_message", loads[0][3]);
}
