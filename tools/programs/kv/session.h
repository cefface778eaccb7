/* SPDX-License-Identifier: MIT */
/* One client, over any stream of bytes. Only its source's owner touches it. */
#ifndef KV_SESSION_H
#define KV_SESSION_H

#include <sys/types.h>

#include "backlog.h"
#include "call.h"
#include "reply.h"
#include "request.h"

struct transport {
	/* Both are non-blocking, and return a count or a negative errno. */
	ssize_t (*read)(void *link, void *data, size_t length);
	ssize_t (*write)(void *link, const struct iovec *iov, int count);
	/* Ends the connection, from any thread, before session_free() returns. */
	void (*drop)(void *link);
};

struct session {
	const struct transport *transport;
	void *link;

	struct buffer input;
	struct request request;
	struct caller caller;
	struct replies replies;
	struct backlog backlog;
	bool ending; /* only the replies are left */
};

enum session_state {
	SESSION_IDLE, /* until there is more to read */
	SESSION_BLOCKED, /* until there is room to write, or more to read */
	SESSION_BUSY, /* it has used its budget, and has more to do */
	SESSION_DONE, /* every reply is sent */
	SESSION_BROKEN,
};

void session_init(struct session *session, const struct transport *transport,
		  void *link);
enum session_state session_serve(struct session *session);
/* It runs no more requests until some replies have gone. */
bool session_is_full(const struct session *session);
void session_free(struct session *session);

#endif
