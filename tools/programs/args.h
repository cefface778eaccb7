/* SPDX-License-Identifier: MIT */
/* How the programs start. A bad value on the command line ends one with status 2. */
#ifndef PROGRAMS_ARGS_H
#define PROGRAMS_ARGS_H

#include <netdb.h>

#define KV_DEFAULT_PORT 6379

long arg_number(const char *option, const char *text, long min, long max);
struct addrinfo *arg_address(const char *host, int port);
void raise_fd_limit(void);
/* @flags are socket()'s. Returns the fd and sets *@port, or returns -1 with errno. */
int listen_tcp(const struct addrinfo *address, int flags, int *port);
/* On the monotonic clock. */
double seconds_now(void);

#endif
