// SPDX-License-Identifier: MIT
/* The sources, and the one echo handler and client that every contender gets. */
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "jobs.h"

#define REQUESTS_PER_READ 16

struct request {
	uint64_t sequence;
	int64_t due_ns;
	int64_t service_ns; /* the handler sleeps this long, or if negative works */
	uint64_t pattern[5];
};

_Static_assert(sizeof(struct request) == REQUEST_SIZE, "no padding");

void request_serve(const void *request)
{
	int64_t ns = ((const struct request *)request)->service_ns;

	if (ns > 0) {
		sleep_until(now_ns() + ns);
	} else if (ns < 0) {
		/* The thread's own clock stands still while it is preempted. */
		int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) - ns;

		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
			;
	}
}

/* A short read has drained the socket, so this suits an edge trigger too. */
static void echo(struct job *job)
{
	struct request requests[REQUESTS_PER_READ];
	ssize_t size;

	do {
		size = recv(job->fd, requests, sizeof(requests), 0);
		if (size < 0 && errno == EAGAIN)
			return;
		must(size > 0 && size % sizeof(*requests) == 0);

		for (size_t i = 0; i < size / sizeof(*requests); i++) {
			request_serve(&requests[i]);
			must(send(job->fd, &requests[i], sizeof(*requests),
				  0) == sizeof(*requests));
		}
	} while (size == sizeof(requests));
}

struct job *jobs_open(int connections, int eventfds,
		      void (*handle)(struct job *job))
{
	struct job *jobs = zalloc(connections + eventfds, sizeof(*jobs)), *job;
	struct sockaddr_in address;
	int listener = listen_loopback(&address, 16);

	for (job = jobs; job < jobs + connections; job++) {
		job->handle = echo;
		job->client = socket(AF_INET, SOCK_STREAM, 0);
		must(!connect(job->client, (void *)&address, sizeof(address)));
		job->fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
		set_option(job->client, SOL_TCP, TCP_NODELAY, 1);
		set_option(job->fd, SOL_TCP, TCP_NODELAY, 1);
	}
	close(listener);

	for (; job < jobs + connections + eventfds; job++) {
		job->handle = handle;
		job->client = -1;
		job->fd = eventfd(0, EFD_NONBLOCK);
		if (job->fd < 0)
			err(1, "cannot open %d eventfds (see ulimit -n)",
			    eventfds);
	}
	return jobs;
}

void jobs_free(struct job *jobs, int count)
{
	for (int i = 0; i < count; i++) {
		if (jobs[i].missing)
			errx(1, "a reply was lost or doubled");
		close(jobs[i].fd);
		if (jobs[i].client >= 0)
			close(jobs[i].client);
	}
	free(jobs);
}

static struct request make_request(const struct job *job, uint64_t sequence,
				   int64_t due_ns, int64_t service_ns)
{
	uint64_t mix = (sequence ^ due_ns ^ service_ns) * 0x9e3779b97f4a7c15;

	return (struct request){
		sequence,
		due_ns,
		service_ns,
		{ mix, job->fd, ~mix, 1, mix },
	};
}

void request_fill(void *request, uint64_t sequence, int64_t service_ns)
{
	*(struct request *)request =
		make_request(&(struct job){}, sequence, 0, service_ns);
}

void request_check(const void *data)
{
	const struct request *reply = data;
	struct request expected;

	request_fill(&expected, reply->sequence, reply->service_ns);
	if (memcmp(reply, &expected, sizeof(expected)))
		errx(1, "wrong reply");
}

void request_send(struct job *job, int64_t due_ns, int64_t service_ns)
{
	struct request request =
		make_request(job, job->sent++, due_ns, service_ns);

	must(send(job->client, &request, sizeof(request), 0) ==
	     sizeof(request));
}

int64_t reply_receive(struct job *job)
{
	struct request reply, expected;

	must(recv(job->client, &reply, sizeof(reply), MSG_WAITALL) ==
	     sizeof(reply));
	job->missing += job->received - reply.sequence;
	expected = make_request(job,
				job->any_order ? reply.sequence : job->received,
				reply.due_ns, reply.service_ns);
	job->received++;
	if (memcmp(&reply, &expected, sizeof(reply)))
		errx(1, "wrong reply");
	return reply.due_ns;
}
