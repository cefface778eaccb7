/* SPDX-License-Identifier: MIT */
/* What every kind of wait does around the program's own call. */
#ifndef PRELOAD_BRACKET_H
#define PRELOAD_BRACKET_H

#include <time.h>

#include "thread.h"

/*
 * Evaluates to the result of @call, or of @probe, which is the same call with a
 * zero timeout. A busy thread finds work with the probe, and so keeps its core
 * with no further system call.
 */
#define BRACKET(may_block, probe, call)          \
	({                                       \
		int result;                      \
		if (!bracket_enter(may_block)) { \
			result = (call);         \
		} else {                         \
			result = (probe);        \
			if (result) {            \
				bracket_go_on(); \
			} else {                 \
				thread_idle();   \
				result = (call); \
				thread_resume(); \
			}                        \
		}                                \
		result;                          \
	})

/* One that has just joined, or has jumped out of a wait, is asked to yield too. */
static inline void bracket_go_on(void)
{
	if (thread_is_member() && muxq_member_yields(&self.member))
		thread_resume();
}

/* Returns whether the call needs its bracket. */
static inline bool bracket_enter(bool may_block)
{
	if (may_block)
		return thread_is_member() || thread_join();
	bracket_go_on();
	return false;
}

/* A bad timeout must fail even when there are results, so it gets no probe. */
static inline bool timespec_may_block(const struct timespec *timeout)
{
	if (!timeout)
		return true;
	return timeout->tv_sec >= 0 && timeout->tv_nsec >= 0 &&
	       timeout->tv_nsec < 1000000000 &&
	       (timeout->tv_sec || timeout->tv_nsec);
}

#define NO_TIME (&(const struct timespec){})

#endif /* PRELOAD_BRACKET_H */
