// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "forward.h"

/* Enough to keep a target busy between two visits of its origin. */
#define MUXQ_BACKLOG_MAX (256 << 10)

static void muxq_origin_wake(struct muxq_conn *conn)
{
	conn->forward.waiting = false;
	muxq_conn_schedule(conn);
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
	struct muxq_engine *engine =
		muxq_engine_of(target->engine->machine, origin);
	struct muxq_conn *conn;

	spin_lock(&engine->table_lock);
	conn = muxq_conn_find(engine, origin);
	if (conn) {
		struct muxq_forward *forward = &conn->forward;
		bool behind = muxq_forward_is_behind(conn);

		WRITE_ONCE(forward->awaited, forward->awaited + notify);
		if (forward->target == target->handle) {
			WRITE_ONCE(forward->backlog,
				   forward->backlog + waiting);
		} else {
			/* Not even this one counts: it may be the last of a multicast. */
			forward->target = target->handle;
			WRITE_ONCE(forward->backlog, 0);
			waiting = 0;
		}
		/* The first that is awaited opens the window by one. */
		if (behind != muxq_forward_is_behind(conn) ||
		    (notify && forward->awaited == 1))
			muxq_origin_wake(conn);
	}
	spin_unlock(&engine->table_lock);
	return conn ? waiting : 0;
}

/**
 * muxq_forward_end() - a forward has gone, or failed
 * @target: who sent it
 * @origin: as for muxq_forward_begin()
 * @counted: its result
 */
void muxq_forward_end(struct muxq_conn *target, u64 origin, u32 counted)
{
	struct muxq_engine *engine =
		muxq_engine_of(target->engine->machine, origin);
	struct muxq_conn *conn;

	spin_lock(&engine->table_lock);
	conn = muxq_conn_find(engine, origin);
	if (conn && conn->forward.target == target->handle) {
		struct muxq_forward *forward = &conn->forward;

		counted = min_t(u64, forward->backlog, counted);
		WRITE_ONCE(forward->backlog, forward->backlog - counted);
		if (forward->waiting && !muxq_forward_is_behind(conn))
			muxq_origin_wake(conn);
	}
	spin_unlock(&engine->table_lock);
}

/**
 * muxq_forward_reported() - the report of a forward has gone out
 * @target: who sent it
 * @origin: as for muxq_forward_begin()
 */
void muxq_forward_reported(struct muxq_conn *target, u64 origin)
{
	struct muxq_engine *engine =
		muxq_engine_of(target->engine->machine, origin);
	struct muxq_conn *conn;

	spin_lock(&engine->table_lock);
	conn = muxq_conn_find(engine, origin);
	if (conn && conn->forward.awaited)
		WRITE_ONCE(conn->forward.awaited, conn->forward.awaited - 1);
	spin_unlock(&engine->table_lock);
}

/* A process can give a new conn the handle of an old one. */
static void muxq_count_change(u32 *count, int change)
{
	if (change > 0 || *count)
		WRITE_ONCE(*count, *count + change);
}

/**
 * muxq_relay_count() - count a relayed message as it starts and as it ends
 * @machine: the machine
 * @origin: the handle of the conn that received it
 * @relayed: 1, 0 or -1, for those that have not gone
 * @pacing: the same for those that hold their origin back
 */
void muxq_relay_count(struct muxq_machine *machine, u64 origin, int relayed,
		      int pacing)
{
	struct muxq_engine *engine = muxq_engine_of(machine, origin);
	struct muxq_conn *conn;

	spin_lock(&engine->table_lock);
	conn = muxq_conn_find(engine, origin);
	if (conn) {
		muxq_count_change(&conn->forward.relayed, relayed);
		muxq_count_change(&conn->forward.pacing, pacing);
		if (relayed <= 0 && conn->forward.waiting)
			muxq_origin_wake(conn);
	}
	spin_unlock(&engine->table_lock);
}

/**
 * muxq_forward_is_behind() - whether a conn's one target has enough to do
 * @conn: the conn, which gets a visit when this becomes true
 *
 * Return: the answer.
 */
bool muxq_forward_is_behind(const struct muxq_conn *conn)
{
	return READ_ONCE(conn->forward.backlog) > MUXQ_BACKLOG_MAX;
}

static bool muxq_forward_waits(struct muxq_conn *conn, const u32 *count,
			       u32 limit)
{
	bool waiting;

	spin_lock(&conn->engine->table_lock);
	waiting = muxq_forward_is_behind(conn) || *count >= limit;
	conn->forward.waiting = waiting;
	spin_unlock(&conn->engine->table_lock);
	return waiting;
}

/**
 * muxq_forward_holds_back() - whether a conn has to wait for its targets
 * @conn: the conn, in its visit
 * @window: it has to if this many relayed messages hold it back
 *
 * Return: the answer. If true, the conn gets a visit when that may have changed.
 */
bool muxq_forward_holds_back(struct muxq_conn *conn, u32 window)
{
	if (likely(!muxq_forward_is_behind(conn) &&
		   READ_ONCE(conn->forward.pacing) < window))
		return false;
	return muxq_forward_waits(conn, &conn->forward.pacing, window);
}

/**
 * muxq_relay_is_under_way() - whether any of a conn's relayed messages has not gone
 * @conn: the conn, in its visit
 *
 * Return: as muxq_forward_holds_back().
 */
bool muxq_relay_is_under_way(struct muxq_conn *conn)
{
	return READ_ONCE(conn->forward.relayed) &&
	       muxq_forward_waits(conn, &conn->forward.relayed, 1);
}
