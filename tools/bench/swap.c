// SPDX-License-Identifier: MIT
/*
 * swap: four jobs alternate on two machines of one CPU, and each streams from one
 * to the other. The receive buffers are swapped between them, or split four ways.
 * The machines' clocks must agree.
 */
#include <errno.h>
#include <fcntl.h>
#include <muxq_rdma.h>
#include <muxq_sched_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"
#include "link.h"
#include "rounds.h"
#include "services.h"

#define PARAMETERS "/sys/module/muxq_rdma/parameters/"
#define FIGURES "/sys/class/misc/muxq_rdma/pool/"
#define JOBS 4
#define BUFFERS 8
/* Enough for the whole window of every job, so that the buffers limit nothing. */
#define AMPLE 64
#define PAIRS 15
#define WARM_UP_NS (400 * MS)
/* A whole number of cycles. */
#define RUN_NS (1600 * MS)
#define MESSAGE_SIZE (32 << 10)
#define DEPTH 4

enum {
	MB_A_SECOND,
	LEAST_SHARE,
	RECALLS,
	REPLACED
};

struct streamer {
	struct service service; /* first; it counts what was received */
	int fd;
	muxq_source source;
	char *memory;
	uint64_t sent;
};

static atomic_bool measuring;

/* Connections go some time after their queues, and until then this is refused. */
static void set_parameter(const char *path, long value)
{
	int fd = open(path, O_WRONLY);

	while (dprintf(fd, "%ld", value) < 0) {
		must(errno == EBUSY);
		sleep_until(now_ns() + 10 * MS);
	}
	close(fd);
}

static void set_gangs(uint32_t flags)
{
	for (int i = 0; i < JOBS; i++) {
		struct muxq_gang_config config = { .slot = i, .flags = flags };

		sprintf(config.name, "swap%d", i);
		administer(MUXQ_IOC_SET_GANG, &config);
	}
}

static void send_next(struct streamer *job, int place)
{
	struct iovec part = { job->memory + place * MESSAGE_SIZE,
			      MESSAGE_SIZE };

	*(uint64_t *)part.iov_base = job->sent++;
	must(!muxq_send(job->service.queue, job->source, &part, 1,
			MUXQ_NOTIFY | MUXQ_MORE, place));
}

static unsigned int stream(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	struct streamer *job = arg;

	must(!event->error || !measuring);
	if (event->events == MUXQ_MESSAGE)
		must(*(uint64_t *)event->data == (uint64_t)job->service.done++);
	else if (event->events == MUXQ_SENT && !event->error)
		send_next(job, event->value);
	must(!muxq_finish(q, event, MUXQ_MORE));
	return 0;
}

/* The machine that leads receives. */
static void job_open(struct streamer *job, int number, int listener,
		     const struct sockaddr_storage *address)
{
	char gang[16];
	struct muxq_opts opts = { sizeof(opts), .backend = MUXQ_BACKEND_KERNEL,
				  .gang = gang };
	struct muxq_attach_opts attach = { sizeof(attach),
					   .framing = MUXQ_FRAMING_FIXED,
					   .sharing = MUXQ_ANY_ORDER,
					   .length = MESSAGE_SIZE };

	sprintf(gang, "swap%d", number);
	job->service = (struct service){ stream, .workers = 1 };
	must(!muxq_open(&job->service.queue, &opts) &&
	     !muxq_engine_start(job->service.queue, NULL));
	if (link_leads()) {
		must(poll(&(struct pollfd){ listener, POLLIN, 0 }, 1, 10000) ==
		     1);
		job->fd = muxq_rdma_accept(listener, NULL);
	} else {
		job->fd = muxq_rdma_connect(address, 1);
	}
	must(!muxq_attach(job->service.queue, job->fd, &attach, 0,
			  &job->source));
	job->memory = zalloc(DEPTH, MESSAGE_SIZE);
	must(!muxq_register(job->service.queue, job->memory,
			    DEPTH * MESSAGE_SIZE));
}

