/* SPDX-License-Identifier: MIT */
#ifndef MUXQ_VERBS_FD_H
#define MUXQ_VERBS_FD_H

#include <sys/ioctl.h>

#include "../internal.h"

static inline int muxq_set_nonblocking(int fd)
{
	int on = 1;

	return muxq_result(ioctl(fd, FIONBIO, &on));
}

#endif /* MUXQ_VERBS_FD_H */
