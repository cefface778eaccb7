// SPDX-License-Identifier: MIT
/* The calls that become instructions. What can be refused at once, is. */
#include <muxq_rdma.h>
#include <string.h>
#include <sys/param.h>

#include "rings.h"

#define SEND_FLAGS (MUXQ_MORE | MUXQ_NOTIFY | MUXQ_ZEROCOPY)
#define TO_FINISH (MUXQ_MESSAGE | MUXQ_END | MUXQ_SENT | MUXQ_RECEIVED)

_Static_assert(FLAG_BITS(MUXQ_NOTIFY) == MUXQ_INSTRUCTION_NOTIFY &&
		       FLAG_BITS(MUXQ_ZEROCOPY) == MUXQ_INSTRUCTION_ZEROCOPY,
	       "these flags are passed on as they are");
_Static_assert((int)MUXQ_OFFLOAD_SUM == (int)MUXQ_ROUTE_SUM,
	       "and so are the offloads");

static __always_inline void add_uncopied(struct muxq_draft *draft,
					 const void *memory, uint32_t length)
{
	draft->parts[draft->nr_parts++] = (struct muxq_part){
		.region = length ? MUXQ_REGION_PROCESS : MUXQ_REGION_MAPPING,
		.length = length,
		.offset = length ? (uintptr_t)memory : 0,
	};
	draft->uncopied += length;
}

static __always_inline bool in_message(const struct muxq_event *event,
				       const struct iovec *iov)
{
	size_t offset = (uintptr_t)iov->iov_base - (uintptr_t)event->data;

	return offset <= event->length &&
	       iov->iov_len <= event->length - offset;
}

/* For a send, which may name any memory. @answered is its event, or NULL. */
static __always_inline int
add_parts(struct muxq_port *port, const struct muxq_link *link,
	  const struct muxq_event *answered, struct muxq_draft *draft,
	  const struct iovec *iov, unsigned int count)
{
	size_t left = MUXQ_TRANSFER_MAX - draft->uncopied, copied = 0;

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
		if (muxq_in_pool(port, iov->iov_base, length)) {
			draft->forwards |= !answered ||
					   !in_message(answered, iov);
			draft->nr_parts++;
		} else if (muxq_find_region(port, iov->iov_base, length,
					    part)) {
			draft->nr_parts++;
		} else if (iov->iov_base || !length) {
			add_uncopied(draft, iov->iov_base, length);
			copied += length;
		} else {
			return -EFAULT;
		}
	}
	if (unlikely(copied > MUXQ_INLINE_MAX) &&
	    copied > load_relaxed(&link->max_unsent))
		return -EMSGSIZE;
	return 0;
}

/* For what the engine writes to, some time later. */
static int add_registered(struct muxq_port *port, struct muxq_draft *draft,
			  const struct iovec *iov, unsigned int count)
{
	size_t left = MUXQ_TRANSFER_MAX;

	if (count > MUXQ_PARTS_MAX || (count && !iov))
		return -EINVAL;
	for (; count--; left -= iov++->iov_len) {
		struct muxq_part *part = &draft->parts[draft->nr_parts++];

		if (iov->iov_len > left)
			return -EMSGSIZE;
		*part = (struct muxq_part){ .length = iov->iov_len };
		if (iov->iov_len &&
		    !muxq_find_region(port, iov->iov_base, iov->iov_len, part))
			return -EFAULT;
	}
	return 0;
}

static __always_inline int begin(struct muxq *q, muxq_source source,
				 unsigned int bad_flags,
				 struct muxq_port **port,
				 struct muxq_link **link)
{
	int err = muxq_port_of(q, port);

	if (unlikely(err || bad_flags))
		return err ?: -EINVAL;
	err = muxq_check_attached(q, source);
	*link = muxq_link_of(q, source);
	/* Only a guessed handle can be that of an attach that has just begun. */
	return err ?: *link ? 0 : -ENOENT;
}

