/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_ARGS_H
#define MUXQCTL_ARGS_H

#include <getopt.h>
#include <sys/types.h>

#include "errors.h"

#define HELP_OPTION                            \
	{                                      \
		"help", no_argument, NULL, 'h' \
	}
/* getopt_long() that deals with --help and mistakes. @in_order stops at an operand. */
int next_option(int argc, char **argv, const struct option *options,
		bool in_order);
/* Reads decimal digits at *@text and steps over them, unless they exceed @max. */
bool scan_number(const char **text, uint64_t max, uint64_t *value);
bool parse_number(const char *text, uint64_t max, uint64_t *value);
/* @kind is "group" or "gang". */
void check_name(const char *kind, const char *name);
/* Milliseconds such as "2.5", as microseconds. */
uint32_t parse_ms(const char *what, const char *text, uint32_t min_us,
		  uint32_t max_us);
uid_t parse_user(const char *text);
/* Allocated. The number, for a user with no name. */
char *user_name(uid_t uid);

#endif
