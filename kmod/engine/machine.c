// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making and unmaking a machine, and its table of regions. */
#include "machine.h"

/* A multiple of every page size. */
#define MUXQ_MAP_ALIGN (64 << 10)

/**
 * muxq_machine_layout() - check a set-up, and fill in the layout of its mapping
 * @setup: the user's arguments
 *
 * Return: 0 or -EINVAL.
 */
int muxq_machine_layout(struct muxq_engine_setup *setup)
{
	u64 pool_size = (u64)setup->buffers * setup->buffer_size;

	if (!setup->engines || setup->engines > MUXQ_ENGINES_MAX ||
	    setup->spin_ns > MUXQ_ENGINE_SPIN_MAX)
		return -EINVAL;
	if (!is_power_of_2(setup->buffer_size) ||
	    setup->buffer_size < MUXQ_BUFFER_SIZE_MIN ||
	    setup->buffer_size > MUXQ_BUFFER_SIZE_MAX ||
	    setup->buffers < MUXQ_BUFFERS_MIN ||
	    setup->buffers > MUXQ_BUFFERS_MAX || pool_size > MUXQ_POOL_SIZE_MAX)
		return -EINVAL;

	setup->pool_offset =
		round_up(setup->engines * sizeof(struct muxq_instructions),
			 MUXQ_MAP_ALIGN);
	setup->map_size =
		setup->pool_offset + round_up(pool_size, MUXQ_MAP_ALIGN);
	return 0;
}

static int muxq_engine_create(struct muxq_machine *machine)
{
	struct muxq_instructions *rings = (void *)machine->mapping.base;
	struct muxq_engine *engine = kvcalloc(1, sizeof(*engine), MUXQ_GFP);

	if (!engine)
		return -ENOMEM;
	engine->conns =
		kvcalloc(machine->nr_leaves, sizeof(*engine->conns), MUXQ_GFP);
	if (!engine->conns) {
		kvfree(engine);
		return -ENOMEM;
	}
	mutex_init(&engine->mutex);
	muxq_thread_init(&engine->thread);
	engine->machine = machine;
	engine->ring = &rings[machine->nr_engines];
	machine->engines[machine->nr_engines++] = engine;
	return 0;
}

/**
 * muxq_machine_init() - make the engines and the pool
 * @machine: zeroed; muxq_machine_destroy() undoes this, even if it fails
 * @mapping: zeroed memory
 * @setup: has passed muxq_machine_layout()
 * @max_sources: of the queue
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_machine_init(struct muxq_machine *machine, void *mapping,
		      const struct muxq_engine_setup *setup, u32 max_sources)
{
	int err;

	machine->mapping.base = mapping;
	machine->mapping.length = setup->map_size;
	refcount_set(&machine->mapping.refs, 1);
	machine->regions[MUXQ_REGION_MAPPING] = &machine->mapping;
	machine->pool_offset = setup->pool_offset;
	machine->nr_leaves =
		max_sources / setup->engines / MUXQ_CONNS_PER_LEAF + 1;

	machine->engines =
		kvcalloc(setup->engines, sizeof(*machine->engines), MUXQ_GFP);
	if (!machine->engines)
		return -ENOMEM;
	err = muxq_pool_init(&machine->pool,
			     machine->mapping.base + setup->pool_offset,
			     setup->buffers, setup->buffer_size);
	while (!err && machine->nr_engines < setup->engines)
		err = muxq_engine_create(machine);
	return err;
}

static void muxq_leaf_clear(struct muxq_conn **leaf)
{
	u32 i;

	for (i = 0; leaf && i < MUXQ_CONNS_PER_LEAF; i++) {
		if (leaf[i])
			muxq_conn_clear(leaf[i]);
		cond_resched();
	}
}

static void muxq_free_conns(struct llist_node *list)
{
	struct muxq_conn *conn, *next;

	llist_for_each_entry_safe(conn, next, list, ready)
		kvfree(conn);
}

static void muxq_engine_clear(struct muxq_engine *engine)
{
	u32 i;

	mutex_lock(&engine->mutex);
	for (i = 0; i < engine->machine->nr_leaves; i++) {
		muxq_leaf_clear(engine->conns[i]);
		kvfree(engine->conns[i]);
		engine->conns[i] = NULL;
	}
	muxq_free_conns(engine->due);
	muxq_free_conns(llist_del_all(&engine->ready));
	WRITE_ONCE(engine->due, NULL);
	mutex_unlock(&engine->mutex);
}

/**
 * muxq_machine_clear() - drop every conn, transfer and region, with no report
 * @machine: one in which no turn, attach or registration can start any more
 */
void muxq_machine_clear(struct muxq_machine *machine)
{
	struct muxq_transfer *transfer, *next;
	u32 i;

	for (i = 0; i < machine->nr_engines; i++)
		muxq_engine_clear(machine->engines[i]);
	/* Only now has each engine's last turn ended, and so sent its mail. */
	for (i = 0; i < machine->nr_engines; i++) {
		struct llist_node *mail =
			llist_del_all(&machine->engines[i]->mail);

		llist_for_each_entry_safe(transfer, next, mail, mail)
			muxq_transfer_free(machine, transfer);
	}
	for (i = 1; i <= MUXQ_REGIONS_MAX; i++)
		muxq_region_put(xchg(&machine->regions[i], NULL));
}

/**
 * muxq_machine_destroy() - undo muxq_machine_init()
 * @machine: one that is clear, and that nobody uses
 */
void muxq_machine_destroy(struct muxq_machine *machine)
{
	while (machine->nr_engines) {
		struct muxq_engine *engine =
			machine->engines[--machine->nr_engines];

		muxq_thread_destroy(&engine->thread);
		mutex_destroy(&engine->mutex);
		kvfree(engine->conns);
		kvfree(engine);
	}
	kvfree(machine->engines);
	muxq_pool_destroy(&machine->pool);
}

/**
 * muxq_region_put() - drop a reference, in process context
 * @region: a region or NULL
 */
void muxq_region_put(struct muxq_region *region)
{
	if (region && refcount_dec_and_test(&region->refs))
		muxq_region_free(region);
}

/**
 * muxq_region_insert() - let instructions name a region
 * @machine: the machine
 * @region: has its base and length; freed on failure
 *
 * Return: its number or -ENOSPC.
 */
int muxq_region_insert(struct muxq_machine *machine, struct muxq_region *region)
{
	int i;

	refcount_set(&region->refs, 1);
	for (i = 1; i <= MUXQ_REGIONS_MAX; i++)
		if (!READ_ONCE(machine->regions[i]) &&
		    !cmpxchg(&machine->regions[i], NULL, region))
			return i;
	muxq_region_put(region);
	return -ENOSPC;
}

/**
 * muxq_region_remove() - undo muxq_region_insert()
 * @machine: the machine
 * @number: any number
 *
 * Return: 0 or -ENOENT.
 */
int muxq_region_remove(struct muxq_machine *machine, unsigned long number)
{
	struct muxq_region *region;
	u32 i;

	if (number == MUXQ_REGION_MAPPING || number > MUXQ_REGIONS_MAX)
		return -ENOENT;
	number = array_index_nospec(number, MUXQ_REGIONS_MAX + 1);
	region = xchg(&machine->regions[number], NULL);
	if (!region)
		return -ENOENT;

	for (i = 0; i < machine->nr_engines; i++) {
		muxq_engine_lock(machine->engines[i]);
		muxq_engine_unlock(machine->engines[i]);
	}
	muxq_region_put(region);
	return 0;
}