static __always_inline int send_to(struct muxq *q, muxq_source source,
				   const struct iovec *iov, unsigned int count,
				   unsigned int flags, uint64_t cookie,
				   const struct muxq_sender *to)
{
	struct muxq_part parts[MUXQ_PARTS_MAX + 1];
	struct muxq_draft draft = {
		.source = source,
		.cookie = cookie,
		.op = to ? MUXQ_OP_SEND_TO : MUXQ_OP_SEND,
		.flags = FLAG_BITS(flags & ~MUXQ_MORE),
		.parts = parts,
	};
	struct muxq_port *port;
	struct muxq_link *link;
	int err = begin(q, source, flags & ~SEND_FLAGS, &port, &link);

	if (err)
		return err;
	if (to)
		add_uncopied(&draft, to, sizeof(*to));
	return add_parts(port, link, NULL, &draft, iov, count) ?:
		       muxq_submit_inline(port, &draft, flags);
}

/* Whether @address is a result of muxq_sender(), which has more behind it. */
static bool is_sender(const struct muxq_port *port, const void *address,
		      socklen_t length)
{
	const struct muxq_sender *sender = address;

	return muxq_in_pool(port, sender, sizeof(*sender)) &&
	       ((char *)address - port->base - port->pool_offset) %
			       port->buffer_size ==
		       0 &&
	       sender->length == length;
}

int muxq_send_to(struct muxq *q, muxq_source source, const struct iovec *iov,
		 unsigned int count, unsigned int flags, uint64_t cookie,
		 const struct sockaddr *address, socklen_t length)
{
	const struct muxq_sender *to = (const struct muxq_sender *)address;
	struct muxq_sender given = {};
	struct muxq_port *port;
	int err = muxq_port_of(q, &port);

	if (err)
		return err;
	if (length > sizeof(struct sockaddr_storage) || !address != !length)
		return -EINVAL;
	if (address && !is_sender(port, address, length)) {
		given.length = MIN(length, sizeof(given.address));
		memcpy(given.address, address, given.length);
		to = &given;
	}
	return send_to(q, source, iov, count, flags, cookie, to);
}

int muxq_send(struct muxq *q, muxq_source source, const struct iovec *iov,
	      unsigned int count, unsigned int flags, uint64_t cookie)
{
	/* For the usual one part, the compiler leaves out the loops. */
	if (likely(count == 1))
		return send_to(q, source, iov, 1, flags, cookie, NULL);
	return muxq_send_to(q, source, iov, count, flags, cookie, NULL, 0);
}

static int reach(struct muxq *q, struct muxq_draft draft,
		 const struct iovec *iov, unsigned int count,
		 const struct muxq_remote *remote, unsigned int flags)
{
	struct muxq_part parts[MUXQ_PARTS_MAX + 1];
	struct muxq_port *port;
	struct muxq_link *link;
	int err = begin(q, draft.source, flags & ~MUXQ_MORE || !remote, &port,
			&link);

	if (err)
		return err;
	draft.parts = parts;
	add_uncopied(&draft, remote, sizeof(*remote));
	if (draft.op == MUXQ_OP_WRITE)
		err = add_parts(port, link, NULL, &draft, iov, count);
	else
		err = add_registered(port, &draft, iov, count);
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
	/* The bytes that are meant may be with other workers by now, as messages. */
	if (load_relaxed(&link->datagram) ||
	    (load_relaxed(&link->shared) && load_relaxed(&link->resumed)))
		return -EOPNOTSUPP;
	return add_registered(port, &draft, iov, count) ?:
		       muxq_submit(port, &draft, flags);
}

bool muxq_engine_is_unfinished(struct muxq *q, const struct muxq_event *event)
{
	struct muxq_link *link = muxq_link_of(q, event->source);

	return link && event->events & TO_FINISH &&
	       load_acquire(muxq_cell_of(link, event)) == event->claim;
}

static int begin_finishing(struct muxq *q, const struct muxq_event *event,
			   unsigned int bad_flags, struct muxq_port **port,
			   struct muxq_link **link)
{
	int err = muxq_port_of(q, port);

	if (err)
		return err;
	if (bad_flags || !event || !(event->events & TO_FINISH) ||
	    event->claim < CLAIM_MIN)
		return -EINVAL;
	*link = muxq_link_of(q, event->source);
	return muxq_engine_is_unfinished(q, event) ? 0 : -EALREADY;
}

