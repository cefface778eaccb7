// SPDX-License-Identifier: MIT
/* A client's connection. It has one owner, so its requests are served in their order. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server.h"

struct client {
	struct handler handler;
	struct parser parser;
	int fd;
	bool ending; /* what it has sent since is not served */
	struct upstream *upstream; /* while a request is being passed on */
	muxq_source target; /* of the last one that was */
};

static const struct muxq_attach_opts lines = { FRAMING("\r\n") };

/* With a @status, says why. The upstream must not take half a request for a whole one. */
static void end(struct client *c, muxq_source source, int status)
{
	if (c->target)
		muxq_remove(server.q, c->target);
	if (status)
		refuse(source, status);
	else
		muxq_shutdown(server.q, source);
	c->ending = true;
}

static void begin_request(struct client *c, const struct muxq_event *event,
			  struct parsed *request, struct response *response)
{
	struct text expect = field_of(request, "Expect");
	bool waits = expect.at && !request->ended && !request->is_old;

	/* A file is sent at once, and then nobody knows whether that body will come. */
	request->keep_alive &= !server.stopping && (server.upstream || !waits);
	if (expect.at && !text_is(expect, "100-continue")) {
		end(c, event->source, 417);
	} else if (!server.upstream) {
		serve_file(request, response);
		c->ending = !request->keep_alive;
	} else {
		if (waits)
			muxq_send(server.q, event->source,
				  &TEXT("HTTP/1.1 100 Continue\r\n\r\n"), 1,
				  MUXQ_MORE, 0);
		c->upstream = upstream_open(event->source, c->fd, request,
					    &c->target);
		if (!c->upstream)
			end(c, event->source, 502);
	}
}

static void take_input(struct client *c, const struct muxq_event *event,
		       struct response *response)
{
	struct iovec data = { event->data, event->length };
	bool answered = c->parser.inside;
	struct parsed p;

	parse(&c->parser, event, &p);
	if (p.error) {
		end(c, event->source, answered ? 0 : p.error);
		return;
	}
	if (p.ended ? answered : p.body || p.chunked)
		muxq_reframe(server.q, event->source, p.ended ? 0 : p.body,
			     p.ended ? &server.heads : &lines,
			     MUXQ_MORE | (p.ended ? 0 : MUXQ_PARTIAL));

	if (p.is_head)
		begin_request(c, event, &p, response);
	else if (c->upstream)
		muxq_send(server.q, c->target, &data, 1, MUXQ_MORE, 0);
	if (p.ended && c->upstream) {
		muxq_pause(server.q, event->source);
		upstream_let_go(c->upstream);
		c->upstream = NULL;
	}
}

static int status_of_end(const struct client *c, const struct muxq_event *end)
{
	if (c->ending || c->parser.inside || !end->length)
		return 0;
	return end->error == -EMSGSIZE	? 431 :
	       end->error == -ETIMEDOUT ? 408 :
					  400;
}

static void client_handle(struct handler *self, const struct muxq_event *event)
{
	struct client *c = (struct client *)self;
	struct response response;
	bool ending;

	if (event->events == MUXQ_CLOSED) {
		if (c->upstream)
			upstream_let_go(c->upstream);
		if (event->error)
			setsockopt(c->fd, SOL_SOCKET, SO_LINGER,
				   &(struct linger){ .l_onoff = 1 },
				   sizeof(struct linger));
		close(c->fd);
		free(c);
		return;
	}
	response.count = 0;
	response.flags = 0;
	if (event->events == MUXQ_END)
		end(c, event->source, status_of_end(c, event));
	else if (!c->ending)
		take_input(c, event, &response);

	/* After the reply, another worker may have the client. */
	ending = c->ending && response.count;
	if (muxq_reply(server.q, event, response.parts, response.count,
		       response.flags | MUXQ_MORE, 0)) {
		end(c, event->source, 503);
		muxq_finish(server.q, event, MUXQ_MORE);
	} else if (ending) {
		muxq_shutdown(server.q, event->source);
	}
	if (response.flags & MUXQ_FILE)
		close(response.file.fd);
}

void client_open(const struct muxq_event *connected)
{
	struct client *c = calloc(1, sizeof(*c));

	if (!c)
		err(1, "cannot take a client");
	c->handler.handle = client_handle;
	c->fd = connected->value;
	parser_init(&c->parser, HTTP_REQUEST);
	muxq_set_token(server.q, connected->source, (uintptr_t)c);
	muxq_finish(server.q, connected, MUXQ_MORE);
}
