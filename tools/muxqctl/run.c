// SPDX-License-Identifier: MIT
/* muxqctl run: becomes a command, in a cgroup that a group or a gang follows. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "muxqctl.h"

/* As env(1) has them. */
enum {
	CANNOT_START = 125,
	CANNOT_EXECUTE,
	NOT_FOUND,
};

static void set_variable(const char *name, const char *value)
{
	if (setenv(name, value, 1))
		die("cannot set %s: %m", name);
}

/* Children inherit the slice. */
static void shorten_slice(void)
{
	/* struct sched_attr, whose header clashes with libc's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		uint32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = {};

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) ||
	    attr.policy != SCHED_OTHER)
		return;
	attr.runtime = MUXQ_COSCHED_SLICE_NS;
	if (syscall(SYS_sched_setattr, 0, &attr, 0) ||
	    syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0))
		die("cannot ask for a short slice: %m");
	if (attr.runtime != MUXQ_COSCHED_SLICE_NS)
		say("before Linux 6.12, only the workers of a muxq queue are coscheduled");
}

static void enter_group(const char *group, bool inherited)
{
	const char *path;
	int err;

	close(open_device());
	path = cgroup_create();
	err = cgroup_follow(path, group, "", MUXQ_FOLLOW_OWN);
	if (err == EEXIST && inherited)
		cgroup_remove();
	else if (err)
		cgroup_refused(path, "group", group, err);
	else
		cgroup_enter();
}

/* What is not asked for here may have been by an outer "muxqctl run". */
static void manage(const char *group, bool cosched,
		   const struct gang_options *gang)
{
	const char *outer = getenv("MUXQ_GROUP") ?: "";

	if (cosched)
		set_variable("MUXQ_COSCHED", "1");
	if (!strcmp(getenv("MUXQ_COSCHED") ?: "", "1"))
		shorten_slice();
	group = group ?: outer;
	if (*group && gang->name)
		die("a program in the group '%s' cannot also be in a gang",
		    group);
	if (*group) {
		check_name("group", group);
		enter_group(group, !strcmp(group, outer));
		set_variable("MUXQ_GROUP", group);
	}
	if (gang->name) {
		set_variable("MUXQ_GANG", gang->name);
		launch_in_gang(gang);
	}
}

static int run_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "group", required_argument, NULL, 'g' },
		{ "cosched", no_argument, NULL, 'c' },
		{ "gang", required_argument, NULL, 'G' },
		{ "slot", required_argument, NULL, 's' },
		{ "slots", required_argument, NULL, 'S' },
		{ "cpus", required_argument, NULL, 'C' },
		HELP_OPTION,
		{},
	};
	struct gang_options gang = {};
	const char *group = NULL;
	bool cosched = false;
	int option;

	failure_status = CANNOT_START;
	while ((option = next_option(argc, argv, options, true)) != -1) {
		if (option == 'g')
			group = optarg;
		else if (!gang_take_option(&gang, option))
			cosched = true;
	}
	check_group_or_gang(group, &gang);
	if (optind == argc)
		usage_error("name a command to run");
	argv += optind;

	if (module_is_loaded())
		manage(group, cosched, &gang);
	else
		say(NO_MODULE ", so '%s' runs unmanaged", argv[0]);
	execvp(argv[0], argv);
	failure_status = errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
	die("cannot run '%s': %m", argv[0]);
}

const struct command run_command = {
	.name = "run",
	.summary =
		"Run an unmodified program in a group or a gang, or coscheduled",
	.help = "Usage: muxqctl run [--group NAME] [--cosched] [--] COMMAND [ARGUMENT]...\n"
		"       muxqctl run --gang NAME [--slot N] [--slots COUNTxMS] [--cpus LIST]\n"
		"                   [--cosched] [--] COMMAND [ARGUMENT]...\n"
		"\n"
		"Runs any COMMAND. For a group or a gang it gets a cgroup below this one, which\n"
		"must be yours. Without the module it runs unmanaged.\n"
		"\n"
		"  --group NAME       keep it and its children to the cores of a group of yours\n"
		"  --cosched          run its threads soon after they wake, within their share\n"
		"  --gang NAME        freeze it and its children outside the gang's slots; an\n"
		"                     administrator gets a gang for the job if there is none\n"
		"  --slot N           that gang's slot; by default it follows from the name\n"
		"  --slots COUNTxMS   refuse unless this machine has these slots\n"
		"  --cpus LIST        that gang's CPUs; by default all\n"
		"\n"
		"The exit status is COMMAND's, or 125 if it cannot be managed, 126 if it\n"
		"cannot be run, and 127 if it is not found.\n",
	.run = run_main,
};
