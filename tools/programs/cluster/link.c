// SPDX-License-Identifier: MIT
/* A rank's connections: sending on them, and their heartbeats. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

/* Half are for callers that have not said who they are. */
#define MAX_LINKS (2 * NR_LINK_KINDS * MAX_RANKS)

struct rank self;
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

void must(int ret, const char *what)
{
	if (ret < 0)
		errx(1, "rank %d: cannot %s: %s", cluster.rank, what,
		     strerror(-ret));
}

void *must_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	must(memory ? 0 : -ENOMEM, "go on");
	return memory;
}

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
