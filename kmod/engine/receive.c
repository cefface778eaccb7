// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A conn's turn at receiving: messages into the pool, or bytes into a scatter. */
#include <engine/socket.h>

#include "frame.h"
#include "machine.h"

/* A turn ends after this many steps, or once it has read this many bytes. */
#define MUXQ_RECEIVE_STEPS 128
#define MUXQ_RECEIVE_BYTES (64 << 10)

enum muxq_step {
	MUXQ_STEP_AGAIN,
	MUXQ_STEP_DRY, /* until the socket wakes the conn */
	MUXQ_STEP_STARVED, /* until the pool does */
	MUXQ_STEP_HELD, /* until an instruction or a receipt does */
};

struct muxq_turn {
	u32 bytes;
	bool dry;
};

static u32 muxq_place_of(struct muxq_conn *conn, const u8 *data)
{
	return data - conn->engine->machine->mapping.base;
}

static bool muxq_window_shut(struct muxq_conn *conn)
{
	if (likely(conn->in_hand < conn->window &&
		   !(unlikely(conn->offload) && muxq_offload_full(conn))))
		return false;
	conn->stalled = true;
	return true;
}

static __always_inline void muxq_report_message(struct muxq_conn *conn,
						u8 *data, u32 length, int error)
{
	conn->engine->counts[MUXQ_COUNT_MESSAGES]++;
	muxq_conn_report(conn, MUXQ_REPORT_MESSAGE,
			 (u64)-error << 32 | conn->sequence++, length,
			 muxq_place_of(conn, data));
}

/* Takes over a reference to @block. */
static void muxq_deliver_message(struct muxq_conn *conn,
				 struct muxq_block *block, u8 *data, u32 length,
				 int error)
{
	struct kvec message = { data, length };

	if (!conn->offload || error ||
	    muxq_offload_message(conn, block, message, &error)) {
		muxq_report_message(conn, data, length, error);
		return;
	}
	conn->engine->counts[MUXQ_COUNT_OFFLOADED]++;
	muxq_block_put(&conn->engine->machine->pool, block);
}

static void muxq_input_consume(struct muxq_input *input, u32 length)
{
	input->data += length;
	input->have -= length;
	input->room -= min(input->room, length);
}

static void muxq_cut_message(struct muxq_conn *conn, u32 length)
{
	struct muxq_input *input = &conn->input;
	struct muxq_block *block = input->block;
	u8 *data = input->data;

	if (length == input->have) {
		input->block = NULL;
		input->have = 0;
		input->room = 0;
	} else {
		atomic_inc(&block->refs);
		muxq_input_consume(input, length);
	}
	muxq_deliver_message(conn, block, data, length, 0);
}

/* Delivers the next message that the process has found, or asks it to look. */
static void muxq_cut_scanned(struct muxq_conn *conn, u32 length)
{
	struct muxq_input *input = &conn->input;

	if (!input->cuts) {
		input->scanning = true;
		atomic_inc(&input->block->refs);
		muxq_conn_report(conn, MUXQ_REPORT_SCAN, input->scanned,
				 input->have, muxq_place_of(conn, input->data));
		return;
	}
	input->scanned -= min(input->scanned, length);
	if (++input->next_cut == input->nr_cuts) {
		kvfree(input->cuts);
		input->cuts = NULL;
	}
	muxq_cut_message(conn, length);
}

/* Returns how many bytes were read. If none, the socket is dry or has ended. */
static u32 muxq_read_result(struct muxq_conn *conn, int ret, bool *dry)
{
	if (ret > 0)
		return ret;
	*dry = true;
	if (ret != -EAGAIN)
		muxq_input_end(conn, ret ?: conn->send_error);
	return 0;
}

static u32 muxq_read_some(struct muxq_conn *conn, struct muxq_turn *turn,
			  struct kvec *parts, u32 nr_parts, u32 length)
{
	int ret = conn->stream_ops ?
			  conn->stream_ops->receive(conn, parts, &turn->dry) :
			  muxq_socket_receive(conn, parts, nr_parts, length,
					      &turn->dry);

	length = muxq_read_result(conn, ret, &turn->dry);
	turn->bytes += length;
	return length;
}

