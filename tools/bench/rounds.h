/* SPDX-License-Identifier: MIT */
/* Timed benchmarks: the contenders alternate, so that drift hits all alike. */
#ifndef BENCH_ROUNDS_H
#define BENCH_ROUNDS_H

#include "mux.h"

#define MAX_ROUNDS 25
#define MAX_FIGURES 8

/* What one contender did in each round so far. */
struct rounds {
	int count;
	double figures[MAX_ROUNDS][MAX_FIGURES];
};

/* Returns the figures of one more round, for the caller to fill in. */
double *next_round(struct rounds *rounds);
double rounds_quantile(const struct rounds *rounds, int figure, double share);
double median(const struct rounds *rounds, int figure);
/* The median of the rounds' ratios, which is not the ratio of the medians. */
double median_ratio(const struct rounds *over, const struct rounds *under,
		    int figure);
/* A row of the current table, whose columns are the first figures. */
void median_row(const char *name, const struct rounds *rounds);

/* The rest is for the benchmarks of a rate, which all have these figures. */
enum {
	RATE,
	CPU_US,
	CALLS,
	SWITCHES,
	SHARES,
	NR_FIGURES = SHARES + NR_SERVERS
};

/* The first of a benchmark's entrants is muxq with its defaults. */
struct entrant {
	enum contender_id id;
	int workers; /* if that is to be shown */
	struct rounds rounds;
};

/* Runs the entrants round-robin, and prints medians. */
void timed_rounds(const char *title, struct entrant *entrants, int count,
		  int rounds,
		  void (*run)(const struct entrant *entrant, double *figures));
/* muxq's rate over that of the best of @peers, round by round. */
double ratio_to_best(const struct entrant *muxq, const struct entrant *peers,
		     int count);

/* A thread that makes load, until @load_stopping is set. */
struct loader {
	_Alignas(128) atomic_long done;
	long switches; /* if it counts its own */
	pthread_t thread;
};

extern struct loader loaders[CPU_SETSIZE];
extern atomic_bool load_stopping;

/* Runs @count loaders, each given to @load, and samples one interval of their work. */
void sample_rate(const struct mux *mux, int count, void *(*load)(void *loader),
		 double *figures);

#endif
