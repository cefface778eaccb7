// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

#include "report.h"
#include "rounds.h"

#define WARM_UP (SECOND / 5)
#define INTERVAL (SECOND / 2)

struct loader loaders[CPU_SETSIZE];
atomic_bool load_stopping;

double *next_round(struct rounds *rounds)
{
	must(rounds->count < MAX_ROUNDS);
	return rounds->figures[rounds->count++];
}

double rounds_quantile(const struct rounds *rounds, int figure, double share)
{
	double values[MAX_ROUNDS];

	for (int i = 0; i < rounds->count; i++)
		values[i] = rounds->figures[i][figure];
	return quantile(values, rounds->count, share);
}

double median(const struct rounds *rounds, int figure)
{
	return rounds_quantile(rounds, figure, 0.5);
}

double median_ratio(const struct rounds *over, const struct rounds *under,
		    int figure)
{
	double ratios[MAX_ROUNDS];

	for (int i = 0; i < over->count; i++)
		ratios[i] =
			over->figures[i][figure] / under->figures[i][figure];
	return quantile(ratios, over->count, 0.5);
}

void median_row(const char *name, const struct rounds *rounds)
{
	double medians[MAX_FIGURES];

	for (int f = 0; f < MAX_FIGURES; f++)
		medians[f] = median(rounds, f);
	row(name, medians);
}

void timed_rounds(const char *title, struct entrant *entrants, int count,
		  int rounds,
		  void (*run)(const struct entrant *entrant, double *figures))
{
	struct entrant *e;

	for (e = entrants; e < entrants + count; e++)
		e->rounds.count = 0;
	for (int round = 0; round < rounds; round++) {
		progress("round %d of %d", round + 1, rounds);
		for (e = entrants; e < entrants + count; e++)
			run(e, next_round(&e->rounds));
	}

	table(COLUMNS("a second", "CPU us each", "calls each", "switches each",
		      SHARE_COLUMNS, "slowest round", "fastest round"),
	      "%s", title);
	for (e = entrants; e < entrants + count; e++) {
		double figures[NR_FIGURES + 2];
		char name[64];

		for (int f = 0; f < NR_FIGURES; f++)
			figures[f] = median(&e->rounds, f);
		figures[NR_FIGURES] = rounds_quantile(&e->rounds, RATE, 0);
		figures[NR_FIGURES + 1] = rounds_quantile(&e->rounds, RATE, 1);
		sprintf(name, e->workers ? "%s, %d" : "%s",
			contenders[e->id].name, e->workers);
		row(name, figures);
	}
}

double ratio_to_best(const struct entrant *muxq, const struct entrant *peers,
		     int count)
{
	double least = INFINITY;

	for (const struct entrant *peer = peers; peer < peers + count; peer++)
		least = fmin(least,
			     median_ratio(&muxq->rounds, &peer->rounds, RATE));
	return least;
}

static long total_done(int count)
{
	long sum = 0;

	for (int i = 0; i < count; i++)
		sum += loaders[i].done;
	return sum;
}

void sample_rate(const struct mux *mux, int count, void *(*load)(void *loader),
		 double *figures)
{
	long events, switches;
	int64_t start, busy;

	load_stopping = false;
	for (int i = 0; i < count; i++) {
		loaders[i] = (struct loader){};
		loaders[i].thread = spawn(load, &loaders[i]);
	}
	sleep_until(now_ns() + WARM_UP);
	busy = busy_ns();
	switches = context_switches(RUSAGE_SELF);
	start = now_ns();
	events = total_done(count);
	sleep_until(start + INTERVAL);
	events = total_done(count) - events;
	/* A few threads whose handlers block may not finish one batch. */
	events = events ?: 1;

	figures[RATE] = (double)events * SECOND / (now_ns() - start);
	figures[CPU_US] = (busy_ns() - busy) / 1e3 / events;
	figures[SWITCHES] =
		(double)(context_switches(RUSAGE_SELF) - switches) / events;
	figures[CALLS] = mux_calls_per_event(mux);
	mux_shares(mux, &figures[SHARES]);

	load_stopping = true;
	for (int i = 0; i < count; i++)
		pthread_join(loaders[i].thread, NULL);
}
