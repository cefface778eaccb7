// SPDX-License-Identifier: MIT
/* Timed benchmarks: contenders take turns, so that drift hits all alike. */
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

#include "bench.h"

#define WARM_UP (SECOND / 5)
#define INTERVAL (SECOND / 2)

struct sample sample_rate(const struct mux *mux, long (*count)(void))
{
	int64_t start, busy;
	struct sample s;
	long events, switches;

	sleep_until(now_ns() + WARM_UP);
	busy = busy_ns();
	switches = context_switches(RUSAGE_SELF);
	start = now_ns();
	events = count();
	sleep_until(start + INTERVAL);
	events = count() - events;
	/* A few threads whose handlers block may not finish one batch. */
	events = events ?: 1;

	s.figures[RATE] = (double)events * SECOND / (now_ns() - start);
	s.figures[CPU_US] = (busy_ns() - busy) / 1e3 / events;
	s.figures[SWITCHES] =
		(double)(context_switches(RUSAGE_SELF) - switches) / events;
	s.figures[CALLS] = mux_calls_per_event(mux);
	mux_shares(mux, &s.figures[SHARES]);
	return s;
}

static double quantile_of(const struct entrant *entrant, int figure,
			  double share)
{
	double values[TIMED_ROUNDS];

	for (int round = 0; round < entrant->rounds; round++)
		values[round] = entrant->samples[round].figures[figure];
	return quantile(values, entrant->rounds, share);
}

double median_figure(const struct entrant *entrant, int figure)
{
	return quantile_of(entrant, figure, 0.5);
}

void timed_rounds(const char *title, struct entrant *entrants, int count,
		  int rounds,
		  struct sample (*run)(const struct entrant *entrant))
{
	static const char *const columns[] = {
		"a second",	 "CPU us each", "calls each",
		"switches each", SHARE_COLUMNS, "slowest round",
		"fastest round", NULL,
	};
	struct entrant *entrant;

	for (int round = 0; round < rounds; round++) {
		progress("round %d of %d", round + 1, rounds);
		for (entrant = entrants; entrant < entrants + count;
		     entrant++) {
			entrant->samples[round] = run(entrant);
			entrant->rounds = round + 1;
		}
	}

	table(title, columns);
	for (entrant = entrants; entrant < entrants + count; entrant++) {
		double figures[NR_FIGURES + 2];
		char name[64];

		for (int f = 0; f < NR_FIGURES; f++)
			figures[f] = median_figure(entrant, f);
		figures[NR_FIGURES] = quantile_of(entrant, RATE, 0);
		figures[NR_FIGURES + 1] = quantile_of(entrant, RATE, 1);
		sprintf(name, entrant->workers ? "%s, %d" : "%s",
			contenders[entrant->id].name, entrant->workers);
		row(name, figures);
	}
}

double ratio_to_best(const struct entrant *muxq, const struct entrant *peers,
		     int count)
{
	double ratios[TIMED_ROUNDS], least = INFINITY;

	for (const struct entrant *peer = peers; peer < peers + count; peer++) {
		for (int round = 0; round < muxq->rounds; round++)
			ratios[round] = muxq->samples[round].figures[RATE] /
					peer->samples[round].figures[RATE];
		least = fmin(least, quantile(ratios, muxq->rounds, 0.5));
	}
	return least;
}
