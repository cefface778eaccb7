/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finding a conn, its place on the ready list, and its window. */
#ifndef _MUXQ_CONN_H
#define _MUXQ_CONN_H

#include "conn_types.h"
#include "engine.h"

static inline bool muxq_conn_is_datagram(const struct muxq_conn *conn)
{
	return conn->frame.kind == MUXQ_FRAME_DATAGRAM;
}

static inline bool muxq_conn_is_byte_socket(const struct muxq_conn *conn)
{
	return conn->medium == MUXQ_MEDIUM_TCP ||
	       conn->medium == MUXQ_MEDIUM_LOCAL_STREAM;
}

/*
 * Returns the conn of this engine that has this handle, or NULL. The caller holds
 * the engine's mutex or its table_lock.
 */
static __always_inline struct muxq_conn *
muxq_conn_find(struct muxq_engine *engine, u64 handle)
{
	const struct muxq_machine *machine = engine->machine;
	u32 index = lower_32_bits(handle) / machine->nr_engines;
	u32 number = index / MUXQ_CONNS_PER_LEAF;
	struct muxq_conn **leaf, *conn;

	lockdep_assert(lockdep_is_held(&engine->mutex) ||
		       lockdep_is_held(&engine->table_lock));
	if (unlikely(number >= machine->nr_leaves))
		return NULL;
	leaf = engine->conns[array_index_nospec(number, machine->nr_leaves)];
	conn = leaf ? leaf[index % MUXQ_CONNS_PER_LEAF] : NULL;
	return conn && conn->handle == handle ? conn : NULL;
}

/*
 * Both give a conn a visit that starts after the call. The first is for its socket.
 * Their barriers pair with the exchange in muxq_run_conns(), also when the conn is
 * on the list already. Context: any.
 */
static inline void muxq_conn_wake(struct muxq_conn *conn)
{
	if (!test_and_set_bit(MUXQ_CONN_READY, &conn->scheduled))
		muxq_engine_push(conn->engine, &conn->ready,
				 &conn->engine->ready);
}

static inline void muxq_conn_schedule(struct muxq_conn *conn)
{
	if (!xchg(&conn->scheduled,
		  BIT(MUXQ_CONN_READY) | BIT(MUXQ_CONN_CHANGED)))
		muxq_engine_push(conn->engine, &conn->ready,
				 &conn->engine->ready);
}

static inline void muxq_conn_touch(struct muxq_conn *conn)
{
	conn->active = muxq_clock();
}

/* Reports an event that the process has to finish. */
static __always_inline void muxq_conn_report(struct muxq_conn *conn, u32 report,
					     u64 token, u32 length, u32 low)
{
	conn->in_hand++;
	muxq_conn_touch(conn);
	muxq_report(conn->engine, report, lower_32_bits(conn->handle), token,
		    length, low);
}

static __always_inline void muxq_report_message(struct muxq_conn *conn,
						u8 *data, u32 length, int error)
{
	struct muxq_engine *engine = conn->engine;

	engine->counts[MUXQ_COUNT_MESSAGES]++;
	muxq_conn_report(conn, MUXQ_REPORT_MESSAGE,
			 (u64)-error << 32 | conn->sequence++, length,
			 data - engine->machine->regions.mapping.base);
}

/* Returns whether @limit events are unfinished, and then a finish gives a visit. */
static inline bool muxq_conn_has_in_hand(struct muxq_conn *conn, u32 limit)
{
	if (conn->in_hand < limit && !conn->held)
		return false;
	conn->stalled = true;
	return true;
}

/* An event has been finished. */
static inline void muxq_conn_credit(struct muxq_conn *conn)
{
	conn->in_hand -= !!conn->in_hand;
	muxq_conn_touch(conn);
	if (unlikely(conn->stalled)) {
		conn->stalled = false;
		conn->held = false;
		muxq_conn_schedule(conn);
	}
}

#endif /* _MUXQ_CONN_H */
