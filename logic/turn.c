// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "attach.h"
#include "closing.h"
#include "deadline.h"
#include "forward.h"
#include "input.h"
#include "instruction.h"
#include "offload.h"
#include "pressure.h"
#include "receive.h"
#include "send.h"
#include "turn.h"

#define MUXQ_CONNS_PER_TURN 256

/* Whatever changes one of these outside the conn's visit also schedules it. */
static bool muxq_fast_path_applies(const struct muxq_conn *conn)
{
	return (conn->medium == MUXQ_MEDIUM_TCP || conn->stream_ops) &&
	       !conn->input.have && !conn->input.stash &&
	       !conn->input.draining && !muxq_input_is_inside(&conn->input) &&
	       !conn->transfers.count && !conn->output.error &&
	       !conn->offload && !muxq_forward_is_behind(conn);
}

/* Does whatever a conn can do now. It has left the ready list, and may be freed. */
static noinline void muxq_conn_visit(struct muxq_conn *conn, bool drained)
{
	struct muxq_engine *engine = conn->engine;
	u32 index = lower_32_bits(conn->handle);
	int error;

	if (unlikely(conn->detached)) {
		kvfree(conn);
		return;
	}
	if (conn->stream_ops)
		conn->stream_ops->poll(conn);
	if (unlikely(conn->transfers.count)) {
		muxq_send_continue(conn);
		muxq_transfers_report(conn);
	}
	drained = muxq_receive_steps(conn, drained);
	if (unlikely(conn->transfers.count))
		muxq_transfers_report(conn);
	if (conn->stream_ops)
		conn->stream_ops->flush(conn);
	conn->fast_path = drained && muxq_fast_path_applies(conn);

	if (unlikely(conn->input.ended) && muxq_closing_step(conn, &error)) {
		/* First, because the process may use the index again at once. */
		muxq_conn_detach(conn);
		muxq_report(engine, MUXQ_REPORT_CLOSED, index, 0, 0, -error);
	} else {
		muxq_deadlines_check(conn, drained);
	}
	muxq_pressure_check(engine);
}

static void muxq_run_conns(struct muxq_engine *engine)
{
	struct llist_node *node = engine->due;
	u32 budget = MUXQ_CONNS_PER_TURN;

	if (!node)
		node = llist_reverse_order(llist_del_all(&engine->ready));
	while (node && budget--) {
		struct muxq_conn *conn =
			container_of(node, struct muxq_conn, ready);
		bool drained = false;

		node = node->next;
		/* Pairs with muxq_conn_wake(): the visit sees what it saw. */
		if (unlikely(xchg(&conn->scheduled, 0) !=
				     BIT(MUXQ_CONN_READY) ||
			     !conn->fast_path ||
			     !muxq_receive_fast(conn, &drained)))
			muxq_conn_visit(conn, drained);
		if (budget % MUXQ_RESCHED_PERIOD == 0)
			cond_resched();
	}
	WRITE_ONCE(engine->due, node);
}

/**
 * muxq_engine_turn() - do some of each kind of work, and publish the reports
 * @engine: the engine, locked
 * @all: go on until each conn that is ready now has been visited
 *
 * Every instruction that was ready at the start has been run at the end.
 */
void muxq_engine_turn(struct muxq_engine *engine, bool all)
{
	/* A round that starts with conns left over leaves out the others. */
	int lists = engine->due ? 2 : 1;

	lockdep_assert_held(&engine->mutex);
	do {
		muxq_run_instructions(engine);
		if (!llist_empty(&engine->mail))
			muxq_mail_run(engine);
		muxq_run_conns(engine);
		muxq_engine_publish(engine);
		lists -= !engine->due;
	} while (all && lists);
}
