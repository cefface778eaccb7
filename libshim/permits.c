// SPDX-License-Identifier: MIT
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "permits.h"

#define PERMITS_STOPPED (1U << 31)

static void futex_wake(struct muxq_permits *permits, int count)
{
	syscall(SYS_futex, &permits->count, FUTEX_WAKE_PRIVATE, count);
}

/* Takes up to @max permits without waiting, and returns how many. */
unsigned int muxq_permits_take(struct muxq_permits *permits, unsigned int max)
{
	uint32_t have = load_relaxed(&permits->count);
	uint32_t count;

	do {
		count = have < max ? have : max;
		if (!count || have & PERMITS_STOPPED)
			return 0;
	} while (!compare_swap(&permits->count, &have, have - count));
	return count;
}

/* Returns 1 with a permit taken, 0 on a timeout, or a negative errno. */
int muxq_permit_wait(struct muxq_permits *permits, struct muxq_timeout *timeout)
{
	while (!muxq_permits_take(permits, 1)) {
		struct timespec until;
		int64_t deadline;
		int err;

		if (load_relaxed(&permits->count) & PERMITS_STOPPED)
			return -ESHUTDOWN;
		if (!timeout->ns)
			return 0;

		/* Only a futex wait that has a deadline ends for every signal handler. */
		deadline = muxq_deadline(timeout);
		until = muxq_timespec(deadline < 0 ? INT64_MAX : deadline);
		/* Pairs with muxq_permits_give(): one sees the other's add. */
		add_fetch(&permits->waiters, 1);
		err = muxq_result(syscall(SYS_futex, &permits->count,
					  FUTEX_WAIT_BITSET_PRIVATE, 0, &until,
					  NULL, FUTEX_BITSET_MATCH_ANY));
		add_fetch(&permits->waiters, -1);
		if (err && err != -EAGAIN)
			return err == -ETIMEDOUT ? 0 : err;
	}
	return 1;
}

void muxq_permits_give(struct muxq_permits *permits, unsigned int count)
{
	if (!count)
		return;
	/* Pairs with muxq_permit_wait(): one sees the other's add. */
	add_fetch(&permits->count, count);
	if (load_seq_cst(&permits->waiters))
		futex_wake(permits, count);
}

void muxq_permits_stop(struct muxq_permits *permits)
{
	__atomic_or_fetch(&permits->count, PERMITS_STOPPED, __ATOMIC_SEQ_CST);
	futex_wake(permits, INT_MAX);
}
