// SPDX-License-Identifier: MIT
/* muxqctl follow: a group or a gang for a cgroup that something else has made. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cgroup.h"
#include "gang_join.h"

static void stop_following(const char *path)
{
	int err = cgroup_follow(path, "", "", MUXQ_FOLLOW_STOP);

	if (err == EPERM)
		die(NOT_ADMINISTRATOR);
	if (err == ENOENT)
		die("%s is not followed", path);
	if (err == EBUSY)
		die("%s is a group's own cgroup: take it out of muxq.conf",
		    path);
	if (err)
		die("cannot stop following %s: %s", path, strerror(err));
}

static int follow_main(int argc, char **argv)
{
	struct gang_options gang = {};
	const char *group = NULL, *path;
	bool stop;
	int err;

	stop = parse_membership(argc, argv, "stop", false, &group, &gang);
	if (stop == (group || gang.name) || argc - optind != 1)
		usage_error("give --group, --gang or --stop, and one CGROUP");
	path = argv[optind];
	need_module();

	if (stop) {
		stop_following(path);
	} else if (group) {
		err = cgroup_follow(path, group, "", 0);
		if (err)
			cgroup_refused(path, "group", group, err);
	} else {
		gang_check(&gang);
		gang_follow(&gang, path, 0);
	}
	return 0;
}

const struct command follow_command = {
	.name = "follow",
	.summary = "Put a service, a container or a job in a group or a gang",
	.help = "Usage: muxqctl follow --group NAME CGROUP\n"
		"       muxqctl follow --gang NAME [--slot N] [--slots COUNTxMS] [--cpus LIST] CGROUP\n"
		"       muxqctl follow --stop CGROUP\n"
		"\n"
		"Puts all that runs in the directory CGROUP, or below it, in a group or a gang\n"
		"until that cgroup is removed. You must be able to write its cgroup.freeze.\n"
		"\n"
		"  --group NAME       keep it to the group's cores, and bill the group\n"
		"  --gang NAME        freeze it outside the gang's slots; an administrator gets\n"
		"                     a gang for the job if there is none\n"
		"  --slot N           that gang's slot; by default it follows from the name\n"
		"  --slots COUNTxMS   refuse unless this machine has these slots\n"
		"  --cpus LIST        the CPUs that the job is known to keep to; by default all\n"
		"  --stop             let it run freely again; for an administrator\n",
	.run = follow_main,
};
