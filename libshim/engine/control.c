// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "control.h"
#include "draft.h"
#include "logic/frame.h"
#include "source.h"

#define DEFAULT_MAX_PREFIXED (1U << 20)
#define DEFAULT_MAX_DELIMITED (64U << 10)

_Static_assert((int)MUXQ_OFFLOAD_SUM == (int)MUXQ_ROUTE_SUM,
	       "the offloads are passed on as they are");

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

/* If not, the bytes that are meant may be with other workers by now, as messages. */
static bool is_in_step(const struct muxq_link *link)
{
	return !load_relaxed(&link->datagram) &&
	       !(load_relaxed(&link->shared) && load_relaxed(&link->resumed));
}

int muxq_receive(struct muxq *q, muxq_source source, const struct iovec *iov,
		 unsigned int count, unsigned int flags, uint64_t cookie)
{
	struct muxq_part parts[MUXQ_PARTS_MAX];
	struct muxq_draft draft = {
		.source = source,
		.cookie = cookie,
		.op = MUXQ_OP_RECEIVE,
		.parts = parts,
	};
	struct muxq_port *port;
	struct muxq_link *link;
	int err = begin(q, source, flags & ~MUXQ_MORE, &port, &link);

	if (err)
		return err;
	if (!is_in_step(link))
		return -EOPNOTSUPP;
	return add_registered(port, &draft, iov, count) ?:
		       muxq_submit(port, &draft, flags);
}

int muxq_reframe(struct muxq *q, muxq_source source, uint64_t body,
		 const struct muxq_attach_opts *given, unsigned int flags)
{
	struct muxq_part part;
	struct muxq_draft draft = {
		.source = source,
		.cookie = COOKIE_QUIET,
		.operand = body,
		.op = MUXQ_OP_REFRAME,
		.flags = FLAG_BITS(flags & MUXQ_PARTIAL),
		.parts = &part,
	};
	struct muxq_attach_opts opts;
	struct muxq_frame frame;
	struct muxq_port *port;
	struct muxq_link *link;
	int err = begin(q, source, flags & ~(MUXQ_MORE | MUXQ_PARTIAL), &port,
			&link);

	if (err || !is_in_step(link))
		return err ?: -EOPNOTSUPP;
	if (given) {
		err = muxq_copy_opts(&opts, sizeof(opts), given) ?:
			      muxq_read_frame(port, SOCK_STREAM, &opts, &frame);
		err = err ?: muxq_check_frame(port, SOCK_STREAM, &frame);
		add_uncopied(&draft, &frame, sizeof(frame));
	}
	return err ?: muxq_submit(port, &draft, flags);
}

int muxq_control(struct muxq *q, muxq_source source, enum muxq_op op,
		 unsigned int flags)
{
	struct muxq_draft draft = { source, COOKIE_QUIET, .op = op };
	bool ends = op != MUXQ_OP_PAUSE && op != MUXQ_OP_RESUME &&
		    op != MUXQ_OP_DETACH;
	struct muxq_port *port;
	struct muxq_link *link;
	int err = begin(q, source, 0, &port, &link);

	if (err == -EINVAL && q)
		return muxq_hidden_control(q, source, op);
	if (err == -ENOTCONN && ends) {
		muxq_source seen = source;

		/* A handshake that is still under way will end the source. */
		if (compare_swap(&link->connecting, &seen, ABORTED)) {
			muxq_hidden_notify(q, load_relaxed(&link->wire), false);
			return 0;
		}
		if (seen == ABORTED)
			return 0;
		err = 0;
	}
	if (err)
		return err;
	if (op == MUXQ_OP_DETACH &&
	    (load_relaxed(&link->pumped) ||
	     (load_relaxed(&link->fd) < 0 && !load_relaxed(&link->datagram))))
		return -EOPNOTSUPP;
	if (op == MUXQ_OP_DRAIN && load_relaxed(&link->pumped)) {
		store_release(&link->drain, source);
		muxq_hidden_notify(q, load_relaxed(&link->wire), false);
		return 0;
	}
	if (op == MUXQ_OP_RESUME)
		store_relaxed(&link->resumed, true);
	return muxq_submit(port, &draft, flags);
}

int muxq_pause(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_PAUSE, 0);
}

int muxq_resume(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_RESUME, 0);
}

int muxq_shutdown(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_SHUTDOWN, 0);
}

int muxq_drain(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_DRAIN, 0);
}

int muxq_detach(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_DETACH, 0);
}

/* muxq_remove() of an attached source. */
int muxq_cancel(struct muxq *q, muxq_source source)
{
	struct muxq_link *link;
	int err;

	pthread_mutex_lock(&q->lock);
	muxq_live_hidden(q, source, &err);
	link = err ? NULL : muxq_link_of(q, source);
	if (!link || link->removed)
		err = -ENOENT;
	else
		store_relaxed(&link->removed, true);
	pthread_mutex_unlock(&q->lock);
	if (err)
		return err;

	/* If it has closed meanwhile, somebody else has been told. */
	muxq_control(q, source, MUXQ_OP_CANCEL, 0);
	muxq_hidden_notify(q, load_relaxed(&link->wire), false);
	return MUXQ_BUSY;
}

static int check_offload(struct muxq *q, const struct muxq_offload_opts *opts)
{
	bool reduces = opts->op > MUXQ_OFFLOAD_RELAY;
	int err = 0;

	if (opts->op > MUXQ_OFFLOAD_SUM || opts->reserved ||
	    opts->flags & ~(MUXQ_DELIVER | MUXQ_LITTLE_ENDIAN) ||
	    opts->nr_targets > MUXQ_TARGETS_MAX ||
	    (opts->nr_targets && !opts->targets))
		return -EINVAL;
	if (reduces != !!opts->word || reduces != !!opts->value_width ||
	    (!reduces && opts->value_offset))
		return -EINVAL;
	if (opts->value_width > sizeof(int64_t) ||
	    opts->value_offset > UINT16_MAX ||
	    (uintptr_t)opts->word % sizeof(int64_t))
		return -EINVAL;
	for (uint32_t i = 0; !err && i < opts->nr_targets; i++)
		err = muxq_check_attached(q, opts->targets[i]);
	return err;
}

int muxq_offload(struct muxq *q, muxq_source source,
		 const struct muxq_offload_opts *given)
{
	struct muxq_part parts[3];
	struct muxq_draft draft = { source, COOKIE_QUIET, .op = MUXQ_OP_OFFLOAD,
				    .parts = parts };
	struct muxq_offload_opts opts;
	struct muxq_route route;
	struct muxq_port *port;
	struct muxq_link *link;
	struct iovec word;
	int err;

	err = begin(q, source, 0, &port, &link) ?:
		      muxq_copy_opts(&opts, sizeof(opts), given);
	if (!err)
		err = check_offload(q, &opts);
	if (err)
		return err;

	opts.flags = FLAG_BITS(opts.flags);
	route = (struct muxq_route){
		.op = opts.op,
		.flags = opts.flags & MUXQ_DELIVER ? MUXQ_ROUTE_DELIVER : 0,
		.value = { opts.value_offset, opts.value_width,
			   opts.word && opts.flags & MUXQ_LITTLE_ENDIAN },
	};
	word = (struct iovec){ opts.word, opts.word ? sizeof(*opts.word) : 0 };
	add_uncopied(&draft, &route, sizeof(route));
	add_uncopied(&draft, opts.targets,
		     opts.nr_targets * sizeof(*opts.targets));
	return add_registered(port, &draft, &word, 1) ?:
		       muxq_submit(port, &draft, 0);
}
