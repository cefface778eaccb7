/* SPDX-License-Identifier: MIT */
/* One client, over any stream of bytes. Only its source's owner touches it. */
#ifndef KV_SESSION_H
#define KV_SESSION_H

#include <sys/types.h>

#include "reply.h"
#include "request.h"

/* Both are non-blocking, and return a count or a negative errno. */
struct transport {
	ssize_t (*read)(void *link, void *data, size_t length);
	ssize_t (*write)(void *link, const struct iovec *iov, int count);
};

struct session {
	const struct transport *transport;
	void *link;
	/* The end of the input has arrived, so a short read is not the last. */
	bool peer_done;

	struct buffer input;
	struct request request;
	struct replies replies;
	bool ending; /* only the replies are left */
};

enum session_state {
	SESSION_IDLE, /* until there is more to read */
	SESSION_BLOCKED, /* until there is room to write, or more to read */
	SESSION_BUSY, /* it has had its turn, and wants another */
	SESSION_DONE, /* every reply is sent */
	SESSION_BROKEN,
};

enum session_state session_turn(struct session *session);
/* It runs no more requests until some replies have gone. */
bool session_is_full(const struct session *session);
void session_free(struct session *session);

#endif
