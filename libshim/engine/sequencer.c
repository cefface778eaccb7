// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "regions.h"
#include "rings.h"
#include "sequencer.h"

struct kept {
	struct kept *next; /* in a circle: after the newest comes the oldest */
	struct muxq_draft draft;
	struct muxq_part parts[]; /* and then the copies */
};

struct muxq_sequencer {
	pthread_mutex_t lock;
	uint32_t next;
	uint32_t mask;
	bool streaming; /* the oldest has had a partial reply */
	size_t unsent, max_unsent; /* of the partial replies that are kept */
	struct kept *places[]; /* the newest for each message */
};

struct muxq_sequencer *muxq_sequencer_create(uint32_t window,
					     uint32_t max_unsent)
{
	struct muxq_sequencer *sequencer;
	uint32_t count = 1;

	while (count < window)
		count *= 2;
	sequencer = calloc(1, sizeof(*sequencer) +
				      count * sizeof(*sequencer->places));
	if (!sequencer)
		return NULL;
	pthread_mutex_init(&sequencer->lock, NULL);
	sequencer->mask = count - 1;
	sequencer->max_unsent = max_unsent;
	return sequencer;
}

static struct kept *pop(struct kept **place)
{
	struct kept *oldest = *place ? (*place)->next : NULL;

	if (oldest == *place)
		*place = NULL;
	else
		(*place)->next = oldest->next;
	return oldest;
}

void muxq_sequencer_free(struct muxq_sequencer *sequencer)
{
	if (!sequencer)
		return;
	/* The last finish may have reached the engine before its unlock. */
	pthread_mutex_lock(&sequencer->lock);
	pthread_mutex_unlock(&sequencer->lock);
	pthread_mutex_destroy(&sequencer->lock);
	for (uint32_t i = 0; i <= sequencer->mask; i++)
		while (sequencer->places[i])
			free(pop(&sequencer->places[i]));
	free(sequencer);
}

static bool finishes(const struct muxq_draft *draft)
{
	return draft->flags & MUXQ_INSTRUCTION_FINISH;
}

/* What it counts for against max_unsent. The window limits the others. */
static size_t unsent_size(const struct kept *kept)
{
	return finishes(&kept->draft) ?
		       0 :
		       sizeof(*kept) + kept->draft.uncopied +
			       kept->draft.nr_parts * sizeof(*kept->parts);
}

static bool is_registered(const struct muxq_part *part)
{
	return part->region != MUXQ_REGION_MAPPING &&
	       part->region != MUXQ_REGION_PROCESS;
}

static void let_go(struct muxq_port *port, struct kept *kept)
{
	for (uint32_t i = 0; i < kept->draft.nr_parts; i++)
		if (is_registered(&kept->parts[i]))
			muxq_region_unhold(port, kept->parts[i].region);
	free(kept);
}

/* Returns where a part is, if it may have changed by the time that it is sent. */
static const void *to_copy(const struct muxq_port *port,
			   const struct muxq_part *part, bool pool_too)
{
	if (part->region == MUXQ_REGION_PROCESS)
		return (void *)(uintptr_t)part->offset;
	if (part->region == MUXQ_REGION_MAPPING && pool_too)
		return port->base + part->offset;
	return NULL;
}

/* Adds a draft to a place. With @spill, its message goes back to the pool. */
static int keep(struct muxq_port *port, struct muxq_sequencer *sequencer,
		struct kept **place, const struct muxq_draft *draft, bool spill)
{
	bool pool_too = spill || draft->forwards;
	struct kept *kept;
	uint32_t size = 0;
	char *copies;

	for (uint32_t i = 0; i < draft->nr_parts; i++)
		if (to_copy(port, &draft->parts[i], pool_too))
			size += draft->parts[i].length;
	if (!finishes(draft) && sequencer->unsent &&
	    sequencer->unsent + size > sequencer->max_unsent)
		return -ENOBUFS;
	kept = malloc(sizeof(*kept) + draft->nr_parts * sizeof(*kept->parts) +
		      size);
	if (!kept)
		return -ENOMEM;
	kept->draft = *draft;
	kept->draft.parts = kept->parts;
	kept->draft.uncopied = size;
	kept->draft.forwards = false;

	copies = (char *)&kept->parts[draft->nr_parts];
	for (uint32_t i = 0; i < draft->nr_parts; i++) {
		const void *from = to_copy(port, &draft->parts[i], pool_too);
		struct muxq_part *part = &kept->parts[i];

		*part = draft->parts[i];
		if (from && part->length) {
			memcpy(copies, from, part->length);
			part->region = MUXQ_REGION_PROCESS;
			part->offset = (uintptr_t)copies;
			copies += part->length;
		} else if (is_registered(part) &&
			   !muxq_region_hold(port, part->region)) {
			kept->draft.nr_parts = i;
			let_go(port, kept);
			return -EFAULT;
		}
	}
	if (spill && draft->data) {
		muxq_write_instruction(
			port, &(struct muxq_draft){
				      .source = draft->source,
				      .data = draft->data,
				      .op = MUXQ_OP_NOTHING,
				      .flags = MUXQ_INSTRUCTION_PARTIAL });
		kept->draft.data = 0;
	}
	sequencer->unsent += unsent_size(kept);
	kept->next = *place ? (*place)->next : kept;
	if (*place)
		(*place)->next = kept;
	*place = kept;
	return 0;
}

static int write_in_order(struct muxq_port *port,
			  struct muxq_sequencer *sequencer,
			  const struct muxq_draft *oldest)
{
	int err = muxq_write_instruction(port, oldest);
	bool finished = finishes(oldest);

	while (!err) {
		struct kept *kept;

		sequencer->next += finished;
		sequencer->streaming &= !finished;
		kept = pop(
			&sequencer->places[sequencer->next & sequencer->mask]);
		if (!kept)
			break;
		err = muxq_write_instruction(port, &kept->draft);
		finished = finishes(&kept->draft);
		sequencer->unsent -= unsent_size(kept);
		let_go(port, kept);
	}
	if (finished || sequencer->streaming)
		return err;

	sequencer->streaming = true;
	/* Only a whole reply can still have its message, and so it is alone in its place. */
	for (uint32_t i = 0; i <= sequencer->mask; i++) {
		struct kept **place = &sequencer->places[i];

		if (*place && (*place)->draft.data &&
		    !keep(port, sequencer, place, &(*place)->draft, true))
			let_go(port, pop(place));
	}
	return err;
}

/*
 * Writes an instruction that answers a message, once it is the oldest. @cell is that of
 * its claim, if it ends one, and is freed unless the reply is refused.
 */
int muxq_sequence(struct muxq_port *port, struct muxq_sequencer *sequencer,
		  const struct muxq_event *event, uint64_t *cell,
		  const struct muxq_draft *draft)
{
	uint32_t number = event->value;
	struct kept **place = &sequencer->places[number & sequencer->mask];
	int err = 0;

	pthread_mutex_lock(&sequencer->lock);
	/* Only an event that the application has changed can fail this. */
	if (number - sequencer->next > sequencer->mask ||
	    (*place && finishes(&(*place)->draft)))
		err = -EINVAL;
	else if (number != sequencer->next)
		err = keep(port, sequencer, place, draft,
			   sequencer->streaming || !finishes(draft));
	if (cell)
		store_release(cell, err ? event->claim : CELL_FREE);
	if (!err && number == sequencer->next)
		err = write_in_order(port, sequencer, draft);
	pthread_mutex_unlock(&sequencer->lock);
	return err;
}
