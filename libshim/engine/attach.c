// SPDX-License-Identifier: MIT
/* Giving the engines a socket. */
#include <sys/param.h>

#include "control.h"
#include "layer.h"
#include "link.h"
#include "listener.h"
#include "options.h"

#define DEFAULT_WINDOW 16
#define DEFAULT_MAX_UNSENT (4 << 20)
#define DEFAULT_TIMEOUT_NS (60 * NSEC_PER_SEC)
#define MAX_TIMEOUT_NS (24 * 24 * 3600 * NSEC_PER_SEC)

/* Turns a timeout into the engine's milliseconds, in which 0 is none. */
static bool read_timeout(__u32 *ms, int64_t ns, int64_t otherwise)
{
	ns = ns ?: otherwise;
	*ms = ns > 0 ? (ns - 1) / 1000000 + 1 : 0;
	return ns >= MUXQ_NO_TIMEOUT && ns <= MAX_TIMEOUT_NS;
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
	/* Cleartext from before a handshake must not pass for what came after it. */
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
