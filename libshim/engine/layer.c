// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "control.h"
#include "layer.h"
#include "link.h"
#include "options.h"
#include "pump.h"
#include "rings.h"
#include "sigpipe.h"

/* What the unix socket holds each way, outside max_waiting. Linux doubles it. */
#define INNER_BUFFER (32 << 10)
/* The engine sees a slow reader get on only when the pump is woken. */
#define UNSENT_LOWAT (32 << 10)
/* For a peer that never pauses: about as much as its socket can have held. */
#define DRAIN_BYTES (8 << 20)

enum phase {
	HANDSHAKE,
	GREETING, /* the application may inspect the session */
	PUMPING,
	FLUSHING, /* the engine has closed its end */
	OVER, /* nothing here touches the connection or the link again */
};

/* The sources for the connection and for our end of the unix socket. */
struct side {
	struct muxq_timed timed;
	struct muxq_layer *layer;
	uint32_t events;
};

struct muxq_layer {
	struct muxq *q;
	struct muxq_link *link;
	uint64_t token; /* of its MUXQ_CONNECTED */
	uint32_t refs; /* of the link and of each side */
	int error; /* how the connection ended; read with no lock */

	pthread_mutex_t lock; /* protects the rest */
	enum phase phase;
	struct side wire, inner;
	struct muxq_pump pump;
	int outer; /* the engine's end of the unix socket */
	struct muxq_attach args;
	int64_t deadline;
	uint64_t drain_at;
};

static void layer_put(struct muxq_layer *layer)
{
	int cancel;

	if (add_fetch(&layer->refs, -1))
		return;
	cancel = muxq_cancel_disable();
	if (layer->pump.session)
		layer->pump.ops->close(layer->pump.session);
	close(layer->pump.inner);
	close(layer->outer);
	muxq_cancel_restore(cancel);
	free(layer->pump.in.rest);
	free(layer->pump.out.rest);
	pthread_mutex_destroy(&layer->lock);
	free(layer);
}

static void watch(struct side *side, bool for_room)
{
	uint32_t events = POLLIN | (for_room ? POLLOUT : 0);

	if (events != side->events)
		muxq_hidden_modify(side->layer->q, side->timed.hidden.source,
				   events);
	side->events = events;
}

static void notify(struct side *side)
{
	muxq_hidden_notify(side->layer->q, side->timed.hidden.source, false);
}

static void set_deadline(struct muxq_layer *layer, uint32_t ms)
{
	layer->deadline = ms ? muxq_now() + ms * 1000000LL : NEVER;
	muxq_timed_set(layer->q, &layer->wire.timed, layer->deadline);
}

/* The caller holds a reference besides those of the sides. */
static void stop(struct muxq_layer *layer)
{
	layer->phase = OVER;
	muxq_remove_source(layer->q, layer->wire.timed.hidden.source);
	muxq_remove_source(layer->q, layer->inner.timed.hidden.source);
}

