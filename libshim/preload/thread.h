/* SPDX-License-Identifier: MIT */
/*
 * The calling thread's membership of the team. Each call keeps errno, is safe in
 * a signal handler, and is no cancellation point.
 */
#ifndef PRELOAD_THREAD_H
#define PRELOAD_THREAD_H

#include "member.h"

/* The thread leaves for good. libmuxq calls this before it joins it to a queue's team. */
void muxq_preload_leave(void);

#pragma GCC visibility push(hidden)

struct thread {
	pid_t joined_in; /* the process in which it joined, or 0 */
	bool unmanaged; /* for good */
	void *slot; /* where its page is mapped, or a blank one */
	struct muxq_member member;
};

extern __thread struct thread self __attribute__((tls_model("initial-exec")));

/* The pid, once a thread has joined. Any kind of fork makes it 0. NULL if unmanaged. */
extern pid_t *this_process;

/* Returns whether it is a member now. */
bool thread_join(void);
/* Gives the thread its own settings back. It joins again at its next wait. */
void thread_leave(void);
/* It is about to block. */
void thread_idle(void);
/* It has work, and waits for a core. */
void thread_resume(void);

/* sched_setaffinity() for the library itself, which does not make it leave. */
int own_setaffinity(pid_t tid, size_t size, const cpu_set_t *cpus);

static inline bool thread_is_member(void)
{
	return self.joined_in && self.joined_in == *this_process;
}

#pragma GCC visibility pop

#endif /* PRELOAD_THREAD_H */
