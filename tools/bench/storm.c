// SPDX-License-Identifier: MIT
/*
 * storm: eventfd events a second. The loop is closed: a producer writes to each
 * of its eventfds once, and sleeps until all have been delivered.
 */
#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "bench.h"
#include "rounds.h"

#define SOURCES 1024
#define PRODUCERS 4
#define WORKERS 4
#define SHARE (SOURCES / PRODUCERS)

static sem_t all_delivered[PRODUCERS];
static struct job *jobs;

static void consume(struct job *job)
{
	int producer = (job - jobs) / SHARE;
	eventfd_t count;

	if (eventfd_read(job->fd, &count)) {
		must(errno == EAGAIN);
		return;
	}
	must(count == 1);
	if (++loaders[producer].done % SHARE == 0)
		sem_post(&all_delivered[producer]);
}

static void *produce(void *arg)
{
	int producer = (struct loader *)arg - loaders;
	struct job *own = jobs + producer * SHARE;

	while (!load_stopping) {
		for (int i = 0; i < SHARE; i++)
			must(!eventfd_write(own[i].fd, 1));
		must(!sem_wait(&all_delivered[producer]));
	}
	return NULL;
}

static void run(const struct entrant *entrant, double *figures)
{
	struct mux *mux;

	jobs = jobs_open(0, SOURCES, consume);
	mux = mux_open(entrant->id, jobs, SOURCES, WORKERS);
	/* A worker with sources of its own has no reason to take just one. */
	workers_start(mux, mux->contender->shared ? 1 : MAX_BATCH, false);
	for (int i = 0; i < PRODUCERS; i++)
		sem_init(&all_delivered[i], 0, 0);
	sample_rate(mux, PRODUCERS, produce, figures);
	mux_close(mux);
}

void bench_storm(void)
{
	static struct entrant entrants[NR_CONTENDERS + 1];

	for (int id = 0; id < NR_CONTENDERS; id++)
		entrants[id].id = id;
	entrants[NR_CONTENDERS].id = MUXQ_PATIENT;
	timed_rounds("Eventfd events", entrants, ARRAY_SIZE(entrants),
		     MAX_ROUNDS, run);
	result("rate_vs_best_epoll",
	       ratio_to_best(entrants, entrants + MUXQ_EPOLL,
			     EPOLL_SHARDED - MUXQ_EPOLL));
	result("rate_vs_sharded",
	       ratio_to_best(entrants, entrants + EPOLL_SHARDED, 2));
}
