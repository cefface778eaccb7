/* SPDX-License-Identifier: MIT */
#ifndef KV_SERVER_H
#define KV_SERVER_H

#include <muxq.h>
#include <netdb.h>

/* Each token points at one of these, the first member of what it stands for. */
struct handler {
	unsigned int (*handle)(struct muxq *q, struct handler *self,
			       const struct muxq_event *event);
	void (*free)(struct handler *self);
};

/* Two ways to serve a new TCP connection. Each closes the fd if it cannot. */
void tcp_client_add(struct muxq *q, int fd);
void engine_client_add(struct muxq *q, int fd);

/* Both end the program if they cannot listen. tcp_listen() returns the port. */
int tcp_listen(struct muxq *q, const struct addrinfo *address,
	       void (*client_add)(struct muxq *q, int fd));
void verbs_listen(struct muxq *q, const struct addrinfo *address);

#endif
