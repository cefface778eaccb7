// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A conn from its attach to its last report. */
#include "frame.h"
#include "machine.h"

static int muxq_check_attach(const struct muxq_machine *machine,
			     const struct muxq_attach *args)
{
	u32 limit = muxq_pool_limit(&machine->pool);

	if (!(args->source >> MUXQ_GENERATION_SHIFT) ||
	    args->flags & ~MUXQ_ATTACH_PAUSED ||
	    !muxq_frame_valid(&args->frame))
		return -EINVAL;
	if (!args->window || args->window > MUXQ_WINDOW_MAX ||
	    args->max_unsent > MUXQ_UNSENT_MAX)
		return -EINVAL;
	if (args->frame.kind == MUXQ_FRAME_DATAGRAM)
		limit -= sizeof(struct muxq_sender);
	return args->frame.length > limit ? -EMSGSIZE : 0;
}

/* What it can make the kernel hold, apart from its stash and its transfers. */
static u32 muxq_conn_size(u32 window, const struct muxq_frame *frame)
{
	u32 cuts = frame->kind == MUXQ_FRAME_SCANNED ? MUXQ_CUTS_MAX : 0;

	return sizeof(struct muxq_conn) + (window + 1) * MUXQ_REPORT_SIZE +
	       cuts * sizeof(u32);
}

/* Returns NULL if there is no memory for the leaf. */
static struct muxq_conn **muxq_conn_slot(struct muxq_engine *engine, u64 handle)
{
	u32 index = lower_32_bits(handle) / engine->machine->nr_engines;
	struct muxq_conn ***leaf = &engine->conns[index / MUXQ_CONNS_PER_LEAF];

	if (!*leaf)
		*leaf = kvcalloc(MUXQ_CONNS_PER_LEAF, sizeof(**leaf), MUXQ_GFP);
	return *leaf ? &(*leaf)[index % MUXQ_CONNS_PER_LEAF] : NULL;
}

static void muxq_conn_init(struct muxq_conn *conn, struct muxq_engine *engine,
			   const struct muxq_attach *args)
{
	conn->engine = engine;
	conn->handle = args->source;
	conn->frame = args->frame;
	conn->window = args->window;
	conn->max_unsent = args->max_unsent;
	conn->state = args->flags & MUXQ_ATTACH_PAUSED ? MUXQ_CONN_PAUSED : 0;
	INIT_LIST_HEAD(&conn->sends);
	INIT_LIST_HEAD(&conn->lent);
	INIT_LIST_HEAD(&conn->scatters);
	INIT_LIST_HEAD(&conn->completed);
}

/**
 * muxq_conn_attach() - have an engine receive and send for a socket
 * @machine: the machine, with the source's engine locked
 * @args: the user's arguments, with an index below the queue's max_sources
 *
 * Return: 0 or a negative errno.
 */
int muxq_conn_attach(struct muxq_machine *machine,
		     const struct muxq_attach *args)
{
	struct muxq_engine *engine = muxq_engine_of(machine, args->source);
	u32 size = muxq_conn_size(args->window, &args->frame);
	struct muxq_conn **slot, *conn;
	int err;

	lockdep_assert_held(&engine->mutex);
	err = muxq_check_attach(machine, args);
	if (err)
		return err;
	slot = muxq_conn_slot(engine, args->source);
	if (!slot || *slot)
		return slot ? -EBUSY : -ENOMEM;

	if (!muxq_machine_charge(machine, size))
		return -EDQUOT;
	conn = kvcalloc(1, sizeof(*conn), MUXQ_GFP);
	if (conn)
		muxq_conn_init(conn, engine, args);
	err = conn ? muxq_socket_attach(conn, args->fd) : -ENOMEM;
	if (err) {
		kvfree(conn);
		muxq_machine_uncharge(machine, size);
		return err;
	}
	*slot = conn;
	atomic_long_add(conn->window, &machine->windows);
	muxq_conn_schedule(conn);
	return 0;
}

/**
 * muxq_conn_free() - detach a conn, and free it or leave that to the ready list
 * @conn: a conn with no transfers
 */
void muxq_conn_free(struct muxq_conn *conn)
{
	struct muxq_engine *engine = conn->engine;

	if (conn->stream_ops)
		conn->stream_ops->detach(conn);
	else
		muxq_socket_detach(conn);
	muxq_input_drop(conn);
	muxq_offload_free(conn);
	*muxq_conn_slot(engine, conn->handle) = NULL;
	atomic_long_sub(conn->window, &engine->machine->windows);
	muxq_machine_uncharge(engine->machine,
			      muxq_conn_size(conn->window, &conn->frame));

	if (atomic_read(&conn->scheduled))
		conn->state = MUXQ_CONN_DEAD;
	else
		kvfree(conn);
}

