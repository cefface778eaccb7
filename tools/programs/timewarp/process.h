/* SPDX-License-Identifier: MIT */
/* This rank's logical processes, which any of its workers may run. */
#ifndef TIMEWARP_PROCESS_H
#define TIMEWARP_PROCESS_H

#include "phold.h"

struct counts {
	uint64_t executed, undone, antis;
	uint64_t history, most_history; /* executed, and not yet committed */
};

extern struct counts counts;

/* Ranks have equal runs of processes. */
static inline int rank_of(uint32_t process)
{
	return (uint64_t)process * cluster.size / model.processes;
}

/* @export gets the events and anti-messages that are for other ranks. */
void processes_begin(void (*export)(const struct event *event, bool anti));
void processes_total(struct outcome *total);

/* Takes an event, or the anti-message that cancels one, for any rank. */
void processes_deliver(const struct event *event, bool anti);

/* Executes the first event, without the lock, if it is before @limit. */
bool processes_step(int64_t limit);

/* The earliest time at which this rank has anything left to do. */
int64_t processes_floor(void);

/* Commits what lies before @time, and frees what was kept to undo it. */
void processes_collect(int64_t time);

#endif
