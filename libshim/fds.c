// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "fds.h"

static int control(struct muxq_fds *fds, int op, int fd, uint32_t events,
		   muxq_source source)
{
	struct epoll_event event = { events | EPOLLET, { .u64 = source } };

	return muxq_result(epoll_ctl(fds->epoll_fd, op, fd, &event));
}

static bool owns(const struct muxq_fds *fds, int fd, muxq_source source)
{
	return (size_t)fd < fds->room && fds->owners[fd] == source;
}

/* The caller has seen that @fd is open, so that a wild number takes no memory. */
int muxq_fds_add(struct muxq_fds *fds, int fd, uint32_t events,
		 muxq_source source)
{
	int err;

	if ((size_t)fd >= fds->room) {
		size_t room = 2 * (size_t)fd + 64;
		muxq_source *owners =
			reallocarray(fds->owners, room, sizeof(*owners));

		if (!owners)
			return -ENOMEM;
		memset(owners + fds->room, 0,
		       (room - fds->room) * sizeof(*owners));
		fds->owners = owners;
		fds->room = room;
	}
	err = control(fds, EPOLL_CTL_ADD, fd, events, source);
	/* A source that was removed while its fd was closed stays in epoll. */
	if (err == -EEXIST && !fds->owners[fd])
		err = control(fds, EPOLL_CTL_MOD, fd, events, source);
	if (!err)
		fds->owners[fd] = source;
	return err;
}

void muxq_fds_modify(struct muxq_fds *fds, int fd, uint32_t events,
		     muxq_source source)
{
	if (owns(fds, fd, source))
		control(fds, EPOLL_CTL_MOD, fd, events, source);
}

void muxq_fds_remove(struct muxq_fds *fds, int fd, muxq_source source)
{
	if (!owns(fds, fd, source))
		return;
	control(fds, EPOLL_CTL_DEL, fd, 0, source);
	fds->owners[fd] = 0;
}
