// SPDX-License-Identifier: MIT
/* Running any contender, and its worker threads. */
#include <math.h>
#include <muxq.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "mux.h"

static sem_t attached;

struct mux *mux_open(enum contender_id id, struct job *jobs, int nr_jobs,
		     int nr_workers)
{
	struct mux *mux = zalloc(1, sizeof(*mux));

	mux->contender = &contenders[id];
	mux->jobs = jobs;
	mux->nr_jobs = nr_jobs;
	mux->nr_workers = nr_workers;
	if (mux->contender->open)
		mux->contender->open(mux);
	return mux;
}

void mux_close(struct mux *mux)
{
	if (mux->workers)
		workers_stop(mux);
	if (mux->contender->close)
		mux->contender->close(mux);
	jobs_free(mux->jobs, mux->nr_jobs);
	free(mux);
}

double mux_figure(const struct mux *mux, const char *name)
{
	char path[64], key[64];

	if (!mux || mux->contender->backend != MUXQ_BACKEND_KERNEL)
		return NAN;
	sprintf(path, "/proc/self/fdinfo/%d", muxq_fd(mux->queue));
	sprintf(key, "muxq_%s:", name);
	return read_key(path, key);
}

void mux_shares(const struct mux *mux, double shares[NR_SERVERS])
{
	static const char *const names[] = {
		"served_by_callback",
		"served_by_worker",
		"served_by_muxer",
	};
	double total = 0;

	for (int i = 0; i < NR_SERVERS; i++) {
		shares[i] = mux_figure(mux, names[i]);
		total += shares[i];
	}
	for (int i = 0; i < NR_SERVERS; i++)
		shares[i] *= 100 / total;
}

double mux_calls_per_event(const struct mux *mux)
{
	return (mux_figure(mux, "waits") + mux_figure(mux, "kicks")) /
	       mux_figure(mux, "events");
}

void worker_attach(struct worker *worker)
{
	if (worker->mux->contender->attach)
		worker->mux->contender->attach(worker);
}

void worker_detach(struct worker *worker)
{
	if (worker->mux->contender->detach)
		worker->mux->contender->detach(worker);
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	if (worker->pinned)
		pin_to(worker->number);
	worker_attach(worker);
	sem_post(&attached);
	while (!worker->mux->stopping)
		worker->mux->contender->serve(worker);
	worker_detach(worker);
	return NULL;
}

void workers_start(struct mux *mux, unsigned int batch, bool pinned)
{
	struct worker *workers = zalloc(mux->nr_workers, sizeof(*workers));

	sem_init(&attached, 0, 0);
	for (int i = 0; i < mux->nr_workers; i++) {
		workers[i] = (struct worker){ mux, i, batch, .pinned = pinned };
		workers[i].thread = spawn(work, &workers[i]);
		must(!sem_wait(&attached));
	}
	mux->workers = workers;
}

static void interrupt(int number)
{
}

void workers_stop(struct mux *mux)
{
	signal(SIGUSR1, interrupt);
	mux->stopping = true;
	for (int i = 0; i < mux->nr_workers; i++) {
		while (pthread_tryjoin_np(mux->workers[i].thread, NULL)) {
			pthread_kill(mux->workers[i].thread, SIGUSR1);
			sleep_until(now_ns() + MS);
		}
	}
	free(mux->workers);
	mux->workers = NULL;
}
