/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The memory that an engine keeps for its peers: stashes, and sends that wait.
 * Taking some never ends another conn. The engine sees to that afterwards, when
 * it has nothing half done.
 */
#ifndef _MUXQ_BUDGET_H
#define _MUXQ_BUDGET_H

#include "conn.h"

void muxq_budget_init(struct muxq_budget *budget, u64 limit);
void *muxq_budget_alloc(struct muxq_engine *engine, u32 size);
void muxq_budget_free(struct muxq_engine *engine, void *memory, u32 size);
void muxq_budget_hold(struct muxq_conn *conn, u32 size);
void muxq_budget_release(struct muxq_conn *conn, u32 size);
bool muxq_budget_is_ample(struct muxq_engine *engine, u32 size);
u64 muxq_budget_excess(struct muxq_engine *engine);

/* More of the user's quota is in use. */
static inline void muxq_budget_review(struct muxq_budget *budget)
{
	budget->grown = true;
}

#endif /* _MUXQ_BUDGET_H */
