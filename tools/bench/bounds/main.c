// SPDX-License-Identifier: MIT
/*
 * muxq-bench-bounds: spreads bounds as muxq-tsp does, and does nothing else, so
 * that the module's counters show what that costs. The last rank finds them all,
 * on a thread of its own, while every worker sleeps.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "../../programs/args.h"
#include "../../programs/cluster/cluster.h"

/* Long enough for a worker to be asleep again, even in an emulated guest. */
#define PAUSE_US 2000
#define CHECK_US 50000

static const char usage[] = "Usage: muxq-bench-bounds [OPTION]...\n\n"
			    "  --bounds N           by default 500\n";

static const struct option options[] = {
	{ "bounds", required_argument, NULL, 'b' },
	{},
};

static long bounds = 500;
static pthread_t finder;
static int informed;

static void take_option(int option, const char *text)
{
	bounds = arg_number("--bounds", text, 1, 1000000);
}

static void *find(void *unused)
{
	while (cluster.rank == cluster.size - 1 && bounds--) {
		usleep(PAUSE_US);
		cluster_lock();
		cluster_offer(bounds);
		cluster_unlock();
	}
	while (cluster_least())
		usleep(CHECK_US);

	cluster_lock();
	if (cluster.rank == LEADER) {
		informed++;
		cluster_wake();
	} else {
		cluster_send(LEADER, 0, NULL);
	}
	cluster_unlock();
	return NULL;
}

static bool step(void)
{
	static bool started;

	if (!started && pthread_create(&finder, NULL, find, NULL))
		errx(1, "cannot start a thread");
	started = true;
	if (informed == cluster.size)
		cluster_finish();
	return false;
}

static bool receive(int from, unsigned int type, struct wire_in *body)
{
	informed++;
	return from != LEADER && wire_done(body);
}

int main(int argc, char **argv)
{
	struct cluster_program program = { 'B', true, step, receive };

	cluster.engine_threads = 1;
	if (cluster_parse(argc, argv, usage, options, take_option) != argc)
		errx(2, "see --help");
	cluster_run(&program);
	pthread_join(finder, NULL);
	if (cluster.rank == LEADER)
		printf("informed %d\n", informed);
	return 0;
}
