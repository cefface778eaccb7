// SPDX-License-Identifier: MIT
/* Starting the engines, and giving them sockets. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "port.h"

#define DEFAULT_BUFFERS 1024
#define DEFAULT_BUFFER_SIZE 4096
#define DEFAULT_SPIN_NS 50000
#define DEFAULT_WINDOW 16
#define DEFAULT_MAX_UNSENT (4 << 20)
#define DEFAULT_MAX_PREFIXED (1U << 20)
#define DEFAULT_MAX_DELIMITED (64U << 10)

static void port_free(struct muxq_port *port)
{
	pthread_rwlock_destroy(&port->lock);
	free(port);
}

void muxq_port_close(struct muxq_port *port)
{
	port->ops->close(port);
	port_free(port);
}

static int start(struct muxq *q, const struct muxq_engine_opts *opts)
{
	struct muxq_engine_setup setup = {
		.engines = opts->threads ?: 1,
		.buffers = opts->buffers ?: DEFAULT_BUFFERS,
		.buffer_size = opts->buffer_size ?: DEFAULT_BUFFER_SIZE,
		.spin_ns = opts->spin_ns == MUXQ_NO_SPIN ? 0 :
			   opts->spin_ns		 ?:
							   DEFAULT_SPIN_NS,
	};
	bool kernel = q->backend->id == MUXQ_BACKEND_KERNEL;
	struct muxq_port *port = calloc(1, sizeof(*port));
	int err;

	if (!port)
		return -ENOMEM;
	pthread_rwlock_init(&port->lock, NULL);
	port->ops = kernel ? &muxq_kernel_port : &muxq_epoll_port;
	port->q = q;
	port->nr_engines = setup.engines;
	port->buffers = setup.buffers;
	port->buffer_size = setup.buffer_size;
	err = port->ops->open(port, &setup, opts->threads);
	if (err) {
		port_free(port);
		return err;
	}
	port->map_size = setup.map_size;
	port->pool_offset = setup.pool_offset;
	store_relaxed(&q->has_hooks, true);
	/* Pairs with each acquire of the port, as in muxq_port_of(). */
	store_release(&q->port, port);
	return 0;
}

int muxq_engine_start(struct muxq *q, const struct muxq_engine_opts *given)
{
	struct muxq_engine_opts opts;
	int err, cancel;

	err = muxq_check(q) ?: muxq_copy_opts(&opts, sizeof(opts), given);
	if (err)
		return err;
	/* Pairs with the release below, of a start that failed. */
	if (__atomic_exchange_n(&q->starting, true, __ATOMIC_ACQUIRE))
		return -EBUSY;

	cancel = muxq_cancel_disable();
	err = start(q, &opts);
	muxq_cancel_restore(cancel);
	if (err)
		store_release(&q->starting, false);
	return err;
}

static bool link_claim(struct muxq *q, struct muxq_hook *hook,
		       struct muxq_event *event)
{
	q->port->ops->wake(q->port, hook->source);
	return false;
}

static void link_destroy(struct muxq *q, struct muxq_hook *hook)
{
	struct muxq_link *link = (struct muxq_link *)hook;

	muxq_sequencer_free(link->sequencer);
	free(link);
}

static const struct muxq_hook_ops link_ops = {
	.hidden = true,
	.attached = true,
	.claim = link_claim,
	.destroy = link_destroy,
};

static uint32_t default_length(const struct muxq_port *port, uint32_t framing)
{
	uint32_t limit = port->buffers / 2 * port->buffer_size;

	switch (framing) {
	case MUXQ_FRAMING_STREAM:
		return port->buffer_size;
	case MUXQ_FRAMING_DATAGRAM:
		return port->buffer_size - sizeof(struct muxq_sender);
	case MUXQ_FRAMING_PREFIX:
		return MIN(limit, DEFAULT_MAX_PREFIXED);
	case MUXQ_FRAMING_DELIMITER:
		return MIN(limit, DEFAULT_MAX_DELIMITED);
	default:
		return 0;
	}
}

static int complete_opts(const struct muxq_port *port, int fd,
			 struct muxq_attach_opts *opts)
{
	socklen_t size = sizeof(int);
	int type = SOCK_STREAM;

