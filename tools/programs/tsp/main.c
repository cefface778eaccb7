// SPDX-License-Identifier: MIT
/* muxq-tsp: a shortest tour, by branch and bound on threads and ranks. */
#include <err.h>
#include <stdio.h>

#include "tsp.h"

static const char usage[] =
	"Usage: muxq-tsp [OPTION]... FILE\n"
	"Prints a shortest tour of the cities in a TSPLIB file.\n\n"
	"  --no-guess           do not start from a tour found by local search\n";

static const struct option options[] = {
	{ "no-guess", no_argument, NULL, 'g' },
	{},
};

static bool guess = true;

static void take_option(int option, const char *text)
{
	guess = false;
}

int main(int argc, char **argv)
{
	struct tour tour;

	/* Bounds then land while every worker is deep in a subproblem. */
	cluster.engine_threads = 1;
	if (cluster_parse(argc, argv, usage, options, take_option) != argc - 1)
		errx(2, "name one TSPLIB file, or see --help");
	tsplib_read(argv[argc - 1]);

	tour_in_file_order(&tour);
	if (guess)
		tour_improve(&tour);
	search(&tour);
	if (cluster.rank == LEADER)
		tour_print(&tour);
	if (fflush(stdout))
		err(1, "cannot write the tour");
	return 0;
}