static enum muxq_step muxq_step_stream(struct muxq_conn *conn,
				       struct muxq_turn *turn)
{
	bool scanned = conn->frame.kind == MUXQ_FRAME_SCANNED;
	struct muxq_input *input = &conn->input;
	struct kvec part;
	u32 need;
	int ret;

	ret = unlikely(scanned) ?
		      muxq_input_next_cut(conn) :
		      muxq_frame_length(&conn->frame, input->data, input->have);
	if (unlikely(ret < 0)) {
		muxq_input_end(conn, ret);
		return MUXQ_STEP_HELD;
	}
	need = ret;
	if (need > input->have && turn->dry)
		return MUXQ_STEP_DRY;
	if (muxq_window_shut(conn))
		return MUXQ_STEP_HELD;

	if (need > input->room) {
		u32 size = need;

		/* Nobody knows how long it will be. */
		if (scanned &&
		    need > muxq_buffer_size(&conn->engine->machine->pool))
			size = max(need, conn->frame.length);
		if (!muxq_input_place(conn, size))
			return MUXQ_STEP_STARVED;
	}

	if (need > input->have) {
		part.iov_base = input->data + input->have;
		part.iov_len = input->room - input->have;
		need = muxq_read_some(conn, turn, &part, 1, part.iov_len);
		input->have += need;
	} else if (unlikely(scanned)) {
		muxq_cut_scanned(conn, need);
	} else {
		muxq_cut_message(conn, need);
	}
	return MUXQ_STEP_AGAIN;
}

/* An error belongs to one datagram, so it comes as a message of its own. */
static enum muxq_step muxq_step_datagram(struct muxq_conn *conn,
					 struct muxq_turn *turn)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	u32 most = conn->frame.length;
	struct muxq_sender *sender;
	struct muxq_block *block;
	struct kvec buffer;
	int ret;

	if (muxq_window_shut(conn))
		return MUXQ_STEP_HELD;
	block = muxq_pool_take(pool, conn, sizeof(*sender) + most);
	if (!block)
		return MUXQ_STEP_STARVED;

	sender = (void *)muxq_block_data(pool, block);
	buffer = (struct kvec){ sender + 1, most };
	ret = muxq_socket_receive_from(conn, &buffer, sender);
	if (ret == -EAGAIN || ret == -ESHUTDOWN || ret == -EBADF) {
		muxq_block_put(pool, block);
		if (ret != -EAGAIN)
			muxq_input_end(conn, ret == -ESHUTDOWN ? 0 : ret);
		return MUXQ_STEP_DRY;
	}

	if (ret < 0) {
		muxq_deliver_message(conn, block, buffer.iov_base, 0, ret);
		return MUXQ_STEP_AGAIN;
	}
	turn->bytes += ret;
	muxq_deliver_message(conn, block, buffer.iov_base,
			     min_t(u32, ret, most),
			     (u32)ret > most ? -EMSGSIZE : 0);
	return MUXQ_STEP_AGAIN;
}

/* What was read ahead comes first. */
static enum muxq_step muxq_step_scatter(struct muxq_conn *conn,
					struct muxq_turn *turn)
{
	struct muxq_transfer *transfer =
		list_first_entry(&conn->scatters, struct muxq_transfer, link);
	struct kvec *parts = &transfer->parts[transfer->next];
	struct muxq_input *input = &conn->input;
	u32 length = transfer->length - transfer->done;

	if (!length) {
		muxq_transfer_complete(conn, transfer);
		/* Before the messages that follow it. */
		muxq_transfers_report(conn);
		return MUXQ_STEP_AGAIN;
	}
	if (!input->have && turn->dry)
		return MUXQ_STEP_DRY;
	if (input->have) {
		length = min_t(u32, input->have, parts->iov_len);
		memmove(parts->iov_base, input->data, length);
		muxq_input_consume(input, length);
		muxq_input_forget_cuts(input);
	} else {
		length = muxq_read_some(conn, turn, parts,
					transfer->nr_parts - transfer->next,
					min_t(u32, length, MUXQ_RECEIVE_BYTES));
	}
	if (length)
		muxq_transfer_advance(transfer, length);
	return MUXQ_STEP_AGAIN;
}