/* So that the peer cannot take a stream that was cut short for a whole one. */
static void reset_at_close(struct muxq_layer *layer)
{
	setsockopt(layer->pump.wire, SOL_SOCKET, SO_LINGER,
		   &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
}

static int hand_to_engine(struct muxq_layer *layer)
{
	const uint32_t both = MUXQ_ATTACH_TLS_RX | MUXQ_ATTACH_TLS_TX;
	struct muxq_port *port = layer->q->port;
	struct muxq_attach args = layer->args;
	struct muxq_link *link = layer->link;
	int err;

	link->pumped = muxq_kernel_tls(args.fd) != both;
	args.flags |= MUXQ_ATTACH_HELD;
	if (link->pumped) {
		setsockopt(args.fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT,
			   &(int){ UNSENT_LOWAT }, sizeof(int));
		args.flags |= MUXQ_ATTACH_PUMPED;
		args.fd = layer->outer;
		store_relaxed(&link->fd, args.fd);
	} else {
		args.flags |= both | MUXQ_ATTACH_TLS_STRICT;
	}
	err = port->ops->attach(port, &args);
	if (err)
		return err;
	layer->phase = GREETING;
	set_deadline(layer, 0);
	if (!link->pumped)
		stop(layer);
	return 0;
}

/* These two return whether they have made an event. */
static bool shake_hands(struct muxq_layer *layer, struct muxq_event *event)
{
	struct muxq_link *link = layer->link;
	int err = -ECANCELED;

	if (load_relaxed(&link->connecting) != ABORTED) {
		bool blocked = muxq_sigpipe_block();

		err = layer->pump.ops->handshake(layer->pump.session);
		/* OpenSSL does not report the failure to write a ticket or an alert. */
		muxq_sigpipe_restore(blocked, true);
	}
	if (err == -EAGAIN && muxq_now() < layer->deadline) {
		watch(&layer->wire, true);
		return false;
	}
	err = err == -EAGAIN ? -ETIMEDOUT : err ?: hand_to_engine(layer);
	if (err) {
		/* The application has not heard of a connection that was accepted. */
		bool accepted = link->listener;

		stop(layer);
		if (accepted)
			close(layer->pump.wire);
		muxq_link_close(layer->q, link, event, err);
		return !accepted;
	}

	muxq_link_greet(link, event, layer->token, layer->pump.wire);
	event->data = layer->pump.session;
	if (swap_with_barrier(&link->connecting, 0) == ABORTED)
		muxq_control(layer->q, link->source, MUXQ_OP_SHUTDOWN, 0);
	return true;
}

static bool flush(struct muxq_layer *layer, struct muxq_event *event)
{
	struct muxq_port *port = layer->q->port;
	int err = load_relaxed(&layer->link->removed) ? -ECANCELED :
							layer->error;

	if (err == -ENODATA)
		err = 0;
	if (!err && !layer->pump.out.ended) {
		if (muxq_now() < layer->deadline)
			return false;
		err = -ETIMEDOUT;
		reset_at_close(layer);
	}
	stop(layer);
	/* No send of the application can reach the wire: that has been shut down. */
	layer->args.flags = MUXQ_ATTACH_CLOSING;
	err = err ?: port->ops->attach(port, &layer->args);
	if (err)
		muxq_link_close(layer->q, layer->link, event, err);
	return err;
}

static void run_pump(struct muxq_layer *layer, struct side *side,
		     uint32_t events)
{
	struct muxq_pump *pump = &layer->pump;
	bool was_ended = pump->in.ended, blocked = muxq_sigpipe_block();
	bool drain = load_acquire(&layer->link->drain) == layer->link->source;
	uint64_t moved = pump->out.moved;
	socklen_t size = sizeof(int);
	int in = 0, out = 0, error = 0;

	if (side == &layer->wire || pump->in.rest || drain)
		in = muxq_pump_in(pump);
	if (in == -ENODATA) {
		store_release(&layer->error, in);
		in = 0;
	}
	if (in >= 0 && (side == &layer->inner || layer->wire.events & POLLOUT))
		out = muxq_pump_out(pump);
	/* Neither may have touched the connection. */
	if (side == &layer->wire && events & POLLERR)
		getsockopt(pump->wire, SOL_SOCKET, SO_ERROR, &error, &size);
	error = in < 0 ? in : out < 0 ? out : -error;
	muxq_sigpipe_restore(blocked, true);
	if (error) {
		store_release(&layer->error, error);
		muxq_remove_source(layer->q, layer->inner.timed.hidden.source);
		/* A unix socket is reset if its peer closes with something unread. */
		send(layer->outer, "", 1, MSG_NOSIGNAL);
		close(pump->inner);
		pump->inner = -1;
		return;
	}

	/* The engine hears of a drain once it has all that had arrived. */
	if (drain && layer->phase == PUMPING) {
		struct muxq_draft draft = { layer->link->source, COOKIE_QUIET,
					    .op = MUXQ_OP_DRAIN };

		if (!layer->drain_at)
			layer->drain_at = pump->in.moved + DRAIN_BYTES;
		if ((!in && !pump->in.rest) ||
		    pump->in.moved >= layer->drain_at) {
			store_relaxed(&layer->link->drain, 0);
			muxq_submit(layer->q->port, &draft, 0);
		}
	}
	if (pump->in.ended && !was_ended)
		shutdown(pump->inner, SHUT_WR);
	if (layer->phase == FLUSHING && pump->out.moved != moved)
		set_deadline(layer, layer->args.send_ms);
	watch(&layer->wire,
	      pump->out.rest || pump->out.read_all != pump->out.ended);
	watch(&layer->inner, pump->in.rest);
	if (in)
		notify(&layer->wire);
	if (out)
		notify(&layer->inner);
}

static bool side_claim(struct muxq *q, struct muxq_hidden *hidden,
		       struct muxq_event *event)
{
	struct side *side = (struct side *)hidden;
	struct muxq_layer *layer = side->layer;
	bool made = false;

	pthread_mutex_lock(&layer->lock);
	if (layer->phase == HANDSHAKE) {
		made = shake_hands(layer, event);
	} else if (layer->phase == PUMPING || layer->phase == FLUSHING) {
		if (layer->pump.inner >= 0)
			run_pump(layer, side, event->events);
		made = layer->phase == FLUSHING && flush(layer, event);
	}
	pthread_mutex_unlock(&layer->lock);
	return made;
}

static void side_destroy(struct muxq *q, struct muxq_hidden *hidden)
{
	struct side *side = (struct side *)hidden;

	muxq_timed_leave(q, &side->timed);
	layer_put(side->layer);
}

static const struct muxq_hidden_ops side_ops = {
	.claim = side_claim,
	.destroy = side_destroy,
};

static int add_side(struct muxq_layer *layer, struct side *side, int fd)
{
	int err;

	*side = (struct side){ .timed.hidden.ops = &side_ops,
			       .layer = layer,
			       .events = POLLIN };
	add_fetch(&layer->refs, 1);
	err = muxq_timed_add(layer->q, fd, &side->timed, 0, NULL);
	if (err)
		add_fetch(&layer->refs, -1);
	return err;
}

/*
 * Starts the handshake of a new link, which gets the layer even if this fails. All that
 * can run short is taken now, or those who had finished could wait for one another.
 */
int muxq_layer_begin(struct muxq *q, struct muxq_link *link,
		     const struct muxq_plan *plan, uint64_t token)
{
	struct muxq_layer *layer = malloc(sizeof(*layer));
	int err, ends[2], fd = plan->args.fd;

	if (!layer)
		return -ENOMEM;
	if ((!link->nonblocking &&
	     fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK)) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0,
		       ends)) {
		free(layer);
		return -errno;
	}
	for (int i = 0; i < 2; i++)
		setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF,
			   &(int){ INNER_BUFFER }, sizeof(int));
	*layer = (struct muxq_layer){
		.q = q,
		.link = link,
		.token = token,
		.refs = 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.pump = { .ops = plan->opts.tls, .wire = fd, .inner = ends[0] },
		.outer = ends[1],
		.args = plan->args,
	};
	link->put_layer = layer_put;
	link->layer = layer;
	link->nonblocking = true;
	layer->pump.session = plan->opts.tls->open(plan->opts.tls_arg, fd);
	if (!layer->pump.session)
		return -ENOMEM;

	/* The handshake may end, and the link with it, as soon as the lock is free. */
	add_fetch(&layer->refs, 1);
	pthread_mutex_lock(&layer->lock);
	err = add_side(layer, &layer->inner, ends[0]) ?:
		      add_side(layer, &layer->wire, fd);
	if (err) {
		stop(layer);
	} else {
		store_relaxed(&link->wire, layer->wire.timed.hidden.source);
		set_deadline(layer, layer->args.message_ms);
		notify(&layer->wire);
	}
	pthread_mutex_unlock(&layer->lock);
	layer_put(layer);
	return err;
}

