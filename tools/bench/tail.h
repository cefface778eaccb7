/* SPDX-License-Identifier: MIT */
#ifndef BENCH_TAIL_H
#define BENCH_TAIL_H

#include "mux.h"

enum {
	P50,
	P99,
	P999,
	TAIL_CPU_US,
	TAIL_SHARES,
	NR_TAIL_FIGURES = TAIL_SHARES + NR_SERVERS
};

#define TAIL_COLUMNS \
	COLUMNS("p50 ms", "p99 ms", "p99.9 ms", "CPU us each", SHARE_COLUMNS)

/* Eight workers, whose handlers sleep: 0.5 ms, or for one request in 200, 50 ms. */
void tail_measure(enum contender_id id, int connections, int load_percent,
		  int requests, double figures[NR_TAIL_FIGURES]);

#endif
