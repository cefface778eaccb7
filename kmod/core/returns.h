/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's side of the return ring, by which workers requeue sources. */
#ifndef _MUXQ_RETURNS_H
#define _MUXQ_RETURNS_H

#include <asm/barrier.h>

#include "muxq_abi.h"

/* Its reader holds the queue's serve_mutex. */
struct muxq_returns {
	u64 *entries;
	u64 *next; /* the entry at @head */
	u32 *shared_head;
	u32 head;
	u32 mask;
};

static inline void muxq_returns_init(struct muxq_returns *returns, u64 *entries,
				     u32 count, u32 *shared_head)
{
	*returns = (struct muxq_returns){
		.entries = entries,
		.next = entries,
		.shared_head = shared_head,
		.mask = count - 1,
	};
	while (count--)
		entries[count] = count;
}

static inline bool muxq_returns_pending(const struct muxq_returns *returns)
{
	u64 *entry = READ_ONCE(returns->next);

	return READ_ONCE(*entry) >> MUXQ_GENERATION_SHIFT;
}

/*
 * Returns what the process claims is a handle, or 0 if the ring is empty.
 * MUXQ_SHARED_UNSERVED must be set.
 */
static inline u64 muxq_returns_take(struct muxq_returns *returns)
{
	/* Rule D: pairs with the compare-and-swap that filled the entry. */
	u64 handle = smp_load_acquire(returns->next);
	u32 pos = returns->head;

	if (!(handle >> MUXQ_GENERATION_SHIFT))
		return 0;

	/* Rule F: pairs with the library's load, which then sees UNSERVED. */
	smp_store_release(returns->next, (u32)(pos + returns->mask + 1));
	WRITE_ONCE(returns->head, ++pos);
	WRITE_ONCE(returns->next, &returns->entries[pos & returns->mask]);
	/* Rule D: pairs with the library's load of return_head. */
	smp_store_release(returns->shared_head, pos);
	return handle;
}

#endif /* _MUXQ_RETURNS_H */
