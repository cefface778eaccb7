// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "budget.h"
#include "forward.h"
#include "frame.h"
#include "input.h"
#include "io.h"
#include "offload.h"
#include "pool.h"
#include "receive.h"
#include "tls.h"

/* A visit ends after this many steps, or once it has read this many bytes. */
#define MUXQ_RECEIVE_STEPS 128
#define MUXQ_RECEIVE_BYTES (64 << 10)
/* For a peer that never pauses: about as much as its socket can have held. */
#define MUXQ_DRAIN_BYTES (8 << 20)

enum muxq_step {
	MUXQ_STEP_AGAIN,
	MUXQ_STEP_DRAINED, /* until the socket wakes the conn */
	MUXQ_STEP_STARVED, /* until the pool does */
	MUXQ_STEP_HELD, /* until an instruction or a target does */
};

struct muxq_visit {
	u32 bytes;
	u32 bound; /* of the length of the message that was last measured */
	bool drained;
};

static bool muxq_may_deliver(struct muxq_conn *conn)
{
	return !muxq_conn_has_in_hand(conn, conn->window) &&
	       !muxq_forward_holds_back(conn, muxq_offload_window(conn));
}

/* Takes over a reference to @block. */
static void muxq_deliver(struct muxq_conn *conn, struct muxq_block *block,
			 struct kvec message, int error)
{
	if (!conn->offload || error ||
	    muxq_offload_message(conn, block, message, &error)) {
		muxq_report_message(conn, message.iov_base, message.iov_len,
				    error);
		return;
	}
	conn->engine->counts[MUXQ_COUNT_OFFLOADED]++;
	muxq_conn_touch(conn);
	muxq_block_put(&conn->engine->machine->pool, block);
}

/* Returns how many bytes were read. If none, the socket is drained or has ended. */
static u32 muxq_read_result(struct muxq_conn *conn, int ret, bool *drained)
{
	if (ret > 0) {
		muxq_input_note_received(&conn->input, ret);
		return ret;
	}
	if (ret == -EIO)
		ret = muxq_tls_control(conn);
	else if (!ret && conn->tls.flags & MUXQ_ATTACH_TLS_STRICT)
		muxq_input_end(conn, -ENODATA);
	*drained = ret <= 0;
	if (ret == -EIO)
		muxq_input_keep(conn, ret);
	else if (*drained && ret != -EAGAIN)
		muxq_input_hang_up(conn, ret);
	return 0;
}

static u32 muxq_read(struct muxq_conn *conn, struct muxq_visit *visit,
		     struct kvec *parts, u32 nr_parts, u32 length, bool *lost)
{
	int ret = muxq_io_receive(conn, parts, nr_parts, length,
				  &visit->drained, lost);

	length = muxq_read_result(conn, ret, &visit->drained);
	visit->bytes += length;
	return length;
}

/* Twice what the conn has, so that a long message moves only a few times. */
static u32 muxq_stash_size(struct muxq_conn *conn,
			   const struct muxq_visit *visit)
{
	u32 have = conn->input.have;

	return max(have, min(2 * have, visit->bound));
}

/*
 * A conn that waits for the pool does not read, so it has to ask for its end. If
 * the peer has closed, what is left may make no message, and then needs no block.
 */
static enum muxq_step muxq_starve(struct muxq_conn *conn,
				  const struct muxq_visit *visit, bool whole)
{
	int ended = muxq_io_ended(conn);
	u32 size;

	if (ended < 0) {
		muxq_input_hang_up(conn, ended);
		return MUXQ_STEP_HELD;
	}
	size = muxq_buffer_size(&conn->engine->machine->pool);
	size = max(muxq_stash_size(conn, visit), min(size, visit->bound));
	if (!ended || whole || size <= conn->input.have ||
	    !muxq_budget_is_ample(conn->engine, size))
		return MUXQ_STEP_STARVED;
	muxq_input_stash(conn, size);
	return MUXQ_STEP_AGAIN;
}

static enum muxq_step muxq_step_stream(struct muxq_conn *conn,
				       struct muxq_visit *visit)
{
	struct muxq_input *input = &conn->input;
	struct muxq_block *block;
	bool lost = false;
	struct kvec part;
	u32 need, size;
	int ret;

