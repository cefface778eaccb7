// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "control.h"
#include "layer.h"
#include "link.h"
#include "listener.h"

/* Nothing says when an fd or memory is free again. The backlog keeps those who wait. */
#define RETRY_NS 20000000

struct listener {
	struct muxq_timed timed;
	struct muxq_plan plan;
	uint64_t token;
	int fd;

	/* These belong to whoever has claimed it. */
	int accepted; /* an fd that could not be attached yet, or -1 */
	bool saw_ending;

	/* Written under the queue's lock. */
	bool paused;
	int ending; /* the enum muxq_op that ends it, or 0 */
	uint32_t connections;
};

static int listener_control(struct muxq_hidden *hidden, int op)
{
	struct listener *l = (struct listener *)hidden;

	switch (op) {
	case MUXQ_OP_NOTHING: /* from a connection that has ended */
		return !add_fetch(&l->connections, -1) && l->ending;
	case MUXQ_OP_PAUSE:
	case MUXQ_OP_RESUME:
		store_relaxed(&l->paused, op == MUXQ_OP_PAUSE);
		return 1;
	case MUXQ_OP_CANCEL:
		if (l->ending == MUXQ_OP_CANCEL)
			return -ENOENT;
		break;
	}
	if (!l->ending || l->ending == MUXQ_OP_DRAIN || op == MUXQ_OP_CANCEL)
		store_relaxed(&l->ending, op);
	return 1;
}

static void drain_connections(struct muxq *q, muxq_source listener)
{
	for (uint32_t i = 0; i < load_relaxed(&q->nr_handles); i++) {
		struct muxq_link *link = load_acquire(&q->handles[i].link);
		/* First: if that is still live below, the listener was its own. */
		muxq_source source = link ? load_acquire(&link->source) : 0;

		if (source && load_acquire(&link->listener) == listener)
			muxq_control(q, source, MUXQ_OP_DRAIN, MUXQ_MORE);
	}
	muxq_flush(q);
}

static bool close_listener(struct muxq *q, struct listener *l,
			   struct muxq_event *event, int error)
{
	*event = (struct muxq_event){ l->token, l->timed.hidden.source,
				      MUXQ_CLOSED, .error = error };
	muxq_remove_source(q, event->source);
	return true;
}

static int attach_accepted(struct muxq *q, struct listener *l,
			   struct muxq_event *event)
{
	struct muxq_link *link;
	muxq_source source;
	int err;

	l->plan.args.fd = l->accepted;
	err = muxq_link_begin(q, &l->plan, l->accepted, &source);
	if (err)
		return err;
	link = muxq_link_of(q, source);
	link->nonblocking = true;
	add_fetch(&l->connections, 1);
	store_release(&link->listener, l->timed.hidden.source);

	l->plan.args.source = source;
	err = l->plan.opts.tls ? muxq_layer_begin(q, link, &l->plan, l->token) :
				 q->port->ops->attach(q->port, &l->plan.args);
	if (err)
		muxq_link_end(q, source);
	else if (!l->plan.opts.tls)
		muxq_link_greet(link, event, l->token, l->accepted);
	return err;
}

static bool listener_claim(struct muxq *q, struct muxq_hidden *hidden,
			   struct muxq_event *event)
{
	struct listener *l = (struct listener *)hidden;
	int err, ending = load_relaxed(&l->ending);

	if (ending == MUXQ_OP_DRAIN && !l->saw_ending)
		drain_connections(q, hidden->source);
	l->saw_ending = ending;
	if (ending)
		return (ending != MUXQ_OP_DRAIN ||
			!load_seq_cst(&l->connections)) &&
		       close_listener(q, l, event, 0);
	if (load_relaxed(&l->paused))
		return false;

	if (l->accepted < 0)
		l->accepted = accept4(l->fd, NULL, NULL,
				      SOCK_NONBLOCK | SOCK_CLOEXEC);
	err = l->accepted < 0 ? -errno : attach_accepted(q, l, event);
	if (err == -EAGAIN)
		return false;
	if (l->accepted < 0 &&
	    (err == -EINVAL || err == -EBADF || err == -ENOTSOCK))
		return !load_relaxed(&l->ending) &&
		       close_listener(q, l, event, err);

	/* A shortage leaves the connection in the backlog, as does a security module. */
	if (err == -EMFILE || err == -ENFILE || err == -ENOBUFS ||
	    err == -ENOMEM || err == -ENOSPC || err == -EDQUOT ||
	    (l->accepted < 0 && (err == -EPERM || err == -EACCES))) {
		muxq_timed_set(q, &l->timed, muxq_now() + RETRY_NS);
		return false;
	}
	if (err && l->accepted >= 0)
		close(l->accepted);
	l->accepted = -1;
	/* No edge comes for those who are behind it. */
	muxq_hidden_notify(q, hidden->source, false);
	return !err && !l->plan.opts.tls;
}

static void listener_destroy(struct muxq *q, struct muxq_hidden *hidden)
{
	struct listener *l = (struct listener *)hidden;

	if (l->accepted >= 0)
		close(l->accepted);
	muxq_timed_leave(q, &l->timed);
	free(l);
}

static const struct muxq_hidden_ops listener_ops = {
	.claim = listener_claim,
	.destroy = listener_destroy,
	.control = listener_control,
};

/* muxq_attach() of a listener, whose options its connections inherit. */
int muxq_listen(struct muxq *q, const struct muxq_plan *plan, uint64_t token,
		muxq_source *source)
{
	int err, fd = plan->args.fd;
	struct listener *l;

	if (plan->args.early_length)
		return -EINVAL;
	if (fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK))
		return -errno;
	l = malloc(sizeof(*l));
	if (!l)
		return -ENOMEM;
	*l = (struct listener){ .timed.hidden.ops = &listener_ops,
				.plan = *plan,
				.token = token,
				.fd = fd,
				.accepted = -1 };
	l->plan.args.flags |= MUXQ_ATTACH_HELD;
	err = muxq_timed_add(q, fd, &l->timed, token, source);
	if (err)
		free(l);
	return err;
}
