/* SPDX-License-Identifier: MIT */
/*
 * A job: ranks, each a process whose workers compute and serve one queue.
 *
 * Rank 0 is the leader. Every other rank has two links to it, and none to the
 * rest. One link carries mail, in order. The other carries values, whose least
 * the engine keeps in a word with no help from a worker.
 *
 * One lock covers a rank, the program's own state too. The program's functions
 * are called with it, and the calls after cluster_run() below need it. Any
 * failure ends the process with a message, and that ends the other ranks.
 */
#ifndef CLUSTER_H
#define CLUSTER_H

#include <getopt.h>

#include "wire.h"

#define MAX_RANKS 64
#define MAX_THREADS 256
#define LEADER 0

struct cluster_options {
	int rank, size;
	int threads, engine_threads;
	int port, timeout;
	const char *leader, *bind;
	bool rdma, offload, stats;
};

extern struct cluster_options cluster;

/**
 * struct cluster_program - what the workers do
 * @job: a digest of the program and its input, on which all ranks must agree
 * @spreads: every rank is to learn each new least value, not just the leader
 * @step: does a short piece of work, for which it may drop the lock. Returns
 *	false if there was none, and is then called again after the next event.
 * @receive: takes mail, and returns false if it makes no sense
 */
struct cluster_program {
	uint64_t job;
	bool spreads;
	bool (*step)(void);
	bool (*receive)(int from, unsigned int type, struct wire_in *body);
};

/*
 * Fills in @cluster. The program's own options, whose values must be letters, go
 * to @take. Returns the index of the first operand.
 */
int cluster_parse(int argc, char **argv, const char *usage,
		  const struct option *own, void (*take)(int, const char *));

/* Returns after cluster_finish(), with the seconds since all ranks had met. */
double cluster_run(const struct cluster_program *program);

void cluster_lock(void);
void cluster_unlock(void);

/* Has a sleeping worker call step, if there is one. */
void cluster_wake(void);

/* The leader ends the job. */
void cluster_finish(void);

/* From the leader or to it. @type is below 128, and @body may be NULL. */
void cluster_send(int to, unsigned int type, const struct wire_out *body);

/* If the program spreads: the least offer so far. Reading needs no lock. */
void cluster_offer(int64_t value);
int64_t cluster_least(void);

/*
 * If it does not: the leader opens a round and tells the others, and each of
 * them contributes once. When the round is complete, cluster_least() is the least
 * contribution, and all mail sent before a contribution has been received.
 */
void cluster_open_round(void);
void cluster_contribute(int64_t value);
bool cluster_round_complete(void);

/* Returns zeroed memory, or ends the process. */
void *must_alloc(size_t count, size_t size);

#endif
