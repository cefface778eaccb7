/* SPDX-License-Identifier: MIT */
/* What the tests of muxq_rdma.ko share. */
#ifndef SELFTEST_RDMA_H
#define SELFTEST_RDMA_H

#include <muxq_rdma.h>

#include "engine.h"

/* Whether the device at $GUEST_ADDR can read and write memory: iWARP cannot. */
bool has_remote_access(void);
/* An IPv4 address, and a port in the host's order. */
struct sockaddr_storage address_of(const char *host, int port);
/* Listens at $GUEST_ADDR. */
int rdma_listener(struct sockaddr_storage *address);
int next_request(int listener);

/* The two ends of a connection, whose tokens are their fds. */
struct ends {
	muxq_source client, server;
	int client_fd, server_fd;
};

struct ends ends_with(struct muxq *q, struct sockaddr_storage *to, int listener,
		      struct muxq_attach_opts opts);
/* Both ends are in @q, with the same options. */
#define connect_ends(q, ...) \
	ends_with(q, NULL, -1, (struct muxq_attach_opts){ __VA_ARGS__ })

/* Takes messages until they have made up exactly these bytes. */
void expect_bytes(struct muxq *q, const void *data, size_t length);

#endif
