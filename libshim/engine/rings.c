// SPDX-License-Identifier: MIT
/* Writing to the instruction rings. The rules by letter are in the ABI header. */
#include <sched.h>
#include <string.h>

#include "port.h"

/* A worker that never runs dry still gives the engines a turn this often. */
#define WAITS_PER_TURN 256

static struct muxq_instructions *ring_at(const struct muxq_port *port,
					 uint32_t engine)
{
	return (struct muxq_instructions *)port->base + engine;
}

static uint32_t engine_of(const struct muxq_port *port, muxq_source source)
{
	return muxq_index(source) % port->nr_engines;
}

/* Returns once the head has reached @pos. */
static MUXQ_OUT_OF_LINE int run_until(struct muxq_port *port, uint32_t engine,
				      uint32_t pos)
{
	const struct muxq_instructions *ring = ring_at(port, engine);
	int err = 0;

	for (int tries = 0;
	     !err && (int32_t)(pos - load_acquire(&ring->head)) > 0; tries++) {
		/* Another thread is still writing an earlier instruction. */
		if (tries)
			sched_yield();
		err = port->ops->flush(port, engine);
	}
	return err;
}

static __always_inline int reserve(struct muxq_port *port, uint32_t engine,
				   uint32_t slots, uint32_t *pos)
{
	struct muxq_instructions *ring = ring_at(port, engine);

	for (;;) {
		uint32_t head = load_acquire(&ring->head); /* Rule G */
		uint32_t tail = load_relaxed(&ring->tail);

		if (unlikely(tail + slots - head > MUXQ_SLOTS)) {
			int err = run_until(port, engine,
					    tail + slots - MUXQ_SLOTS);

			if (err)
				return err;
		} else if (likely(compare_swap(&ring->tail, &tail,
					       tail + slots))) {
			*pos = tail;
			return 0;
		}
	}
}

static MUXQ_OUT_OF_LINE void copy_in(const struct muxq_port *port,
				     struct muxq_part *parts, uint32_t count)
{
	char *to = (char *)&parts[count];

	for (struct muxq_part *part = parts; part < parts + count; part++) {
		if (part->region != REGION_UNCOPIED)
			continue;
		memcpy(to, (void *)(uintptr_t)part->offset, part->length);
		part->region = MUXQ_REGION_MAPPING;
		part->offset = to - port->base;
		to += part->length;
	}
}

static __always_inline int write_to(struct muxq_port *port, uint32_t engine,
				    const struct muxq_draft *draft)
{
	uint32_t i, pos,
		size = sizeof(struct muxq_instruction) +
		       draft->nr_parts * sizeof(*draft->parts) +
		       draft->uncopied;
	struct muxq_instruction *shared, head = {
		.op = draft->op,
		.flags = draft->flags,
		.nr_slots = (size - 1) / MUXQ_SLOT_SIZE + 1,
		.nr_parts = draft->nr_parts,
	};
	int err = reserve(port, engine, head.nr_slots, &pos);

	if (unlikely(err))
		return err;
	shared = (void *)ring_at(port, engine)->slots[pos % MUXQ_SLOTS];
	shared->data = draft->data;
	shared->source = draft->source;
	shared->cookie = draft->cookie;
	shared->reserved = 0;
	for (i = 0; i < head.nr_parts; i++)
		shared->parts[i] = draft->parts[i];
	if (draft->uncopied)
		copy_in(port, shared->parts, head.nr_parts);

	/* Rules G and H. */
	__atomic_exchange_n(&shared->code, head.code, __ATOMIC_SEQ_CST);
	return 0;
}

static __always_inline int kick(struct muxq_port *port, uint32_t engine,
				unsigned int flags)
{
	if (flags & port->lazy || load_seq_cst(&ring_at(port, engine)->awake))
		return 0;
	return port->ops->flush(port, engine);
}

int muxq_write_instruction(struct muxq_port *port,
			   const struct muxq_draft *draft)
{
	return write_to(port, engine_of(port, draft->source), draft);
}

/* Sees to it that what has been written for @source is run, as @flags say. */
int muxq_kick_engine(struct muxq_port *port, muxq_source source,
		     unsigned int flags)
{
	return kick(port, engine_of(port, source), flags);
}

int muxq_submit(struct muxq_port *port, const struct muxq_draft *draft,
		unsigned int flags)
{
	uint32_t engine = engine_of(port, draft->source);

	return write_to(port, engine, draft) ?: kick(port, engine, flags);
}

/* Returns once every instruction that was written before has been run. */
int muxq_drain_rings(struct muxq_port *port)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < port->nr_engines; i++)
		err = run_until(port, i, load_relaxed(&ring_at(port, i)->tail));
	return err;
}

static bool unattended(const struct muxq_instructions *ring)
{
	return load_relaxed(&ring->head) != load_relaxed(&ring->tail) &&
	       !load_seq_cst(&ring->awake);
}

/* Whether instructions wait for somebody to enter the kernel. */
bool muxq_port_unattended(const struct muxq_port *port)
{
	for (uint32_t i = 0; i < port->nr_engines; i++)
		if (unattended(ring_at(port, i)))
			return true;
	return false;
}

/* For each wait that found events. */
void muxq_port_tick(struct muxq_port *port)
{
	static __thread __attribute__((tls_model("initial-exec")))
	uint32_t waits;

	if (likely(++waits % WAITS_PER_TURN))
		return;
	for (uint32_t i = 0; i < port->nr_engines; i++)
		kick(port, i, 0);
}

int muxq_flush(struct muxq *q)
{
	struct muxq_port *port;
	int err = muxq_port_of(q, &port);

	for (uint32_t i = 0; !err && i < port->nr_engines; i++)
		if (unattended(ring_at(port, i)))
			err = port->ops->flush(port, i);
	return err;
}
