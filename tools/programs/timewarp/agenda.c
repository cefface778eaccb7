// SPDX-License-Identifier: MIT
/* A tournament: the items are the leaves, and node N is the first of 2N and 2N+1. */
#include <stdlib.h>

#include "agenda.h"
#include "phold.h"

void agenda_init(struct agenda *agenda, uint32_t items)
{
	uint32_t i;

	agenda->items = items ?: 1;
	agenda->tree = must_alloc(2 * agenda->items, sizeof(*agenda->tree));
	for (i = 0; i < 2 * agenda->items; i++)
		agenda->tree[i].time = NEVER;
}

void agenda_free(struct agenda *agenda)
{
	free(agenda->tree);
}

static struct agenda_entry earlier(struct agenda_entry a, struct agenda_entry b)
{
	if (a.time != b.time)
		return a.time < b.time ? a : b;
	return a.item < b.item ? a : b;
}

void agenda_set(struct agenda *agenda, uint32_t item, int64_t time)
{
	struct agenda_entry *tree = agenda->tree;
	uint32_t node = agenda->items + item;

	tree[node] = (struct agenda_entry){ time, item };
	for (; node > 1; node /= 2)
		tree[node / 2] = earlier(tree[node], tree[node ^ 1]);
}
