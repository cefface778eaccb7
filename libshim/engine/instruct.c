// SPDX-License-Identifier: MIT
/* The calls that become instructions. What can be refused at once, is. */
#include <muxq_rdma.h>
#include <stdlib.h>

#include "rings.h"

#define SEND_FLAGS (MUXQ_MORE | MUXQ_NOTIFY | MUXQ_ZEROCOPY)
#define TO_FINISH (MUXQ_MESSAGE | MUXQ_END | MUXQ_SENT | MUXQ_RECEIVED)

_Static_assert(!((MUXQ_NOTIFY ^ MUXQ_INSTRUCTION_NOTIFY) |
		 (MUXQ_ZEROCOPY ^ MUXQ_INSTRUCTION_ZEROCOPY)),
	       "these flags are passed on as they are");
_Static_assert((int)MUXQ_OFFLOAD_SUM == (int)MUXQ_ROUTE_SUM,
	       "and so are the offloads");

static __always_inline void add_uncopied(struct muxq_draft *draft,
					 const void *memory, uint32_t length)
{
	draft->parts[draft->nr_parts++] = (struct muxq_part){
		.region = length ? REGION_UNCOPIED : MUXQ_REGION_MAPPING,
		.length = length,
		.offset = length ? (uintptr_t)memory : 0,
	};
	draft->uncopied += length;
}

static __always_inline bool in_pool(const struct muxq_port *port,
				    const struct iovec *iov)
{
	size_t offset = (uintptr_t)iov->iov_base - (uintptr_t)port->base;

	return offset >= port->pool_offset && offset <= port->map_size &&
	       iov->iov_len <= port->map_size - offset;
}

/* Up to @may_copy bytes may be in memory that the engine cannot reach. */
static __always_inline int add_parts(struct muxq_port *port,
				     struct muxq_draft *draft,
				     const struct iovec *iov,
				     unsigned int count, size_t may_copy)
{
	size_t left = MUXQ_TRANSFER_MAX;

	if (unlikely(count > MUXQ_PARTS_MAX || (count && !iov)))
		return -EINVAL;
	for (; count--; iov++) {
		struct muxq_part *part = &draft->parts[draft->nr_parts];
		size_t offset =
			(uintptr_t)iov->iov_base - (uintptr_t)port->base;
		size_t length = iov->iov_len;

		if (unlikely(length > left))
			return -EMSGSIZE;
		left -= length;
		*part = (struct muxq_part){ MUXQ_REGION_MAPPING, length,
					    offset };
		if (in_pool(port, iov) ||
		    muxq_find_region(port, iov->iov_base, length, part)) {
			draft->nr_parts++;
		} else if (length <= may_copy && (iov->iov_base || !length)) {
			add_uncopied(draft, iov->iov_base, length);
			may_copy -= length;
		} else {
			return -EFAULT;
		}
	}
	return 0;
}

static __always_inline int begin(struct muxq *q, muxq_source source,
				 unsigned int bad_flags,
				 struct muxq_port **port)
{
	int err = muxq_port_of(q, port);

	if (unlikely(err))
		return err;
	return unlikely(bad_flags) ? -EINVAL : muxq_check_attached(q, source);
}

static __always_inline int send_to(struct muxq *q, muxq_source source,
				   const struct iovec *iov, unsigned int count,
				   unsigned int flags, uint64_t cookie,
				   const struct sockaddr *address,
				   socklen_t length)
{
	struct muxq_part parts[MUXQ_PARTS_MAX + 1];
	struct muxq_draft draft = {
		.source = source,
		.cookie = cookie,
		.op = address ? MUXQ_OP_SEND_TO : MUXQ_OP_SEND,
		.flags = flags & ~MUXQ_MORE,
		.parts = parts,
	};
	struct muxq_port *port;
	int err = begin(q, source, flags & ~SEND_FLAGS, &port);

	if (err)
		return err;
	if (length > sizeof(struct sockaddr_storage) || !address != !length)
		return -EINVAL;
	if (address)
		add_uncopied(&draft, address, length);
	return add_parts(port, &draft, iov, count, MUXQ_INLINE_MAX) ?:
		       muxq_submit_inline(port, &draft, flags);
}

