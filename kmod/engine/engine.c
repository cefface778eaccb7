// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An engine's turn. Each part is bounded, so that none starves the others. */
#include "machine.h"

#define MUXQ_CONNS_PER_TURN 256

/**
 * muxq_engine_lock() - take an engine's mutex
 * @engine: the engine
 */
void muxq_engine_lock(struct muxq_engine *engine)
{
	mutex_lock(&engine->mutex);
	WRITE_ONCE(engine->busy, true);
}

/**
 * muxq_engine_trylock() - take an engine's mutex, or leave the work to its holder
 * @engine: the engine
 *
 * Return: whether the mutex was taken.
 */
bool muxq_engine_trylock(struct muxq_engine *engine)
{
	/* Pairs with muxq_engine_unlock(), for the work that is left. */
	smp_mb();
	if (!mutex_trylock(&engine->mutex))
		return false;
	WRITE_ONCE(engine->busy, true);
	return true;
}

/**
 * muxq_engine_unlock() - drop an engine's mutex, and pass on the work that is left
 * @engine: the engine
 */
void muxq_engine_unlock(struct muxq_engine *engine)
{
	WRITE_ONCE(engine->busy, false);
	mutex_unlock(&engine->mutex);
	/* Pairs with muxq_engine_push() and muxq_engine_trylock(). */
	smp_mb();
	if (muxq_engine_pending(engine))
		muxq_engine_wake(engine);
}

/**
 * muxq_engine_pending() - whether a turn would have something to do
 * @engine: the engine, locked or not
 *
 * Return: the answer.
 */
bool muxq_engine_pending(struct muxq_engine *engine)
{
	return !llist_empty(&engine->ready) || !llist_empty(&engine->mail) ||
	       READ_ONCE(engine->due) ||
	       READ_ONCE(muxq_slot_at(engine, READ_ONCE(engine->head))->code);
}

/**
 * muxq_engine_mail() - give a relayed message, or its receipt, to a source's engine
 * @machine: the machine
 * @handle: the source
 * @transfer: in no list
 */
void muxq_engine_mail(struct muxq_machine *machine, u64 handle,
		      struct muxq_transfer *transfer)
{
	struct muxq_engine *engine = muxq_engine_of(machine, handle);

	muxq_engine_push(engine, &transfer->mail, &engine->mail);
}

static void muxq_open_mail(struct muxq_engine *engine,
			   struct muxq_transfer *transfer)
{
	struct muxq_conn *conn =
		muxq_conn_find(engine, transfer->target ?: transfer->origin);

	if (!transfer->target) {
		if (conn && conn->relayed) {
			conn->relayed--;
			if (conn->stalled)
				muxq_conn_schedule(conn);
		}
		muxq_transfer_free(engine->machine, transfer);
	} else if (conn && !(conn->state & MUXQ_CONN_CLOSING)) {
		muxq_send_queue(conn, transfer);
	} else {
		muxq_transfer_return(engine->machine, transfer);
	}
}

/* The senders' windows bound how much there is. */
static void muxq_run_mail(struct muxq_engine *engine)
{
	struct llist_node *mail = llist_del_all(&engine->mail);
	struct muxq_transfer *transfer, *next;

	mail = llist_reverse_order(mail);
	llist_for_each_entry_safe(transfer, next, mail, mail) {
		muxq_open_mail(engine, transfer);
		cond_resched();
	}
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

		node = node->next;
		/* Pairs with muxq_conn_schedule(): the turn sees what it saw. */
		atomic_xchg(&conn->scheduled, 0);
		if (unlikely(!muxq_receive_plainly(conn)))
			muxq_conn_turn(conn);
		if (budget % MUXQ_RESCHED_PERIOD == 0)
			cond_resched();
	}
	WRITE_ONCE(engine->due, node);
}

/**
 * muxq_engine_turn() - do some of each kind of work, and publish the reports
 * @engine: the engine, locked
 *
 * Every instruction that was ready at the start has been run at the end.
 */
void muxq_engine_turn(struct muxq_engine *engine)
{
	lockdep_assert_held(&engine->mutex);

	muxq_run_instructions(engine);
	if (!llist_empty(&engine->mail))
		muxq_run_mail(engine);
	muxq_run_conns(engine);
	muxq_engine_publish(engine);
}