	/* The module knows one more kind of stream. */
	if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) &&
	    (errno != ENOTSOCK || port->ops != &muxq_kernel_port))
		return -errno;
	if (!opts->framing)
		opts->framing = type == SOCK_STREAM ? MUXQ_FRAMING_STREAM :
						      MUXQ_FRAMING_DATAGRAM;

	if (opts->framing > MUXQ_FRAMING_DELIMITER ||
	    opts->sharing > MUXQ_IN_ORDER ||
	    opts->flags & ~(MUXQ_PAUSED | MUXQ_LITTLE_ENDIAN))
		return -EINVAL;
	if (opts->window > (opts->sharing ? MUXQ_WINDOW_MAX : 1) ||
	    opts->prefix_offset > MUXQ_HEADER_MAX ||
	    opts->prefix_width > MUXQ_HEADER_MAX)
		return -EINVAL;
	if (opts->delimiter_length > sizeof(opts->delimiter) ||
	    !opts->delimiter_length ==
		    (opts->framing == MUXQ_FRAMING_DELIMITER))
		return -EINVAL;

	opts->window = opts->window ?: opts->sharing ? DEFAULT_WINDOW : 1;
	opts->length = opts->length ?: default_length(port, opts->framing);
	opts->max_unsent = opts->max_unsent ?: DEFAULT_MAX_UNSENT;
	return 0;
}

static struct muxq_link *link_create(const struct muxq_attach_opts *opts,
				     uint64_t token)
{
	struct muxq_link *link = malloc(sizeof(*link));

	if (!link)
		return NULL;
	*link = (struct muxq_link){
		.hook.ops = &link_ops,
		.token = token,
		.datagram = opts->framing == MUXQ_FRAMING_DATAGRAM,
		.delimiter_length = opts->delimiter_length,
	};
	memcpy(link->delimiter, opts->delimiter, sizeof(link->delimiter));
	if (opts->sharing != MUXQ_IN_ORDER)
		return link;
	link->sequencer = muxq_sequencer_create(opts->window);
	if (link->sequencer)
		return link;
	free(link);
	return NULL;
}

static int attach(struct muxq_port *port, int fd,
		  const struct muxq_attach_opts *opts, muxq_source source)
{
	const struct muxq_attach args = {
		.source = source,
		.fd = fd,
		.flags = opts->flags & MUXQ_PAUSED ? MUXQ_ATTACH_PAUSED : 0,
		.frame = {
			.kind = opts->framing - MUXQ_FRAMING_STREAM,
			.length = opts->length,
			.prefix = { opts->prefix_offset, opts->prefix_width,
				    !!(opts->flags & MUXQ_LITTLE_ENDIAN) },
			.adjust = opts->prefix_adjust,
		},
		.window = opts->window,
		.max_unsent = opts->max_unsent,
	};

	_Static_assert(MUXQ_FRAMING_DELIMITER - MUXQ_FRAMING_STREAM ==
			       MUXQ_FRAME_SCANNED,
		       "the two lists are in the same order");
	return port->ops->attach(port, &args);
}

int muxq_attach(struct muxq *q, int fd, const struct muxq_attach_opts *given,
		uint64_t token, muxq_source *out)
{
	muxq_source source = 0, before = out ? *out : 0;
	struct muxq_attach_opts opts;
	struct muxq_port *port;
	struct muxq_link *link;
	int err;

	err = muxq_port_of(q, &port) ?:
				       muxq_copy_opts(&opts, sizeof(opts), given);
	if (!err)
		err = complete_opts(port, fd, &opts);
	if (err)
		return err;

	link = link_create(&opts, token);
	if (!link)
		return -ENOMEM;
	err = muxq_hook_add(q, port->ops->wake ? fd : MUXQ_NO_FD, &link->hook,
			    0, &source);
	if (err) {
		link_destroy(q, &link->hook);
		return err;
	}

	if (!link->datagram && !link->sequencer)
		__atomic_or_fetch(muxq_word(q, source), WORD_PLAIN,
				  __ATOMIC_SEQ_CST);
	if (out)
		*out = source;
	err = attach(port, fd, &opts, source);
	if (err) {
		muxq_remove_source(q, source);
		if (out)
			*out = before;
	}
	return err;
}

/* muxq_remove() of an attached source. */
int muxq_cancel(struct muxq *q, muxq_source source)
{
	struct muxq_link *link;
	int err;

	pthread_mutex_lock(&q->lock);
	link = (struct muxq_link *)muxq_live_hook(q, source, &err);
	if (link && link->removed)
		err = -ENOENT;
	else if (link)
		store_relaxed(&link->removed, true);
	pthread_mutex_unlock(&q->lock);
	if (err)
		return err;

	/* If it has closed meanwhile, somebody else has been told. */
	muxq_control(q, source, MUXQ_OP_CANCEL);
	return MUXQ_BUSY;
}
