// SPDX-License-Identifier: MIT
/* Clients over TCP. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "../args.h"
#include "server.h"
#include "session.h"

#define ACCEPTS_PER_EVENT 16
#define ACCEPT_RETRY_NS 100000000
#define DISCARD_BYTES (1 << 20)

struct client {
	struct handler handler;
	struct session session;
	int fd;
	uint32_t events;
	bool lingering;
};

static struct {
	struct handler handler;
	void (*client_add)(struct muxq *q, int fd);
	muxq_source retry_timer;
	int fd;
} listener;

static ssize_t client_read(void *link, void *data, size_t length)
{
	ssize_t n = recv(((struct client *)link)->fd, data, length, 0);

	return n < 0 ? -errno : n;
}

static ssize_t client_write(void *link, const struct iovec *iov, int count)
{
	struct msghdr msg = { .msg_iov = (void *)iov, .msg_iovlen = count };
	ssize_t n = sendmsg(((struct client *)link)->fd, &msg, MSG_NOSIGNAL);

	return n < 0 ? -errno : n;
}

/* The reset frees what the socket holds. The owner's next write fails. */
static void client_drop(void *link)
{
	struct linger at_once = { .l_onoff = 1 };
	int fd = ((struct client *)link)->fd;

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	shutdown(fd, SHUT_RDWR);
}

static const struct transport tcp_transport = { client_read, client_write,
						client_drop };

/* Closing over unread input would reset the connection, and lose the reply. */
static enum session_state linger(struct client *c)
{
	ssize_t n;

	if (!c->lingering)
		shutdown(c->fd, SHUT_WR);
	c->lingering = true;
	n = recv(c->fd, NULL, DISCARD_BYTES, MSG_TRUNC);
	if (n > 0)
		return SESSION_BUSY;
	return n < 0 && errno == EAGAIN ? SESSION_IDLE : SESSION_BROKEN;
}

static unsigned int client_handle(struct muxq *q, struct handler *self,
				  const struct muxq_event *event)
{
	struct client *c = (struct client *)self;
	enum session_state state;
	uint32_t events;

	state = session_serve(&c->session);
	if (state == SESSION_DONE)
		state = linger(c);
	if (state == SESSION_BUSY)
		return MUXQ_AGAIN;

	events = POLLIN | (state == SESSION_BLOCKED ? POLLOUT : 0);
	if (state == SESSION_BROKEN ||
	    (events != c->events && muxq_modify(q, event->source, events)))
		muxq_remove(q, event->source);
	c->events = events;
	return 0;
}

static void client_free(struct handler *self)
{
	struct client *c = (struct client *)self;

	session_free(&c->session);
	close(c->fd);
	free(c);
}

void tcp_client_add(struct muxq *q, int fd)
{
	struct client *c = malloc(sizeof(*c));

	if (!c) {
		close(fd);
		return;
	}
	*c = (struct client){
		.handler = { client_handle, client_free },
		.fd = fd,
		.events = POLLIN,
	};
	session_init(&c->session, &tcp_transport, c);
	if (muxq_add(q, fd, POLLIN, (uintptr_t)c, NULL))
		client_free(&c->handler);
}

/* For the listening socket, and for the timer that stands in for it. */
static unsigned int listener_handle(struct muxq *q, struct handler *self,
				    const struct muxq_event *event)
{
	int i, fd;

	for (i = 0; i < ACCEPTS_PER_EVENT; i++) {
		fd = accept4(listener.fd, NULL, NULL,
			     SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd >= 0) {
			listener.client_add(q, fd);
		} else if (errno == EAGAIN) {
			return 0;
		} else if (errno != ECONNABORTED) {
			/* Out of fds, say. No new edge will come for those who wait. */
			muxq_timer_set(q, listener.retry_timer, ACCEPT_RETRY_NS,
				       0);
			return 0;
		}
	}
	if (event->source != listener.retry_timer)
		return MUXQ_AGAIN;
	muxq_timer_set(q, listener.retry_timer, 0, 0);
	return 0;
}

int tcp_listen(struct muxq *q, const struct addrinfo *address,
	       void (*client_add)(struct muxq *q, int fd))
{
	uint64_t token = (uintptr_t)&listener;
	int port, fd = listen_tcp(address, SOCK_NONBLOCK, &port);

	if (fd < 0)
		err(1, "cannot listen on TCP");

	listener.handler.handle = listener_handle;
	listener.client_add = client_add;
	listener.fd = fd;
	errno = -(muxq_timer_add(q, -1, 0, token, &listener.retry_timer) ?:
			  muxq_add(q, fd, POLLIN, token, NULL));
	if (errno)
		err(1, "cannot add the listener");
	return port;
}
