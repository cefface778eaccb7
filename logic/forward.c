// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "conn.h"

/* Enough to keep a target busy between two turns of its origin. */
#define MUXQ_BACKLOG_MAX (256 << 10)

/* Returns the conn with its engine's table locked, or NULL if it has gone. */
static struct muxq_conn *muxq_origin_get(struct muxq_machine *machine,
					 u64 handle)
{
	struct muxq_engine *engine = muxq_engine_of(machine, handle);
	struct muxq_conn *conn;

	spin_lock(&engine->table_lock);
	conn = muxq_conn_find(engine, handle);
	if (!conn)
		spin_unlock(&engine->table_lock);
	return conn;
}

static void muxq_origin_put(struct muxq_conn *conn, bool schedule)
{
	if (schedule) {
		conn->forward.waiting = false;
		muxq_conn_schedule(conn);
	}
	spin_unlock(&conn->engine->table_lock);
}

/**
 * muxq_forward_begin() - note a forward
 * @target: who sends it
 * @origin: the handle of the conn whose message it names
 * @waiting: how many of its bytes could not go at once
 * @notify: whether it will be reported, with muxq_forward_reported()
 *
 * Return: how many bytes muxq_forward_end() has to be told of.
 */
u32 muxq_forward_begin(struct muxq_conn *target, u64 origin, u32 waiting,
		       bool notify)
{
	struct muxq_conn *conn =
		muxq_origin_get(target->engine->machine, origin);
	struct muxq_forward *forward;
	bool behind;

	if (!conn)
		return 0;
	forward = &conn->forward;
	behind = muxq_forward_is_behind(conn);
	WRITE_ONCE(forward->awaited, forward->awaited + notify);
	if (forward->target == target->handle) {
		WRITE_ONCE(forward->backlog, forward->backlog + waiting);
	} else {
		/* Not even this one counts: it may be the last of a multicast. */
		forward->target = target->handle;
		WRITE_ONCE(forward->backlog, 0);
		waiting = 0;
	}
	/* The first that is awaited opens the window by one. */
	muxq_origin_put(conn, behind != muxq_forward_is_behind(conn) ||
				      (notify && forward->awaited == 1));
	return waiting;
}

/**
 * muxq_forward_end() - a forward has gone, or failed
 * @target: who sent it
 * @origin: as for muxq_forward_begin()
 * @counted: its result
 */
void muxq_forward_end(struct muxq_conn *target, u64 origin, u32 counted)
{
	struct muxq_conn *conn =
		muxq_origin_get(target->engine->machine, origin);
	struct muxq_forward *forward;

	if (!conn)
		return;
	forward = &conn->forward;
	if (forward->target == target->handle)
		WRITE_ONCE(forward->backlog,
			   forward->backlog -
				   min_t(u64, forward->backlog, counted));
	muxq_origin_put(conn,
			forward->waiting && !muxq_forward_is_behind(conn));
}

/**
 * muxq_forward_reported() - the report of a forward has gone out
 * @target: who sent it
 * @origin: as for muxq_forward_begin()
 */
void muxq_forward_reported(struct muxq_conn *target, u64 origin)
{
	struct muxq_conn *conn =
		muxq_origin_get(target->engine->machine, origin);

	if (!conn)
		return;
	WRITE_ONCE(conn->forward.awaited,
		   conn->forward.awaited - !!conn->forward.awaited);
	muxq_origin_put(conn, false);
}

/**
 * muxq_relay_count() - count a relayed message as it starts and as it ends
 * @machine: the machine
 * @origin: the handle of the conn that received it
 * @change: 1 or -1
 */
void muxq_relay_count(struct muxq_machine *machine, u64 origin, int change)
{
	struct muxq_conn *conn = muxq_origin_get(machine, origin);

	if (!conn)
		return;
	/* A process can give a new conn the handle of an old one. */
	if (change > 0 || conn->forward.relayed)
		WRITE_ONCE(conn->forward.relayed,
			   conn->forward.relayed + change);
	muxq_origin_put(conn, change < 0 && conn->forward.waiting);
}

/**
 * muxq_forward_is_behind() - whether a conn's one target has enough to do
 * @conn: the conn, which gets a turn when this becomes true
 *
 * Return: the answer.
 */
bool muxq_forward_is_behind(const struct muxq_conn *conn)
{
	return READ_ONCE(conn->forward.backlog) > MUXQ_BACKLOG_MAX;
}

/**
 * muxq_forward_holds_back() - whether a conn has to wait for its targets
 * @conn: the conn, in its turn
 * @max_relayed: it has to if this many relayed messages have not gone
 *
 * Return: the answer. If true, the conn gets a turn when that may have changed.
 */
bool muxq_forward_holds_back(struct muxq_conn *conn, u32 max_relayed)
{
	struct muxq_forward *forward = &conn->forward;
	bool waiting;

	if (likely(!muxq_forward_is_behind(conn) &&
		   READ_ONCE(forward->relayed) < max_relayed))
		return false;
	spin_lock(&conn->engine->table_lock);
	waiting = muxq_forward_is_behind(conn) ||
		  forward->relayed >= max_relayed;
	forward->waiting = waiting;
	spin_unlock(&conn->engine->table_lock);
	return waiting;
}
