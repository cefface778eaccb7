// SPDX-License-Identifier: MIT
/*
 * demo: short runs of tail and cost, told for a newcomer. Each kind of peer is there at
 * its best: "epoll edge" is the cheapest epoll that threads can share.
 */
#include <stdio.h>

#include "bench.h"
#include "meter.h"
#include "tail.h"

#define CONNECTIONS 1000
#define LOAD_PERCENT 50
#define REQUESTS 8000
#define DEMO_ECHOES 2048
/* Short runs do not tell figures apart that are closer than this. */
#define TIE 1.1

static const struct {
	enum contender_id id;
	const char *name;
} servers[] = {
	{ MUXQ_AUTO, "muxq, one queue for all threads" },
	{ EPOLL_EDGE, "one epoll for all threads" },
	{ EPOLL_SHARDED, "an epoll for each thread" },
	{ IO_URING, "an io_uring for each thread" },
};

/* A figure of which less is better, and for a peer how muxq's compares with it. */
static void print_figure(const double *figures, size_t server, int decimals,
			 int width)
{
	double ratio = figures[server] / figures[0];
	char verdict[32] = "";

	if (ratio > TIE)
		sprintf(verdict, "%.1f times muxq's", ratio);
	else if (ratio < 1 / TIE)
		sprintf(verdict, "beats muxq");
	else if (server)
		sprintf(verdict, "ties with muxq");
	printf("%8.*f  %-*s", decimals, figures[server], width, verdict);
}

static void show_latency(void)
{
	double figures[NR_TAIL_FIGURES], p99[ARRAY_SIZE(servers)];

	printf("\n1. Who waits when one request in 200 is slow?\n"
	       "   Eight threads serve %d connections at half load. A request takes 0.5 ms,\n"
	       "   and a slow one 50 ms. 99%% of the requests are answered within, in ms:\n\n",
	       CONNECTIONS);
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		tail_measure(servers[i].id, CONNECTIONS, LOAD_PERCENT, REQUESTS,
			     figures);
		p99[i] = figures[P99];
		printf("   %-32s", servers[i].name);
		print_figure(p99, i, 1, 0);
		putchar('\n');
	}
	puts("\n   Where each thread has its own connections, as with a thread for each core,\n"
	     "   a slow request holds up all of them. Any shared queue avoids that.");
}

static void show_cost(void)
{
	struct echo_case busy = echo_cases[MANY_READY],
			 idle = echo_cases[SLEEPING];
	double when_busy[ARRAY_SIZE(servers)], when_idle[ARRAY_SIZE(servers)];
	struct echo_cost cost;

	busy.requests = DEMO_ECHOES;
	idle.requests = DEMO_ECHOES;
	printf("\n2. How much CPU does it take to hand a request to a thread? In %s:\n\n"
	       "   %-32s%-28s%s\n",
	       clock_unit(), "", "  32 requests are waiting",
	       "  the thread was asleep");
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		when_idle[i] = echo_cost(servers[i].id, &idle).added;
		cost = echo_cost(servers[i].id, &busy);
		when_busy[i] = cost.added;
		printf("   %-32s", servers[i].name);
		print_figure(when_busy, i, 0, 18);
		print_figure(when_idle, i, 0, 0);
		putchar('\n');
	}
	printf("\n   For scale: the request itself, a TCP echo with its client, takes %.0f.\n",
	       cost.floor);
}

void bench_demo(void)
{
	show_latency();
	show_cost();
}
