// SPDX-License-Identifier: MIT
/*
 * MUXQ_IN_ORDER. A reply that is early waits here, and whoever answers the
 * oldest message writes the instructions of those that follow it. A message stays
 * in the source's window meanwhile, so a window of places is enough.
 */
#include <stdlib.h>
#include <string.h>

#include "rings.h"

struct muxq_sequencer {
	pthread_mutex_t lock;
	uint32_t next;
	uint32_t mask;
	struct muxq_draft places[]; /* with no op while empty */
};

struct muxq_sequencer *muxq_sequencer_create(uint32_t window)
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
	return sequencer;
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
		free(sequencer->places[i].parts);
	free(sequencer);
}

static bool is_registered(const struct muxq_part *part)
{
	return part->region != MUXQ_REGION_MAPPING &&
	       part->region != MUXQ_REGION_PROCESS;
}

static void let_go(struct muxq_port *port, struct muxq_draft *place)
{
	for (uint32_t i = 0; i < place->nr_parts; i++)
		if (is_registered(&place->parts[i]))
			muxq_region_unhold(port, place->parts[i].region);
	free(place->parts);
	*place = (struct muxq_draft){};
}

/* Returns where a part is, if it may have changed by the time that it is sent. */
static const void *to_copy(const struct muxq_port *port,
			   const struct muxq_draft *draft,
			   const struct muxq_part *part)
{
	if (part->region == MUXQ_REGION_PROCESS)
		return (void *)(uintptr_t)part->offset;
	if (part->region == MUXQ_REGION_MAPPING && draft->forwards)
		return port->base + part->offset;
	return NULL;
}

static int keep(struct muxq_port *port, struct muxq_draft *place,
		const struct muxq_draft *draft)
{
	struct muxq_part *parts = NULL;
	uint32_t size = 0;
	char *copies;

	for (uint32_t i = 0; i < draft->nr_parts; i++)
		if (to_copy(port, draft, &draft->parts[i]))
			size += draft->parts[i].length;
	if (draft->nr_parts) {
		parts = malloc(draft->nr_parts * sizeof(*parts) + size);
		if (!parts)
			return -ENOMEM;
	}
	*place = *draft;
	place->parts = parts;
	place->uncopied = size;
	place->forwards = false;

	copies = (char *)&parts[draft->nr_parts];
	for (uint32_t i = 0; i < draft->nr_parts; i++) {
		const void *from = to_copy(port, draft, &draft->parts[i]);

		parts[i] = draft->parts[i];
		if (from) {
			memcpy(copies, from, parts[i].length);
			parts[i].region = MUXQ_REGION_PROCESS;
			parts[i].offset = (uintptr_t)copies;
			copies += parts[i].length;
		} else if (is_registered(&parts[i]) &&
			   !muxq_region_hold(port, parts[i].region)) {
			place->nr_parts = i;
			let_go(port, place);
			return -EFAULT;
		}
	}
	return 0;
}

static int write_in_order(struct muxq_port *port,
			  struct muxq_sequencer *sequencer,
			  const struct muxq_draft *oldest)
{
	int err = muxq_write_instruction(port, oldest);

	while (!err) {
		struct muxq_draft *place =
			&sequencer->places[++sequencer->next & sequencer->mask];

		if (!place->op)
			break;
		err = muxq_write_instruction(port, place);
		let_go(port, place);
	}
	return err;
}

/*
 * Writes the instruction that finishes a message, when its turn comes. @cell is
 * that of its claim, if it has one, and is freed unless the reply is refused.
 */
int muxq_sequence(struct muxq_port *port, struct muxq_sequencer *sequencer,
		  const struct muxq_event *event, uint64_t *cell,
		  const struct muxq_draft *draft)
{
	uint32_t number = event->value;
	struct muxq_draft *place = &sequencer->places[number & sequencer->mask];
	int err = 0;

	pthread_mutex_lock(&sequencer->lock);
	/* Only an event that the application has changed can fail this. */
	if (number - sequencer->next > sequencer->mask || place->op)
		err = -EINVAL;
	else if (number != sequencer->next)
		err = keep(port, place, draft);
	if (cell)
		store_release(cell, err ? event->claim : CELL_FREE);
	if (!err && number == sequencer->next)
		err = write_in_order(port, sequencer, draft);
	pthread_mutex_unlock(&sequencer->lock);
	return err;
}