static enum muxq_step muxq_step(struct muxq_conn *conn, struct muxq_turn *turn)
{
	if (unlikely(conn->input.scanning))
		return MUXQ_STEP_HELD;
	if (unlikely(conn->nr_transfers) && !list_empty(&conn->scatters))
		return muxq_step_scatter(conn, turn);
	if (unlikely(conn->state))
		return MUXQ_STEP_HELD;
	if (muxq_conn_is_datagram(conn))
		return muxq_step_datagram(conn, turn);
	return muxq_step_stream(conn, turn);
}

/* Lets go of what the conn would otherwise keep for as long as a peer likes. */
static void muxq_receive_rest(struct muxq_conn *conn, enum muxq_step step)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	struct muxq_input *input = &conn->input;

	if (step == MUXQ_STEP_AGAIN) {
		muxq_conn_schedule(conn);
		return;
	}
	if (step != MUXQ_STEP_STARVED)
		muxq_pool_withdraw(pool, conn);
	/* The peer is gone, and all that it had sent has been delivered. */
	if (conn->send_error && step == MUXQ_STEP_DRY)
		muxq_input_end(conn, conn->send_error);

	if (input->scanning || input->have > muxq_buffer_size(pool))
		return;
	/* A conn that waits only for its workers will soon go on. */
	if (!input->have || step == MUXQ_STEP_DRY || conn->sending ||
	    conn->relayed || conn->state)
		muxq_input_stash(conn);
}

/**
 * muxq_receive_steps() - receive and deliver, until it must wait or has had its turn
 * @conn: the conn
 */
void muxq_receive_steps(struct muxq_conn *conn)
{
	struct muxq_turn turn = { .dry = conn->input.dry };
	u32 steps = MUXQ_RECEIVE_STEPS;
	enum muxq_step step;

	conn->input.dry = false;
	do {
		step = muxq_step(conn, &turn);
	} while (step == MUXQ_STEP_AGAIN && --steps &&
		 turn.bytes <= MUXQ_RECEIVE_BYTES);
	muxq_receive_rest(conn, step);
}

/**
 * muxq_receive_plainly() - the usual turn: one read finds one whole message
 * @conn: a conn that has just left the ready list
 *
 * Return: false if muxq_conn_turn() has to go on from where this stopped.
 */
bool muxq_receive_plainly(struct muxq_conn *conn)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	struct muxq_input *input = &conn->input;
	struct kvec *part = conn->engine->parts;
	struct muxq_block *block;
	int ret;

	if (unlikely(!conn->plain || conn->in_hand >= conn->window))
		return false;
	block = muxq_pool_take_now(pool, conn);
	if (unlikely(!block))
		return false;

	part->iov_base = muxq_block_data(pool, block);
	part->iov_len = muxq_buffer_size(pool);
	if (unlikely(conn->stream_ops))
		ret = conn->stream_ops->turn(conn, part, &input->dry);
	else
		ret = muxq_socket_receive(conn, part, 1, part->iov_len,
					  &input->dry);
	if (likely(ret > 0 && input->dry &&
		   muxq_frame_length(&conn->frame, part->iov_base, ret) ==
			   ret)) {
		input->dry = false;
		muxq_report_message(conn, part->iov_base, ret, 0);
		return true;
	}

	input->block = block;
	input->data = part->iov_base;
	input->room = part->iov_len;
	input->have = muxq_read_result(conn, ret, &input->dry);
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
	struct muxq_transfer *transfer;

	if (muxq_conn_is_datagram(conn))
		return -EOPNOTSUPP;
	order->flags |= MUXQ_INSTRUCTION_NOTIFY;
	transfer = muxq_transfer_create(conn->engine->machine, order, false);
	if (IS_ERR(transfer))
		return PTR_ERR(transfer);
	if (!muxq_transfer_add(conn, transfer, &conn->scatters))
		return -ENOBUFS;

	if (conn->state & MUXQ_CONN_ENDED)
		muxq_transfers_fail(conn, &conn->scatters,
				    conn->end_error ?: -ENODATA);
	muxq_conn_schedule(conn);
	return 0;
}
