/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_DOCTOR_REPORT_H
#define MUXQCTL_DOCTOR_REPORT_H

#include "errors.h"

/* Starts a command of kmod's. Those are in sbin, which a user's PATH lacks. */
#define SBIN "PATH=$PATH:/usr/sbin:/sbin; exec 2>/dev/null; "

enum verdict {
	FINE,
	NOTE,
	PROBLEM,
};

void report(const char *check, enum verdict verdict, const char *format, ...)
	PRINTF(3);
/* Another line of the last report. */
void detail(const char *format, ...) PRINTF(1);
bool in_container(void);

/* The first line that a fixed command prints, or NULL if that is empty. */
char *output_of(const char *command);

#endif
