// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "budget.h"

/**
 * muxq_budget_init() - make a budget of which nothing is held
 * @budget: zeroed
 * @limit: in bytes
 */
void muxq_budget_init(struct muxq_budget *budget, u64 limit)
{
	INIT_LIST_HEAD(&budget->holders);
	budget->limit = limit;
}

/**
 * muxq_budget_alloc() - allocate from the user's quota
 * @engine: the engine, locked
 * @size: in bytes
 *
 * It may pass the quota by what the engine could win back, so that a newcomer
 * does not fail in place of those who hold the memory.
 *
 * Return: the memory, or an error pointer: -ENOBUFS or -ENOMEM.
 */
void *muxq_budget_alloc(struct muxq_engine *engine, u32 size)
{
	void *memory;

	if (!muxq_machine_borrow(engine->machine, size, engine->budget.held))
		return ERR_PTR(-ENOBUFS);
	muxq_budget_review(&engine->budget);
	memory = kvmalloc(size, MUXQ_GFP);
	if (memory)
		return memory;
	muxq_machine_uncharge(engine->machine, size);
	return ERR_PTR(-ENOMEM);
}

/**
 * muxq_budget_free() - undo muxq_budget_alloc()
 * @engine: any engine of the machine
 * @memory: the memory or NULL
 * @size: as it was allocated
 */
void muxq_budget_free(struct muxq_engine *engine, void *memory, u32 size)
{
	if (!memory)
		return;
	kvfree(memory);
	muxq_machine_uncharge(engine->machine, size);
}

/**
 * muxq_budget_hold() - count memory that ending a conn would free
 * @conn: the conn
 * @size: at least 1
 */
void muxq_budget_hold(struct muxq_conn *conn, u32 size)
{
	struct muxq_budget *budget = &conn->engine->budget;

	if (!conn->holder.held)
		list_add_tail(&conn->holder.link, &budget->holders);
	conn->holder.held += size;
	budget->held += size;
}

/**
 * muxq_budget_release() - undo muxq_budget_hold()
 * @conn: the conn
 * @size: as it was held
 */
void muxq_budget_release(struct muxq_conn *conn, u32 size)
{
	conn->engine->budget.held -= size;
	conn->holder.held -= size;
	if (!conn->holder.held)
		list_del(&conn->holder.link);
}

/*
 * An engine may hold no more than it leaves of the user's quota. However many
 * do so at once, a part stays free for new sources and for other queues.
 */
static u64 muxq_budget_allowed(struct muxq_engine *engine)
{
	const struct muxq_budget *budget = &engine->budget;
	s64 both = (s64)budget->held + muxq_machine_spare(engine->machine);

	return both > 0 ? min_t(u64, budget->limit, both / 2) : 0;
}

/**
 * muxq_budget_is_ample() - whether there is room for what could also wait
 * @engine: the engine, locked
 * @size: in bytes
 *
 * Return: whether half of the budget would still be free.
 */
bool muxq_budget_is_ample(struct muxq_engine *engine, u32 size)
{
	return engine->budget.held + size <= muxq_budget_allowed(engine) / 2;
}

/**
 * muxq_budget_excess() - how much an engine has to win back
 * @engine: the engine, locked
 *
 * Return: 0, or enough to leave an eighth free, so that the search for whom to
 * end is paid for by many allocations.
 */
u64 muxq_budget_excess(struct muxq_engine *engine)
{
	u64 allowed = muxq_budget_allowed(engine), held = engine->budget.held;

	engine->budget.grown = false;
	return held > allowed ? held - allowed + allowed / 8 : 0;
}
