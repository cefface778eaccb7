// SPDX-License-Identifier: MIT
/*
 * Contenders on one edge-triggered epoll, which need no call to re-arm a source. A count
 * of its wake-ups gives each one owner: whoever raises that from 0.
 */
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "bench.h"

static void handle_all(struct job *job)
{
	int seen;

	do {
		seen = job->wakeups;
		job->handle(job);
	} while (atomic_fetch_sub(&job->wakeups, seen) != seen);
}

void edge_open(struct mux *mux)
{
	mux->epoll_fd = epoll_create1(0);
	for (struct job *job = mux->jobs; job < mux->jobs + mux->nr_jobs;
	     job++) {
		struct epoll_event event = { EPOLLIN | EPOLLET,
					     { .ptr = job } };

		must(!epoll_ctl(mux->epoll_fd, EPOLL_CTL_ADD, job->fd, &event));
	}
}

int edge_turn(struct worker *worker)
{
	struct epoll_event events[MAX_BATCH];
	int count =
		epoll_wait(worker->mux->epoll_fd, events, worker->batch, -1);

	count = count_or_interrupted(count < 0 ? -errno : count);
	for (int i = 0; i < count; i++) {
		struct job *job = events[i].data.ptr;

		if (!job->wakeups++)
			handle_all(job);
	}
	return count;
}

/* One thread waits, and feeds the workers through a queue that has room for every job. */
struct poller {
	pthread_t thread;
	sem_t waiting;
	atomic_ulong head;
	unsigned long tail, size;
	struct job *line[];
};

static void *poll_all(void *arg)
{
	struct epoll_event events[MAX_BATCH];
	struct mux *mux = arg;
	struct poller *p = mux->state;

	for (;;) {
		int count = epoll_wait(mux->epoll_fd, events, MAX_BATCH, -1);

		for (int i = 0; i < count; i++) {
			struct job *job = events[i].data.ptr;

			if (job->wakeups++)
				continue;
			p->line[p->tail++ % p->size] = job;
			sem_post(&p->waiting);
		}
	}
	return NULL;
}

void poller_open(struct mux *mux)
{
	struct poller *p =
		zalloc(1, sizeof(*p) + mux->nr_jobs * sizeof(*p->line));

	mux->state = p;
	p->size = mux->nr_jobs;
	edge_open(mux);
	sem_init(&p->waiting, 0, 0);
	p->thread = spawn(poll_all, mux);
}

void poller_close(struct mux *mux)
{
	struct poller *p = mux->state;

	pthread_cancel(p->thread);
	pthread_join(p->thread, NULL);
	close(mux->epoll_fd);
	free(p);
}

int poller_turn(struct worker *worker)
{
	struct poller *p = worker->mux->state;
	struct timespec never = { .tv_sec = INT32_MAX };
	unsigned long head = p->head;
	struct job *job;

	if (sem_trywait(&p->waiting) &&
	    sem_clockwait(&p->waiting, CLOCK_MONOTONIC, &never))
		return 0;
	do {
		job = p->line[head % p->size];
	} while (!atomic_compare_exchange_weak(&p->head, &head, head + 1));
	handle_all(job);
	return 1;
}
