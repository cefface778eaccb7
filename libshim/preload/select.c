// SPDX-License-Identifier: MIT
/* select() and pselect(), which write over their arguments. */
#include <limits.h>
#include <string.h>
#include <sys/select.h>
#include <sys/time.h>

#include "bracket.h"
#include "next.h"

#define NR_SETS 3
#define MICROSECONDS 1000000

HIDES(select);
HIDES(pselect);

static int select_now(int count, fd_set *const *sets, const sigset_t *unused)
{
	return NEXT(select)(count, sets[0], sets[1], sets[2],
			    &(struct timeval){});
}

static int pselect_now(int count, fd_set *const *sets, const sigset_t *mask)
{
	return NEXT(pselect)(count, sets[0], sets[1], sets[2], NO_TIME, mask);
}

/* Changes the sets only if something is ready. */
static int probe(typeof(&select_now) now, int count, fd_set *const *sets,
		 const sigset_t *mask)
{
	fd_set copies[NR_SETS], *given[NR_SETS];
	size_t size;
	int ready;

	/* The sets may be longer than an fd_set, or @count may overstate them. */
	if (count < 0 || count > FD_SETSIZE)
		return 0;
	size = (count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
	for (int i = 0; i < NR_SETS; i++)
		given[i] = sets[i] ? memcpy(&copies[i], sets[i], size) : NULL;
	ready = now(count, given, mask);
	for (int i = 0; ready > 0 && i < NR_SETS; i++)
		if (sets[i])
			memcpy(sets[i], &copies[i], size);
	return ready;
}

static struct timeval clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (struct timeval){ now.tv_sec, now.tv_nsec / 1000 };
}

/* Linux leaves the time that remains, and the wait for a core has taken some. */
static void deduct(struct timeval *timeout, struct timeval start)
{
	struct timeval now = clock_now(), spent;

	if (__builtin_add_overflow(timeout->tv_sec,
				   timeout->tv_usec / MICROSECONDS,
				   &timeout->tv_sec))
		timeout->tv_sec = LONG_MAX;
	timeout->tv_usec %= MICROSECONDS;
	timersub(&now, &start, &spent);
	timersub(timeout, &spent, timeout);
	if (timeout->tv_sec < 0)
		timerclear(timeout);
}

int select(int count, fd_set *in, fd_set *out, fd_set *except,
	   struct timeval *timeout)
{
	fd_set *const sets[NR_SETS] = { in, out, except };
	struct timeval start, left;
	int ready;

	if (!timeout)
		return BRACKET(true, probe(select_now, count, sets, NULL),
			       NEXT(select)(count, in, out, except, NULL));
	if (!bracket_enter(timeout->tv_sec >= 0 && timeout->tv_usec >= 0 &&
			   timerisset(timeout)))
		return NEXT(select)(count, in, out, except, timeout);

	left = *timeout;
	start = clock_now();
	ready = BRACKET(true, probe(select_now, count, sets, NULL),
			NEXT(select)(count, in, out, except, &left));
	if (ready)
		deduct(timeout, start);
	else
		timerclear(timeout);
	return ready;
}

int pselect(int count, fd_set *in, fd_set *out, fd_set *except,
	    const struct timespec *timeout, const sigset_t *mask)
{
	fd_set *const sets[NR_SETS] = { in, out, except };

	return BRACKET(timespec_may_block(timeout),
		       probe(pselect_now, count, sets, mask),
		       NEXT(pselect)(count, in, out, except, timeout, mask));
}
