// SPDX-License-Identifier: MIT
/* scale: what sources cost while they are idle. */
#include <err.h>
#include <math.h>
#include <muxq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "bench.h"
#include "meter.h"

#define FEW 1000
#define MANY 100000
#define TIMERS 1000000
#define IDLE_WORKERS 4
#define IDLE_SECONDS 10

enum {
	AMONG_FEW,
	AMONG_MANY,
	BYTES,
	ADD,
	IDLE_WAKEUPS,
	NR_COLUMNS
};

/* The cgroup's kernel memory, which includes the mapping, and user memory. */
static long memory_in_use(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[256], path[512];

	do {
		if (!file || !fgets(line, sizeof(line), file))
			errx(1, "this needs version 2 of the memory cgroup");
	} while (strncmp(line, "0::", 3));
	fclose(file);
	line[strcspn(line, "\n")] = '\0';
	sprintf(path, "/sys/fs/cgroup%s/memory.stat", line + 3);
	return read_key(path, "kernel ") + read_key(path, "anon ");
}

/* Those of the workers, by the scheduler's count, and those of the muxers. */
static double wakeups(const struct mux *mux)
{
	struct rusage all, own;
	double muxers = mux_figure(mux, "muxer_wakeups");

	must(!getrusage(RUSAGE_SELF, &all) && !getrusage(RUSAGE_THREAD, &own));
	return all.ru_nvcsw - own.ru_nvcsw + (isnan(muxers) ? 0 : muxers);
}

static void measure_idle(enum contender_id id, double *figures)
{
	struct job *jobs = jobs_open(0, MANY, NULL);
	struct mux *mux;
	int64_t start;
	double before;

	settle();
	before = memory_in_use();
	start = now_ns();
	mux = mux_open(id, jobs, MANY, IDLE_WORKERS);
	workers_start(mux, 1, false);
	figures[ADD] = (double)(now_ns() - start) / MANY;
	settle();
	figures[BYTES] = (memory_in_use() - before) / MANY;

	before = wakeups(mux);
	sleep_until(now_ns() + IDLE_SECONDS * SECOND);
	figures[IDLE_WAKEUPS] = (wakeups(mux) - before) / IDLE_SECONDS;
	mux_close(mux);
}

/* In a random order, and none is due before all have been added. */
static void measure_timers(enum contender_id id)
{
	struct mux *mux = mux_open(id, NULL, 0, 1);
	double figures[2];
	int64_t start;

	settle();
	figures[0] = memory_in_use();
	start = now_ns();
	for (int i = 0; i < TIMERS; i++)
		must(!muxq_timer_add(mux->queue, 1000 * SECOND + random(), 0, i,
				     NULL));
	figures[1] = (double)(now_ns() - start) / TIMERS;
	figures[0] = (memory_in_use() - figures[0]) / TIMERS;
	row(contenders[id].name, figures);
	mux_close(mux);
}

void bench_scale(void)
{
	struct echo_case c = { ECHOES, .ready = 1, .batch = 1 };
	double figures[NR_CONTENDERS][NR_COLUMNS];
	const double *muxq = figures[MUXQ_AUTO];

	for (int column = AMONG_FEW; column <= AMONG_MANY; column++) {
		c.idle = column == AMONG_FEW ? FEW : MANY;
		for (int id = 0; id < NR_CONTENDERS; id++) {
			progress("%s among %d", contenders[id].name, c.idle);
			figures[id][column] = echo_cost(id, &c).added;
		}
	}
	for (int id = 0; id < NR_CONTENDERS; id++) {
		progress("%s when idle", contenders[id].name);
		measure_idle(id, figures[id]);
	}

	table(COLUMNS("event among 1,000", "among 100,000", "bytes a source",
		      "an add", "idle wake-ups/s"),
	      "Idle sources, with costs in %s", clock_unit());
	for (int id = 0; id < NR_CONTENDERS; id++)
		row(contenders[id].name, figures[id]);

	table(COLUMNS("bytes each", "an add"), "A million timers");
	measure_timers(MUXQ_AUTO);
	measure_timers(MUXQ_EPOLL);

	result("epoll_backend_add_vs_epoll",
	       figures[MUXQ_EPOLL][ADD] / figures[EPOLL_ONESHOT][ADD]);
	result("cost_100k_vs_1k", muxq[AMONG_MANY] / muxq[AMONG_FEW]);
	result("bytes_per_source", muxq[BYTES]);
	result("idle_wakeups_per_s",
	       fmax(muxq[IDLE_WAKEUPS], figures[MUXQ_ALWAYS][IDLE_WAKEUPS]));
}
