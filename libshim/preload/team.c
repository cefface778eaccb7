// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "member.h"
#include "team.h"

/* Spare fds above ours, for the next team and for others with the same idea. */
#define HEADROOM 24

/* A copy, because servers write their titles over the environment. */
static char group[MUXQ_NAME_SIZE];
static unsigned int flags;
static atomic_int team = -1;

/* close() and open() are cancellation points. */
static void close_fd(int fd)
{
	syscall(SYS_close, fd);
}

/*
 * Programs expect the low fds for themselves. But the table must not grow past
 * FD_SETSIZE: select(getdtablesize(), ...) reads as many bits as it has room for.
 */
static int move_high(int fd)
{
	struct rlimit limit;
	int high = FD_SETSIZE;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < FD_SETSIZE)
		high = limit.rlim_cur;
	high = high > 2 * HEADROOM ? high - HEADROOM : high / 2;
	high = fcntl(fd, F_DUPFD_CLOEXEC, high);
	if (high < 0)
		high = -errno;
	close_fd(fd);
	return high;
}

static int open_team(void)
{
	int device, fd;

	device = syscall(SYS_openat, AT_FDCWD, "/dev/muxq", O_RDWR | O_CLOEXEC);
	if (device < 0)
		return -errno;
	fd = muxq_team_open(device, group, NULL, flags);
	close_fd(device);
	return fd < 0 ? fd : move_high(fd);
}

/* No other kind of file gives this answer. */
static bool is_team(int fd)
{
	return ioctl(fd, MUXQ_IOC_WORKER_IDLE, 0) && errno == ESRCH;
}

int team_fd(void)
{
	int old = team, fd;

	if (is_team(old))
		return old;
	fd = open_team();
	/* The old number is the program's now, and is not ours to close. */
	if (fd < 0 || atomic_compare_exchange_strong(&team, &old, fd))
		return fd;
	if (old != fd)
		close_fd(fd);
	return is_team(old) ? old : -EAGAIN;
}

bool team_may_return(int err)
{
	return err == -EAGAIN || err == -EMFILE || err == -ENFILE ||
	       err == -ENOMEM;
}

bool team_has_group(void)
{
	return group[0];
}

bool team_start(void)
{
	const char *name = secure_getenv("MUXQ_GROUP") ?: "";

	if (strlen(name) >= sizeof(group))
		return false;
	memcpy(group, name, strlen(name));
	if (!strcmp(secure_getenv("MUXQ_COSCHED") ?: "", "1"))
		flags = MUXQ_TEAM_COSCHED;
	if (!group[0] && !flags)
		return false;
	team = open_team();
	return team >= 0;
}
