// SPDX-License-Identifier: MIT
/* muxq-timewarp: optimistic simulation of PHOLD on threads and ranks. */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "../args.h"
#include "phold.h"

static const char usage[] =
	"Usage: muxq-timewarp [OPTION]...\n"
	"Simulates PHOLD, and prints the count and a digest of the committed events.\n"
	"Times are in mean delays.\n\n"
	"  --processes N        logical processes; by default 256\n"
	"  --population N       events that each starts with; by default 4\n"
	"  --remote PERCENT     of events go to another process; by default 10\n"
	"  --work N             rounds of hashing in each event; by default 1000\n"
	"  --end TIME           by default 100\n"
	"  --seed N             by default 1\n"
	"  --window TIME        the most to run ahead of what is certain; by default 2\n"
	"  --sequential         run the reference simulator instead\n";

static const struct option options[] = {
	{ "processes", required_argument, NULL, 'p' },
	{ "population", required_argument, NULL, 'n' },
	{ "remote", required_argument, NULL, 'r' },
	{ "work", required_argument, NULL, 'w' },
	{ "end", required_argument, NULL, 'e' },
	{ "seed", required_argument, NULL, 's' },
	{ "window", required_argument, NULL, 'a' },
	{ "sequential", no_argument, NULL, 'q' },
	{},
};

static int64_t population = 4, end = 100, window = 2;
static bool sequential;

static void take_option(int option, const char *text)
{
	switch (option) {
	case 'p':
		model.processes = arg_number("--processes", text, 1, 65536);
		break;
	case 'n':
		population = arg_number("--population", text, 1, 256);
		break;
	case 'r':
		model.remote = arg_number("--remote", text, 0, 100);
		break;
	case 'w':
		model.work = arg_number("--work", text, 0, 100000000);
		break;
	case 'e':
		end = arg_number("--end", text, 1, 1000000000);
		break;
	case 's':
		model.seed = arg_number("--seed", text, 0, INT_MAX);
		break;
	case 'a':
		window = arg_number("--window", text, 1, 1000000000);
		break;
	case 'q':
		sequential = true;
		break;
	}
}

int main(int argc, char **argv)
{
	struct outcome total = {};

	if (cluster_parse(argc, argv, usage, options, take_option) != argc)
		errx(2, "'%s' is not an option: see --help", argv[argc - 1]);
	if (sequential && cluster.size > 1)
		errx(2, "--sequential runs as one rank");
	model.jobs = model.processes * population;
	model.end = end * TICKS;

	if (sequential)
		run_sequential(&total);
	else
		run_optimistic(&total, window * TICKS);
	if (cluster.rank == LEADER)
		printf("events %" PRIu64 "\ndigest %016" PRIx64 "\n",
		       total.events, total.digest);
	if (fflush(stdout))
		err(1, "cannot write the result");
	return 0;
}
