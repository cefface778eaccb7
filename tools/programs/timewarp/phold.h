/* SPDX-License-Identifier: MIT */
/*
 * PHOLD: jobs wander among logical processes. Each event schedules its job's
 * next, after a random delay, at the same process or at a random other one.
 */
#ifndef TIMEWARP_PHOLD_H
#define TIMEWARP_PHOLD_H

#include "../cluster/cluster.h"

/* The mean delay. Time is whole, so that every host computes the same. */
#define TICKS 65536
#define NEVER INT64_MAX

struct model {
	uint32_t processes, jobs;
	uint32_t remote; /* per cent */
	uint64_t work, seed;
	int64_t end;
};

extern struct model model;

struct event {
	int64_t time;
	uint64_t payload;
	uint32_t job, process;
};

struct outcome {
	uint64_t events, digest;
};

struct event phold_first(uint32_t job);

/* Returns the job's next event, and changes nothing but @state. */
struct event phold_execute(const struct event *event, uint64_t *state);

/* Adds an event to the record of its process, for good. */
void phold_commit(struct outcome *record, const struct event *event);

/* Adds a process's record to a total. The order of processes does not matter. */
void phold_total(struct outcome *total, const struct outcome *record);

/* The two ways to run the model. The total is complete on the leader. */
void run_sequential(struct outcome *total);
void run_optimistic(struct outcome *total, int64_t window);

#endif
