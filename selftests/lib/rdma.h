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

/* A peer on plain libibverbs, written from docs/rdma.md. It is not pooled. */
#define CREDITS 4
#define RECEIVES (CREDITS + 5)
#define FRAGMENT 256
#define HELLO "MUXQ\0\1\0\4\0\0\1\0"

enum {
	DATA = 1,
	GIVE,
	END,
	OPEN,
	ASK,
	RECALL,
	RETURN
};

struct frame {
	uint16_t type, credits;
	char data[5000];
};

struct peer {
	struct sockaddr_storage address;
	const char *hello;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct frame frames[RECEIVES + 1];
	uint8_t answer[12];
	bool connected;
};

void peer_post(struct peer *p, struct frame *frame);
void *peer_connect(void *peer);
/* Connects, and attaches the other end to @q. */
muxq_source peer_start(struct peer *p, struct muxq *q, uint32_t flags);
/* Any data starts with "hello". @size counts the header. */
void peer_send(struct peer *p, int type, int credits, size_t size);
/* Waits on @q meanwhile, unless it is NULL, since it may have no engine thread. */
struct frame *peer_receive(struct peer *p, struct muxq *q, int64_t patience,
			   size_t *length);

#endif
