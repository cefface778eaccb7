// SPDX-License-Identifier: MIT
/*
 * locks: how often an event takes a lock, and one that all CPUs of a queue or an epoll
 * contend for. It counts lockdep's tracepoint, so it needs a debug kernel.
 *
 * Tokens pass at random among eventfds, and there are twice as many workers as CPUs.
 */
#include <err.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "bench.h"
#include "mux.h"

#define TRACING "/sys/kernel/tracing/"
#define SOURCES_PER_CPU 256
#define TOKENS_PER_CPU 4
#define EVENTS 5000

#define OR(lock) " || name == \"&" #lock "\""

#define SHARED                                                                 \
	"name ~ \"*muxq_muxers*\"" OR(q->lock) OR(q->serve_mutex) OR(ep->lock) \
		OR(ep->mtx)

/* For each column. */
static const char *const filters[] = {
	SHARED,
	SHARED OR(lane->lock) " || name ~ \"*q->selectors*\"",
};

static struct job *jobs;
static int nr_jobs;
static atomic_long events;

static void set(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	if (!file || fputs(text, file) < 0 || fclose(file))
		err(1, "%s (this needs root, and a kernel with lockdep)", path);
}

static int64_t locks_taken(void)
{
	int64_t sum = 0;
	char path[64];

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		sprintf(path, TRACING "per_cpu/cpu%d/stats", cpu);
		sum += read_key(path, "entries:") + read_key(path, "overrun:");
	}
	return sum;
}

static void pass_on(struct job *job)
{
	eventfd_t tokens;

	if (eventfd_read(job->fd, &tokens)) {
		must(errno == EAGAIN);
		return;
	}
	while (tokens--) {
		uint64_t mix = ++events * 0x9e3779b97f4a7c15;

		must(!eventfd_write(jobs[(mix >> 32) % nr_jobs].fd, 1));
	}
}

static void await_events(long count)
{
	for (long end = events + count; events < end;)
		sleep_until(now_ns() + 100 * MS);
}

static void measure(enum contender_id id, double *locks)
{
	int cpus = usable_cpus();
	struct mux *mux;

	nr_jobs = cpus * SOURCES_PER_CPU;
	jobs = jobs_open(0, nr_jobs, pass_on);
	mux = mux_open(id, jobs, nr_jobs, 2 * cpus);
	workers_start(mux, 1, false);
	for (int i = 0; i < cpus * TOKENS_PER_CPU; i++)
		must(!eventfd_write(jobs[i].fd, 1));
	await_events(EVENTS);

	for (size_t f = 0; f < ARRAY_SIZE(filters); f++) {
		int64_t before = locks_taken();
		long first;

		set(TRACING "events/lock/lock_acquire/filter", filters[f]);
		set(TRACING "events/lock/lock_acquire/enable", "1");
		first = events;
		await_events(EVENTS);
		set(TRACING "events/lock/lock_acquire/enable", "0");
		locks[f] = 1.0 / (events - first);
		locks[f] *= locks_taken() - before;
	}
	mux_close(mux);
}

/* Returns muxq's figures. */
static const double *measure_all(void)
{
	static const enum contender_id ids[] = {
		MUXQ_AUTO, MUXQ_ALWAYS, EPOLL_ONESHOT, EPOLL_EDGE, EPOLL_POLLER,
	};
	static double locks[ARRAY_SIZE(ids)][ARRAY_SIZE(filters)];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		progress("%s", contenders[ids[i]].name);
		measure(ids[i], locks[i]);
	}
	table(COLUMNS("shared", "all"), "Locks taken for an event, on %d CPUs",
	      usable_cpus());
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		row(contenders[ids[i]].name, locks[i]);
	return locks[0];
}

void bench_locks_8(void)
{
	const double *locks = measure_all();

	result("queue_locks_8_cpus", locks[0]);
	result("all_locks_8_cpus", locks[1]);
}

void bench_locks(void)
{
	const double *locks = measure_all();

	result("queue_locks_per_event",
	       fmax(locks[0], earlier_result("queue_locks_8_cpus")));
	result("locks_8_cpus_vs_2",
	       earlier_result("all_locks_8_cpus") / locks[1]);
}
