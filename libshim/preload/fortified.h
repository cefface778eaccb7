/* SPDX-License-Identifier: MIT */
/* What _FORTIFY_SOURCE makes of poll() and ppoll(). Only then does libc declare them. */
#ifndef PRELOAD_FORTIFIED_H
#define PRELOAD_FORTIFIED_H

#include <poll.h>
#include <stddef.h>

int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count,
		const struct timespec *timeout, const sigset_t *mask,
		size_t size);

#endif /* PRELOAD_FORTIFIED_H */