	if (!input->have && visit->drained)
		return MUXQ_STEP_DRAINED;
	/* Before any judging: the owner may yet take these bytes as a body. */
	if (!muxq_may_deliver(conn))
		return MUXQ_STEP_HELD;
	ret = muxq_frame_length(&conn->frame, input->data, input->have,
				input->scanned);
	if (unlikely(ret < 0)) {
		muxq_input_end(conn, ret);
		return MUXQ_STEP_AGAIN;
	}
	need = ret;
	visit->bound = muxq_frame_bound(&conn->frame, need);

	if (need <= input->have) {
		part.iov_len = need;
		block = muxq_input_cut(conn, &part, &lost);
		if (!block)
			return muxq_starve(conn, visit, true);
		muxq_deliver(conn, block, part, lost ? MUXQ_LOST_FILES : 0);
		return MUXQ_STEP_AGAIN;
	}
	input->scanned = input->have;
	if (visit->drained)
		return MUXQ_STEP_DRAINED;

	if (input->stash ? input->have == input->room : need > input->room) {
		size = need;
		/* With a delimiter, nobody knows how long it will be. */
		if (conn->frame.kind == MUXQ_FRAME_DELIMITER &&
		    need > muxq_buffer_size(&conn->engine->machine->pool))
			size = min(4 * need, visit->bound);
		if (!muxq_input_place(conn, size))
			return muxq_starve(conn, visit, false);
	}
	part.iov_base = input->data + input->have;
	part.iov_len = input->room - input->have;
	size = muxq_read(conn, visit, &part, 1, part.iov_len, &lost);
	if (size)
		muxq_input_filled(input, size, lost);
	return MUXQ_STEP_AGAIN;
}

static enum muxq_step muxq_step_body(struct muxq_conn *conn,
				     struct muxq_visit *visit)
{
	struct muxq_machine *machine = conn->engine->machine;
	struct muxq_input *input = &conn->input;
	bool lost = false;
	struct kvec part;
	u32 size;

	if (!input->have && visit->drained)
		return MUXQ_STEP_DRAINED;
	if (!muxq_may_deliver(conn))
		return MUXQ_STEP_HELD;
	/* A piece of a body takes a run of buffers, and many should fit the pool. */
	size = min_t(u32, MUXQ_RECEIVE_BYTES,
		     muxq_pool_limit(&machine->pool) / 8);
	size = max(size, muxq_buffer_size(&machine->pool));
	visit->bound = min_t(u64, input->body, size);

	if (input->have) {
		part.iov_len = min(input->have, visit->bound);
		if (!muxq_input_cut(conn, &part, &lost))
			return input->ended ? MUXQ_STEP_STARVED :
					      muxq_starve(conn, visit, true);
		input->body -= part.iov_len;
		/* The next request has a clock of its own. */
		if (!muxq_input_is_inside(input))
			input->since = 0;
		muxq_conn_report(
			conn, MUXQ_REPORT_BODY, input->body, part.iov_len,
			(u8 *)part.iov_base - machine->regions.mapping.base);
		if (lost)
			muxq_input_end(conn, MUXQ_LOST_FILES);
		return MUXQ_STEP_AGAIN;
	}
	if (!input->room && !muxq_input_place(conn, visit->bound))
		return muxq_starve(conn, visit, false);
	part = (struct kvec){ input->data, input->room };
	size = muxq_read(conn, visit, &part, 1, part.iov_len, &lost);
	if (size)
		muxq_input_filled(input, size, lost);
	return MUXQ_STEP_AGAIN;
}