static void jobs_start(struct streamer *jobs, int link)
{
	struct sockaddr_storage address = {};
	struct sockaddr_in *in = (void *)&address;
	int listener = -1;
	uint16_t port;

	*in = link_address(0);
	in->sin_port = 0;
	if (link_leads())
		must((listener = muxq_rdma_listen(&address)) >= 0);
	port = link_swap(link, in->sin_port);
	in->sin_port = port;
	for (int i = 0; i < JOBS; i++) {
		job_open(&jobs[i], i, listener, &address);
		link_swap(link, 0);
	}
	if (link_leads())
		close(listener);

	measuring = true;
	for (int i = 0; i < JOBS; i++) {
		for (int place = 0; !link_leads() && place < DEPTH; place++)
			send_next(&jobs[i], place);
		service_start(&jobs[i].service);
	}
}

static void jobs_stop(struct streamer *jobs, int link)
{
	measuring = false;
	link_swap(link, 0);
	for (int i = 0; i < JOBS; i++) {
		service_stop(&jobs[i].service);
		close(jobs[i].fd);
		free(jobs[i].memory);
	}
}

static void measure(struct streamer *jobs, double *figures)
{
	long recalls = read_key(FIGURES "recalls", "");
	long replaced = read_key(FIGURES "replaced", "");
	double counts[JOBS], total = 0, seconds;
	int64_t start = now_ns();

	for (int i = 0; i < JOBS; i++)
		counts[i] = jobs[i].service.done;
	sleep_until(start + RUN_NS);
	for (int i = 0; i < JOBS; i++) {
		counts[i] = jobs[i].service.done - counts[i];
		total += counts[i];
	}
	seconds = (double)(now_ns() - start) / SECOND;
	figures[MB_A_SECOND] = total * MESSAGE_SIZE / 1e6 / seconds;
	figures[LEAST_SHARE] = quantile(counts, JOBS, 0) * JOBS / total;
	figures[RECALLS] =
		(read_key(FIGURES "recalls", "") - recalls) / seconds;
	figures[REPLACED] =
		(read_key(FIGURES "replaced", "") - replaced) / seconds;
}

static void run(int link, int buffers, int parts, double *figures)
{
	struct streamer jobs[JOBS] = {};

	set_parameter(PARAMETERS "pool_buffers", buffers);
	set_parameter(PARAMETERS "pool_parts", parts);
	jobs_start(jobs, link);
	sleep_until(now_ns() + WARM_UP_NS);
	if (link_leads())
		measure(jobs, figures);
	link_swap(link, 0);
	jobs_stop(jobs, link);
}

static void compare(int link, int slot_ms, const char *key)
{
	struct rounds swapped = {}, split = {}, ample = {};
	struct muxq_slots_config slots = { .count = JOBS,
					   .length_us = slot_ms * 1000 };

	administer(MUXQ_IOC_SET_SLOTS, &slots);
	for (int pair = 0; pair < PAIRS; pair++) {
		run(link, BUFFERS, 1, next_round(&swapped));
		run(link, BUFFERS, JOBS, next_round(&split));
		run(link, AMPLE, JOBS, next_round(&ample));
		if (link_leads())
			progress("%d ms slots, pair %d of %d: %.2f", slot_ms,
				 pair + 1, PAIRS,
				 swapped.figures[pair][MB_A_SECOND] /
					 split.figures[pair][MB_A_SECOND]);
	}
	if (!link_leads())
		return;

	table(COLUMNS("MB a second", "slowest job's share of fair",
		      "recalls a second", "replaced a second"),
	      "Four streaming jobs on %d buffers, %d ms slots", BUFFERS,
	      slot_ms);
	median_row("swapped", &swapped);
	median_row("split four ways", &split);
	median_row("16 buffers for each job", &ample);
	result(key, median_ratio(&swapped, &split, MB_A_SECOND));
}

void bench_swap(void)
{
	long buffers = read_key(PARAMETERS "pool_buffers", "");
	long parts = read_key(PARAMETERS "pool_parts", "");
	struct muxq_slots_config slots = { .count = MUXQ_SLOTS_DEFAULT,
					   .length_us = MUXQ_SLOT_DEFAULT_US };
	int link = link_open(0);

	set_gangs(0);
	compare(link, 100, "bandwidth_vs_partitioned");
	compare(link, 10, "bandwidth_vs_partitioned_10ms");

	set_parameter(PARAMETERS "pool_buffers", buffers);
	set_parameter(PARAMETERS "pool_parts", parts);
	administer(MUXQ_IOC_SET_SLOTS, &slots);
	set_gangs(MUXQ_GANG_REMOVE);
}
