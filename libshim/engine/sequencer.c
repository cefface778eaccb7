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

static int keep(struct muxq_draft *place, const struct muxq_draft *draft)
{
	struct muxq_part *parts = NULL;
	char *copies;

	if (draft->nr_parts) {
		parts = malloc(draft->nr_parts * sizeof(*parts) +
			       draft->uncopied);
		if (!parts)
			return -ENOMEM;
	}
	*place = *draft;
	place->parts = parts;

	copies = (char *)&parts[draft->nr_parts];
	for (uint32_t i = 0; i < draft->nr_parts; i++) {
		parts[i] = draft->parts[i];
		if (parts[i].region != REGION_UNCOPIED)
			continue;
		memcpy(copies, (void *)(uintptr_t)parts[i].offset,
		       parts[i].length);
		parts[i].offset = (uintptr_t)copies;
		copies += parts[i].length;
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
		free(place->parts);
		*place = (struct muxq_draft){};
	}
	return err;
}

/* Writes the instruction that finishes message @number, when its turn comes. */
int muxq_sequence(struct muxq_port *port, struct muxq_sequencer *sequencer,
		  uint32_t number, const struct muxq_draft *draft)
{
	struct muxq_draft *place = &sequencer->places[number & sequencer->mask];
	int err;

	pthread_mutex_lock(&sequencer->lock);
	if (number - sequencer->next > sequencer->mask || place->op)
		err = -EALREADY;
	else if (number == sequencer->next)
		err = write_in_order(port, sequencer, draft);
	else
		err = keep(place, draft);
	pthread_mutex_unlock(&sequencer->lock);
	return err;
}
