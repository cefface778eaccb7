// SPDX-License-Identifier: MIT
/* Starting the engines, and giving them sockets. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "logic/frame.h"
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
	cancel = muxq_cancel_disable();
	pthread_mutex_lock(&q->setup_lock);
	err = q->port ? -EBUSY : start(q, &opts);
	pthread_mutex_unlock(&q->setup_lock);
	muxq_cancel_restore(cancel);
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

/* Gives @opts their framing, if they have none. */
int muxq_read_frame(const struct muxq_port *port, int type,
		    struct muxq_attach_opts *opts, struct muxq_frame *frame)
{
	_Static_assert(MUXQ_FRAMING_DELIMITER - MUXQ_FRAMING_STREAM ==
			       MUXQ_FRAME_DELIMITER,
		       "the two lists are in the same order");

	if (!opts->framing)
		opts->framing = type == SOCK_STREAM ? MUXQ_FRAMING_STREAM :
						      MUXQ_FRAMING_DATAGRAM;
	if (opts->framing > MUXQ_FRAMING_DELIMITER ||
	    opts->flags &
		    ~(MUXQ_PAUSED | MUXQ_LITTLE_ENDIAN | MUXQ_EARLY_RESET) ||
	    opts->prefix_offset > MUXQ_HEADER_MAX ||
	    opts->prefix_width > MUXQ_HEADER_MAX)
		return -EINVAL;
	*frame = (struct muxq_frame){
		.kind = opts->framing - MUXQ_FRAMING_STREAM,
		.length = opts->length ?: default_length(port, opts->framing),
		.prefix = { opts->prefix_offset, opts->prefix_width,
			    !!FLAG_BITS(opts->flags & MUXQ_LITTLE_ENDIAN) },
		.adjust = opts->prefix_adjust,
		.delimiter_length = opts->delimiter_length,
	};
	memcpy(frame->delimiter, opts->delimiter, sizeof(opts->delimiter));
	return 0;
}

/* What the engine checks, for a framing that it is to get only later. */
int muxq_check_frame(const struct muxq_port *port, int type,
		     const struct muxq_frame *frame)
{
	bool datagram = frame->kind == MUXQ_FRAME_DATAGRAM;

	if (!muxq_frame_valid(frame))
		return -EINVAL;
	if (frame->length > port->buffers / 2 * port->buffer_size -
				    datagram * sizeof(struct muxq_sender))
		return -EMSGSIZE;
	return datagram == (type == SOCK_STREAM) ? -EPROTOTYPE : 0;
}

static int read_opts(const struct muxq_port *port, struct muxq_plan *plan)
{
	struct muxq_attach_opts *opts = &plan->opts;
	struct muxq_attach *args = &plan->args;
	uint32_t flags = FLAG_BITS(opts->flags);

	if (muxq_read_frame(port, plan->type ?: SOCK_STREAM, opts,
			    &args->frame) ||
	    opts->sharing > MUXQ_IN_ORDER ||
	    opts->window > (opts->sharing ? MUXQ_WINDOW_MAX : 1) ||
	    opts->max_unsent > MUXQ_UNSENT_MAX)
		return -EINVAL;
	if (!read_timeout(&args->idle_ms, opts->idle_timeout_ns,
			  MUXQ_NO_TIMEOUT) ||
	    !read_timeout(&args->message_ms, opts->message_timeout_ns,
			  DEFAULT_TIMEOUT_NS) ||
	    !read_timeout(&args->send_ms, opts->send_timeout_ns,
			  DEFAULT_TIMEOUT_NS))
		return -EINVAL;
	/* Plain text from before a handshake must not pass for what came after it. */
	if (opts->tls ? plan->type != SOCK_STREAM || opts->read_ahead.iov_len :
			!!opts->tls_arg)
		return -EINVAL;
	if (opts->read_ahead.iov_len && !opts->read_ahead.iov_base)
		return -EFAULT;

	opts->window = opts->window ?: opts->sharing ? DEFAULT_WINDOW : 1;
	opts->max_unsent = opts->max_unsent ?: DEFAULT_MAX_UNSENT;
	args->window = opts->window;
	args->max_unsent = opts->max_unsent;
	args->early = (uintptr_t)opts->read_ahead.iov_base;
	args->early_length = MIN(opts->read_ahead.iov_len, UINT32_MAX);
	args->flags = (flags & MUXQ_PAUSED ? MUXQ_ATTACH_PAUSED : 0) |
		      (flags & MUXQ_EARLY_RESET ? MUXQ_ATTACH_EARLY_RESET : 0) |
		      (opts->tls ? MUXQ_ATTACH_HELD : 0);
	return 0;
}

int muxq_attach(struct muxq *q, int fd, const struct muxq_attach_opts *given,
		uint64_t token, muxq_source *out)
{
	muxq_source source = 0, before = out ? *out : 0;
	struct muxq_plan plan = { .args.fd = fd };
	struct muxq_port *port;
	socklen_t size = sizeof(int);
	int err, listening = 0;

	err = muxq_port_of(q, &port) ?:
		      muxq_copy_opts(&plan.opts, sizeof(plan.opts), given);
	if (err)
		return err;
	if (!getsockopt(fd, SOL_SOCKET, SO_TYPE, &plan.type, &size)) {
		getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size);
		err = read_opts(port, &plan) ?:
					       muxq_socket_prepare(fd, plan.type,
								   &plan.args.flags);
		if (!err && (listening || plan.opts.tls))
			err = muxq_check_frame(port, plan.type,
					       &plan.args.frame);
	} else if (errno == ENOTSOCK && q->backend->id == MUXQ_BACKEND_KERNEL) {
		/* The module knows one more kind of stream. */
		err = read_opts(port, &plan);
	} else {
		err = -errno;
	}
	if (!err && listening)
		return muxq_listen(q, &plan, token, out);
	err = err ?: muxq_link_begin(q, &plan, token, &source);
	if (err)
		return err;

	if (out)
		*out = source;
	plan.args.source = source;
	if (plan.opts.tls)
		err = muxq_layer_begin(q, muxq_link_of(q, source), &plan,
				       token);
	else
		err = port->ops->attach(port, &plan.args);
	if (err) {
		muxq_link_end(q, source);
		if (out)
			*out = before;
	}
	return err;
}
