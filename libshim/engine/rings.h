/* SPDX-License-Identifier: MIT */
/* Writing to an instruction ring. The rules by letter are in the ABI header. */
#ifndef MUXQ_ENGINE_RINGS_H
#define MUXQ_ENGINE_RINGS_H

#include "port.h"
#include "thread.h"

/* The most that is copied into a ring: a send's bytes, and its address. */
#define COPY_IN_MAX (MUXQ_INLINE_MAX + sizeof(struct muxq_sender))

int muxq_run_until(struct muxq_port *port, uint32_t engine, uint32_t pos);
void muxq_copy_in(const struct muxq_port *port, struct muxq_part *parts,
		  uint32_t count);
int muxq_write_instruction(struct muxq_port *port,
			   const struct muxq_draft *draft);
int muxq_write_and_run(struct muxq_port *port, const struct muxq_draft *draft);
int muxq_kick_engine(struct muxq_port *port, muxq_source source,
		     unsigned int flags);
int muxq_submit(struct muxq_port *port, const struct muxq_draft *draft,
		unsigned int flags);
int muxq_drain_rings(struct muxq_port *port);
bool muxq_port_unattended(const struct muxq_port *port);
void muxq_port_tick(struct muxq_port *port);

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
					uint32_t entries, uint32_t *pos)
{
	struct muxq_instructions *ring = muxq_ring_at(port, engine);

	for (;;) {
		uint32_t head = load_acquire(&ring->head); /* Rule G */
		uint32_t tail = load_relaxed(&ring->tail);

		if (unlikely(tail + entries - head >
			     MUXQ_INSTRUCTION_RING_SLOTS)) {
			int err = muxq_run_until(
				port, engine,
				tail + entries - MUXQ_INSTRUCTION_RING_SLOTS);

			if (err)
				return err;
		} else if (likely(compare_swap(&ring->tail, &tail,
					       tail + entries))) {
			*pos = tail;
			return 0;
		}
	}
}

/* Copies @copied bytes in, which is all or none. *@end is the position after it. */
static __always_inline int muxq_write_to(struct muxq_port *port,
					 uint32_t engine,
					 const struct muxq_draft *draft,
					 uint32_t copied, uint32_t *end)
{
	uint32_t i, pos,
		size = sizeof(struct muxq_instruction) +
		       draft->nr_parts * sizeof(*draft->parts) + copied;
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
	shared->operand = draft->operand;
	for (i = 0; i < head.nr_parts; i++)
		shared->parts[i] = draft->parts[i];
	*end = pos + head.nr_slots;
	if (copied)
		muxq_copy_in(port, shared->parts, head.nr_parts);

	/* Rules G and H: pairs with a thread that dozes or ends a turn. */
	swap_with_barrier(&shared->code, head.code);
	return 0;
}

static __always_inline int muxq_kick(struct muxq_port *port, uint32_t engine,
				     unsigned int flags)
{
	if (flags & port->lazy) {
		if (unlikely(muxq_self.deferred != port->q))
			muxq_self_defer_to(port->q, muxq_flush);
		return 0;
	}
	if (load_seq_cst(&muxq_ring_at(port, engine)->awake))
		return 0;
	return port->ops->flush(port, engine);
}

/*
 * Whether a draft names memory that the engine has to read before the call returns:
 * the caller's, or a message whose finish could overtake it in another ring.
 */
static inline bool muxq_cannot_wait(const struct muxq_port *port,
				    const struct muxq_draft *draft)
{
	return draft->uncopied > COPY_IN_MAX ||
	       (draft->forwards && port->nr_engines > 1);
}

static __always_inline int muxq_submit_inline(struct muxq_port *port,
					      const struct muxq_draft *draft,
					      unsigned int flags)
{
	uint32_t end, engine = muxq_engine_number(port, draft->source);

	if (unlikely(muxq_cannot_wait(port, draft)))
		return muxq_write_and_run(port, draft);
	return muxq_write_to(port, engine, draft, draft->uncopied, &end) ?:
		       muxq_kick(port, engine, flags);
}

#endif /* MUXQ_ENGINE_RINGS_H */