/**
 * muxq_conn_clear() - free a conn and its transfers, with no report
 * @conn: the conn
 */
void muxq_conn_clear(struct muxq_conn *conn)
{
	struct muxq_transfer *transfer, *next;

	muxq_send_abort(conn, -ECANCELED);
	list_splice_init(&conn->lent, &conn->completed);
	list_splice_init(&conn->scatters, &conn->completed);
	list_for_each_entry_safe(transfer, next, &conn->completed, link) {
		muxq_transfer_free(conn->engine->machine, transfer);
		cond_resched();
	}
	muxq_conn_free(conn);
}

/* The end of the input, and the last report, come after all that is in hand. */
static void muxq_conn_wind_up(struct muxq_conn *conn)
{
	u32 index = lower_32_bits(conn->handle);
	struct muxq_engine *engine = conn->engine;
	int error = conn->send_error;

	if (conn->in_hand || !list_empty(&conn->completed)) {
		conn->stalled = true;
	} else if (conn->state & MUXQ_CONN_CLOSING) {
		if (conn->nr_transfers ||
		    (conn->stream_ops && !conn->stream_ops->end(conn)))
			return;
		/* First, because the process may use the index again at once. */
		muxq_conn_free(conn);
		muxq_report(engine, MUXQ_REPORT_CLOSED, index, 0, 0, -error);
	} else if (conn->relayed) {
		conn->stalled = true;
	} else if (!(conn->state & MUXQ_CONN_END_REPORTED)) {
		conn->state |= MUXQ_CONN_END_REPORTED;
		muxq_conn_report(conn, MUXQ_REPORT_END, 0, conn->end_length,
				 -conn->end_error);
	}
}

static bool muxq_conn_is_plain(const struct muxq_conn *conn)
{
	return !conn->state && !conn->stalled && !conn->nr_transfers &&
	       !conn->send_error && !conn->offload && !conn->request.count &&
	       !conn->input.block && !conn->input.stash &&
	       muxq_frame_is_measured(&conn->frame);
}

/**
 * muxq_conn_turn() - do whatever a conn can do now
 * @conn: a conn that has just left the ready list, and may be freed
 */
void muxq_conn_turn(struct muxq_conn *conn)
{
	if (unlikely(conn->state & MUXQ_CONN_DEAD)) {
		kvfree(conn);
		return;
	}
	conn->stalled = false;
	if (conn->stream_ops)
		conn->stream_ops->poll(conn);

	if (unlikely(conn->nr_transfers)) {
		muxq_send_continue(conn);
		muxq_transfers_report(conn);
	}
	muxq_receive_steps(conn);
	if (unlikely(conn->nr_transfers))
		muxq_transfers_report(conn);
	if (conn->stream_ops)
		conn->stream_ops->tend(conn);
	conn->plain = muxq_conn_is_plain(conn);
	if (unlikely(conn->state & (MUXQ_CONN_ENDED | MUXQ_CONN_CLOSING)))
		muxq_conn_wind_up(conn);
}

/**
 * muxq_op_pause() - MUXQ_OP_PAUSE: deliver no more messages
 * @conn: the source
 * @order: unused
 *
 * Return: 0.
 */
int muxq_op_pause(struct muxq_conn *conn, struct muxq_order *order)
{
	conn->state |= MUXQ_CONN_PAUSED;
	muxq_conn_schedule(conn);
	return 0;
}

/**
 * muxq_op_resume() - MUXQ_OP_RESUME: undo a pause
 * @conn: the source
 * @order: unused
 *
 * Return: 0.
 */
int muxq_op_resume(struct muxq_conn *conn, struct muxq_order *order)
{
	conn->state &= ~MUXQ_CONN_PAUSED;
	muxq_conn_schedule(conn);
	return 0;
}

/**
 * muxq_op_shutdown() - MUXQ_OP_SHUTDOWN: stop receiving, and close when idle
 * @conn: the source
 * @order: unused
 *
 * Return: 0.
 */
int muxq_op_shutdown(struct muxq_conn *conn, struct muxq_order *order)
{
	conn->state |= MUXQ_CONN_CLOSING;
	muxq_input_end(conn, -ECANCELED);
	muxq_conn_schedule(conn);
	return 0;
}

/**
 * muxq_op_cancel() - MUXQ_OP_CANCEL: shut down, and wait for no peer
 * @conn: the source
 * @order: unused
 *
 * Return: 0.
 */
int muxq_op_cancel(struct muxq_conn *conn, struct muxq_order *order)
{
	muxq_send_abort(conn, -ECANCELED);
	return muxq_op_shutdown(conn, order);
}
