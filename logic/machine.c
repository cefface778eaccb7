// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making and unmaking a machine. */
#include "attach.h"
#include "budget.h"
#include "machine.h"
#include "offload.h"
#include "pool.h"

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
	    setup->spin_ns > MUXQ_ENGINE_SPIN_MAX || !setup->max_waiting)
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
	struct muxq_instructions *rings = mapping;
	int err;

	muxq_regions_init(&machine->regions, mapping, setup->map_size);
	machine->pool_offset = setup->pool_offset;
	machine->nr_leaves =
		max_sources / setup->engines / MUXQ_CONNS_PER_LEAF + 1;

	machine->engines =
		kvcalloc(setup->engines, sizeof(*machine->engines), MUXQ_GFP);
	if (!machine->engines)
		return -ENOMEM;
	err = muxq_pool_init(&machine->pool, (u8 *)mapping + setup->pool_offset,
			     setup->buffers, setup->buffer_size);
	if (err)
		return err;

	while (machine->nr_engines < setup->engines) {
		struct muxq_engine *engine = muxq_engine_create(
			machine, &rings[machine->nr_engines]);

		if (!engine)
			return -ENOMEM;
		muxq_budget_init(&engine->budget,
				 setup->max_waiting / setup->engines);
		machine->engines[machine->nr_engines++] = engine;
	}
	return 0;
}

static void muxq_clear_conns(struct muxq_engine *engine)
{
	u32 number, i;

	muxq_engine_lock(engine);
	for (number = 0; number < engine->machine->nr_leaves; number++) {
		struct muxq_conn **leaf = engine->conns[number];

		for (i = 0; leaf && i < MUXQ_CONNS_PER_LEAF; i++) {
			if (leaf[i])
				muxq_conn_detach(leaf[i]);
			cond_resched();
		}
	}
	mutex_unlock(&engine->mutex);
}

static void muxq_free_conns(struct llist_node *list)
{
	struct muxq_conn *conn, *next;

	llist_for_each_entry_safe(conn, next, list, ready)
		kvfree(conn);
}

/**
 * muxq_machine_destroy() - drop all that a machine has, with no report
 * @machine: one that nobody uses
 */
void muxq_machine_destroy(struct muxq_machine *machine)
{
	u32 i;

	/* First of all engines, since a conn's sends may name another's conns. */
	for (i = 0; i < machine->nr_engines; i++)
		muxq_clear_conns(machine->engines[i]);
	for (i = 0; i < machine->nr_engines; i++) {
		struct muxq_engine *engine = machine->engines[i];

		muxq_mail_drop(engine);
		muxq_free_conns(engine->due);
		muxq_free_conns(llist_del_all(&engine->ready));
		muxq_engine_destroy(engine);
	}
	kvfree(machine->engines);
	muxq_regions_clear(&machine->regions);
	muxq_pool_destroy(&machine->pool);
}

/**
 * muxq_machine_unregister() - undo muxq_region_insert()
 * @machine: the machine, with no engine locked
 * @number: any number
 *
 * Return: 0 or -ENOENT.
 */
int muxq_machine_unregister(struct muxq_machine *machine, unsigned long number)
{
	struct muxq_region *region =
		muxq_region_remove(&machine->regions, number);
	u32 i;

	if (!region)
		return -ENOENT;
	for (i = 0; i < machine->nr_engines; i++) {
		muxq_engine_lock(machine->engines[i]);
		muxq_engine_unlock(machine->engines[i]);
	}
	muxq_region_put(region);
	return 0;
}
