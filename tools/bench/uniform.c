// SPDX-License-Identifier: MIT
/*
 * uniform: where sharing has nothing to offer. Requests are tiny and all alike.
 * Each CPU has one pinned worker and one pinned client, and in a contender that
 * does not share, that client's connections belong to that worker.
 */
#include "bench.h"
#include "rounds.h"

#define CONNECTIONS_PER_CPU 32

static struct job *jobs;
static int cpus;

static void *ask(void *arg)
{
	struct loader *client = arg;
	int cpu = client - loaders, count = cpus * CONNECTIONS_PER_CPU;

	pin_to(cpu);
	while (!load_stopping) {
		for (int i = cpu; i < count; i += cpus)
			request_send(&jobs[i], 0, 0);
		for (int i = cpu; i < count; i += cpus)
			reply_receive(&jobs[i]);
		client->done += CONNECTIONS_PER_CPU;
	}
	return NULL;
}

static void run(const struct entrant *entrant, double *figures)
{
	/* muxq has no call to spread over a batch, and its docs say to take one. */
	bool singly = entrant->id == MUXQ_AUTO || entrant->id == MUXQ_PATIENT;
	int count = cpus * CONNECTIONS_PER_CPU;
	struct mux *mux;

	jobs = jobs_open(count, 0, NULL);
	mux = mux_open(entrant->id, jobs, count, cpus);
	workers_start(mux, singly ? 1 : MAX_BATCH, true);
	sample_rate(mux, cpus, ask, figures);
	mux_close(mux);
}

void bench_uniform(void)
{
	static struct entrant entrants[NR_CONTENDERS + 3];

	for (int id = 0; id < NR_CONTENDERS; id++)
		entrants[id].id = id;
	entrants[NR_CONTENDERS].id = IO_URING_RECV;
	entrants[NR_CONTENDERS + 1].id = ENGINE;
	entrants[NR_CONTENDERS + 2].id = MUXQ_PATIENT;
	cpus = usable_cpus();
	timed_rounds("Uniform 64-byte echoes", entrants, ARRAY_SIZE(entrants),
		     MAX_ROUNDS, run);
	result("rate_vs_thread_per_core",
	       ratio_to_best(entrants, entrants + EPOLL_SHARDED, 3));
}
