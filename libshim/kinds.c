// SPDX-License-Identifier: MIT
/*
 * The epoll backend refuses the files that the module refuses, so that a
 * program which works without the module goes on working with it. Where /proc
 * or /sys is not there to say what a file is, epoll decides.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "internal.h"

static const struct {
	const char *name;
	int verdict;
} kinds[] = {
	{ "anon_inode:[eventfd]", 0 },
	{ "anon_inode:[timerfd]", 0 },
	{ "anon_inode:[infinibandevent]", 0 },
	{ "anon_inode:[eventpoll]", -EINVAL },
	{ "../../devices/virtual/misc/rdma_cm", 0 },
	{ "../../devices/virtual/misc/muxq_rdma", 0 },
	{ "../../devices/virtual/misc/muxq", -EINVAL },
};

static int check_link(const char *path, const char *file_system)
{
	char name[64] = "";
	size_t i;

	if (readlink(path, name, sizeof(name) - 1) < 0)
		return access(file_system, F_OK) ? 0 : -EPERM;
	for (i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
		if (!strcmp(name, kinds[i].name))
			return kinds[i].verdict;
	return -EPERM;
}

static int check_socket(int fd)
{
	socklen_t size = sizeof(int);
	int family;

	if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size))
		return -errno;
	if (family == AF_INET || family == AF_INET6 || family == AF_UNIX)
		return 0;
	return -EPERM;
}

int muxq_check_kind(int fd, bool *is_pipe)
{
	char path[64];
	struct stat st;

	if (fstat(fd, &st))
		return -errno;
	*is_pipe = S_ISFIFO(st.st_mode);
	if (S_ISSOCK(st.st_mode))
		return check_socket(fd);
	if (fcntl(fd, F_GETFL) & O_PATH)
		return -EBADF;
	if (*is_pipe)
		return 0;
	if (S_ISCHR(st.st_mode)) {
		snprintf(path, sizeof(path), "/sys/dev/char/%u:%u",
			 major(st.st_rdev), minor(st.st_rdev));
		return check_link(path, "/sys/dev/char");
	}
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", fd);
	return check_link(path, "/proc/thread-self/fd");
}
