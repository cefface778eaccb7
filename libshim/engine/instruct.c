// SPDX-License-Identifier: MIT
#include <muxq_rdma.h>
#include <string.h>
#include <sys/param.h>

#include "draft.h"
#include "file.h"
#include "instruct.h"
#include "layer.h"
#include "sequencer.h"

#define TAIL_FLAGS (MUXQ_LAST | MUXQ_FILE)
#define SEND_FLAGS (MUXQ_MORE | MUXQ_NOTIFY | MUXQ_ZEROCOPY | TAIL_FLAGS)
#define TO_FINISH (MUXQ_ENGINE_EVENTS & ~(MUXQ_CLOSED | MUXQ_REFUSED))

_Static_assert(FLAG_BITS(MUXQ_NOTIFY) == MUXQ_INSTRUCTION_NOTIFY &&
		       FLAG_BITS(MUXQ_ZEROCOPY) == MUXQ_INSTRUCTION_ZEROCOPY &&
		       FLAG_BITS(MUXQ_PARTIAL) == MUXQ_INSTRUCTION_PARTIAL &&
		       FLAG_BITS(MUXQ_LAST) == MUXQ_INSTRUCTION_LAST &&
		       FLAG_BITS(MUXQ_FILE) == MUXQ_INSTRUCTION_FILE,
	       "these flags are passed on as they are");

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

/* As add_parts(), for a draft that may have MUXQ_FILE or MUXQ_LAST. */
static MUXQ_OUT_OF_LINE int
add_with_tail(struct muxq_port *port, struct muxq_link *link,
	      const struct muxq_event *answered, struct muxq_draft *draft,
	      const struct iovec *iov, unsigned int count)
{
	bool file = draft->flags & MUXQ_INSTRUCTION_FILE;
	int err;

	if (load_relaxed(&link->fd) < 0 || draft->op != MUXQ_OP_SEND)
		return -EOPNOTSUPP;
	if (file &&
	    (!count || !iov || draft->flags & MUXQ_INSTRUCTION_ZEROCOPY))
		return -EINVAL;
	err = add_parts(port, link, answered, draft, iov, count - file);
	if (!err && file)
		err = muxq_file_begin(port->q, link, draft, &iov[count - 1]);
	return err;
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
	if (unlikely(flags & TAIL_FLAGS))
		return add_with_tail(port, link, NULL, &draft, iov, count) ?:
			       muxq_submit(port, &draft, flags);
	return add_parts(port, link, NULL, &draft, iov, count) ?:
		       muxq_submit_inline(port, &draft, flags);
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
	/* A result of muxq_sender() starts a buffer, and has more behind it. */
	if (address && (!muxq_in_pool(port, to, sizeof(*to)) ||
			((char *)address - port->base - port->pool_offset) %
				port->buffer_size ||
			to->length != length)) {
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
write_answer(struct muxq_port *port, struct muxq_link *link,
	     const struct muxq_event *event, uint64_t *cell,
	     struct muxq_draft *draft, unsigned int flags)
{
	if (likely(event->events & MUXQ_MESSAGE) && link->sequencer)
		return muxq_sequence(port, link->sequencer, event, cell, draft) ?:
			       muxq_kick_engine(port, draft->source, flags);
	/* Before the instruction, after which the source may close. */
	if (cell)
		store_release(cell, CELL_FREE);
	return muxq_submit_inline(port, draft, flags);
}

static __always_inline uint32_t data_of(const struct muxq_port *port,
					const struct muxq_event *event)
{
	return event->events & (MUXQ_MESSAGE | MUXQ_BODY) ?
		       (char *)event->data - port->base :
		       0;
}

/* Finishes the event, unless the draft is partial. The first of these gives up its data. */
static __always_inline int answer(struct muxq_port *port,
				  struct muxq_link *link,
				  const struct muxq_event *event,
				  struct muxq_draft *draft, unsigned int flags)
{
	bool *spent = &link->spent[event->claim_cell & link->mask], was_spent;
	bool partial = draft->flags & MUXQ_INSTRUCTION_PARTIAL;
	int err;

	if (!partial && !muxq_link_unclaim(link, event, CELL_FINISHING))
		return -EALREADY;
	was_spent = __atomic_exchange_n(spent, partial, __ATOMIC_RELAXED);
	draft->data = was_spent ? 0 : data_of(port, event);
	draft->flags |= partial ? 0 : MUXQ_INSTRUCTION_FINISH;
	if (unlikely(event->events == MUXQ_CONNECTED) && !partial) {
		if (!load_relaxed(&link->paused))
			store_relaxed(&link->resumed, true);
		if (link->layer)
			muxq_layer_greeted(link);
	}

	err = write_answer(port, link, event,
			   partial ? NULL : muxq_cell_of(link, event), draft,
			   flags);
	/* Anything else comes after the instruction, and the queue has stopped. */
	if (unlikely(err) && err != -ESHUTDOWN) {
		store_relaxed(spent, was_spent);
		muxq_file_end(port->q, draft->source, draft->operand);
	}
	if (unlikely(port->q->concurrency) && !err && !partial)
		muxq_permits_give(&port->q->permits, 1);
	return err;
}

/* For an event that the application is not to get. */
void muxq_finish_unseen(struct muxq_port *port, struct muxq_link *link,
			const struct muxq_event *event)
{
	struct muxq_draft draft = { .source = event->source,
				    .data = data_of(port, event),
				    .op = MUXQ_OP_NOTHING,
				    .flags = MUXQ_INSTRUCTION_FINISH };

	write_answer(port, link, event, NULL, &draft, 0);
}

int muxq_engine_finish(struct muxq *q, const struct muxq_event *event,
		       unsigned int flags)
{
	struct muxq_draft draft = { event->source, .op = MUXQ_OP_NOTHING };
	struct muxq_port *port;
	struct muxq_link *link;

	return begin_finishing(q, event, flags & ~MUXQ_MORE, &port, &link) ?:
		       answer(port, link, event, &draft, flags);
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
	int err = begin_finishing(
		q, event, flags & ~(SEND_FLAGS | MUXQ_PARTIAL), &port, &link);

	if (unlikely(err))
		return err;
	if (unlikely(flags & MUXQ_PARTIAL) && load_relaxed(&link->datagram))
		return -EOPNOTSUPP;
	draft.source = event->source;
	sender = sender_of(link, event);
	if (unlikely(sender)) {
		draft.op = MUXQ_OP_SEND_TO;
		add_uncopied(&draft, sender, sizeof(*sender));
	}
	if (unlikely(flags & TAIL_FLAGS))
		err = add_with_tail(port, link, event, &draft, iov, count);
	else
		err = add_parts(port, link, event, &draft, iov, count);
	return err ?: answer(port, link, event, &draft, flags);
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
	if (unlikely(!link || !load_relaxed(&link->fast_reply) ||
		     load_relaxed(
			     &link->spent[event->claim_cell & link->mask]) ||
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
