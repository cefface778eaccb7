// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Bytes are received into a block, and messages are delivered from there with no
 * copy. But a conn that waits, for a peer or for another block, first moves them
 * to a stash on the heap, and goes on receiving there for as long as that has
 * room. To outgrow it, it needs a block again. So stashes grow only while the
 * process keeps up, and each byte is copied a few times at most.
 */
#include "budget.h"
#include "input.h"
#include "pool.h"
#include "transfer.h"

/* Copies the bytes, and lets go of the block or the stash that had them. */
static void muxq_input_move(struct muxq_conn *conn, u8 *to, u32 room)
{
	struct muxq_input *input = &conn->input;

	if (input->have)
		memcpy(to, input->data, input->have);
	if (input->block)
		muxq_block_put(&conn->engine->machine->pool, input->block);
	if (input->stash) {
		muxq_budget_release(conn, input->stash_size);
		muxq_budget_free(conn->engine, input->stash, input->stash_size);
	}
	input->block = NULL;
	input->stash = NULL;
	input->stash_size = 0;
	input->data = to;
	input->room = room;
}

/**
 * muxq_input_stash() - move a conn's bytes to a new stash
 * @conn: the conn
 * @size: of the stash, and enough for them; 0 only lets go of where they were
 *
 * Return: false if there is no memory, and then its input has ended.
 */
bool muxq_input_stash(struct muxq_conn *conn, u32 size)
{
	u8 *stash = size ? muxq_budget_alloc(conn->engine, size) : NULL;

	if (IS_ERR(stash)) {
		muxq_input_end(conn, PTR_ERR(stash));
		return false;
	}
	muxq_input_move(conn, stash, size);
	conn->input.stash = stash;
	conn->input.stash_size = size;
	if (size)
		muxq_budget_hold(conn, size);
	return true;
}

/**
 * muxq_input_place() - move a conn's bytes to the start of a new block
 * @conn: the conn
 * @size: enough for them, and at most muxq_pool_limit()
 *
 * Return: false if the conn has to wait for the block. It must not hold another
 * meanwhile, or conns could wait for one another.
 */
bool muxq_input_place(struct muxq_conn *conn, u32 size)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	struct muxq_block *block = muxq_pool_take(pool, conn, size);

	if (unlikely(!block))
		return false;
	/* A run gets no bytes of the next message, which would keep it held. */
	muxq_input_move(conn, muxq_block_data(pool, block),
			max(size, muxq_buffer_size(pool)));
	conn->input.block = block;
	return true;
}

/**
 * muxq_input_adopt() - muxq_input_place() with a buffer that is at hand
 * @conn: a conn with no bytes, no block and no stash
 * @block: one buffer
 */
void muxq_input_adopt(struct muxq_conn *conn, struct muxq_block *block)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;

	conn->input.block = block;
	conn->input.data = muxq_block_data(pool, block);
	conn->input.room = muxq_buffer_size(pool);
}

/**
 * muxq_input_filled() - count bytes that were read to behind the others
 * @input: one that held no whole message
 * @length: how many
 * @lost_files: whether files came with them
 */
void muxq_input_filled(struct muxq_input *input, u32 length, bool lost_files)
{
	input->have += length;
	if (unlikely(lost_files)) {
		input->lost_first |= !!input->lost_at;
		input->lost_at = input->have;
	}
}

/**
 * muxq_input_consume() - drop bytes from the front
 * @conn: the conn
 * @length: at most what it has
 *
 * Return: whether files had come with them.
 */
bool muxq_input_consume(struct muxq_conn *conn, u32 length)
{
	struct muxq_input *input = &conn->input;
	bool lost = input->lost_first ||
		    (input->lost_at && input->lost_at <= length);

	input->lost_first = false;
	input->lost_at -= min(input->lost_at, length);
	input->scanned = 0;
	if (!muxq_input_is_inside(input))
		input->since = 0;
	input->data += length;
	input->have -= length;
	input->room -= length;
	if (!input->have)
		muxq_input_move(conn, NULL, 0);
	return lost;
}

