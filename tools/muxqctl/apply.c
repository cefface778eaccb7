// SPDX-License-Identifier: MIT
/* muxqctl apply: all of a file's settings, or none. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "args.h"
#include "config.h"
#include "module.h"
#include "plan.h"

#define DEFAULT_PATH "/etc/muxq/muxq.conf"

static const char *reason(int err)
{
	switch (err) {
	case EBUSY:
		return "a program uses it";
	case ENODEV:
		return "there is no such CPU";
	case ENOSPC:
		return "the groups would be entitled to more CPUs than are managed";
	case EMFILE:
		return "there are too many";
	default:
		return strerror(err);
	}
}

/* Returns whether all of the first @count steps could be undone. */
static bool undo(int device, const struct plan *plan, size_t count)
{
	bool undone = true;

	while (count--) {
		const struct step *step = &plan->steps[count];
		int err = setting_send(device, &step->from);

		if (err) {
			say("cannot undo '%s': %s", setting_text(&step->to),
			    reason(err));
			undone = false;
		}
	}
	return undone;
}

static void carry_out(const struct config *config, const struct plan *plan)
{
	int device = open_to_configure();
	sigset_t all, before;

	/* Ctrl-C must not leave half of it. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	for (size_t i = 0; i < plan->count; i++) {
		const struct setting *setting = &plan->steps[i].to;
		int err = setting_send(device, setting);
		bool undone;

		if (!err)
			continue;
		undone = undo(device, plan, i);
		if (err == EPERM)
			die(NOT_ADMINISTRATOR);
		blame(config, setting->line);
		die("the module refuses '%s': %s; %s", setting_text(setting),
		    reason(err),
		    undone ? "nothing has changed" : "some changes remain");
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(device);
}

static void print_plan(const struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct setting *to = &plan->steps[i].to;
		char *raw = setting_text(to), *text = printable(raw);

		if (!plan->steps[i].silent) {
			puts(text);
			if (!to->absent && *to->cgroup &&
			    access(to->cgroup, F_OK))
				say("there is no %s yet: '%s' will follow it once there is",
				    to->cgroup, to->name);
		}
		free(text);
		free(raw);
	}
}

static int apply_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "check", no_argument, NULL, 'c' },
		{ "empty", no_argument, NULL, 'e' },
		{ "shared", no_argument, NULL, 's' },
		HELP_OPTION,
		{},
	};
	struct config wanted, current;
	bool check = false, empty = false, shared = false;
	struct plan plan;
	int option;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		check |= option == 'c';
		empty |= option == 'e';
		shared |= option == 's';
	}
	if (argc - optind > 1)
		usage_error("give one FILE at most");

	wanted = config_read(argv[optind] ?: DEFAULT_PATH, shared);
	if (!check)
		need_module();
	current = config_of_module();
	plan = make_plan(&wanted, &current);
	if (wanted.empty && plan.count && !empty) {
		blame(&wanted, 0);
		die("it has no settings, and so would undo all of the module's: add --empty if that is meant");
	}
	if (!check && plan.count)
		carry_out(&wanted, &plan);
	print_plan(&plan);

	free(plan.steps);
	free(current.settings);
	free(wanted.settings);
	return 0;
}

const struct command apply_command = {
	.name = "apply",
	.summary = "Set groups and gangs from a file",
	.help = "Usage: muxqctl apply [--check] [--empty] [--shared] [FILE]\n"
		"\n"
		"Makes the module's settings those of FILE, by default " DEFAULT_PATH
		",\n"
		"and prints each change. Groups and gangs that it does not name are removed.\n"
		"A mistake in it changes nothing. Its lines, where # starts a comment:\n"
		"\n"
		"  cpus LIST\n"
		"  period MS\n"
		"  group NAME [cores=N] [owner=USER] [cgroup=PATH]\n"
		"  slots COUNT MS\n"
		"  gang NAME [slot=N] [cpus=LIST] [owner=USER] [shared]\n"
		"\n"
		"  --check   only print what would change\n"
		"  --empty   accept a FILE with no settings, which undoes them all\n"
		"  --shared  only warn of gangs that are given the same slot\n",
	.run = apply_main,
};