int muxq_send_to(struct muxq *q, muxq_source source, const struct iovec *iov,
		 unsigned int count, unsigned int flags, uint64_t cookie,
		 const struct sockaddr *address, socklen_t length)
{
	return send_to(q, source, iov, count, flags, cookie, address, length);
}

static int reach(struct muxq *q, struct muxq_draft draft,
		 const struct iovec *iov, unsigned int count,
		 const struct muxq_remote *remote, unsigned int flags)
{
	size_t may_copy = draft.op == MUXQ_OP_WRITE ? MUXQ_INLINE_MAX : 0;
	struct muxq_part parts[MUXQ_PARTS_MAX + 1];
	struct muxq_port *port;
	int err = begin(q, draft.source, flags & ~MUXQ_MORE || !remote, &port);

	if (err)
		return err;
	draft.parts = parts;
	add_uncopied(&draft, remote, sizeof(*remote));
	err = add_parts(port, &draft, iov, count, may_copy);
	return err ?: muxq_submit(port, &draft, flags);
}

int muxq_rdma_write(struct muxq *q, muxq_source source, const struct iovec *iov,
		    unsigned int count, const struct muxq_remote *to,
		    unsigned int flags, uint64_t cookie)
{
	struct muxq_draft draft = { source, cookie, .op = MUXQ_OP_WRITE };

	return reach(q, draft, iov, count, to, flags);
}

int muxq_rdma_read(struct muxq *q, muxq_source source, const struct iovec *iov,
		   unsigned int count, const struct muxq_remote *from,
		   unsigned int flags, uint64_t cookie)
{
	struct muxq_draft draft = { source, cookie, .op = MUXQ_OP_READ };

	return reach(q, draft, iov, count, from, flags);
}

int muxq_send(struct muxq *q, muxq_source source, const struct iovec *iov,
	      unsigned int count, unsigned int flags, uint64_t cookie)
{
	/* For the usual one part, the compiler leaves out the loops. */
	if (likely(count == 1))
		return send_to(q, source, iov, 1, flags, cookie, NULL, 0);
	return muxq_send_to(q, source, iov, count, flags, cookie, NULL, 0);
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
	int err = begin(q, source, flags & ~MUXQ_MORE, &port);

	if (!err)
		err = add_parts(port, &draft, iov, count, 0);
	return err ?: muxq_submit(port, &draft, flags);
}

static __always_inline int begin_finishing(struct muxq *q,
					   const struct muxq_event *event,
					   unsigned int bad_flags,
					   struct muxq_port **port)
{
	if (unlikely(!event || !(event->events & TO_FINISH)))
		return -EINVAL;
	return begin(q, event->source, bad_flags, port);
}

static __always_inline int finish_with(struct muxq_port *port,
				       const struct muxq_event *event,
				       struct muxq_draft *draft,
				       unsigned int flags)
{
	struct muxq_link *link =
		muxq_link_at(port->q, muxq_index(event->source));

	draft->source = event->source;
	draft->flags |= MUXQ_INSTRUCTION_FINISH;
	if (likely(event->events & MUXQ_MESSAGE)) {
		draft->data = (char *)event->data - port->base;
		if (link->sequencer)
			return muxq_sequence(port, link->sequencer, event->value, draft) ?:
				       muxq_kick_engine(port, draft->source,
							flags);
	}
	return muxq_submit_inline(port, draft, flags);
}

/* The application's own finishes end a claim under the concurrency limit. */
static int end_claim(struct muxq *q, int err)
{
	if (unlikely(q->concurrency) && !err)
		muxq_permits_give(q, 1);
	return err;
}

int muxq_finish_event(struct muxq_port *port, const struct muxq_event *event,
		      unsigned int flags)
{
	struct muxq_draft draft = { .op = MUXQ_OP_NOTHING };

	return finish_with(port, event, &draft, flags);
}

int muxq_finish(struct muxq *q, const struct muxq_event *event,
		unsigned int flags)
{
	struct muxq_port *port;

	return begin_finishing(q, event, flags & ~MUXQ_MORE, &port) ?:
		       end_claim(q, muxq_finish_event(port, event, flags));
}