/* The application is finishing the link's MUXQ_CONNECTED. */
void muxq_layer_greeted(struct muxq_link *link)
{
	struct muxq_layer *layer = link->layer;

	if (!link->pumped) {
		link->layer = NULL;
		layer_put(layer);
		return;
	}
	pthread_mutex_lock(&layer->lock);
	layer->phase = PUMPING;
	/* An error that came meanwhile has had its edge. */
	muxq_notify(layer->q, layer->wire.timed.hidden.source, POLLERR, false);
	notify(&layer->inner);
	pthread_mutex_unlock(&layer->lock);
}

/* The engine knows only what became of the unix socket. */
int muxq_layer_error(struct muxq_layer *layer, int error)
{
	if (error && error != -ECONNRESET && error != -EPIPE &&
	    error != -ENODATA)
		return error;
	return load_acquire(&layer->error) ?: error;
}

/* The engine has closed the link's socket. Returns whether that is the end of the source. */
bool muxq_layer_closed(struct muxq_layer *layer, int *error)
{
	bool over;

	pthread_mutex_lock(&layer->lock);
	if (layer->phase == PUMPING && *error) {
		*error = muxq_layer_error(layer, *error);
		if (*error != -ECANCELED)
			reset_at_close(layer);
		stop(layer);
	} else if (layer->phase == PUMPING) {
		layer->phase = FLUSHING;
		shutdown(layer->outer, SHUT_RDWR);
		set_deadline(layer, layer->args.send_ms);
		notify(&layer->wire);
		notify(&layer->inner);
	}
	over = layer->phase == OVER;
	pthread_mutex_unlock(&layer->lock);
	return over;
}
