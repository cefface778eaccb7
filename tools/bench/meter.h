/* SPDX-License-Identifier: MIT */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include "mux.h"

/* Past 64 KB on a connection, an echo costs some 35 more than its floor did. */
#define ECHOES 8192

struct echo_case {
	int requests;
	int ready; /* connections that have a request at a time */
	unsigned int batch;
	bool sleeping; /* the worker is a thread of its own */
	int idle; /* further sources that never become ready */
};

enum {
	ONE_READY,
	MANY_READY,
	ONE_A_CALL,
	SLEEPING,
	NR_CASES
};

#define CASE_COLUMNS "1 ready", "32 ready", "32 ready, 1 a call"
extern const struct echo_case echo_cases[NR_CASES];

/* What the clock counts for one echo. */
struct echo_cost {
	double floor; /* in one thread, which knows what is ready without asking */
	double added; /* by the contender */
	double shares[NR_SERVERS];
};

struct echo_cost echo_cost(enum contender_id id, const struct echo_case *c);

#endif
