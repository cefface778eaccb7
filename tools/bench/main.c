// SPDX-License-Identifier: MIT
/* muxq-bench NAME FILE: runs a benchmark here, and writes its figures as JSON. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "bench.h"

static const struct {
	const char *name;
	void (*run)(void);
} benchmarks[] = {
	{ "gang", bench_gang },		  { "gang-job", bench_gang_job },
	{ "allocator", bench_allocator }, { "computing", bench_computing },
	{ "cores", bench_cores },	  { "cosched", bench_cosched },
	{ "cost", bench_cost },		  { "kv", bench_kv },
	{ "locks", bench_locks },	  { "locks-8", bench_locks_8 },
	{ "messages", bench_messages },	  { "pool", bench_pool },
	{ "rdma", bench_rdma },		  { "ring", bench_ring },
	{ "scale", bench_scale },	  { "stall", bench_stall },
	{ "storm", bench_storm },	  { "swap", bench_swap },
	{ "tail", bench_tail },		  { "tomcat", bench_tomcat },
	{ "uniform", bench_uniform },	  { "http", bench_http },
	{ "demo", bench_demo },
};

int main(int argc, char **argv)
{
	struct rlimit limit;
	size_t i;

	must(!getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max;
	must(!setrlimit(RLIMIT_NOFILE, &limit));
	must(!prctl(PR_SET_TIMERSLACK, 1));
	/* In a guest, reading a page of code from the host makes the clock jump. */
	mlockall(MCL_CURRENT);
	setvbuf(stdout, NULL, _IOLBF, 0);

	for (i = 0; (argc == 3 || argc == 4) && i < ARRAY_SIZE(benchmarks);
	     i++) {
		if (!strcmp(argv[1], benchmarks[i].name)) {
			if (argc == 4)
				report_read(argv[3]);
			benchmarks[i].run();
			report_write(argv[2]);
			return 0;
		}
	}
	fputs("Usage: muxq-bench NAME FILE.json [FIGURES-TO-INCLUDE.json]\nNames:",
	      stderr);
	for (i = 0; i < ARRAY_SIZE(benchmarks); i++)
		fprintf(stderr, " %s", benchmarks[i].name);
	fputs("\n", stderr);
	return 2;
}
