// SPDX-License-Identifier: MIT
/* The parts of the instruction rings that are off the path of most replies. */
#include <sched.h>
#include <string.h>

#include "rings.h"

/* Returns once the head has reached @pos. */
int muxq_run_until(struct muxq_port *port, uint32_t engine, uint32_t pos)
{
	const struct muxq_instructions *ring = muxq_ring_at(port, engine);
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

/* Brings the parts that are still in the caller's memory into their entries. */
void muxq_copy_in(const struct muxq_port *port, struct muxq_part *parts,
		  uint32_t count)
{
	char *to = (char *)&parts[count];

	for (struct muxq_part *part = parts; part < parts + count; part++) {
		if (part->region != MUXQ_REGION_PROCESS)
			continue;
		memcpy(to, (void *)(uintptr_t)part->offset, part->length);
		part->region = MUXQ_REGION_MAPPING;
		part->offset = to - port->base;
		to += part->length;
	}
}

int muxq_write_and_run(struct muxq_port *port, const struct muxq_draft *draft)
{
	uint32_t end, engine = muxq_engine_number(port, draft->source);
	uint32_t copied = draft->uncopied > COPY_IN_MAX ? 0 : draft->uncopied;

	return muxq_write_to(port, engine, draft, copied, &end) ?:
		       muxq_run_until(port, engine, end);
}

int muxq_write_instruction(struct muxq_port *port,
			   const struct muxq_draft *draft)
{
	uint32_t end;

	if (muxq_cannot_wait(port, draft))
		return muxq_write_and_run(port, draft);
	return muxq_write_to(port, muxq_engine_number(port, draft->source),
			     draft, draft->uncopied, &end);
}

/* Sees to it that what has been written for @source is run, as @flags say. */
int muxq_kick_engine(struct muxq_port *port, muxq_source source,
		     unsigned int flags)
{
	return muxq_kick(port, muxq_engine_number(port, source), flags);
}

int muxq_submit(struct muxq_port *port, const struct muxq_draft *draft,
		unsigned int flags)
{
	return muxq_submit_inline(port, draft, flags);
}

/* Returns once every instruction that was written before has been run. */
int muxq_drain_rings(struct muxq_port *port)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < port->nr_engines; i++)
		err = muxq_run_until(
			port, i, load_relaxed(&muxq_ring_at(port, i)->tail));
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
		if (unattended(muxq_ring_at(port, i)))
			return true;
	return false;
}

/* Gives a turn to each engine that has no thread polling. */
void muxq_port_tick(struct muxq_port *port)
{
	for (uint32_t i = 0; i < port->nr_engines; i++)
		muxq_kick(port, i, 0);
}

int muxq_flush(struct muxq *q)
{
	struct muxq_port *port;
	int err = muxq_port_of(q, &port);

	for (uint32_t i = 0; !err && i < port->nr_engines; i++)
		/* After a stop, no wait sees to the sends that did not fit. */
		if (unattended(muxq_ring_at(port, i)) ||
		    load_relaxed(&q->stopped))
			err = port->ops->flush(port, i);
	return err;
}
