// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "args.h"

long arg_number(const char *option, const char *text, long min, long max)
{
	char *end;
	long value;

	errno = 0;
	value = strtol(text, &end, 10);
	if (errno || end == text || *end || value < min || value > max)
		errx(2, "%s takes a number from %ld to %ld", option, min, max);
	return value;
}

struct addrinfo *arg_address(const char *host, int port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *address;
	char service[8];
	int err;

	snprintf(service, sizeof(service), "%d", port);
	err = getaddrinfo(host, service, &hints, &address);
	if (err)
		errx(2, "%s: %s", host, gai_strerror(err));
	return address;
}

void raise_fd_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int listen_tcp(const struct addrinfo *address, int flags, int *port)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | flags,
			0);
	struct sockaddr_in6 bound = {}; /* IPv4 has its port in the same place */
	socklen_t size = sizeof(bound);
	int on = 1;

	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) ||
	    listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&bound, &size))
		return -1;
	*port = ntohs(bound.sin6_port);
	return fd;
}

double seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}
