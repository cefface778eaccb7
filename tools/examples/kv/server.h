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

/* Both end the program if they cannot listen. tcp_listen() returns the port. */
int tcp_listen(struct muxq *q, const struct addrinfo *address);
void verbs_listen(struct muxq *q, const struct addrinfo *address);

#endif
