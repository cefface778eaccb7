// SPDX-License-Identifier: MIT
/*
 * Clients over TCP, through the engine. RESP has no frame that the engine could
 * cut, so each source is a raw stream with one owner at a time.
 */
#include <errno.h>
#include <muxq_engine.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "server.h"
#include "session.h"

#define SEND_PARTS 64
/* What the engine may be given before it has said that some has gone. */
#define MAX_UNCONFIRMED (128 << 10)

struct client {
	struct handler handler;
	struct session session;
	struct muxq *q;
	muxq_source source;
	int fd;
	size_t unconfirmed;
	bool confirming; /* an empty send is out, which reports when it is reached */
	bool paused;
	bool peer_done;
};

/* Messages are put in the session's input as they come. */
static ssize_t client_read(void *link, void *data, size_t length)
{
	return ((struct client *)link)->peer_done ? 0 : -EAGAIN;
}

static ssize_t client_write(void *link, const struct iovec *iov, int count)
{
	struct client *c = link;
	struct iovec parts[SEND_PARTS];
	size_t total = 0;
	int n, err;

	if (c->unconfirmed >= MAX_UNCONFIRMED)
		return -EAGAIN;
	for (n = 0; n < MIN(count, SEND_PARTS) && total < MAX_UNCONFIRMED;
	     n++) {
		parts[n] = iov[n];
		parts[n].iov_len = MIN(iov[n].iov_len, MAX_UNCONFIRMED - total);
		total += parts[n].iov_len;
	}
	err = muxq_send(c->q, c->source, parts, n, MUXQ_MORE, 0);
	/* A small send takes more of the engine's memory than its length. */
	c->unconfirmed += MAX(total, 256);
	return err ?: (ssize_t)total;
}

static void client_drop(void *link)
{
	struct linger at_once = { .l_onoff = 1 };
	struct client *c = link;

	setsockopt(c->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	muxq_remove(c->q, c->source);
}

static const struct transport engine_transport = { client_read, client_write,
						   client_drop };

static int confirm(struct client *c)
{
	if (c->confirming)
		return 0;
	c->confirming = true;
	return muxq_send(c->q, c->source, NULL, 0, MUXQ_MORE | MUXQ_NOTIFY,
			 c->unconfirmed);
}

static int take_event(struct client *c, const struct muxq_event *event)
{
	struct session *s = &c->session;

	if (event->events == MUXQ_SENT) {
		c->confirming = false;
		c->unconfirmed -= event->value;
	} else if (event->events == MUXQ_END) {
		c->peer_done = true;
	} else if (!s->ending &&
		   !buffer_append(&s->input, event->data, event->length)) {
		return -ENOMEM;
	}
	return event->error;
}

static int serve_session(struct client *c)
{
	enum session_state state = session_serve(&c->session);
	int err = 0;

	if (state == SESSION_BROKEN)
		return -EIO;
	if (c->paused != session_is_full(&c->session)) {
		c->paused = !c->paused;
		err = (c->paused ? muxq_pause : muxq_resume)(c->q, c->source);
	}
	if (err || state == SESSION_IDLE)
		return err;
	return state == SESSION_DONE ? muxq_shutdown(c->q, c->source) :
				       confirm(c);
}

static unsigned int client_handle(struct muxq *q, struct handler *self,
				  const struct muxq_event *event)
{
	struct client *c = (struct client *)self;

	if (event->events == MUXQ_CLOSED)
		return 0;
	if (take_event(c, event) || serve_session(c))
		muxq_remove(q, c->source);
	muxq_finish(q, event, MUXQ_MORE);
	return 0;
}

static void client_free(struct handler *self)
{
	struct client *c = (struct client *)self;

	close(c->fd);
	session_free(&c->session);
	free(c);
}

void engine_client_add(struct muxq *q, int fd)
{
	struct client *c = malloc(sizeof(*c));

	if (!c) {
		close(fd);
		return;
	}
	*c = (struct client){
		.handler = { client_handle, client_free },
		.q = q,
		.fd = fd,
	};
	session_init(&c->session, &engine_transport, c);
	if (muxq_attach(q, fd, NULL, (uintptr_t)c, &c->source))
		client_free(&c->handler);
}
