/* SPDX-License-Identifier: MIT */
/*
 * Sources in an edge-triggered epoll instance. It knows them by their fds, and an fd
 * that was closed and used again is no longer its old source's. The caller locks.
 */
#ifndef MUXQ_FDS_H
#define MUXQ_FDS_H

#include "util.h"

struct muxq_fds {
	int epoll_fd;
	muxq_source *owners; /* by fd; for its user to free */
	size_t room;
};

int muxq_fds_add(struct muxq_fds *fds, int fd, uint32_t events,
		 muxq_source source);
/* Has it reported again if it is ready. An fd that was closed has nothing to report. */
void muxq_fds_modify(struct muxq_fds *fds, int fd, uint32_t events,
		     muxq_source source);
void muxq_fds_remove(struct muxq_fds *fds, int fd, muxq_source source);

#endif /* MUXQ_FDS_H */
