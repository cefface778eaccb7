/* SPDX-License-Identifier: MIT */
/*
 * A thread's membership of a team. Each call makes only system calls, none of them
 * a cancellation point, and returns a negative errno on failure. Each may change errno.
 */
#ifndef MUXQ_MEMBER_H
#define MUXQ_MEMBER_H

#include <muxq_sched_abi.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/timex.h>
#include <sys/types.h>

#pragma GCC visibility push(hidden)

#define MUXQ_MAX_CPUS 8192

struct muxq_member {
	const struct muxq_worker_page *page; /* NULL unless it has joined */
	int team;
	pid_t tid;
	bool in_group;
	cpu_set_t own[MUXQ_MAX_CPUS / CPU_SETSIZE];
};

/* Asks @device for a team, and returns its fd. Either name may be empty. */
int muxq_team_open(int device, const char *group, const char *gang,
		   unsigned int flags);

/* The caller starts with no core. @in_group says whether the team has a group. */
int muxq_member_join(struct muxq_member *member, int team, bool in_group);

/* MUXQ_IOC_WORKER_WAIT, and then goes to the core that it gives. */
int muxq_member_wait(struct muxq_member *member, const struct muxq_sleep *args);

/* Gives the thread its own settings back. Any thread of its process may call this. */
void muxq_member_leave(struct muxq_member *member);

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

/* Whether it must wait before it takes more work. */
static inline bool muxq_member_yields(const struct muxq_member *member)
{
	return __atomic_load_n(&member->page->flags, __ATOMIC_RELAXED) &
	       MUXQ_WORKER_YIELD;
}

#pragma GCC visibility pop

#endif /* MUXQ_MEMBER_H */
