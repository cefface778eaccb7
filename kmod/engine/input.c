// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Where a conn keeps the bytes that it has not delivered.
 *
 * They are received into a block, and messages are delivered from there with no
 * copy. But a conn that waits, for a peer or for another block, first moves them
 * to a stash on the heap. Otherwise peers that each sent one byte would empty
 * the pool, and conns that each held a block could wait for one another.
 */
#include "machine.h"

/* Leaves @data and @have to the caller. */
static void muxq_input_let_go(struct muxq_machine *machine,
			      struct muxq_input *input)
{
	if (input->block)
		muxq_block_put(&machine->pool, input->block);
	input->block = NULL;
	input->room = 0;

	if (input->stash) {
		muxq_machine_uncharge(machine, input->stash_size);
		kvfree(input->stash);
		input->stash = NULL;
	}
}

/**
 * muxq_input_stash() - give a conn's block back, and keep its bytes
 * @conn: the conn, whose input ends if there is no memory
 */
void muxq_input_stash(struct muxq_conn *conn)
{
	struct muxq_machine *machine = conn->engine->machine;
	struct muxq_input *input = &conn->input;
	u8 *stash = NULL;

	if (input->have) {
		if (!input->block)
			return;
		if (!muxq_machine_charge(machine, input->have)) {
			muxq_input_end(conn, -ENOBUFS);
			return;
		}
		stash = kvmalloc(input->have, MUXQ_GFP);
		if (!stash) {
			muxq_machine_uncharge(machine, input->have);
			muxq_input_end(conn, -ENOMEM);
			return;
		}
		memcpy(stash, input->data, input->have);
	}
	muxq_input_let_go(machine, input);
	input->data = stash;
	input->stash = stash;
	input->stash_size = input->have;
}

/**
 * muxq_input_place() - move a conn's bytes to the start of a new block
 * @conn: the conn
 * @size: how much room they need, at most muxq_pool_limit()
 *
 * Return: false if the conn has to wait for the block, or its input has ended.
 */
bool muxq_input_place(struct muxq_conn *conn, u32 size)
{
	struct muxq_machine *machine = conn->engine->machine;
	struct muxq_input *input = &conn->input;
	struct muxq_pool *pool = &machine->pool;
	struct muxq_block *block;
	u8 *data;

	if (unlikely(input->block)) {
		muxq_input_stash(conn);
		if (conn->state & MUXQ_CONN_ENDED)
			return false;
	}
	size = max(size, input->have);
	block = muxq_pool_take(pool, conn, size);
	if (unlikely(!block))
		return false;

	data = muxq_block_data(pool, block);
	if (unlikely(input->stash)) {
		memcpy(data, input->data, input->have);
		muxq_input_let_go(machine, input);
	}
	input->block = block;
	input->data = data;
	/* A run gets no bytes of the next message, which would keep it held. */
	input->room = max(size, muxq_buffer_size(pool));
	return true;
}

/**
 * muxq_input_forget_cuts() - have the process scan from the start again
 * @input: the input
 */
void muxq_input_forget_cuts(struct muxq_input *input)
{
	kvfree(input->cuts);
	input->cuts = NULL;
	input->scanned = 0;
}

/**
 * muxq_input_drop() - drop a conn's bytes, and its place in the pool's line
 * @conn: the conn
 */
void muxq_input_drop(struct muxq_conn *conn)
{
	struct muxq_machine *machine = conn->engine->machine;

	muxq_pool_withdraw(&machine->pool, conn);
	muxq_input_let_go(machine, &conn->input);
	muxq_input_forget_cuts(&conn->input);
	conn->input.have = 0;
}

/**
 * muxq_input_end() - receive nothing more
 * @conn: the conn; only the first call counts
 * @error: why, or 0 at the end of the stream
 */
void muxq_input_end(struct muxq_conn *conn, int error)
{
	if (conn->state & MUXQ_CONN_ENDED)
		return;
	conn->state |= MUXQ_CONN_ENDED;
	conn->end_length = conn->input.have;
	conn->end_error = error ?: conn->input.have ? -ENODATA : 0;
	muxq_input_drop(conn);
	muxq_transfers_fail(conn, &conn->scatters, error ?: -ENODATA);
}

/**
 * muxq_input_next_cut() - muxq_frame_length() for MUXQ_FRAME_SCANNED
 * @conn: the conn
 *
 * Return: the same, but with no cuts a result of all the bytes means that they
 * are to be scanned.
 */
int muxq_input_next_cut(struct muxq_conn *conn)
{
	const struct muxq_input *input = &conn->input;
	u32 length = input->have + (input->scanned == input->have);

	if (input->cuts)
		length = input->cuts[input->next_cut];
	else if (input->scanned < input->have)
		return length;
	return length > conn->frame.length ? -EMSGSIZE : (int)length;
}

static int muxq_input_take_cuts(struct muxq_input *input,
				const struct kvec *part)
{
	u32 i, count = part->iov_len / sizeof(u32), left = input->have;

	if (part->iov_len % sizeof(u32) || count > MUXQ_CUTS_MAX)
		return -EINVAL;
	/* A full list may have stopped short of the end. */
	input->scanned = count < MUXQ_CUTS_MAX ? input->have : 0;
	if (!count)
		return 0;

	input->cuts = kvmalloc(part->iov_len, MUXQ_GFP);
	if (!input->cuts)
		return -ENOMEM;
	memcpy(input->cuts, part->iov_base, part->iov_len);
	input->next_cut = 0;
	input->nr_cuts = count;
	for (i = 0; i < count; i++) {
		if (!input->cuts[i] || input->cuts[i] > left)
			return -EINVAL;
		left -= input->cuts[i];
	}
	return 0;
}

/**
 * muxq_op_cut() - MUXQ_OP_CUT: take the answer to a scan
 * @conn: the source, whose input ends if the answer is bad
 * @order: the lengths of the whole messages that were found
 *
 * Return: 0, or -EINVAL if there was no scan.
 */
int muxq_op_cut(struct muxq_conn *conn, struct muxq_order *order)
{
	int err;

	if (!conn->input.scanning)
		return -EINVAL;
	conn->input.scanning = false;
	muxq_conn_schedule(conn);
	if (conn->state & MUXQ_CONN_ENDED)
		return 0;

	err = muxq_input_take_cuts(&conn->input, order->parts);
	if (err)
		muxq_input_end(conn, err);
	return 0;
}
