// SPDX-License-Identifier: MIT
/* cost: what each contender adds to a 64-byte TCP echo. */
#include <math.h>
#include <muxq.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "bench.h"
#include "meter.h"

#define BACKLOG 4096
#define REQUEUED 64
#define BACKLOG_WORKERS 4
#define BACKLOG_EVENTS 200000

static const char *const case_names[] = { CASE_COLUMNS, "sleeping", NULL };

static atomic_long backlog_events;

/* The wake-up comes during the claim, so every release has to requeue. */
static void stay_ready(struct job *job)
{
	eventfd_t count;

	must(!eventfd_read(job->fd, &count) && count == 1);
	must(!eventfd_write(job->fd, 1));
	backlog_events++;
}

/* Prints a row, closes @mux, and returns its system calls for each event. */
static double report_calls(const char *name, struct mux *mux)
{
	double figures[1 + NR_SERVERS] = { mux_calls_per_event(mux) };

	mux_shares(mux, figures + 1);
	row(name, figures);
	mux_close(mux);
	return figures[0];
}

/* More sources than the event ring holds, all of them always ready. */
static double backlog_calls(enum contender_id id)
{
	struct job *jobs = jobs_open(0, BACKLOG, stay_ready);
	struct mux *mux = mux_open(id, jobs, BACKLOG, BACKLOG_WORKERS);

	for (int i = 0; i < BACKLOG; i++)
		must(!eventfd_write(jobs[i].fd, 1));

	backlog_events = 0;
	workers_start(mux, 1, false);
	while (backlog_events < BACKLOG_EVENTS)
		sleep_until(now_ns() + 10 * MS);
	workers_stop(mux);
	return report_calls(contenders[id].name, mux);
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
	struct muxq_run_opts opts = { sizeof(opts), count_and_requeue,
				      .workers = BACKLOG_WORKERS };
	struct mux *mux = mux_open(MUXQ_AUTO, NULL, 0, BACKLOG_WORKERS);
	struct job *jobs = jobs_open(0, REQUEUED, NULL);
	double calls;

	for (int i = 0; i < REQUEUED; i++) {
		must(!muxq_add(mux->queue, jobs[i].fd, POLLIN | level, 0,
			       NULL));
		must(!eventfd_write(jobs[i].fd, 1));
	}
	again = level ? 0 : MUXQ_AGAIN;
	backlog_events = 0;
	must(!muxq_run(mux->queue, &opts));
	calls = report_calls(level ? "MUXQ_LEVEL" : "MUXQ_AGAIN", mux);
	jobs_free(jobs, REQUEUED);
	return calls;
}

static void print_shares(struct echo_cost costs[][NR_CASES],
			 enum contender_id id)
{
	table(COLUMNS(SHARE_COLUMNS), "Who published the events of %s",
	      contenders[id].name);
	for (int c = 0; c < NR_CASES; c++)
		row(c == ONE_A_CALL ? "1 a call" : case_names[c],
		    costs[id][c].shares);
}

void bench_cost(void)
{
	double floors[NR_CASES], added[NR_CONTENDERS][NR_CASES], calls,
		requeues;
	struct echo_cost costs[NR_CONTENDERS][NR_CASES];
	const double *muxq = added[MUXQ_AUTO];

	for (int c = 0; c < NR_CASES; c++) {
		progress("%s", case_names[c]);
		for (int id = 0; id < NR_CONTENDERS; id++) {
			costs[id][c] = echo_cost(id, &echo_cases[c]);
			added[id][c] = costs[id][c].added;
		}
		floors[c] = costs[MUXQ_AUTO][c].floor;
	}

	table(case_names, "Added to an echo, in %s", clock_unit());
	for (int id = 0; id < NR_CONTENDERS; id++)
		row(contenders[id].name, added[id]);
	row("(the echo)", floors);
	print_shares(costs, MUXQ_AUTO);
	print_shares(costs, MUXQ_ALWAYS);

	table(COLUMNS("calls an event", SHARE_COLUMNS),
	      "System calls under a backlog");
	calls = backlog_calls(MUXQ_AUTO);
	backlog_calls(MUXQ_ALWAYS);
	requeues = fmax(requeue_calls(MUXQ_LEVEL), requeue_calls(0));

	result("batch32_vs_oneshot",
	       muxq[MANY_READY] / added[EPOLL_ONESHOT][MANY_READY]);
	result("batch32_vs_io_uring",
	       muxq[MANY_READY] / added[IO_URING][MANY_READY]);
	result("batch1_vs_oneshot",
	       muxq[ONE_READY] / added[EPOLL_ONESHOT][ONE_READY]);
	result("batch1_vs_io_uring",
	       muxq[ONE_READY] / added[IO_URING][ONE_READY]);
	result("sleeping_vs_oneshot",
	       muxq[SLEEPING] / added[EPOLL_ONESHOT][SLEEPING]);
	result("sleeping_vs_io_uring",
	       muxq[SLEEPING] / added[IO_URING][SLEEPING]);
	result("syscalls_per_event", calls);
	result("requeue_syscalls_per_event", requeues);
}
