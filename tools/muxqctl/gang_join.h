/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_GANG_JOIN_H
#define MUXQCTL_GANG_JOIN_H

#include "gang.h"

/*
 * Parses the options of run and follow: --group, and --gang with its own. Each has one
 * more, --@flag, and this returns whether that was given.
 */
bool parse_membership(int argc, char **argv, const char *flag, bool in_order,
		      const char **group, struct gang_options *gang);
/* Ends the program if this machine is not set up as the options say. */
void gang_check(const struct gang_options *options);
/* Warns if the clock is not synchronised, unless it has done so last time. */
void gang_check_clock(const char *gang);
/* An administrator gets a transient gang if there is none. */
void gang_follow(const struct gang_options *options, const char *path,
		 unsigned int flags);

#endif
