// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/param.h>

#include "commands.h"
#include "session.h"

#define READ_SIZE (16 << 10)
/* What a session may read, and write, for one event, before the others are served. */
#define BYTES_PER_EVENT (256 << 10)
/*
 * No request is run while this much waits to be sent. It is large because some
 * clients write a whole pipeline before they read any of it.
 */
#define MAX_PENDING (128 << 20)
#define MAX_IOVECS 64

void session_init(struct session *s, const struct transport *transport,
		  void *link)
{
	*s = (struct session){
		.transport = transport,
		.link = link,
		.backlog = { .drop = transport->drop, .client = link },
	};
}

bool session_is_full(const struct session *s)
{
	return s->replies.pending >= MAX_PENDING;
}

/* Returns whether it stopped for want of input. */
static bool run_requests(struct session *s)
{
	struct request *r = &s->request;

	while (!s->ending && !session_is_full(s)) {
		switch (request_parse(r, &s->input)) {
		case REQUEST_PARTIAL:
			return true;
		case REQUEST_MALFORMED:
			reply_error(&s->replies, "Protocol error: %s",
				    r->error);
			s->ending = true;
			break;
		case REQUEST_WHOLE:
			if (r->argc && !command_run(&s->caller, r->argv,
						    r->argc, &s->replies))
				s->ending = true;
			request_finish(r, &s->input);
			break;
		}
	}
	return false;
}

/*
 * Returns SESSION_BLOCKED if it has to wait for the replies to go. A short read
 * proves nothing: one also stops at an urgent byte.
 */
static enum session_state receive(struct session *s)
{
	struct buffer *input = &s->input;
	size_t total = 0;

	while (run_requests(s)) {
		size_t room;
		ssize_t n;

		if (total >= BYTES_PER_EVENT)
			return SESSION_BUSY;
		if (!buffer_reserve(input, READ_SIZE))
			return SESSION_BROKEN;

		room = MIN(input->size - input->end, BYTES_PER_EVENT);
		n = s->transport->read(s->link, input->base + input->end, room);
		if (n < 0)
			return n == -EAGAIN ? SESSION_IDLE : SESSION_BROKEN;
		input->end += n;
		total += n;
		s->ending = !n;
	}
	return SESSION_BLOCKED;
}

/* Returns SESSION_IDLE once nothing is left. */
static enum session_state transmit(struct session *s)
{
	struct iovec iov[MAX_IOVECS];
	size_t total = 0;

	while (s->replies.pending) {
		ssize_t n;

		if (total >= BYTES_PER_EVENT)
			return SESSION_BUSY;
		n = s->transport->write(s->link, iov,
					replies_gather(&s->replies, iov,
						       MAX_IOVECS));
		if (n < 0)
			return n == -EAGAIN ? SESSION_BLOCKED : SESSION_BROKEN;
		replies_sent(&s->replies, n);
		total += n;
	}
	return SESSION_IDLE;
}

enum session_state session_serve(struct session *s)
{
	enum session_state in = receive(s), out;
	size_t pending = s->replies.pending;

	if (in == SESSION_BROKEN || s->replies.failed)
		return SESSION_BROKEN;
	out = transmit(s);
	if (out == SESSION_BROKEN)
		return out;
	backlog_note(&s->backlog, s->replies.pending,
		     s->replies.pending < pending);
	if (s->ending)
		return out == SESSION_IDLE ? SESSION_DONE : out;
	if (in == SESSION_BLOCKED && !session_is_full(s))
		return SESSION_BUSY;
	return in == SESSION_BUSY ? in : out;
}

void session_free(struct session *s)
{
	backlog_note(&s->backlog, 0, false);
	buffer_free(&s->input);
	request_free(&s->request);
	caller_free(&s->caller);
	replies_free(&s->replies);
}
