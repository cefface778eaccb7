// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "attach.h"
#include "budget.h"
#include "closing.h"
#include "deadline.h"
#include "frame.h"
#include "input.h"
#include "offload.h"
#include "pool.h"
#include "send.h"

/* What a report takes while it waits behind a full event ring. */
#define MUXQ_REPORT_SIZE 64

/* Beyond the window: the end of a send, an early reset, and room for a file. */
static u32 muxq_max_reports(u32 window)
{
	return window + 3;
}

/* What it can make the kernel hold, apart from its stash and its transfers. */
static u32 muxq_conn_size(u32 window)
{
	return sizeof(struct muxq_conn) +
	       muxq_max_reports(window) * MUXQ_REPORT_SIZE;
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
	u32 limit = muxq_pool_limit(&machine->pool);
	u32 size = muxq_conn_size(args->window);
	struct muxq_conn *conn;
	int err;

	lockdep_assert_held(&engine->mutex);
	if (!(args->source >> MUXQ_GENERATION_SHIFT) ||
	    args->flags & ~MUXQ_ATTACH_FLAGS || !muxq_frame_valid(&args->frame))
		return -EINVAL;
	if (!args->window || args->window > MUXQ_WINDOW_MAX ||
	    args->max_unsent > MUXQ_UNSENT_MAX)
		return -EINVAL;
	if (args->frame.kind == MUXQ_FRAME_DATAGRAM) {
		if (args->early_length)
			return -EINVAL;
		limit -= sizeof(struct muxq_sender);
	}
	if (max(args->frame.length, args->early_length) > limit)
		return -EMSGSIZE;

	err = muxq_table_reserve(engine, args->source);
	if (err)
		return err;
	if (!muxq_machine_charge(machine, size))
		return -EDQUOT;
	conn = kvcalloc(1, sizeof(*conn), MUXQ_GFP);
	if (!conn) {
		err = -ENOMEM;
		goto uncharge;
	}

	conn->engine = engine;
	conn->handle = args->source;
	conn->frame = args->frame;
	conn->window = args->window;
	conn->early_reset = args->flags & MUXQ_ATTACH_EARLY_RESET;
	conn->held = args->flags & MUXQ_ATTACH_HELD;
	conn->stalled = conn->held;
	conn->in_hand = conn->held;
	muxq_conn_touch(conn);
	muxq_transfers_init(&conn->transfers, args->max_unsent);
	muxq_deadlines_init(&conn->deadlines, args);
	err = muxq_alarm_init(conn);
	if (err)
		goto free_conn;
	conn->tls.flags = args->flags;
	if (args->early_length)
		err = muxq_input_seed(conn, args->early, args->early_length);
	err = err ?: muxq_socket_attach(conn, args->fd);
	if (err)
		goto destroy_alarm;

	if (conn->medium != MUXQ_MEDIUM_TCP)
		conn->tls.flags = 0;
	conn->closing.at_once = args->flags & MUXQ_ATTACH_PUMPED ||
				conn->medium == MUXQ_MEDIUM_UDP ||
				conn->medium == MUXQ_MEDIUM_LOCAL_DATAGRAMS;
	muxq_table_set(engine, conn->handle, conn);
	atomic_long_add(muxq_max_reports(conn->window), &machine->windows);
	/* Its first visit also sees whether the charge has squeezed the budget. */
	muxq_budget_review(&engine->budget);
	muxq_input_pause(conn, args->flags & MUXQ_ATTACH_PAUSED);
	if (args->flags & MUXQ_ATTACH_CLOSING) {
		/* The process has been reading it, and may have left off anywhere. */
		muxq_input_expect_more(&conn->input);
		muxq_closing_begin(conn);
	}
	return 0;

destroy_alarm:
	muxq_input_end(conn, err);
	muxq_alarm_destroy(conn);
free_conn:
	kvfree(conn);
uncharge:
	muxq_machine_uncharge(machine, size);
	return err;
}

/**
 * muxq_conn_detach() - drop a conn, and free it or leave that to the ready list
 * @conn: the conn, whose transfers end with no report
 */
void muxq_conn_detach(struct muxq_conn *conn)
{
	struct muxq_engine *engine = conn->engine;
	struct muxq_machine *machine = engine->machine;

	if (conn->transfers.count)
		muxq_send_cancel(conn);
	muxq_input_end(conn, -ECANCELED);
	/* A stream may have the memory of transfers until this returns. */
	if (conn->stream_ops)
		conn->stream_ops->detach(conn);
	muxq_transfers_clear(conn);
	muxq_offload_free(conn);

	if (!conn->stream_ops)
		muxq_socket_detach(conn);
	muxq_alarm_destroy(conn);
	muxq_table_set(engine, conn->handle, NULL);
	atomic_long_sub(muxq_max_reports(conn->window), &machine->windows);
	muxq_machine_uncharge(machine, muxq_conn_size(conn->window));

	conn->detached = true;
	conn->fast_path = false;
	if (!READ_ONCE(conn->scheduled))
		kvfree(conn);
}
