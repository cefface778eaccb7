// SPDX-License-Identifier: MIT
/* Another user, who must be served whatever the child does, and never overheard. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "rdma.h"

#define NEIGHBOUR (NOBODY - 1)
#define COPIES 150

static pid_t pid;
static int line[2];

/* Each round leaves the secret in memory that it frees, of a pool and of RDMA. */
static void talk(void)
{
	static char text[COPIES * sizeof(SECRET)];
	struct muxq *q = open_engine(.buffers = 8);
	struct pair pair = attach_tcp(q, FIXED(sizeof(text)));
	struct ends ends = connect_ends(q);

	for (int i = 0; i < COPIES; i++)
		memcpy(text + i * sizeof(SECRET), SECRET, sizeof(SECRET));
	send_all(pair.peer, text, sizeof(text));
	expect_bytes(q, text, sizeof(text));
	must(!muxq_send(q, ends.client, PART(text, sizeof(text)), 1, 0, 0));
	expect_bytes(q, text, sizeof(text));
	muxq_close(q);
	close(pair.fd);
	close(pair.peer);
	close(ends.client_fd);
	close(ends.server_fd);
}

void neighbour_start(void)
{
	char byte;

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, line));
	pid = fork();
	close(line[!pid]);
	if (pid)
		return;
	become_user(NEIGHBOUR);
	while (read(line[0], &byte, 1) == 1) {
		talk();
		send_all(line[0], "", 1);
	}
	_exit(0);
}

void neighbour_check(void)
{
	char byte;

	send_all(line[1], "", 1);
	must(readable(line[1], 2 * PATIENCE) && read(line[1], &byte, 1) == 1);
}

void neighbour_stop(void)
{
	close(line[1]);
	must(reap(pid) == 0);
}
