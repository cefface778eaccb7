/* SPDX-License-Identifier: MIT */
/* sendfile() and a TLS library have no MSG_NOSIGNAL, and no call of ours raises a signal. */
#ifndef MUXQ_ENGINE_SIGPIPE_H
#define MUXQ_ENGINE_SIGPIPE_H

#include <signal.h>
#include <stdbool.h>

static inline sigset_t only_sigpipe(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	return set;
}

/* Returns whether it was blocked already. */
static inline bool muxq_sigpipe_block(void)
{
	sigset_t set = only_sigpipe(), old;

	pthread_sigmask(SIG_BLOCK, &set, &old);
	return sigismember(&old, SIGPIPE);
}

/* With cancellation disabled. */
static inline void muxq_sigpipe_restore(bool was_blocked, bool may_be_raised)
{
	sigset_t set = only_sigpipe();

	if (may_be_raised)
		sigtimedwait(&set, NULL, &(struct timespec){});
	if (!was_blocked)
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

#endif /* MUXQ_ENGINE_SIGPIPE_H */
