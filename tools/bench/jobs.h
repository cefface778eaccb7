/* SPDX-License-Identifier: MIT */
#ifndef BENCH_JOBS_H
#define BENCH_JOBS_H

#include "util.h"

#define REQUEST_SIZE 64
/* The most events that one wait takes. */
#define MAX_BATCH 64

/* A source, and what to do when it is ready. */
struct job {
	int fd;
	/* Unhandled, where edges from a shared epoll may overlap. */
	atomic_int wakeups;
	void (*handle)(struct job *job);
	/* For a connection: its other end, and the requests so far. */
	int client;
	uint64_t sent, received;
	bool any_order; /* of its replies, */
	uint64_t missing; /* so the numbers that are due are summed here */
};

/* So many connections, which echo, and after them so many eventfds with @handle. */
struct job *jobs_open(int connections, int eventfds,
		      void (*handle)(struct job *job));
void jobs_free(struct job *jobs, int count);

/* Does the work of a request, which is then its own reply. */
void request_serve(const void *request);
/* For other transports than TCP. A negative @service_ns is spent working. */
void request_fill(void *request, uint64_t sequence, int64_t service_ns);
void request_check(const void *reply);
void request_send(struct job *job, int64_t due_ns, int64_t service_ns);
/* Waits for the next reply and checks it. Returns when its request was due. */
int64_t reply_receive(struct job *job);

#endif
