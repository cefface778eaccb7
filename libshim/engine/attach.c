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
#define DEFAULT_TIMEOUT_NS (60 * NSEC_PER_SEC)
#define MAX_TIMEOUT_NS (24 * 24 * 3600 * NSEC_PER_SEC)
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
	if (!muxq_check(port->q))
		muxq_links_free(port->q);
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
		.max_waiting = opts->max_waiting,
	};
	bool kernel = q->backend->id == MUXQ_BACKEND_KERNEL;
	struct muxq_port *port;
	int err = opts->max_waiting ?
			  0 :
			  muxq_default_max_waiting(&setup.max_waiting);

	if (err)
		return err;
	port = calloc(1, sizeof(*port));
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

/* Turns a timeout into the engine's milliseconds, in which 0 is none. */
static bool read_timeout(__u32 *ms, int64_t ns, int64_t otherwise)
{
	ns = ns ?: otherwise;
	*ms = ns > 0 ? (ns - 1) / 1000000 + 1 : 0;
	return ns >= MUXQ_NO_TIMEOUT && ns <= MAX_TIMEOUT_NS;
}

/* Gives @opts their defaults, and fills in all of @args but the source and the fd. */
static int read_opts(const struct muxq_port *port, int type,
		     struct muxq_attach_opts *opts, struct muxq_attach *args)
{
	uint32_t flags = FLAG_BITS(opts->flags);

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
	if (!read_timeout(&args->idle_ms, opts->idle_timeout_ns,
			  MUXQ_NO_TIMEOUT) ||
	    !read_timeout(&args->message_ms, opts->message_timeout_ns,
			  DEFAULT_TIMEOUT_NS) ||
	    !read_timeout(&args->send_ms, opts->send_timeout_ns,
			  DEFAULT_TIMEOUT_NS))
		return -EINVAL;

	opts->window = opts->window ?: opts->sharing ? DEFAULT_WINDOW : 1;
	opts->max_unsent = opts->max_unsent ?: DEFAULT_MAX_UNSENT;
	args->window = opts->window;
	args->max_unsent = opts->max_unsent;
	args->flags = flags & MUXQ_PAUSED ? MUXQ_ATTACH_PAUSED : 0;
	args->frame = (struct muxq_frame){
		.kind = opts->framing - MUXQ_FRAMING_STREAM,
		.length = opts->length ?: default_length(port, opts->framing),
		.prefix = { opts->prefix_offset, opts->prefix_width,
			    !!(flags & MUXQ_LITTLE_ENDIAN) },
		.adjust = opts->prefix_adjust,
		.delimiter_length = opts->delimiter_length,
	};
	memcpy(args->frame.delimiter, opts->delimiter, sizeof(opts->delimiter));

	_Static_assert(MUXQ_FRAMING_DELIMITER - MUXQ_FRAMING_STREAM ==
			       MUXQ_FRAME_DELIMITER,
		       "the two lists are in the same order");
	return 0;
}

static int prepare(const struct muxq_port *port, struct muxq_attach_opts *opts,
		   struct muxq_attach *args)
{
	socklen_t size = sizeof(int);
	int type;

	if (!getsockopt(args->fd, SOL_SOCKET, SO_TYPE, &type, &size))
		return read_opts(port, type, opts, args) ?:
			       muxq_socket_prepare(args->fd, type);
	/* The module knows one more kind of stream. */
	if (errno == ENOTSOCK && port->ops == &muxq_kernel_port)
		return read_opts(port, SOCK_STREAM, opts, args);
	return -errno;
}

int muxq_attach(struct muxq *q, int fd, const struct muxq_attach_opts *given,
		uint64_t token, muxq_source *out)
{
	muxq_source source = 0, before = out ? *out : 0;
	struct muxq_attach args = { .fd = fd };
	struct muxq_attach_opts opts;
	struct muxq_port *port;
	int err;

	err = muxq_port_of(q, &port) ?:
				       muxq_copy_opts(&opts, sizeof(opts), given);
	if (!err)
		err = prepare(port, &opts, &args) ?:
						    muxq_add_attached(q, &source);
	if (err)
		return err;

	if (out)
		*out = source;
	args.source = source;
	err = muxq_link_init(q, source, token, &opts) ?:
		      port->ops->attach(port, &args);
	if (err) {
		muxq_link_end(q, source);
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
	muxq_live_hook(q, source, &err);
	link = err ? NULL : muxq_link_of(q, source);
	if (!link || link->removed)
		err = -ENOENT;
	else
		store_relaxed(&link->removed, true);
	pthread_mutex_unlock(&q->lock);
	if (err)
		return err;

	/* If it has closed meanwhile, somebody else has been told. */
	muxq_control(q, source, MUXQ_OP_CANCEL);
	return MUXQ_BUSY;
}
