// SPDX-License-Identifier: MIT
/* The waits of the epoll and poll families. */
#include <poll.h>
#include <sys/epoll.h>

#include "bracket.h"
#include "fortified.h"
#include "next.h"

HIDES(epoll_wait);
HIDES(epoll_pwait);
HIDES(epoll_pwait2);
HIDES(poll);
HIDES(ppoll);
HIDES(__poll_chk);
HIDES(__ppoll_chk);

int epoll_wait(int fd, struct epoll_event *events, int max, int timeout)
{
	return BRACKET(timeout, NEXT(epoll_wait)(fd, events, max, 0),
		       NEXT(epoll_wait)(fd, events, max, timeout));
}

int epoll_pwait(int fd, struct epoll_event *events, int max, int timeout,
		const sigset_t *mask)
{
	return BRACKET(timeout, NEXT(epoll_pwait)(fd, events, max, 0, mask),
		       NEXT(epoll_pwait)(fd, events, max, timeout, mask));
}

int epoll_pwait2(int fd, struct epoll_event *events, int max,
		 const struct timespec *timeout, const sigset_t *mask)
{
	return BRACKET(timespec_may_block(timeout),
		       NEXT(epoll_pwait2)(fd, events, max, NO_TIME, mask),
		       NEXT(epoll_pwait2)(fd, events, max, timeout, mask));
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	return BRACKET(timeout, NEXT(poll)(fds, count, 0),
		       NEXT(poll)(fds, count, timeout));
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
	  const sigset_t *mask)
{
	return BRACKET(timespec_may_block(timeout),
		       NEXT(ppoll)(fds, count, NO_TIME, mask),
		       NEXT(ppoll)(fds, count, timeout, mask));
}

int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size)
{
	return BRACKET(timeout, NEXT(__poll_chk)(fds, count, 0, size),
		       NEXT(__poll_chk)(fds, count, timeout, size));
}

int __ppoll_chk(struct pollfd *fds, nfds_t count,
		const struct timespec *timeout, const sigset_t *mask,
		size_t size)
{
	return BRACKET(timespec_may_block(timeout),
		       NEXT(__ppoll_chk)(fds, count, NO_TIME, mask, size),
		       NEXT(__ppoll_chk)(fds, count, timeout, mask, size));
}