static const struct muxq_sender *sender_of(struct muxq *q,
					   const struct muxq_event *event)
{
	const struct muxq_sender *sender = event->data;

	if (!muxq_link_at(q, muxq_index(event->source))->datagram ||
	    !(event->events & MUXQ_MESSAGE))
		return NULL;
	/* A unix socket with no name has only a family. */
	return sender[-1].length > sizeof(sa_family_t) ? sender - 1 : NULL;
}

const struct sockaddr *
muxq_sender(struct muxq *q, const struct muxq_event *event, socklen_t *length)
{
	const struct muxq_sender *sender = NULL;
	struct muxq_port *port;

	if (!begin_finishing(q, event, 0, &port))
		sender = sender_of(q, event);
	if (length)
		*length = sender ? sender->length : 0;
	return (const struct sockaddr *)sender;
}

static MUXQ_OUT_OF_LINE int reply_slowly(struct muxq *q,
					 const struct muxq_event *event,
					 const struct iovec *iov,
					 unsigned int count, unsigned int flags,
					 uint64_t cookie)
{
	struct muxq_part parts[MUXQ_PARTS_MAX + 1];
	struct muxq_draft draft = {
		.cookie = cookie,
		.op = MUXQ_OP_SEND,
		.flags = flags & ~MUXQ_MORE,
		.parts = parts,
	};
	const struct muxq_sender *sender;
	struct muxq_port *port;
	int err = begin_finishing(q, event, flags & ~SEND_FLAGS, &port);

	if (unlikely(err))
		return err;
	sender = sender_of(q, event);
	if (unlikely(sender)) {
		draft.op = MUXQ_OP_SEND_TO;
		add_uncopied(&draft, sender->address, sender->length);
	}
	return add_parts(port, &draft, iov, count, MUXQ_INLINE_MAX) ?:
		       end_claim(q, finish_with(port, event, &draft, flags));
}

int muxq_reply(struct muxq *q, const struct muxq_event *event,
	       const struct iovec *iov, unsigned int count, unsigned int flags,
	       uint64_t cookie)
{
	struct muxq_port *port;
	struct muxq_part part;
	struct muxq_draft draft;

	/* Most often one part, from the pool, answers a message in any order. */
	if (unlikely(muxq_port_of(q, &port) || count != 1 || !iov || !event ||
		     flags & ~MUXQ_MORE || q->concurrency ||
		     event->events != MUXQ_MESSAGE || !in_pool(port, iov) ||
		     !muxq_is_plain(q, event->source)))
		return reply_slowly(q, event, iov, count, flags, cookie);

	part = (struct muxq_part){ MUXQ_REGION_MAPPING, iov->iov_len,
				   (char *)iov->iov_base - port->base };
	draft = (struct muxq_draft){
		.source = event->source,
		.cookie = cookie,
		.data = (char *)event->data - port->base,
		.op = MUXQ_OP_SEND,
		.flags = MUXQ_INSTRUCTION_FINISH,
		.nr_parts = 1,
		.parts = &part,
	};
	return muxq_submit_inline(port, &draft, flags);
}

int muxq_control(struct muxq *q, muxq_source source, enum muxq_op op)
{
	struct muxq_draft draft = { source, COOKIE_QUIET, .op = op };
	struct muxq_port *port;

	return begin(q, source, 0, &port) ?: muxq_submit(port, &draft, 0);
}

int muxq_pause(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_PAUSE);
}

int muxq_resume(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_RESUME);
}

int muxq_shutdown(struct muxq *q, muxq_source source)
{
	return muxq_control(q, source, MUXQ_OP_SHUTDOWN);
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
	struct iovec word;
	int err;

	err = begin(q, source, 0, &port) ?:
		      muxq_copy_opts(&opts, sizeof(opts), given);
	if (!err)
		err = check_offload(q, &opts);
	if (err)
		return err;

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
	return add_parts(port, &draft, &word, 1, 0) ?:
		       muxq_submit(port, &draft, 0);
}