/**
 * muxq_input_cut() - take a message off the front
 * @conn: the conn
 * @message: has the length, and gets the place
 * @lost_files: gets the result of muxq_input_consume()
 *
 * Return: its block, with a reference; or NULL if the conn has to wait for one.
 */
struct muxq_block *muxq_input_cut(struct muxq_conn *conn, struct kvec *message,
				  bool *lost_files)
{
	struct muxq_pool *pool = &conn->engine->machine->pool;
	struct muxq_input *input = &conn->input;
	struct muxq_block *block = input->block;

	if (block) {
		atomic_inc(&block->refs);
		message->iov_base = input->data;
	} else {
		block = muxq_pool_take(pool, conn, message->iov_len);
		if (!block)
			return NULL;
		message->iov_base = muxq_block_data(pool, block);
		memcpy(message->iov_base, input->data, message->iov_len);
	}
	*lost_files = muxq_input_consume(conn, message->iov_len);
	return block;
}

/**
 * muxq_input_await() - say how a visit has ended
 * @input: the input
 * @awaited: whether the peer has begun something, and has yet to send the rest
 */
void muxq_input_await(struct muxq_input *input, bool awaited)
{
	input->awaited = awaited;
	if (awaited && !input->since)
		input->since = muxq_clock();
	else if (!awaited && !input->have && !muxq_input_is_inside(input))
		input->since = 0;
}

/**
 * muxq_input_pause() - hold messages back, or let them come again
 * @conn: the conn
 * @paused: which
 */
void muxq_input_pause(struct muxq_conn *conn, bool paused)
{
	conn->input.paused = paused;
	muxq_conn_schedule(conn);
}

/**
 * muxq_input_seed() - start with bytes that the process has read
 * @conn: a new conn
 * @address: where they are
 * @length: at most muxq_pool_limit()
 *
 * Return: 0 or a negative errno. Either way, muxq_input_end() undoes this.
 */
int muxq_input_seed(struct muxq_conn *conn, u64 address, u32 length)
{
	struct muxq_input *input = &conn->input;

	if (!muxq_input_stash(conn, length))
		return input->error;
	muxq_input_note_received(input, length);
	input->have = length;
	return muxq_copy_from_process(input->data, address, length);
}

static void muxq_input_stop(struct muxq_conn *conn, int error)
{
	struct muxq_input *input = &conn->input;
	bool unfinished = input->have || muxq_input_is_inside(input);

	if (input->ended)
		return;
	input->ended = true;
	input->awaited = false;
	input->left = input->have;
	input->error = error ?: unfinished ? -ENODATA : 0;
	if (unfinished || !list_empty(&conn->transfers.scatters))
		muxq_input_expect_more(input);
	muxq_transfers_fail(conn, &conn->transfers.scatters, error ?: -ENODATA);
}

/**
 * muxq_input_keep() - deliver no more messages, and leave the rest for a detach
 * @conn: the conn, which must then get a visit or be in one
 * @error: why
 */
void muxq_input_keep(struct muxq_conn *conn, int error)
{
	conn->input.kept = true;
	muxq_input_stop(conn, error);
}

/**
 * muxq_input_end() - deliver nothing more, and give back all that the input holds
 * @conn: the conn, which must then get a visit or be in one
 * @error: why, or 0 at the end of the stream; the first counts
 */
void muxq_input_end(struct muxq_conn *conn, int error)
{
	struct muxq_input *input = &conn->input;

	muxq_input_stop(conn, error);
	if (input->kept && input->have)
		input->dropped = error;
	input->have = 0;
	muxq_pool_withdraw(&conn->engine->machine->pool, conn);
	muxq_input_move(conn, NULL, 0);
}

/**
 * muxq_input_hang_up() - the socket has ended or failed
 * @conn: the conn, in its visit
 * @error: 0, or how it failed
 */
void muxq_input_hang_up(struct muxq_conn *conn, int error)
{
	conn->input.hung_up = true;
	conn->input.reset = error;
	/* A send may have taken the error from the socket. */
	muxq_input_end(conn, error ?: conn->output.error);
}
