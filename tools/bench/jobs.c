// SPDX-License-Identifier: MIT
/* The sources, and the one echo handler and client that every contender gets. */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define REQUESTS_PER_READ 16

struct request {
	uint64_t sequence;
	int64_t due_ns;
	int64_t service_ns; /* the handler sleeps this long, or if negative works */
	uint64_t pattern[5];
};

_Static_assert(sizeof(struct request) == REQUEST_SIZE, "no padding");

/* By the thread's own clock, which stands still while it is preempted. */
static void work_for(int64_t ns)
{
	struct timespec now;
	int64_t end = 0, used;

	do {
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
		used = now.tv_sec * SECOND + now.tv_nsec;
		end = end ?: used + ns;
	} while (used < end);
}

void request_serve(const void *request)
{
	int64_t ns = ((const struct request *)request)->service_ns;

	if (!ns)
		return;
	if (ns > 0)
		sleep_until(now_ns() + ns);
	else
		work_for(-ns);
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

static void no_delay(int fd)
{
	int on = 1;

	must(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
}

void connections_open(struct job *jobs, int count)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	must(!bind(listener, (void *)&address, size) && !listen(listener, 16));
	must(!getsockname(listener, (void *)&address, &size));

	for (struct job *job = jobs; job < jobs + count; job++) {
		job->handle = echo;
		job->client = socket(AF_INET, SOCK_STREAM, 0);
		must(!connect(job->client, (void *)&address, size));
		job->fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
		no_delay(job->client);
		no_delay(job->fd);
	}
	close(listener);
}

void eventfds_open(struct job *jobs, int count, void (*handle)(struct job *job))
{
	for (struct job *job = jobs; job < jobs + count; job++) {
		job->handle = handle;
		job->client = -1;
		job->fd = eventfd(0, EFD_NONBLOCK);
		if (job->fd < 0)
			err(1, "cannot open %d eventfds (see ulimit -n)",
			    count);
	}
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
