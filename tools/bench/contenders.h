/* SPDX-License-Identifier: MIT */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "jobs.h"

/* One way to hand ready jobs to workers. */
struct mux {
	const struct contender *contender;
	struct job *jobs;
	int nr_jobs;
	int nr_workers;
	struct worker *workers; /* while they run */
	struct muxq *queue; /* if it is a muxq */
	int epoll_fd; /* if it is a shared epoll */
	void *state; /* the contender's own */
	atomic_bool stopping;
};

struct worker {
	struct mux *mux;
	int number;
	unsigned int batch;
	bool pinned;
	pthread_t thread;
	int epoll_fd;
	struct io_uring *ring;
	void *state; /* the contender's own */
};

struct contender {
	const char *name;
	/* Any worker may take any job. Otherwise each has a share of them. */
	bool shared;
	int backend, policy, engine_threads, patience_ns; /* for a muxq */
	void (*open)(struct mux *mux);
	void (*close)(struct mux *mux);
	/* In the worker's own thread. */
	void (*attach)(struct worker *worker);
	void (*detach)(struct worker *worker);
	/* Waits once, handles up to a batch of jobs, and returns how many. */
	int (*serve)(struct worker *worker);
	/* If set, sends the replies that would go with the next wait. */
	void (*flush)(struct worker *worker);
};

enum contender_id {
	MUXQ_AUTO,
	MUXQ_ALWAYS,
	MUXQ_EPOLL,
	EPOLL_ONESHOT,
	EPOLL_EDGE,
	EPOLL_POLLER,
	EPOLL_SHARDED,
	IO_URING,
	NR_CONTENDERS,

	/* These do the receiving and sending too, so they need connections. */
	ENGINE = NR_CONTENDERS,
	ENGINE_THREAD,
	ENGINE_EPOLL,
	IO_URING_RECV,
	USER_QUEUE,

	/* Shows what the patience timer costs. */
	MUXQ_PATIENT,
	NR_IDS,
};

extern const struct contender contenders[NR_IDS];

#endif
