// SPDX-License-Identifier: MIT
/* muxqctl follow: a gang for a job that another launcher keeps in a cgroup. */
#include "muxqctl.h"

static int follow_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "gang", required_argument, NULL, 'G' },
		{ "slot", required_argument, NULL, 's' },
		{ "cpus", required_argument, NULL, 'C' },
		HELP_OPTION,
		{},
	};
	struct gang_options gang = {};
	int option;

	while ((option = next_option(argc, argv, known, false)) != -1) {
		if (option == 'G')
			gang.name = optarg;
		else if (option == 's')
			gang.slot = optarg;
		else
			gang.cpus = optarg;
	}
	if (!gang.name || argc - optind != 1)
		usage_error("name a gang and one CGROUP");
	check_name("gang", gang.name);
	need_module();
	follow_in_gang(&gang, argv[optind]);
	return 0;
}

const struct command follow_command = {
	.name = "follow",
	.summary = "Put a cgroup that exists, such as a Slurm job's, in a gang",
	.help = "Usage: muxqctl follow --gang NAME [--slot N] [--cpus LIST] CGROUP\n"
		"\n"
		"Leaves a process behind that freezes the directory CGROUP outside the gang's\n"
		"slots, until that cgroup is removed. You must be able to write its\n"
		"cgroup.freeze. An administrator gets a gang for the job if there is none.\n"
		"\n"
		"  --slot N      that gang's slot; by default it follows from the name\n"
		"  --cpus LIST   the CPUs that the job is known to keep to; by default all\n",
	.run = follow_main,
};
