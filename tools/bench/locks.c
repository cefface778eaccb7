// SPDX-License-Identifier: MIT
/*
 * locks: how often an event takes a lock that all CPUs of one queue, epoll or
 * ring contend for. It counts lockdep's tracepoint, so it needs a debug kernel.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

#define TRACING "/sys/kernel/tracing/"
#define REQUESTS 256

#define OR(lock) " || name == \"&" #lock "\""

static const char filter[] = "name ~ \"*muxq_muxers*\"" OR(q->lock)
	OR(q->serve_mutex) OR(ep->lock) OR(ep->mtx) OR(ctx->uring_lock)
		OR(ctx->completion_lock);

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

void bench_locks(void)
{
	static const char *const columns[] = { "1 ready", "32 ready",
					       "sleeping", NULL };
	static const struct echo_case cases[] = {
		{ locks_taken, REQUESTS, .ready = 1, .batch = MAX_BATCH },
		{ locks_taken, REQUESTS, .ready = 32, .batch = MAX_BATCH },
		{ locks_taken, REQUESTS, .ready = 1, .batch = 1,
		  .sleeping = true },
	};
	double locks[NR_CONTENDERS][ARRAY_SIZE(cases)];

	set(TRACING "events/lock/lock_acquire/filter", filter);
	set(TRACING "events/lock/lock_acquire/enable", "1");
	for (int id = 0; id < NR_CONTENDERS; id++) {
		progress("%s", contenders[id].name);
		for (size_t c = 0; c < ARRAY_SIZE(cases); c++)
			locks[id][c] = echo_cost(id, &cases[c]).added;
	}
	set(TRACING "events/lock/lock_acquire/enable", "0");

	table("Shared locks taken for an event", columns);
	for (int id = 0; id < NR_CONTENDERS; id++)
		row(contenders[id].name, locks[id]);
	result("batch32_vs_oneshot",
	       locks[MUXQ_AUTO][1] / locks[EPOLL_ONESHOT][1]);
}
