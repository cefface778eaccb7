// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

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
