// SPDX-License-Identifier: MIT
/* cost: what each contender adds to a 64-byte TCP echo. */
#include <math.h>
#include <muxq.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "bench.h"

#define BACKLOG 4096
#define REQUEUED 64
#define BACKLOG_WORKERS 4
#define BACKLOG_EVENTS 200000

enum {
	ONE,
	MANY,
	SINGLY,
	SLEEPING,
	NR_CASES
};

static const struct echo_case cases[NR_CASES] = {
	[ONE] = { now_ns, ECHOES, .ready = 1, .batch = MAX_BATCH },
	[MANY] = { now_ns, ECHOES, .ready = 32, .batch = MAX_BATCH },
	[SINGLY] = { now_ns, ECHOES, .ready = 32, .batch = 1 },
	[SLEEPING] = { now_ns, ECHOES, .ready = 1, .batch = MAX_BATCH,
		       .sleeping = true },
};

static const char *const case_names[] = {
	"1 ready", "32 ready", "32 ready, 1 a call", "sleeping", NULL,
};

static atomic_long backlog_events;

/* The wake-up comes during the claim, so every release has to requeue. */
static void stay_ready(struct job *job)
{
	eventfd_t count;

	must(!eventfd_read(job->fd, &count) && count == 1);
	must(!eventfd_write(job->fd, 1));
	backlog_events++;
}

/* More sources than the event ring holds, all of them always ready. */
static double backlog_calls(enum contender_id id)
{
	struct job *jobs = zalloc(BACKLOG, sizeof(*jobs));
	double figures[1 + NR_SERVERS];
	struct worker *workers;
	struct mux *mux;

	eventfds_open(jobs, BACKLOG, stay_ready);
	mux = mux_open(id, jobs, BACKLOG, BACKLOG_WORKERS);
	for (int i = 0; i < BACKLOG; i++)
		must(!eventfd_write(jobs[i].fd, 1));

	backlog_events = 0;
	workers = workers_start(mux, 1, false);
	while (backlog_events < BACKLOG_EVENTS)
		sleep_until(now_ns() + 10 * MS);
	workers_stop(workers);

	figures[0] = mux_calls_per_event(mux);
	mux_shares(mux, figures + 1);
	row(contenders[id].name, figures);
	mux_close(mux);
	jobs_free(jobs, BACKLOG);
	return figures[0];
}

static unsigned int again;

static unsigned int count_and_requeue(struct muxq *q,
				      const struct muxq_event *event, void *arg)
{
	if (++backlog_events == BACKLOG_EVENTS)
		muxq_stop(q);
	return again;
}

/* A few sources that are always ready keep one worker busy, and the others asleep. */
static double requeue_calls(uint32_t level)
{
	struct muxq_run_opts pool = { sizeof(pool), count_and_requeue,
				      .workers = BACKLOG_WORKERS };
	struct mux *mux = mux_open(MUXQ_AUTO, NULL, 0, BACKLOG_WORKERS);
	struct job *jobs = zalloc(REQUEUED, sizeof(*jobs));
	double figures[1 + NR_SERVERS];

	eventfds_open(jobs, REQUEUED, NULL);
	for (int i = 0; i < REQUEUED; i++) {
		must(!muxq_add(mux->queue, jobs[i].fd, POLLIN | level, 0,
			       NULL));
		must(!eventfd_write(jobs[i].fd, 1));
	}
	again = level ? 0 : MUXQ_AGAIN;
	backlog_events = 0;
	must(!muxq_run(mux->queue, &pool));

	figures[0] = mux_calls_per_event(mux);
	mux_shares(mux, figures + 1);
	row(level ? "MUXQ_LEVEL" : "MUXQ_AGAIN", figures);
	mux_close(mux);
	jobs_free(jobs, REQUEUED);
	return figures[0];
}

static void print_shares(struct echo_cost costs[][NR_CASES],
			 enum contender_id id)
{
	static const char *const columns[] = { SHARE_COLUMNS, NULL };
	char title[64];

	sprintf(title, "Who published the events of %s", contenders[id].name);
	table(title, columns);
	for (int c = 0; c < NR_CASES; c++)
		row(c == SINGLY ? "1 a call" : case_names[c],
		    costs[id][c].shares);
}

void bench_cost(void)
{
	static const char *const backlog_columns[] = { "calls an event",
						       SHARE_COLUMNS, NULL };
	double floors[NR_CASES], added[NR_CONTENDERS][NR_CASES], calls,
		requeues;
	struct echo_cost costs[NR_CONTENDERS][NR_CASES];
	const double *muxq = added[MUXQ_AUTO];
	char title[64];

	for (int c = 0; c < NR_CASES; c++) {
		progress("%s", case_names[c]);
		for (int id = 0; id < NR_CONTENDERS; id++) {
			costs[id][c] = echo_cost(id, &cases[c]);
			added[id][c] = costs[id][c].added;
		}
		floors[c] = costs[MUXQ_AUTO][c].floor;
	}

	sprintf(title, "Added to an echo, in %s", clock_unit());
	table(title, case_names);
	for (int id = 0; id < NR_CONTENDERS; id++)
		row(contenders[id].name, added[id]);
	row("(the echo)", floors);
	print_shares(costs, MUXQ_AUTO);
	print_shares(costs, MUXQ_ALWAYS);

	table("System calls under a backlog", backlog_columns);
	calls = backlog_calls(MUXQ_AUTO);
	backlog_calls(MUXQ_ALWAYS);
	requeues = fmax(requeue_calls(MUXQ_LEVEL), requeue_calls(0));

	result("batch32_vs_oneshot", muxq[MANY] / added[EPOLL_ONESHOT][MANY]);
	result("batch32_vs_io_uring", muxq[MANY] / added[IO_URING][MANY]);
	result("batch1_vs_oneshot", muxq[ONE] / added[EPOLL_ONESHOT][ONE]);
	result("batch1_vs_io_uring", muxq[ONE] / added[IO_URING][ONE]);
	result("sleeping_vs_oneshot",
	       muxq[SLEEPING] / added[EPOLL_ONESHOT][SLEEPING]);
	result("sleeping_vs_io_uring",
	       muxq[SLEEPING] / added[IO_URING][SLEEPING]);
	result("syscalls_per_event", calls);
	result("requeue_syscalls_per_event", requeues);
}
