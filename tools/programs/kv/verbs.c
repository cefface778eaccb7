// SPDX-License-Identifier: MIT
/*
 * Clients over RDMA. Each has a CQ as its source. The CM channel is one more
 * source, and only its owner removes a client.
 */
#include <err.h>
#include <errno.h>
#include <muxq_verbs.h>
#include <pthread.h>
#include <stdlib.h>

#include "server.h"
#include "session.h"
#include "stream.h"

struct client {
	struct handler handler;
	struct session session;
	struct stream stream;
	muxq_source source; /* 0 until the connection is established */
	bool disconnecting;
};

static struct {
	struct handler handler;
	struct rdma_event_channel *channel;
	/* Keeps the id of an event from being destroyed while it is handled. */
	pthread_mutex_t lock;
} listener = { .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };

static void client_drop(void *link)
{
	rdma_disconnect(((struct stream *)link)->id);
}

static const struct transport transport = { stream_read, stream_write,
					    client_drop };

static unsigned int client_handle(struct muxq *q, struct handler *self,
				  const struct muxq_event *event)
{
	struct client *c = (struct client *)self;
	struct stream *stream = &c->stream;
	struct ibv_wc wc[2 * STREAM_BUFFERS + 1];
	enum session_state state;
	int i, count;

	count = muxq_cq_poll(q, event->source, wc, 2 * STREAM_BUFFERS + 1);
	for (i = 0; i < count; i++)
		stream_complete(stream, &wc[i]);
	if (c->disconnecting)
		return 0;

	state = session_serve(&c->session);
	if (count < 0 || stream->broken || state == SESSION_BROKEN ||
	    (state == SESSION_DONE &&
	     stream->sends_done == stream->sends_posted)) {
		c->disconnecting = true;
		rdma_disconnect(stream->id);
	}
	return state == SESSION_BUSY ? MUXQ_AGAIN : 0;
}

static void client_free(struct handler *self)
{
	struct client *c = (struct client *)self;

	session_free(&c->session);
	pthread_mutex_lock(&listener.lock);
	rdma_disconnect(c->stream.id);
	stream_destroy(&c->stream);
	rdma_destroy_id(c->stream.id);
	pthread_mutex_unlock(&listener.lock);
	free(c);
}

static void client_accept(struct rdma_cm_id *id)
{
	struct rdma_conn_param param = {};
	struct client *c = calloc(1, sizeof(*c));

	if (!c) {
		rdma_destroy_id(id);
		return;
	}
	c->handler = (struct handler){ client_handle, client_free };
	session_init(&c->session, &transport, &c->stream);
	id->context = c;
	/* Destroying the id rejects the request. */
	if (!stream_create(&c->stream, id) || rdma_accept(id, &param))
		client_free(&c->handler);
}

static void cm_event(struct muxq *q, const struct rdma_cm_event *event)
{
	struct client *c = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		client_accept(event->id);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (muxq_cq_add(q, c->stream.cq, (uintptr_t)c, &c->source))
			client_free(&c->handler);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		break;
	default:
		if (!c)
			warnx("RDMA listener: %s",
			      rdma_event_str(event->event));
		else if (!c->source || !muxq_remove(q, c->source))
			client_free(&c->handler);
	}
}

static unsigned int listener_handle(struct muxq *q, struct handler *self,
				    const struct muxq_event *event)
{
	struct muxq_cm_event cm;

	pthread_mutex_lock(&listener.lock);
	if (muxq_cm_poll(listener.channel, &cm) > 0)
		cm_event(q, &cm.event);
	pthread_mutex_unlock(&listener.lock);
	return 0;
}

void verbs_listen(struct muxq *q, const struct addrinfo *address)
{
	struct rdma_cm_id *id;

	listener.handler.handle = listener_handle;
	listener.channel = rdma_create_event_channel();
	if (!listener.channel ||
	    rdma_create_id(listener.channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(id, address->ai_addr) || rdma_listen(id, SOMAXCONN))
		err(1, "cannot listen on RDMA");
	errno = -muxq_cm_add(q, listener.channel, (uintptr_t)&listener, NULL);
	if (errno)
		err(1, "cannot add the CM channel");
}
