// SPDX-License-Identifier: MIT
/* tail: latency when a few requests are slow, open-loop, at several loads. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "bench.h"
#include "rounds.h"
#include "tail.h"

#define CONNECTIONS 1000
#define WORKERS 8
#define FAST_NS (MS / 2)
#define SLOW_NS (50 * MS)
#define SLOW_ONE_IN 200
#define MEAN_NS (FAST_NS + (SLOW_NS - FAST_NS) / SLOW_ONE_IN)
#define HEADLINE_LOAD 50
#define HEADLINE_REQUESTS 60000
#define CURVE_REQUESTS 20000
#define COMPUTING_REQUESTS 5000
#define COMPUTING_ROUNDS 5

struct run {
	struct job *jobs;
	int epoll_fd;
	int connections, requests;
	int workers;
	double mean_gap_ns;
	bool computes; /* a handler does, where otherwise it sleeps */
	double *latencies_ms;
};

static void *collect(void *arg)
{
	struct epoll_event events[MAX_BATCH];
	struct run *run = arg;

	for (int done = 0; done < run->requests;) {
		int count = epoll_wait(run->epoll_fd, events, MAX_BATCH, 60000);

		must(count > 0);
		for (int i = 0; i < count; i++) {
			int64_t due = reply_receive(events[i].data.ptr);

			run->latencies_ms[done++] =
				(double)(now_ns() - due) / MS;
		}
	}
	return NULL;
}

/* Poisson arrivals, from the same seed for every contender. */
static void generate(struct run *run)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int64_t due = now_ns();

	for (int i = 0; i < run->requests; i++) {
		struct job *job = &run->jobs[nrand48(seed) % run->connections];
		bool slow = erand48(seed) * SLOW_ONE_IN < 1;

		due -= run->mean_gap_ns * log(1 - erand48(seed));
		sleep_until(due);
		request_send(job, due,
			     (slow ? SLOW_NS : FAST_NS) *
				     (run->computes ? -1 : 1));
	}
}

static void measure(enum contender_id id, struct run run, double *figures)
{
	int connections = run.connections, requests = run.requests;
	pthread_t collector;
	struct mux *mux;
	int64_t busy;

	run.jobs = jobs_open(connections, 0, NULL);
	run.epoll_fd = epoll_create1(0);
	run.latencies_ms = zalloc(requests, sizeof(double));
	for (int i = 0; i < connections; i++) {
		struct epoll_event event = { EPOLLIN, { .ptr = &run.jobs[i] } };

		must(!epoll_ctl(run.epoll_fd, EPOLL_CTL_ADD, run.jobs[i].client,
				&event));
	}
	mux = mux_open(id, run.jobs, connections, run.workers);
	workers_start(mux, contenders[id].shared ? 1 : MAX_BATCH,
		      run.computes && run.workers == usable_cpus());
	settle();

	busy = busy_ns();
	collector = spawn(collect, &run);
	generate(&run);
	pthread_join(collector, NULL);
	figures[TAIL_CPU_US] = (busy_ns() - busy) / 1e3 / requests;
	figures[P50] = quantile(run.latencies_ms, requests, 0.5);
	figures[P99] = quantile(run.latencies_ms, requests, 0.99);
	figures[P999] = quantile(run.latencies_ms, requests, 0.999);
	mux_shares(mux, &figures[TAIL_SHARES]);

	mux_close(mux);
	close(run.epoll_fd);
	free(run.latencies_ms);
}

void tail_measure(enum contender_id id, int connections, int load_percent,
		  int requests, double figures[NR_TAIL_FIGURES])
{
	struct run run = {
		.connections = connections,
		.requests = requests,
		.workers = WORKERS,
		.mean_gap_ns = 100.0 * MEAN_NS / WORKERS / load_percent,
	};

	measure(id, run, figures);
}

static void measure_computing(enum contender_id id, double mean_gap_ns,
			      double *figures)
{
	struct run run = {
		.connections = CONNECTIONS,
		.requests = COMPUTING_REQUESTS,
		.workers = contenders[id].shared ? WORKERS : usable_cpus(),
		.mean_gap_ns = mean_gap_ns,
		.computes = true,
	};

	measure(id, run, figures);
}

/* A round is long, so this leaves out those that add nothing to the sleeping table. */
static int next_computing(int id)
{
	return id == MUXQ_AUTO ? EPOLL_EDGE : id + 1;
}

/* Timed. The load keeps the CPUs half busy under a thread for each, clients and all. */
void bench_computing(void)
{
	static struct rounds rounds[NR_CONTENDERS];
	double trial[NR_TAIL_FIGURES];
	double gap_ns = 4.0 * MEAN_NS / usable_cpus();

	measure_computing(EPOLL_SHARDED, gap_ns, trial);
	gap_ns = trial[TAIL_CPU_US] * 1e3 * 100 / HEADLINE_LOAD / usable_cpus();
	for (int round = 0; round < COMPUTING_ROUNDS; round++) {
		progress("round %d of %d", round + 1, COMPUTING_ROUNDS);
		for (int id = 0; id < NR_CONTENDERS; id = next_computing(id))
			measure_computing(id, gap_ns, next_round(&rounds[id]));
	}

	table(TAIL_COLUMNS, "Latency at half load, with handlers that compute");
	for (int id = 0; id < NR_CONTENDERS; id = next_computing(id))
		median_row(contenders[id].name, &rounds[id]);
	result("computing_p99_vs_sharded",
	       median(&rounds[MUXQ_AUTO], P99) /
		       fmin(median(&rounds[EPOLL_SHARDED], P99),
			    median(&rounds[IO_URING], P99)));
}

/* Also writes the curve to $MUXQ_BENCH_CURVE, if that is set, for tail.gnuplot. */
void bench_tail(void)
{
	static const char *const load_names[] = { "10%", "30%", "50%",
						  "70%", "85%", NULL };
	double headline[NR_CONTENDERS][NR_TAIL_FIGURES];
	double curve[NR_CONTENDERS][ARRAY_SIZE(load_names)];
	FILE *file = fopen(getenv("MUXQ_BENCH_CURVE") ?: "/dev/null", "we");

	must(file);
	for (int id = 0; id < NR_CONTENDERS; id++) {
		fprintf(file, "\"%s\"\n", contenders[id].name);
		for (int i = 0; load_names[i]; i++) {
			double other[ARRAY_SIZE(*headline)];
			int load = atoi(load_names[i]);
			bool is_headline = load == HEADLINE_LOAD;
			double *figures = is_headline ? headline[id] : other;

			progress("%s at %d%% load", contenders[id].name, load);
			tail_measure(id, CONNECTIONS, load,
				     is_headline ? HEADLINE_REQUESTS :
						   CURVE_REQUESTS,
				     figures);
			curve[id][i] = figures[P99];
			fprintf(file, "%d %f\n", load, figures[P99]);
		}
		fputs("\n\n", file);
	}
	must(!fclose(file));

	table(TAIL_COLUMNS, "Latency at half load");
	for (int id = 0; id < NR_CONTENDERS; id++)
		row(contenders[id].name, headline[id]);
	table(load_names, "p99 in ms, by load");
	for (int id = 0; id < NR_CONTENDERS; id++)
		row(contenders[id].name, curve[id]);

	result("p99_vs_sharded",
	       headline[MUXQ_AUTO][P99] / fmin(headline[EPOLL_SHARDED][P99],
					       headline[IO_URING][P99]));
	result("p99_vs_oneshot",
	       headline[MUXQ_AUTO][P99] / headline[EPOLL_ONESHOT][P99]);
}
