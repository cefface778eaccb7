// SPDX-License-Identifier: MIT
/* Timed benchmarks: contenders take turns, so that drift hits all alike. */
#include <math.h>

#include "bench.h"

#define WARM_UP (SECOND / 5)
#define INTERVAL (SECOND / 2)

struct sample sample_rate(const struct mux *mux, long (*count)(void))
{
	int64_t start, busy;
	struct sample s;
	long events;

	sleep_until(now_ns() + WARM_UP);
	busy = busy_ns();
	start = now_ns();
	events = count();
	sleep_until(start + INTERVAL);
	events = count() - events;
	must(events > 0);

	s.figures[RATE] = (double)events * SECOND / (now_ns() - start);
	s.figures[CPU_US] = (busy_ns() - busy) / 1e3 / events;
	s.figures[CALLS] = mux_calls_per_event(mux);
	mux_shares(mux, &s.figures[SHARES]);
	return s;
}

void timed_rounds(const char *title, int n,
		  struct sample (*run)(enum contender_id id),
		  struct sample samples[][TIMED_ROUNDS])
{
	static const char *const columns[] = {
		"a second",	 "CPU us each",	  "calls each", SHARE_COLUMNS,
		"slowest round", "fastest round", NULL,
	};

	for (int round = 0; round < TIMED_ROUNDS; round++) {
		progress("round %d of %d", round + 1, TIMED_ROUNDS);
		for (int id = 0; id < n; id++)
			samples[id][round] = run(id);
	}

	table(title, columns);
	for (int id = 0; id < n; id++) {
		double medians[NR_FIGURES + 2], values[TIMED_ROUNDS];

		/* The rate comes last, and stays in @values, sorted. */
		for (int f = NR_FIGURES - 1; f >= RATE; f--) {
			for (int round = 0; round < TIMED_ROUNDS; round++)
				values[round] = samples[id][round].figures[f];
			medians[f] = quantile(values, TIMED_ROUNDS, 0.5);
		}
		medians[NR_FIGURES] = values[0];
		medians[NR_FIGURES + 1] = values[TIMED_ROUNDS - 1];
		row(contenders[id].name, medians);
	}
}

static double ratio_to(struct sample samples[][TIMED_ROUNDS],
		       enum contender_id peer)
{
	double ratios[TIMED_ROUNDS];

	for (int round = 0; round < TIMED_ROUNDS; round++)
		ratios[round] = samples[MUXQ_AUTO][round].figures[RATE] /
				samples[peer][round].figures[RATE];
	return quantile(ratios, TIMED_ROUNDS, 0.5);
}

double ratio_to_best(struct sample samples[][TIMED_ROUNDS],
		     enum contender_id peer, enum contender_id other_peer)
{
	return fmin(ratio_to(samples, peer), ratio_to(samples, other_peer));
}