/* @cell is that of the event's claim, which the caller has ended; or NULL. */
static __always_inline int
write_finish(struct muxq_port *port, struct muxq_link *link,
	     const struct muxq_event *event, uint64_t *cell,
	     struct muxq_draft *draft, unsigned int flags)
{
	draft->source = event->source;
	draft->flags |= MUXQ_INSTRUCTION_FINISH;
	if (likely(event->events & MUXQ_MESSAGE)) {
		draft->data = (char *)event->data - port->base;
		if (link->sequencer)
			return muxq_sequence(port, link->sequencer, event, cell, draft) ?:
				       muxq_kick_engine(port, draft->source,
							flags);
	}
	/* Before the instruction, after which the source may close. */
	if (cell)
		store_release(cell, CELL_FREE);
	return muxq_submit_inline(port, draft, flags);
}

static __always_inline int finish_with(struct muxq_port *port,
				       struct muxq_link *link,
				       const struct muxq_event *event,
				       struct muxq_draft *draft,
				       unsigned int flags)
{
	int err;

	if (!muxq_link_unclaim(link, event, CELL_FINISHING))
		return -EALREADY;
	err = write_finish(port, link, event, muxq_cell_of(link, event), draft,
			   flags);
	if (unlikely(port->q->concurrency) && !err)
		muxq_permits_give(port->q, 1);
	return err;
}

/* For an event that the application is not to get. */
void muxq_finish_unseen(struct muxq_port *port, struct muxq_link *link,
			const struct muxq_event *event)
{
	struct muxq_draft draft = { .op = MUXQ_OP_NOTHING };

	write_finish(port, link, event, NULL, &draft, 0);
}

int muxq_engine_finish(struct muxq *q, const struct muxq_event *event,
		       unsigned int flags)
{
	struct muxq_draft draft = { .op = MUXQ_OP_NOTHING };
	struct muxq_port *port;
	struct muxq_link *link;

	return begin_finishing(q, event, flags & ~MUXQ_MORE, &port, &link) ?:
		       finish_with(port, link, event, &draft, flags);
}

static const struct muxq_sender *sender_of(const struct muxq_link *link,
					   const struct muxq_event *event)
{
	const struct muxq_sender *sender = event->data;

	if (!load_relaxed(&link->datagram) || !(event->events & MUXQ_MESSAGE))
		return NULL;
	/* A unix socket with no name has only a family. */
	return sender[-1].length > sizeof(sa_family_t) ? sender - 1 : NULL;
}

const struct sockaddr *
muxq_sender(struct muxq *q, const struct muxq_event *event, socklen_t *length)
{
	const struct muxq_sender *sender = NULL;
	struct muxq_port *port;
	struct muxq_link *link;

	if (!begin_finishing(q, event, 0, &port, &link))
		sender = sender_of(link, event);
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
		.flags = FLAG_BITS(flags & ~MUXQ_MORE),
		.parts = parts,
	};
	const struct muxq_sender *sender;
	struct muxq_port *port;
	struct muxq_link *link;
	int err = begin_finishing(q, event, flags & ~SEND_FLAGS, &port, &link);

	if (unlikely(err))
		return err;
	sender = sender_of(link, event);
	if (unlikely(sender)) {
		draft.op = MUXQ_OP_SEND_TO;
		add_uncopied(&draft, sender, sizeof(*sender));
	}
	return add_parts(port, link, event, &draft, iov, count) ?:
		       finish_with(port, link, event, &draft, flags);
}

int muxq_reply(struct muxq *q, const struct muxq_event *event,
	       const struct iovec *iov, unsigned int count, unsigned int flags,
	       uint64_t cookie)
{
	struct muxq_link *link;
	struct muxq_port *port;
	struct muxq_part part;
	struct muxq_draft draft;

	/* Most often one part of a message answers it, in any order. */
	if (unlikely(muxq_check(q) || count != 1 || !iov || !event ||
		     flags & ~MUXQ_MORE || event->events != MUXQ_MESSAGE ||
		     !in_message(event, iov)))
		return reply_slowly(q, event, iov, count, flags, cookie);
	link = muxq_link_of(q, event->source);
	if (unlikely(!link || !load_relaxed(&link->plain) ||
		     !muxq_link_unclaim(link, event, CELL_FREE)))
		return reply_slowly(q, event, iov, count, flags, cookie);

	port = q->port;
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
	struct muxq_link *link;
	int err = begin(q, source, 0, &port, &link);

	if (!err && op == MUXQ_OP_RESUME)
		store_relaxed(&link->resumed, true);
	return err ?: muxq_submit(port, &draft, 0);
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
