// SPDX-License-Identifier: MIT
/* messages: the engine against those who share connections, or nothing. */
#include "bench.h"
#include "meter.h"
#include "tail.h"

#define HOT_CONNECTIONS 16
#define HOT_REQUESTS 40000
#define HOT_LOAD 50
#define STEADY_CONNECTIONS 64
#define STEADY_DEPTH 16
#define STEADY_ROUNDS 40
#define STEADY_WORKERS 2
#define STEADY_WORK_NS 50000

static void measure_echoes(double totals[], double singles[], double *floor)
{
	static const enum contender_id ids[] = {
		ENGINE, ENGINE_EPOLL, MUXQ_AUTO, EPOLL_ONESHOT, IO_URING_RECV,
	};
	double added[ARRAY_SIZE(ids)][SLEEPING];
	double floors[SLEEPING];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		progress("echoes through %s", contenders[ids[i]].name);
		for (size_t c = 0; c < SLEEPING; c++) {
			struct echo_cost cost =
				echo_cost(ids[i], &echo_cases[c]);

			added[i][c] = cost.added;
			if (!i)
				floors[c] = cost.floor;
		}
		singles[ids[i]] = added[i][ONE_READY];
		totals[ids[i]] = floors[MANY_READY] + added[i][MANY_READY];
	}
	*floor = floors[MANY_READY];

	table(COLUMNS(CASE_COLUMNS), "Added to an echo, in %s", clock_unit());
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		row(contenders[ids[i]].name, added[i]);
	row("(the echo)", floors);
}

/* Each connection always has requests outstanding: a new one for each reply. */
static double steady_calls(enum contender_id id, int64_t work_ns)
{
	struct job *jobs = jobs_open(STEADY_CONNECTIONS, 0, NULL);
	struct mux *mux =
		mux_open(id, jobs, STEADY_CONNECTIONS, STEADY_WORKERS);
	double calls;

	workers_start(mux, 1, false);
	for (int round = 0; round <= STEADY_ROUNDS; round++) {
		for (int i = 0; i < STEADY_CONNECTIONS * STEADY_DEPTH; i++) {
			struct job *job = &jobs[i % STEADY_CONNECTIONS];

			if (round)
				reply_receive(job);
			if (round < STEADY_ROUNDS)
				request_send(job, 0, -work_ns);
		}
	}
	calls = mux_calls_per_event(mux);
	mux_close(mux);
	return calls;
}

void bench_messages(void)
{
	static const enum contender_id hot_ids[] = {
		ENGINE, ENGINE_THREAD, ENGINE_EPOLL, EPOLL_ONESHOT, USER_QUEUE,
	};
	double hot[NR_IDS][NR_TAIL_FIGURES];
	double totals[NR_IDS], singles[NR_IDS], calls[NR_IDS][2], floor;

	measure_echoes(totals, singles, &floor);

	table(COLUMNS("no work", "50 us of work"),
	      "Workers' system calls for a message, under steady load");
	for (int id = ENGINE; id <= ENGINE_THREAD; id++) {
		calls[id][0] = steady_calls(id, 0);
		calls[id][1] = steady_calls(id, STEADY_WORK_NS);
		row(contenders[id].name, calls[id]);
	}

	for (size_t i = 0; i < ARRAY_SIZE(hot_ids); i++) {
		progress("16 connections on %s", contenders[hot_ids[i]].name);
		tail_measure(hot_ids[i], HOT_CONNECTIONS, HOT_LOAD,
			     HOT_REQUESTS, hot[hot_ids[i]]);
	}
	table(TAIL_COLUMNS, "Latency on 16 connections at half load");
	for (size_t i = 0; i < ARRAY_SIZE(hot_ids); i++)
		row(contenders[hot_ids[i]].name, hot[hot_ids[i]]);

	result("total_vs_floor", totals[ENGINE] / floor);
	result("total_vs_io_uring", totals[ENGINE] / totals[IO_URING_RECV]);
	result("batch1_vs_io_uring", singles[ENGINE] / singles[IO_URING_RECV]);
	result("syscalls_per_message", calls[ENGINE_THREAD][1]);
	result("hot_p99_vs_oneshot",
	       hot[ENGINE][P99] / hot[EPOLL_ONESHOT][P99]);
	result("hot_p99_vs_user_queue",
	       hot[ENGINE][P99] / hot[USER_QUEUE][P99]);
	result("hot_cpu_vs_user_queue",
	       hot[ENGINE][TAIL_CPU_US] / hot[USER_QUEUE][TAIL_CPU_US]);
}
