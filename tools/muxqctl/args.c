// SPDX-License-Identifier: MIT
/* Options, numbers, names and users on the command line. */
#include <muxq_sched_abi.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"

#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

int next_option(int argc, char **argv, const struct option *options,
		bool in_order)
{
	/* The colon keeps getopt from printing what was typed as it is. */
	int option =
		getopt_long(argc, argv, in_order ? "+:h" : ":h", options, NULL);

	switch (option) {
	case 'h':
		if (fputs(current_command->help, stdout) < 0 || fflush(stdout))
			die("cannot write the output: %m");
		exit(0);
	case ':':
		usage_error("%s needs a value", argv[optind - 1]);
	case '?':
		if (optopt && strncmp(argv[optind - 1], "--", 2))
			usage_error("there is no option '-%c'", optopt);
		usage_error("there is no option '%s'", argv[optind - 1]);
	default:
		return option;
	}
}

bool scan_number(const char **text, uint64_t max, uint64_t *value)
{
	const char *start = *text;

	for (*value = 0; **text >= '0' && **text <= '9'; ++*text)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value))
			return false;
	return *text > start && *value <= max;
}

bool parse_number(const char *text, uint64_t max, uint64_t *value)
{
	return scan_number(&text, max, value) && !*text;
}

void check_name(const char *kind, const char *name)
{
	size_t length = strlen(name);

	if (!length || length >= MUXQ_NAME_SIZE ||
	    strspn(name, NAME_CHARACTERS) < length || strchr("-.", name[0]))
		usage_error(
			"'%s' cannot name a %s: use 1 to %d letters, digits, '_', '-' and '.', and start with neither '-' nor '.'",
			name, kind, MUXQ_NAME_SIZE - 1);
}

uint32_t parse_ms(const char *what, const char *text, uint32_t min_us,
		  uint32_t max_us)
{
	char *end;
	double us = strtod(text, &end) * 1000;

	if (*end || text[strspn(text, "0123456789.")] || us < min_us ||
	    us > max_us)
		usage_error(
			"%s is from %u to %u milliseconds, such as 2.5, not '%s'",
			what, min_us / 1000, max_us / 1000, text);
	return us + 0.5;
}

/* As for chown, a name comes before a number. */
uid_t parse_user(const char *text)
{
	const struct passwd *user = getpwnam(text);
	uint64_t uid;

	if (user)
		return user->pw_uid;
	if (!parse_number(text, (uid_t)-2, &uid))
		usage_error("there is no user '%s'", text);
	return uid;
}

char *user_name(uid_t uid)
{
	const struct passwd *user = getpwuid(uid);

	return user ? printable(user->pw_name) : format_text("%u", uid);
}
