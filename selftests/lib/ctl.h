/* SPDX-License-Identifier: MIT */
/* Running muxqctl, and reading what it prints. */
#ifndef SELFTEST_CTL_H
#define SELFTEST_CTL_H

#include <stdbool.h>
#include <sys/types.h>

#define MUXQCTL "build/bin/muxqctl"

/* Its output and messages, until the next call. It must end with @status. */
const char *muxqctl_as(uid_t user, int status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
#define muxqctl(...) muxqctl_as(0, 0, __VA_ARGS__)

/* Whether a line of @text has the extended expression. If none does, it says so. */
bool says(const char *text, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
