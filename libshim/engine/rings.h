/* SPDX-License-Identifier: MIT */
/* Writing to an instruction ring. The rules by letter are in the ABI header. */
#ifndef MUXQ_ENGINE_RINGS_H
#define MUXQ_ENGINE_RINGS_H

#include "port.h"

#pragma GCC visibility push(hidden)

int muxq_run_until(struct muxq_port *port, uint32_t engine, uint32_t pos);
void muxq_copy_in(const struct muxq_port *port, struct muxq_part *parts,
		  uint32_t count);
int muxq_write_instruction(struct muxq_port *port,
			   const struct muxq_draft *draft);
int muxq_kick_engine(struct muxq_port *port, muxq_source source,
		     unsigned int flags);
int muxq_submit(struct muxq_port *port, const struct muxq_draft *draft,
		unsigned int flags);
int muxq_drain_rings(struct muxq_port *port);

#pragma GCC visibility pop

static inline struct muxq_instructions *
muxq_ring_at(const struct muxq_port *port, uint32_t engine)
{
	return (struct muxq_instructions *)port->base + engine;
}

static inline uint32_t muxq_engine_number(const struct muxq_port *port,
					  muxq_source source)
{
	return muxq_index(source) % port->nr_engines;
}

static __always_inline int muxq_reserve(struct muxq_port *port, uint32_t engine,
					uint32_t slots, uint32_t *pos)
{
	struct muxq_instructions *ring = muxq_ring_at(port, engine);

	for (;;) {
		uint32_t head = load_acquire(&ring->head); /* Rule G */
		uint32_t tail = load_relaxed(&ring->tail);

		if (unlikely(tail + slots - head >
			     MUXQ_INSTRUCTION_RING_SLOTS)) {
			int err = muxq_run_until(
				port, engine,
				tail + slots - MUXQ_INSTRUCTION_RING_SLOTS);

			if (err)
				return err;
		} else if (likely(compare_swap(&ring->tail, &tail,
					       tail + slots))) {
			*pos = tail;
			return 0;
		}
	}
}

static __always_inline int muxq_write_to(struct muxq_port *port,
					 uint32_t engine,
					 const struct muxq_draft *draft)
{
	uint32_t i, pos,
		size = sizeof(struct muxq_instruction) +
		       draft->nr_parts * sizeof(*draft->parts) +
		       draft->uncopied;
	struct muxq_instruction *shared, head = {
		.op = draft->op,
		.flags = draft->flags,
		.nr_slots = (size - 1) / MUXQ_INSTRUCTION_SLOT_SIZE + 1,
		.nr_parts = draft->nr_parts,
	};
	int err = muxq_reserve(port, engine, head.nr_slots, &pos);

	if (unlikely(err))
		return err;
	shared = (void *)muxq_ring_at(port, engine)
			 ->slots[pos % MUXQ_INSTRUCTION_RING_SLOTS];
	shared->data = draft->data;
	shared->source = draft->source;
	shared->cookie = draft->cookie;
	shared->reserved = 0;
	for (i = 0; i < head.nr_parts; i++)
		shared->parts[i] = draft->parts[i];
	if (draft->uncopied)
		muxq_copy_in(port, shared->parts, head.nr_parts);

	/* Rules G and H: pairs with a thread that dozes or ends a turn. */
	swap_with_barrier(&shared->code, head.code);
	return 0;
}

static __always_inline int muxq_kick(struct muxq_port *port, uint32_t engine,
				     unsigned int flags)
{
	if (flags & port->lazy ||
	    load_seq_cst(&muxq_ring_at(port, engine)->awake))
		return 0;
	return port->ops->flush(port, engine);
}

static __always_inline int muxq_submit_inline(struct muxq_port *port,
					      const struct muxq_draft *draft,
					      unsigned int flags)
{
	uint32_t engine = muxq_engine_number(port, draft->source);

	return muxq_write_to(port, engine, draft) ?:
		       muxq_kick(port, engine, flags);
}

#endif /* MUXQ_ENGINE_RINGS_H */
