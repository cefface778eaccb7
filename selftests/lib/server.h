/* SPDX-License-Identifier: MIT */
/* Talking to a server that the test starts, and that dies with it. */
#ifndef SELFTEST_SERVER_H
#define SELFTEST_SERVER_H

#include <netinet/in.h>
#include <stdbool.h>

struct server {
	pid_t pid;
	struct sockaddr_in address;
};

/* Runs a shell command with $PORT free, and returns once it listens there. */
struct server server_start(const char *command);

void send_all(int fd, const void *data, size_t length);
/* Returns less than @length only at the end of the stream. */
size_t receive_all(int fd, void *data, size_t length);
/* Whether exactly these bytes come next. */
bool receives(int fd, const void *data, size_t length);
void say(int fd, const char *text);
bool hears(int fd, const char *text);
void *random_bytes(size_t length, unsigned int seed);

#endif
