// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "budget.h"
#include "input.h"
#include "pressure.h"
#include "send.h"

#define MUXQ_RANKS 64

/* No product with a count of bytes overflows. */
static u64 muxq_age(unsigned long now, unsigned long since)
{
	return min_t(u64, now - since, 1 << 22) + 1;
}

/*
 * The logarithm of what a conn holds, times the age of the oldest of it. So a long
 * transfer that keeps moving stays young, as does what waits only for the process.
 */
static u32 muxq_rank(struct muxq_conn *conn, unsigned long now)
{
	const struct muxq_transfer *oldest = muxq_oldest_send(&conn->transfers);
	const struct muxq_input *input = &conn->input;
	u64 transfers = conn->holder.held - input->stash_size;

	return fls64(transfers * muxq_age(now, oldest ? oldest->since : now) +
		     input->stash_size * muxq_age(now, input->awaited ?
							       input->since :
							       now)) -
	       1;
}

/**
 * muxq_pressure_relieve() - if an engine holds too much, end conns until it does not
 * @engine: the engine, locked
 *
 * Two passes take the place of a sort. Within a rank, those go first that have held
 * something for longest.
 */
void muxq_pressure_relieve(struct muxq_engine *engine)
{
	struct list_head *holders = &engine->budget.holders;
	u64 excess = muxq_budget_excess(engine);
	unsigned long now = muxq_clock();
	struct muxq_conn *conn, *next;
	u64 held[MUXQ_RANKS];
	u32 last;

	if (likely(!excess))
		return;
	memset(held, 0, sizeof(held));
	list_for_each_entry_safe(conn, next, holders, holder.link)
		held[muxq_rank(conn, now)] += conn->holder.held;
	for (last = MUXQ_RANKS - 1; last && held[last] < excess; last--)
		excess -= held[last];

	/* All above the last rank go, and of that one enough for the rest. */
	list_for_each_entry_safe(conn, next, holders, holder.link) {
		u32 rank = muxq_rank(conn, now);

		if (rank < last || (rank == last && !excess))
			continue;
		if (rank == last)
			excess -= min(excess, conn->holder.held);
		engine->counts[MUXQ_COUNT_EVICTIONS]++;
		if (muxq_oldest_send(&conn->transfers))
			muxq_send_abandon(conn, -ENOBUFS);
		else
			muxq_input_end(conn, -ENOBUFS);
		muxq_conn_schedule(conn);
		cond_resched();
	}
}
