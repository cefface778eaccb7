// SPDX-License-Identifier: MIT
/*
 * storm: eventfd events a second. The loop is closed: a producer writes to each
 * of its eventfds once, and sleeps until all have been delivered.
 */
#include <errno.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "bench.h"

#define SOURCES 1024
#define PRODUCERS 4
#define WORKERS 4
#define SHARE (SOURCES / PRODUCERS)

static struct producer {
	_Alignas(128) atomic_long delivered;
	sem_t all_delivered;
	pthread_t thread;
} producers[PRODUCERS];

static struct job *jobs;
static atomic_bool stopping;

static void consume(struct job *job)
{
	struct producer *producer = &producers[(job - jobs) / SHARE];
	eventfd_t count;

	if (eventfd_read(job->fd, &count)) {
		must(errno == EAGAIN);
		return;
	}
	must(count == 1);
	if (++producer->delivered % SHARE == 0)
		sem_post(&producer->all_delivered);
}

static void *produce(void *arg)
{
	struct producer *producer = arg;
	struct job *own = jobs + (producer - producers) * SHARE;

	while (!stopping) {
		for (int i = 0; i < SHARE; i++)
			must(!eventfd_write(own[i].fd, 1));
		must(!sem_wait(&producer->all_delivered));
	}
	return NULL;
}

static long delivered(void)
{
	long sum = 0;

	for (int i = 0; i < PRODUCERS; i++)
		sum += producers[i].delivered;
	return sum;
}

static struct sample run(const struct entrant *entrant)
{
	enum contender_id id = entrant->id;
	struct worker *workers;
	struct sample sample;
	struct mux *mux;

	jobs = zalloc(SOURCES, sizeof(*jobs));
	eventfds_open(jobs, SOURCES, consume);
	mux = mux_open(id, jobs, SOURCES, WORKERS);
	/* A worker with sources of its own has no reason to take just one. */
	workers = workers_start(mux, contenders[id].shared ? 1 : MAX_BATCH,
				false);

	stopping = false;
	for (int i = 0; i < PRODUCERS; i++) {
		sem_init(&producers[i].all_delivered, 0, 0);
		producers[i].thread = spawn(produce, &producers[i]);
	}
	sample = sample_rate(mux, delivered);
	stopping = true;
	for (int i = 0; i < PRODUCERS; i++)
		pthread_join(producers[i].thread, NULL);

	workers_stop(workers);
	mux_close(mux);
	jobs_free(jobs, SOURCES);
	return sample;
}

void bench_storm(void)
{
	static struct entrant entrants[NR_CONTENDERS + 1];

	for (int id = 0; id < NR_CONTENDERS; id++)
		entrants[id].id = id;
	entrants[NR_CONTENDERS].id = MUXQ_PATIENT;
	timed_rounds("Eventfd events", entrants, ARRAY_SIZE(entrants),
		     TIMED_ROUNDS, run);
	result("rate_vs_best_epoll",
	       ratio_to_best(entrants, entrants + MUXQ_EPOLL,
			     EPOLL_SHARDED - MUXQ_EPOLL));
	result("rate_vs_sharded",
	       ratio_to_best(entrants, entrants + EPOLL_SHARDED, 2));
}
