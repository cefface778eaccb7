// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "engine.h"

/**
 * muxq_engine_create() - make an engine with no conns
 * @machine: its machine
 * @ring: its instructions
 *
 * Return: the engine or NULL.
 */
struct muxq_engine *muxq_engine_create(struct muxq_machine *machine,
				       struct muxq_instructions *ring)
{
	struct muxq_engine *engine = kvcalloc(1, sizeof(*engine), MUXQ_GFP);

	if (!engine)
		return NULL;
	engine->conns =
		kvcalloc(machine->nr_leaves, sizeof(*engine->conns), MUXQ_GFP);
	if (!engine->conns) {
		kvfree(engine);
		return NULL;
	}
	spin_lock_init(&engine->table_lock);
	mutex_init(&engine->mutex);
	muxq_thread_init(&engine->thread);
	engine->machine = machine;
	engine->ring = ring;
	return engine;
}

/**
 * muxq_engine_destroy() - undo muxq_engine_create()
 * @engine: an engine with no conns and no mail
 */
void muxq_engine_destroy(struct muxq_engine *engine)
{
	u32 i;

	muxq_thread_destroy(&engine->thread);
	mutex_destroy(&engine->mutex);
	for (i = 0; i < engine->machine->nr_leaves; i++)
		kvfree(engine->conns[i]);
	kvfree(engine->conns);
	kvfree(engine);
}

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
	       READ_ONCE(muxq_instruction_at(engine, READ_ONCE(engine->head))
				 ->code);
}

/**
 * muxq_table_reserve() - see to it that muxq_table_set() will find an empty place
 * @engine: the source's engine, locked
 * @handle: with an index below the queue's max_sources
 *
 * Return: 0, -EBUSY or -ENOMEM.
 */
int muxq_table_reserve(struct muxq_engine *engine, u64 handle)
{
	u32 index = lower_32_bits(handle) / engine->machine->nr_engines;
	struct muxq_conn **leaf = engine->conns[index / MUXQ_CONNS_PER_LEAF];

	if (leaf)
		return leaf[index % MUXQ_CONNS_PER_LEAF] ? -EBUSY : 0;
	leaf = kvcalloc(MUXQ_CONNS_PER_LEAF, sizeof(*leaf), MUXQ_GFP);
	if (!leaf)
		return -ENOMEM;
	spin_lock(&engine->table_lock);
	engine->conns[index / MUXQ_CONNS_PER_LEAF] = leaf;
	spin_unlock(&engine->table_lock);
	return 0;
}

/**
 * muxq_table_set() - put a conn in its engine's table, or take it out
 * @engine: the engine, locked
 * @handle: has passed muxq_table_reserve()
 * @conn: the conn or NULL
 */
void muxq_table_set(struct muxq_engine *engine, u64 handle,
		    struct muxq_conn *conn)
{
	u32 index = lower_32_bits(handle) / engine->machine->nr_engines;
	struct muxq_conn **leaf = engine->conns[index / MUXQ_CONNS_PER_LEAF];

	spin_lock(&engine->table_lock);
	leaf[index % MUXQ_CONNS_PER_LEAF] = conn;
	spin_unlock(&engine->table_lock);
}
