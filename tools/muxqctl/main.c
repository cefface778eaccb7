// SPDX-License-Identifier: MIT
/* muxqctl: finds the subcommand. muxqctl(1) describes each. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "errors.h"

static const struct command *const commands[] = {
	&doctor_command,  &top_command,	  &stats_command,
	&sources_command, &apply_command, &group_command,
	&gang_command,	  &run_command,	  &follow_command,
};

static int help(void)
{
	puts("Usage: muxqctl COMMAND [ARGUMENT]...\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s%s\n", commands[i]->name, commands[i]->summary);
	puts("\nEach command has its own --help.");
	return 0;
}

static int dispatch(int argc, char **argv)
{
	if (!argc)
		usage_error("name a command");
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h"))
		return help();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[0], commands[i]->name)) {
			current_command = commands[i];
			return commands[i]->run(argc, argv);
		}
	}
	usage_error("there is no command '%s'", argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	/* Only to know what is printable. Numbers are the same everywhere. */
	setlocale(LC_CTYPE, "");
	status = dispatch(argc > 0 ? argc - 1 : 0, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		die("cannot write the output: %m");
	return status;
}
