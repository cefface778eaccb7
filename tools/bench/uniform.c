// SPDX-License-Identifier: MIT
/*
 * uniform: where sharing has nothing to offer. Requests are tiny and all alike.
 * Each CPU has one pinned worker and one pinned client, and in a contender that
 * does not share, that client's connections belong to that worker.
 */
#include <sched.h>

#include "bench.h"

#define CONNECTIONS_PER_CPU 32

static struct client {
	_Alignas(128) atomic_long replies;
	pthread_t thread;
} clients[CPU_SETSIZE];

static struct job *jobs;
static atomic_bool stopping;
static int cpus;

static void *ask(void *arg)
{
	struct client *client = arg;
	int cpu = client - clients, count = cpus * CONNECTIONS_PER_CPU;

	pin_to(cpu);
	while (!stopping) {
		for (int i = cpu; i < count; i += cpus)
			request_send(&jobs[i], 0, 0);
		for (int i = cpu; i < count; i += cpus)
			reply_receive(&jobs[i]);
		client->replies += CONNECTIONS_PER_CPU;
	}
	return NULL;
}

static long replies(void)
{
	long sum = 0;

	for (int i = 0; i < cpus; i++)
		sum += clients[i].replies;
	return sum;
}

static struct sample run(const struct entrant *entrant)
{
	int count = cpus * CONNECTIONS_PER_CPU;
	struct worker *workers;
	struct sample sample;
	struct mux *mux;

	jobs = zalloc(count, sizeof(*jobs));
	connections_open(jobs, count);
	mux = mux_open(entrant->id, jobs, count, cpus);
	/* muxq has no call to spread over a batch, and its docs say to take one. */
	workers = workers_start(mux,
				entrant->id == MUXQ_AUTO ||
						entrant->id == MUXQ_PATIENT ?
					1 :
					MAX_BATCH,
				true);

	stopping = false;
	for (int i = 0; i < cpus; i++)
		clients[i].thread = spawn(ask, &clients[i]);
	sample = sample_rate(mux, replies);
	stopping = true;
	for (int i = 0; i < cpus; i++)
		pthread_join(clients[i].thread, NULL);

	workers_stop(workers);
	mux_close(mux);
	jobs_free(jobs, count);
	return sample;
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
		     TIMED_ROUNDS, run);
	result("rate_vs_thread_per_core",
	       ratio_to_best(entrants, entrants + EPOLL_SHARDED, 3));
}
