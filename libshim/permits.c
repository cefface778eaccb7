// SPDX-License-Identifier: MIT
/*
 * The concurrency limit: a semaphore with a permit for each claim. A sem_t will
 * not do, being a cancellation point that SA_RESTART restarts.
 */
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

#define PERMITS_STOPPED (1U << 31)

static void futex_wake(struct muxq *q, int count)
{
	syscall(SYS_futex, &q->permits, FUTEX_WAKE_PRIVATE, count);
}

/* Only a futex wait that has a deadline ends for every signal handler. */
static int futex_wait(struct muxq *q, int64_t deadline)
{
	struct timespec until =
		muxq_timespec(deadline < 0 ? INT64_MAX : deadline);

	return muxq_result(syscall(SYS_futex, &q->permits,
				   FUTEX_WAIT_BITSET_PRIVATE, 0, &until, NULL,
				   FUTEX_BITSET_MATCH_ANY));
}

/* Takes up to @max permits without waiting, and returns how many. */
unsigned int muxq_permits_take(struct muxq *q, unsigned int max)
{
	uint32_t have = load_relaxed(&q->permits);
	uint32_t count;

	do {
		count = have < max ? have : max;
		if (!count || have & PERMITS_STOPPED)
			return 0;
	} while (!compare_swap(&q->permits, &have, have - count));
	return count;
}

/* Returns 1 with a permit taken, 0 on a timeout, or a negative errno. */
int muxq_permit_wait(struct muxq *q, struct muxq_timeout *timeout)
{
	while (!muxq_permits_take(q, 1)) {
		int err;

		if (load_relaxed(&q->permits) & PERMITS_STOPPED)
			return -ESHUTDOWN;
		if (!timeout->ns)
			return 0;

		/* Pairs with muxq_permits_give(): one sees the other's add. */
		add_fetch(&q->permit_waiters, 1);
		err = futex_wait(q, muxq_deadline(timeout));
		add_fetch(&q->permit_waiters, -1);
		if (err && err != -EAGAIN)
			return err == -ETIMEDOUT ? 0 : err;
	}
	return 1;
}

void muxq_permits_give(struct muxq *q, unsigned int count)
{
	if (!count)
		return;
	/* Pairs with muxq_permit_wait(): one sees the other's add. */
	add_fetch(&q->permits, count);
	if (load_seq_cst(&q->permit_waiters))
		futex_wake(q, count);
}

void muxq_permits_stop(struct muxq *q)
{
	if (!q->concurrency)
		return;
	__atomic_or_fetch(&q->permits, PERMITS_STOPPED, __ATOMIC_SEQ_CST);
	futex_wake(q, INT_MAX);
}
