// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "helpers.h"
#include "server.h"

static bool listens(struct sockaddr_in address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	bool connected = !connect(fd, (void *)&address, sizeof(address));

	close(fd);
	return connected;
}

struct server server_start(const char *command)
{
	struct server server;
	char port[8];

	close(bound_socket(SOCK_STREAM, &server.address));
	sprintf(port, "%d", ntohs(server.address.sin_port));
	server.pid = fork();
	if (!server.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		setenv("PORT", port, 1);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	eventually(listens(server.address));
	return server;
}

void send_all(int fd, const void *data, size_t length)
{
	must(send(fd, data, length, MSG_NOSIGNAL) == length);
}

size_t receive_all(int fd, void *data, size_t length)
{
	ssize_t count = recv(fd, data, length, MSG_WAITALL);

	must(count >= 0);
	return count;
}

bool receives(int fd, const void *data, size_t length)
{
	char *got = malloc(length);
	size_t count = receive_all(fd, got, length);
	bool same = count == length && !memcmp(got, data, length);

	if (!same)
		fprintf(stderr, "# received %zu bytes: %.*s\n", count,
			count < 200 ? (int)count : 200, got);
	free(got);
	return same;
}

void say(int fd, const char *text)
{
	send_all(fd, text, strlen(text));
}

bool hears(int fd, const char *text)
{
	return receives(fd, text, strlen(text));
}

void *random_bytes(size_t length, unsigned int seed)
{
	uint64_t *words = malloc(length + 8), state = seed;

	for (size_t i = 0; i <= length / 8; i++)
		words[i] = state = state * 6364136223846793005ULL + 1;
	return words;
}
