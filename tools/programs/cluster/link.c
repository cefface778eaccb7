// SPDX-License-Identifier: MIT
/* Connections: their frames, their heartbeats and their ends. */
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

/* Half are for callers that have not said who they are. */
#define MAX_LINKS (2 * NR_LINK_KINDS * MAX_RANKS)

static struct link links[MAX_LINKS];

static const struct muxq_attach_opts framing = {
	.size = sizeof(framing),
	.framing = MUXQ_FRAMING_PREFIX,
	.prefix_width = LENGTH_WIDTH,
	.prefix_adjust = HEADER_SIZE - LENGTH_WIDTH,
	.length = HEADER_SIZE + WIRE_MAX,
	/* A rollback can send a great many small messages at once. */
	.max_unsent = 256 << 20,
	/* The heartbeats have their own, which the user sets. */
	.message_timeout_ns = MUXQ_NO_TIMEOUT,
	.send_timeout_ns = MUXQ_NO_TIMEOUT,
};

/* Takes over @fd. Returns NULL if there is no room. */
struct link *link_attach(int fd)
{
	struct link *link = links;

	while (link->state != LINK_FREE) {
		if (++link == links + MAX_LINKS) {
			close(fd);
			return NULL;
		}
	}
	*link = (struct link){ .state = LINK_NEW, .fd = fd };
	must(muxq_attach(self.q, fd, &framing, (uintptr_t)link, &link->source),
	     "attach a connection");
	return link;
}

void link_send(struct link *link, unsigned int type,
	       const struct wire_out *body)
{
	size_t length = body ? body->length : 0;
	uint8_t header[HEADER_SIZE] = { length >> 8, length, type };
	struct iovec parts[] = {
		{ header, sizeof(header) },
		{ body ? (void *)body->bytes : NULL, length },
	};

	must(muxq_send(self.q, link->source, parts, length ? 2 : 1, 0, 0),
	     "send");
}

void cluster_send(int to, unsigned int type, const struct wire_out *body)
{
	link_send(self.links[to][LINK_MAIL], type, body);
}

void link_close(struct link *link)
{
	link->state = LINK_CLOSING;
	must(muxq_shutdown(self.q, link->source), "close a connection");
}

/* The leader goes last, so that no rank sees a link end before its goodbye. */
static void see_off(struct link *link)
{
	int rank;

	link->state = LINK_CLOSING;
	for (rank = 1; rank < cluster.size; rank++)
		if (self.links[rank][LINK_MAIL]->state == LINK_UP)
			return;
	self.phase = OVER;
}

static void ended(struct link *link, int error)
{
	if (link->state == LINK_NEW)
		join_failed(link, error);
	else if (link->state == LINK_UP && self.phase == LEAVING)
		see_off(link);
	else if (link->state == LINK_UP)
		errx(1, "rank %d: lost rank %d: %s", cluster.rank, link->rank,
		     error ? strerror(-error) : "it closed the connection");
}

static bool understand(struct link *link, unsigned int type,
		       struct wire_in *body)
{
	if (link->state == LINK_NEW || type == FRAME_START)
		return join_receive(link, type, body);
	if (type == FRAME_BEAT)
		return wire_done(body);
	if (type == FRAME_VALUE || type == FRAME_MARK)
		return values_receive(link, type, body);
	if (self.phase != RUNNING || link->kind != LINK_MAIL)
		return false;
	if (type == FRAME_BYE && link->rank == LEADER) {
		self.phase = OVER;
		return wire_done(body);
	}
	return type < FRAME_HELLO &&
	       self.program->receive(link->rank, type, body);
}

static void received(struct link *link, const struct muxq_event *event)
{
	struct wire_in frame = { .bytes = event->data, .left = event->length };
	unsigned int type;

	wire_get(&frame, LENGTH_WIDTH);
	type = wire_get(&frame, HEADER_SIZE - LENGTH_WIDTH);
	link->silence = 0;
	if (link->state == LINK_CLOSING || self.phase == LEAVING)
		return;
	if (!understand(link, type, &frame))
		errx(1, "rank %d: bad message of type %u from rank %d",
		     cluster.rank, type, link->rank);
}

void link_event(const struct muxq_event *event)
{
	struct link *link = (struct link *)(uintptr_t)event->token;

	switch (event->events) {
	case MUXQ_CLOSED:
		close(link->fd);
		link->state = LINK_FREE;
		return;
	case MUXQ_MESSAGE:
		received(link, event);
		break;
	case MUXQ_END:
		ended(link, event->error);
		break;
	}
	must(muxq_finish(self.q, event, MUXQ_MORE), "finish an event");
}

/* A host that loses its power closes nothing, so ranks speak every second. */
void links_tick(void)
{
	struct link *link;

	for (link = links; link < links + MAX_LINKS; link++) {
		if (link->state != LINK_UP || link->kind != LINK_MAIL)
			continue;
		if (link->silence++ > cluster.timeout)
			errx(1, "rank %d: rank %d has been silent for %d s",
			     cluster.rank, link->rank, cluster.timeout);
		if (self.phase != LEAVING)
			link_send(link, FRAME_BEAT, NULL);
	}
}

/* The queue must be closed first. */
void links_free(void)
{
	struct link *link;

	for (link = links; link < links + MAX_LINKS; link++)
		if (link->state != LINK_FREE)
			close(link->fd);
}