/* An error belongs to one datagram, so it comes as a message of its own. */
static enum muxq_step muxq_step_datagram(struct muxq_conn *conn,
					 struct muxq_visit *visit)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	struct kvec buffer = { .iov_len = conn->frame.length };
	struct muxq_sender sender;
	struct muxq_block *block;
	bool lost;
	int ret;

	if (!muxq_may_deliver(conn))
		return MUXQ_STEP_HELD;
	block = muxq_pool_take(pool, conn, sizeof(sender) + buffer.iov_len);
	if (!block) {
		if (muxq_socket_receive_from(conn, NULL, NULL) != -ESHUTDOWN)
			return MUXQ_STEP_STARVED;
		muxq_input_hang_up(conn, 0);
		return MUXQ_STEP_HELD;
	}

	buffer.iov_base = muxq_block_data(pool, block) + sizeof(sender);
	ret = muxq_datagram_receive(conn, &buffer, &sender, &lost);
	if (ret == -EAGAIN || ret == -ESHUTDOWN || ret == -EBADF) {
		muxq_block_put(pool, block);
		if (ret != -EAGAIN)
			muxq_input_hang_up(conn, ret == -ESHUTDOWN ? 0 : ret);
		return MUXQ_STEP_DRAINED;
	}
	memcpy(muxq_block_data(pool, block), &sender, sizeof(sender));

	if (ret < 0) {
		buffer.iov_len = 0;
	} else if ((u32)ret > buffer.iov_len) {
		ret = -EMSGSIZE;
	} else {
		buffer.iov_len = ret;
		ret = lost ? MUXQ_LOST_FILES : 0;
	}
	visit->bytes += buffer.iov_len;
	muxq_input_note_received(&conn->input, sizeof(sender) + buffer.iov_len);
	muxq_deliver(conn, block, buffer, ret);
	return MUXQ_STEP_AGAIN;
}

/* What was read ahead comes first. */
static enum muxq_step muxq_step_scatter(struct muxq_conn *conn,
					struct muxq_visit *visit,
					struct muxq_transfer *transfer)
{
	struct kvec *parts = &transfer->parts[transfer->next];
	u32 length = transfer->length - transfer->done;
	struct muxq_input *input = &conn->input;
	bool lost = false;

	if (!length) {
		muxq_transfer_complete(conn, transfer);
		muxq_input_await(input, false);
		/* Before the messages that follow it. */
		muxq_transfers_report(conn);
		return MUXQ_STEP_AGAIN;
	}
	if (!input->have && visit->drained)
		return MUXQ_STEP_DRAINED;
	if (input->have) {
		length = min_t(u32, input->have, parts->iov_len);
		memcpy(parts->iov_base, input->data, length);
		lost = muxq_input_consume(conn, length);
	} else {
		length = muxq_read(conn, visit, parts,
				   transfer->nr_parts - transfer->next,
				   min_t(u32, length, MUXQ_RECEIVE_BYTES),
				   &lost);
		/* The end of the input has failed it. */
		if (input->ended)
			return MUXQ_STEP_AGAIN;
	}
	if (lost)
		transfer->error = MUXQ_LOST_FILES;
	muxq_transfer_advance(transfer, length);
	return MUXQ_STEP_AGAIN;
}

/*
 * A peer may read no reply until it has written all its request. And closing
 * over unread input resets the connection, which drops the replies on their way.
 */
static enum muxq_step muxq_step_discard(struct muxq_conn *conn,
					struct muxq_visit *visit)
{
	struct muxq_engine *engine = conn->engine;
	struct kvec part = { engine->discarded, sizeof(engine->discarded) };
	struct muxq_sender sender;
	bool lost;
	int ret;

	if (conn->input.hung_up || conn->input.kept || conn->output.error ||
	    visit->drained)
		return MUXQ_STEP_HELD;

	switch (conn->medium) {
	case MUXQ_MEDIUM_TCP:
	case MUXQ_MEDIUM_LOCAL_STREAM:
		muxq_read(conn, visit, &part, 1, part.iov_len, &lost);
		return MUXQ_STEP_AGAIN;
	case MUXQ_MEDIUM_LOCAL_PACKETS:
		ret = muxq_datagram_receive(conn, &part, &sender, &lost);
		muxq_read_result(conn,
				 ret == -ESHUTDOWN ? 0 :
				 ret		   ?:
						     1,
				 &visit->drained);
		return MUXQ_STEP_AGAIN;
	default:
		return MUXQ_STEP_HELD;
	}
}

