// SPDX-License-Identifier: MIT
/* The options that every parallel program has, and what launchers tell it. */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "../args.h"
#include "cluster.h"

#define MAX_OPTIONS 32
#define UNSET (-1)

enum {
	OPT_THREADS = 256,
	OPT_RANK,
	OPT_SIZE,
	OPT_LEADER,
	OPT_BIND,
	OPT_PORT,
	OPT_TRANSPORT,
	OPT_TIMEOUT,
	OPT_ENGINE_THREADS,
	OPT_NO_OFFLOAD,
	OPT_STATS,
	OPT_HELP,
};

static const struct option common[] = {
	{ "threads", required_argument, NULL, OPT_THREADS },
	{ "rank", required_argument, NULL, OPT_RANK },
	{ "size", required_argument, NULL, OPT_SIZE },
	{ "leader", required_argument, NULL, OPT_LEADER },
	{ "bind", required_argument, NULL, OPT_BIND },
	{ "port", required_argument, NULL, OPT_PORT },
	{ "transport", required_argument, NULL, OPT_TRANSPORT },
	{ "timeout", required_argument, NULL, OPT_TIMEOUT },
	{ "engine-threads", required_argument, NULL, OPT_ENGINE_THREADS },
	{ "no-offload", no_argument, NULL, OPT_NO_OFFLOAD },
	{ "stats", no_argument, NULL, OPT_STATS },
	{ "help", no_argument, NULL, OPT_HELP },
};

static const char common_usage[] =
	"  --threads N          workers; by default one for each CPU, or one in a rank\n"
	"  --rank R --size N    by default, as mpirun or srun says\n"
	"  --leader HOST        where rank 0 runs; by default 127.0.0.1\n"
	"  --bind ADDRESS       where rank 0 listens; by default the leader's address\n"
	"  --port N             by default 7411\n"
	"  --transport NAME     tcp (the default) or rdma\n"
	"  --timeout SECONDS    how long a rank may be missing or silent; by default 30\n"
	"  --engine-threads N   0 or 1\n"
	"  --no-offload         have workers reduce and relay, not the engine\n"
	"  --stats              print the time and counts on standard error\n";

struct cluster_options cluster = {
	.rank = UNSET,
	.size = UNSET,
	.port = 7411,
	.timeout = 30,
	.leader = "127.0.0.1",
	.offload = true,
};

static void take_common(int option, const char *text)
{
	switch (option) {
	case OPT_THREADS:
		cluster.threads = arg_number("--threads", text, 1, MAX_THREADS);
		break;
	case OPT_RANK:
		cluster.rank = arg_number("--rank", text, 0, MAX_RANKS - 1);
		break;
	case OPT_SIZE:
		cluster.size = arg_number("--size", text, 1, MAX_RANKS);
		break;
	case OPT_LEADER:
		cluster.leader = text;
		break;
	case OPT_BIND:
		cluster.bind = text;
		break;
	case OPT_PORT:
		cluster.port = arg_number("--port", text, 1, 65535);
		break;
	case OPT_TRANSPORT:
		cluster.rdma = !strcmp(text, "rdma");
		if (!cluster.rdma && strcmp(text, "tcp"))
			errx(2, "--transport takes tcp or rdma");
		break;
	case OPT_TIMEOUT:
		cluster.timeout = arg_number("--timeout", text, 1, 86400);
		break;
	case OPT_ENGINE_THREADS:
		cluster.engine_threads =
			arg_number("--engine-threads", text, 0, 1);
		break;
	case OPT_NO_OFFLOAD:
		cluster.offload = false;
		break;
	case OPT_STATS:
		cluster.stats = true;
		break;
	}
}

static bool ask_launcher(const char *rank, const char *size)
{
	if (!getenv(rank) || !getenv(size))
		return false;
	cluster.size = arg_number(size, getenv(size), 1, MAX_RANKS);
	cluster.rank = arg_number(rank, getenv(rank), 0, cluster.size - 1);
	return true;
}

static void find_rank(void)
{
	if ((cluster.rank == UNSET) != (cluster.size == UNSET))
		errx(2, "--rank and --size go together");
	if (cluster.size != UNSET) {
		if (cluster.rank >= cluster.size)
			errx(2, "--rank must be less than --size");
		return;
	}
	/* Inside a Slurm job, mpirun's ranks have Slurm's variables too. */
	if (ask_launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"))
		return;
	/* So has a batch script, which is no step and has no other ranks. */
	if (getenv("SLURM_JOB_ID") && !getenv("SLURM_STEP_ID"))
		goto alone;
	if (ask_launcher("SLURM_PROCID", "SLURM_NTASKS"))
		return;
alone:
	cluster.rank = LEADER;
	cluster.size = 1;
}

/* A launcher usually starts a rank for each CPU. */
static int default_threads(void)
{
	cpu_set_t cpus;

	if (cluster.size > 1 || sched_getaffinity(0, sizeof(cpus), &cpus))
		return 1;
	return MIN(CPU_COUNT(&cpus), MAX_THREADS);
}

int cluster_parse(int argc, char **argv, const char *usage,
		  const struct option *own, void (*take)(int, const char *))
{
	struct option all[MAX_OPTIONS] = {};
	int option, count = sizeof(common) / sizeof(*common);

	/* Ranks share a terminal, where each message should stay in one piece. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	memcpy(all, common, sizeof(common));
	while (own->name && count < MAX_OPTIONS - 1)
		all[count++] = *own++;

	while ((option = getopt_long(argc, argv, "", all, NULL)) != -1) {
		if (option == '?')
			errx(2, "see --help");
		if (option == OPT_HELP) {
			printf("%s%s", usage, common_usage);
			exit(0);
		}
		if (option >= OPT_THREADS)
			take_common(option, optarg);
		else
			take(option, optarg);
	}
	find_rank();
	cluster.threads = cluster.threads ?: default_threads();
	cluster.bind = cluster.bind ?: cluster.leader;
	return optind;
}
