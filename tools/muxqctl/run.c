// SPDX-License-Identifier: MIT
/* muxqctl run: becomes a command, with the preload or under a gang's launcher. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "muxqctl.h"

#ifndef LIBDIR
#define LIBDIR "/usr/local/lib"
#endif

#define PRELOAD "libmuxq_preload.so"
/* The loader splits LD_PRELOAD at these, and has no way to quote them. */
#define SEPARATORS " :"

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

/* The preload cannot complain, since the program's output is not its own. */
static void check_team(const char *group, unsigned int flags)
{
	int device = open_device(), team;
	uint64_t owner;

	team = muxq_team_open(device, group, NULL, flags);
	if (team == -ENOENT)
		die("there is no group '%s'", group);
	if (team == -EPERM && *group && group_number(group, "owner", &owner) &&
	    owner != geteuid())
		die("group '%s' belongs to %s, and you are %s", group,
		    user_name(owner), user_name(geteuid()));
	if (team < 0)
		die("the module refuses to manage this program: %s",
		    strerror(-team));
	close(team);
	close(device);
}

static char *find_preload(void)
{
	char *self = realpath("/proc/self/exe", NULL), *path = NULL;

	if (self) {
		*strrchr(self, '/') = '\0';
		path = realpath(format_text("%s/../lib/" PRELOAD, self), NULL);
	}
	path = path ?: realpath(LIBDIR "/" PRELOAD, NULL);
	if (!path)
		die("cannot find " PRELOAD " in %s/../lib or " LIBDIR,
		    self ?: ".");
	if (access(path, R_OK))
		die("cannot read %s: %m", path);
	/* The loader also expands words such as $LIB. */
	if (strpbrk(path, SEPARATORS "$"))
		die("cannot preload '%s': move it to a path with no space, colon or '$'",
		    path);
	return path;
}

static bool is_listed(const char *list, const char *path)
{
	while (*list) {
		size_t length = strcspn(list, SEPARATORS);

		if (length == strlen(path) && !strncmp(list, path, length))
			return true;
		list += length + !!list[length];
	}
	return false;
}

/* Ours goes last, because a sanitizer's library insists on being first. */
static void add_preload(void)
{
	const char *list = getenv("LD_PRELOAD") ?: "", *path = find_preload();

	if (!is_listed(list, path))
		set_variable("LD_PRELOAD", format_text("%s%s%s", list,
						       *list ? ":" : "", path));
}

/* What is not asked for here may have been by an outer "muxqctl run". */
static void manage(const char *group, bool cosched,
		   const struct gang_options *gang)
{
	if (group)
		set_variable("MUXQ_GROUP", group);
	if (cosched)
		set_variable("MUXQ_COSCHED", "1");
	group = getenv("MUXQ_GROUP") ?: "";
	cosched = !strcmp(getenv("MUXQ_COSCHED") ?: "", "1");
	if (*group)
		check_name("group", group);
	if (*group || cosched)
		check_team(group, cosched ? MUXQ_TEAM_COSCHED : 0);
	if (*group && gang->name)
		die("a program in the group '%s' cannot also be in a gang",
		    group);
	if (!gang->name || cosched)
		add_preload();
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
		else if (option == 'G')
			gang.name = optarg;
		else if (option == 's')
			gang.slot = optarg;
		else if (option == 'C')
			gang.cpus = optarg;
		else
			cosched = true;
	}
	if (gang.name)
		check_name("gang", gang.name);
	if (gang.name && group)
		usage_error("--group and --gang do not go together");
	if (!gang.name && (gang.slot || gang.cpus))
		usage_error("--slot and --cpus go with --gang");
	if (group)
		check_name("group", group);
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
		"       muxqctl run --gang NAME [--slot N] [--cpus LIST] [--cosched] [--] COMMAND...\n"
		"\n"
		"Runs COMMAND. Its threads, and those of its children, become workers when\n"
		"they wait in epoll, poll or select. Without the module it runs unmanaged.\n"
		"\n"
		"  --group NAME   take turns on the cores of a group that you own\n"
		"  --cosched      run a thread as soon as its wait ends, ahead of other work\n"
		"  --gang NAME    freeze COMMAND and its children outside the gang's slots; an\n"
		"                 administrator gets a gang for the job if there is none\n"
		"  --slot N       that gang's slot; by default it follows from the name\n"
		"  --cpus LIST    that gang's CPUs; by default all\n"
		"\n"
		"The exit status is COMMAND's, or 125 if it cannot be managed, 126 if it\n"
		"cannot be run, and 127 if it is not found.\n",
	.run = run_main,
};