static enum muxq_step muxq_step(struct muxq_conn *conn,
				struct muxq_visit *visit)
{
	struct muxq_transfer *scatter =
		muxq_first_transfer(&conn->transfers.scatters);
	struct muxq_input *input = &conn->input;
	enum muxq_step step;

	if (unlikely(input->ended))
		return input->returning && input->have ?
			       muxq_step_body(conn, visit) :
			       muxq_step_discard(conn, visit);
	if (unlikely(scatter))
		return muxq_step_scatter(conn, visit, scatter);
	if (unlikely(input->paused))
		return MUXQ_STEP_HELD;
	/* What had arrived when the drain began is served, as is the request that it ends in. */
	if (unlikely(input->draining) && !muxq_input_is_inside(input) &&
	    input->received - input->have >= input->drain_at) {
		/* The owner may yet say that a body follows. */
		if (muxq_conn_has_in_hand(conn, 1))
			return MUXQ_STEP_HELD;
		if (input->have)
			muxq_input_expect_more(input);
		muxq_input_consume(conn, input->have);
		muxq_input_end(conn, 0);
		return MUXQ_STEP_AGAIN;
	}

	if (input->body)
		step = muxq_step_body(conn, visit);
	else if (muxq_conn_is_datagram(conn))
		step = muxq_step_datagram(conn, visit);
	else
		step = muxq_step_stream(conn, visit);

	if (unlikely(input->draining) && step == MUXQ_STEP_DRAINED &&
	    input->drain_at > input->received) {
		input->drain_at = input->received;
		return MUXQ_STEP_AGAIN;
	}
	return step;
}

/* A conn that is held back does not read, and so has to ask whether it was reset. */
static void muxq_check_reset(struct muxq_conn *conn)
{
	const struct muxq_input *input = &conn->input;
	int ended;

	if (muxq_conn_is_datagram(conn) || input->kept || input->reset ||
	    (input->ended && !conn->early_reset))
		return;
	ended = muxq_io_ended(conn);
	if (ended < 0)
		muxq_input_hang_up(conn, ended);
	else if (conn->output.error)
		muxq_input_end(conn, conn->output.error);
}

/* Whether a conn that is held back will go on as soon as its workers do. */
static bool muxq_waits_only_for_workers(struct muxq_conn *conn)
{
	return conn->in_hand >= conn->window && !conn->transfers.count &&
	       !conn->input.paused && !READ_ONCE(conn->forward.awaited);
}

/**
 * muxq_receive_steps() - receive and deliver, until it must wait or has had its share
 * @conn: the conn
 * @drained: whether this visit has already emptied the socket
 *
 * Return: whether it now waits for its peer.
 */
bool muxq_receive_steps(struct muxq_conn *conn, bool drained)
{
	struct muxq_visit visit = { .drained = drained };
	struct muxq_input *input = &conn->input;
	struct muxq_transfer *scatter;
	u32 steps = MUXQ_RECEIVE_STEPS;
	enum muxq_step step;

	do {
		step = muxq_step(conn, &visit);
	} while (step == MUXQ_STEP_AGAIN && --steps &&
		 visit.bytes <= MUXQ_RECEIVE_BYTES);

	drained = step == MUXQ_STEP_DRAINED;
	if (step == MUXQ_STEP_AGAIN)
		muxq_conn_schedule(conn);
	else if (step != MUXQ_STEP_STARVED)
		muxq_pool_withdraw(&conn->engine->machine->pool, conn);

	/* The peer is gone, and all that may be delivered has been. */
	if (unlikely(conn->output.error) &&
	    (drained || (input->paused && step == MUXQ_STEP_HELD)))
		muxq_input_end(conn, conn->output.error);
	if (step == MUXQ_STEP_HELD && (input->paused || conn->early_reset))
		muxq_check_reset(conn);

	/* The pool keeps nothing that could stay for as long as a peer likes. */
	if (input->block && step != MUXQ_STEP_AGAIN &&
	    !(step == MUXQ_STEP_HELD && input->have &&
	      muxq_waits_only_for_workers(conn)))
		muxq_input_stash(conn, drained ? muxq_stash_size(conn, &visit) :
						 input->have);

	scatter = muxq_first_transfer(&conn->transfers.scatters);
	muxq_input_await(input,
			 drained && !input->ended &&
				 (input->have || muxq_input_is_inside(input) ||
				  (scatter && scatter->done)));
	return drained && !input->ended;
}

