/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An engine: its mutex, its lists of work, its table of conns and its reports. */
#ifndef _MUXQ_ENGINE_H
#define _MUXQ_ENGINE_H

#include "machine_types.h"

#define MUXQ_REPORT_BATCH 256
/* Instructions, or visits, between two chances for the scheduler. */
#define MUXQ_RESCHED_PERIOD 8
#define MUXQ_CONNS_PER_LEAF 512

enum muxq_engine_count {
	MUXQ_COUNT_INSTRUCTIONS,
	MUXQ_COUNT_REFUSED,
	MUXQ_COUNT_MESSAGES,
	MUXQ_COUNT_OFFLOADED,
	MUXQ_COUNT_ZEROCOPY,
	MUXQ_COUNT_STARVED,
	MUXQ_COUNT_TIMEOUTS,
	MUXQ_COUNT_EVICTIONS,
	MUXQ_NR_COUNTS,
};

struct muxq_engine {
	/* Written from anywhere. */
	struct llist_head ready;
	struct llist_head mail;
	/* With the mutex, protects @conns. Alone, each conn's forward. */
	spinlock_t table_lock;

	/* The rest is under the mutex. */
	struct mutex mutex ____cacheline_aligned_in_smp;
	bool busy; /* it is held, so its holder will check for new work */
	struct muxq_machine *machine;
	struct muxq_instructions *ring;
	u32 head;
	struct llist_node *due; /* taken from the ready list, oldest first */
	struct muxq_conn ***conns; /* leaves, by the index over nr_engines */
	u32 counts[MUXQ_NR_COUNTS];
	struct muxq_budget budget;
	struct muxq_thread thread;

	u32 nr_reports;
	struct muxq_entry reports[MUXQ_REPORT_BATCH];

	/* Room for whatever is being done. */
	struct kvec parts[MUXQ_PARTS_MAX + 1];
	struct muxq_region *regions[MUXQ_PARTS_MAX + 1];
	u64 addresses[MUXQ_PARTS_MAX + 1];
	u8 discarded[4096];
};

struct muxq_engine *muxq_engine_create(struct muxq_machine *machine,
				       struct muxq_instructions *ring);
void muxq_engine_destroy(struct muxq_engine *engine);
void muxq_engine_lock(struct muxq_engine *engine);
bool muxq_engine_trylock(struct muxq_engine *engine);
void muxq_engine_unlock(struct muxq_engine *engine);
bool muxq_engine_pending(struct muxq_engine *engine);
int muxq_table_reserve(struct muxq_engine *engine, u64 handle);
void muxq_table_set(struct muxq_engine *engine, u64 handle,
		    struct muxq_conn *conn);

static inline struct muxq_engine *muxq_engine_of(struct muxq_machine *machine,
						 u64 handle)
{
	return machine->engines[lower_32_bits(handle) % machine->nr_engines];
}

static inline struct muxq_instruction *
muxq_instruction_at(struct muxq_engine *engine, u32 pos)
{
	return (void *)engine->ring->slots[pos % MUXQ_INSTRUCTION_RING_SLOTS];
}

/* The barrier of llist_add() pairs with the one in muxq_engine_unlock(). */
static inline void muxq_engine_push(struct muxq_engine *engine,
				    struct llist_node *node,
				    struct llist_head *list)
{
	if (llist_add(node, list) && !READ_ONCE(engine->busy))
		muxq_engine_wake(engine);
}

static __always_inline void muxq_report(struct muxq_engine *engine, u32 report,
					u32 index, u64 token, u32 length,
					u32 low)
{
	struct muxq_entry *entry = &engine->reports[engine->nr_reports];

	entry->token = token;
	entry->source = report << MUXQ_REPORT_SHIFT | index;
	entry->value = (u64)length << 32 | low;
	if (unlikely(++engine->nr_reports == MUXQ_REPORT_BATCH))
		muxq_engine_publish(engine);
}

#endif /* _MUXQ_ENGINE_H */
