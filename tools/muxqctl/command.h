/* SPDX-License-Identifier: MIT */
/* The subcommands. Each is in the file of its name, and main.c finds it. */
#ifndef MUXQCTL_COMMAND_H
#define MUXQCTL_COMMAND_H

struct command {
	const char *name;
	const char *summary;
	const char *help;
	/* argv[0] is the subcommand. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command apply_command, doctor_command, follow_command,
	gang_command, group_command, run_command, sources_command,
	stats_command, top_command;

#endif
