// SPDX-License-Identifier: MIT
/*
 * pool: muxq with 200 workers, against peers at whatever number suits them best, when
 * none, some or all of the handlers block. A client on each CPU keeps a request out on
 * each of its connections.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "bench.h"
#include "rounds.h"

#define WORKERS 200
#define CONNECTIONS_PER_CPU 200
#define BLOCK_NS (5 * MS)
#define FINALISTS 3
#define ROUNDS 11

static struct job *jobs;
static int cpus, blocking_percent;

static void *ask(void *arg)
{
	struct loader *client = arg;
	int cpu = client - loaders, count = cpus * CONNECTIONS_PER_CPU;
	unsigned short seed[3] = { cpu, 2, 3 };

	pin_to(cpu);
	for (bool first = true, last = false; !last; first = false) {
		last = !first && load_stopping;
		for (int i = cpu; i < count; i += cpus) {
			bool blocks = nrand48(seed) % 100 < blocking_percent;

			if (!first)
				reply_receive(&jobs[i]);
			if (!last)
				request_send(&jobs[i], 0,
					     blocks ? BLOCK_NS : 0);
			client->done += !first;
		}
		client->switches = context_switches(RUSAGE_THREAD);
	}
	return NULL;
}

static void run(const struct entrant *entrant, double *figures)
{
	int count = cpus * CONNECTIONS_PER_CPU;
	bool per_core = entrant->workers == cpus;
	long switches, events = 0;
	struct mux *mux;

	jobs = jobs_open(count, 0, NULL);
	mux = mux_open(entrant->id, jobs, count, entrant->workers);
	workers_start(mux, per_core || !mux->contender->shared ? MAX_BATCH : 1,
		      per_core);

	/* The switches are those of all threads but the clients. */
	switches = context_switches(RUSAGE_SELF);
	sample_rate(mux, cpus, ask, figures);
	switches = context_switches(RUSAGE_SELF) - switches;
	for (int i = 0; i < cpus; i++) {
		switches -= loaders[i].switches;
		events += loaders[i].done;
	}
	figures[SWITCHES] = (double)switches / events;
	mux_close(mux);
}

static int by_rate(const void *a, const void *b)
{
	double x = ((const struct entrant *)a)->rounds.figures[0][RATE];
	double y = ((const struct entrant *)b)->rounds.figures[0][RATE];

	return (x < y) - (x > y);
}

/* Tries each peer at each size, and leaves the best at the front of @tried. */
static void find_best(struct entrant *tried, const char *mix)
{
	static const enum contender_id peers[] = {
		EPOLL_ONESHOT, EPOLL_EDGE,    EPOLL_POLLER,
		EPOLL_SHARDED, IO_URING_RECV,
	};
	static const char *const columns[] = { "one a CPU", "8",   "20",
					       "50",	    "200", NULL };
	double rates[ARRAY_SIZE(peers)][ARRAY_SIZE(columns) - 1];
	int count = 0;

	for (size_t p = 0; p < ARRAY_SIZE(peers); p++) {
		progress("%s: %s", mix, contenders[peers[p]].name);
		for (int c = 0; columns[c]; c++) {
			struct entrant *entrant = &tried[count++];

			entrant->id = peers[p];
			entrant->workers = atoi(columns[c]) ?: cpus;
			run(entrant, entrant->rounds.figures[0]);
			rates[p][c] = entrant->rounds.figures[0][RATE];
		}
	}
	table(columns, "%s: echoes a second, by workers", mix);
	for (size_t p = 0; p < ARRAY_SIZE(peers); p++)
		row(contenders[peers[p]].name, rates[p]);
	qsort(tried, count, sizeof(*tried), by_rate);
}

void bench_pool(void)
{
	static const int percents[] = { 0, 10, 100 };
	static struct entrant entrants[32] = { { .id = MUXQ_AUTO,
						 .workers = WORKERS } };
	double worst = INFINITY, switches = 0, ratios[ARRAY_SIZE(percents)];
	char mix[32];

	cpus = usable_cpus();
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		blocking_percent = percents[i];
		sprintf(mix, "%d%% block", blocking_percent);
		find_best(entrants + 1, mix);
		entrants[1 + FINALISTS] =
			(struct entrant){ .id = MUXQ_PATIENT,
					  .workers = WORKERS };
		timed_rounds(mix, entrants, 2 + FINALISTS, ROUNDS, run);
		ratios[i] = ratio_to_best(entrants, entrants + 1, FINALISTS);
		worst = fmin(worst, ratios[i]);
		if (!blocking_percent)
			switches = median(&entrants->rounds, SWITCHES);
	}
	table(COLUMNS("0% block", "10%", "100%"), "Over the best peer");
	row(contenders[MUXQ_AUTO].name, ratios);
	result("rate_vs_best_peer", worst);
	result("switches_per_event", switches);
}
