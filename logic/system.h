/* SPDX-License-Identifier: MIT */
/* The machine's CPUs and its clock, as the library and muxqctl both see them. */
#ifndef _MUXQ_SYSTEM_H
#define _MUXQ_SYSTEM_H

#include <muxq_sched_abi.h>
#include <sched.h>
#include <sys/timex.h>
#include <sys/types.h>

#define MUXQ_MAX_CPUS 8192

/* The kernel's bound on the error of a clock that nothing keeps. */
#define MUXQ_CLOCK_ADRIFT_US 16000000

/*
 * MUXQ_CLOCK_SYNCHRONISED or its opposite, or 0 if the clock does not say.
 * STA_UNSYNC would not do: chrony leaves it set unless it has "rtcsync".
 */
static inline unsigned int muxq_clock_report(struct timex *clock)
{
	*clock = (struct timex){};
	if (adjtimex(clock) < 0)
		return 0;
	return clock->maxerror < MUXQ_CLOCK_ADRIFT_US ?
		       MUXQ_CLOCK_SYNCHRONISED :
		       MUXQ_CLOCK_UNSYNCHRONISED;
}

#endif /* _MUXQ_SYSTEM_H */