/**
 * muxq_receive_fast() - the usual visit: one read finds one whole message
 * @conn: one on the fast path, which only its socket has woken
 * @drained: false; set if the socket has been emptied
 *
 * Return: false if the visit has to go on from where this stopped.
 */
bool muxq_receive_fast(struct muxq_conn *conn, bool *drained)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	struct kvec *part = conn->engine->parts;
	struct muxq_block *block;
	int ret;

	if (unlikely(conn->in_hand >= conn->window))
		return false;
	block = muxq_pool_take_now(pool, conn->handle);
	if (unlikely(!block))
		return false;

	part->iov_base = muxq_block_data(pool, block);
	part->iov_len = muxq_buffer_size(pool);
	if (unlikely(conn->stream_ops))
		ret = conn->stream_ops->visit(conn, part, drained);
	else
		ret = muxq_socket_receive(conn, part, 1, part->iov_len, drained,
					  NULL);
	if (likely(ret > 0 && *drained &&
		   muxq_frame_length(&conn->frame, part->iov_base, ret, 0) ==
			   ret)) {
		muxq_report_message(conn, part->iov_base, ret, 0);
		return true;
	}

	muxq_input_adopt(conn, block);
	muxq_input_filled(&conn->input, muxq_read_result(conn, ret, drained),
			  false);
	return false;
}

/**
 * muxq_op_receive() - MUXQ_OP_RECEIVE: scatter the next bytes of a stream
 * @conn: the source
 * @order: where to
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_receive(struct muxq_conn *conn, struct muxq_order *order)
{
	struct list_head *scatters = &conn->transfers.scatters;
	struct muxq_transfer *transfer;

	if (muxq_conn_is_datagram(conn))
		return -EOPNOTSUPP;
	muxq_conn_schedule(conn);
	order->flags |= MUXQ_INSTRUCTION_NOTIFY;
	transfer = muxq_transfer_add(conn, order, 0, scatters);
	if (IS_ERR(transfer)) {
		/* Or the bytes that it was to take would pass for messages. */
		muxq_input_end(conn, PTR_ERR(transfer));
		muxq_input_expect_more(&conn->input);
		return PTR_ERR(transfer);
	}
	if (conn->input.ended)
		muxq_transfers_fail(conn, scatters,
				    conn->input.error ?: -ENODATA);
	return 0;
}

/**
 * muxq_op_reframe() - MUXQ_OP_REFRAME
 * @conn: a stream
 * @order: the length of a body, and perhaps a framing
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_reframe(struct muxq_conn *conn, struct muxq_order *order)
{
	struct muxq_input *input = &conn->input;
	struct muxq_frame frame = conn->frame;

	if (order->nr_parts) {
		if (order->parts->iov_len != sizeof(frame))
			return -EINVAL;
		memcpy(&frame, order->parts->iov_base, sizeof(frame));
		/* Or the compiler may go back to the shared memory. */
		barrier();
	}
	if (muxq_conn_is_datagram(conn) || frame.kind == MUXQ_FRAME_DATAGRAM)
		return -EPROTOTYPE;
	if (!muxq_frame_valid(&frame) ||
	    frame.length > muxq_pool_limit(&conn->engine->machine->pool))
		return -EINVAL;
	if (input->ended)
		return 0;

	conn->frame = frame;
	input->scanned = 0;
	input->body = order->operand;
	input->continued = order->flags & MUXQ_INSTRUCTION_PARTIAL;
	muxq_conn_schedule(conn);
	return 0;
}

/**
 * muxq_op_drain() - MUXQ_OP_DRAIN
 * @conn: the source
 * @order: unused
 *
 * Return: 0.
 */
int muxq_op_drain(struct muxq_conn *conn, struct muxq_order *order)
{
	struct muxq_input *input = &conn->input;

	if (!input->draining)
		input->drain_at = input->received + MUXQ_DRAIN_BYTES;
	input->draining = true;
	muxq_conn_schedule(conn);
	return 0;
}
