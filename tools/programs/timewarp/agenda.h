/* SPDX-License-Identifier: MIT */
/* A time for each of a fixed set of items, and which of them is first. */
#ifndef TIMEWARP_AGENDA_H
#define TIMEWARP_AGENDA_H

#include <stdint.h>

struct agenda_entry {
	int64_t time;
	uint32_t item;
};

struct agenda {
	struct agenda_entry *tree;
	uint32_t items;
};

/* Every time starts as NEVER. */
void agenda_init(struct agenda *agenda, uint32_t items);
void agenda_free(struct agenda *agenda);
void agenda_set(struct agenda *agenda, uint32_t item, int64_t time);

static inline int64_t agenda_time(const struct agenda *agenda, uint32_t item)
{
	return agenda->tree[agenda->items + item].time;
}

/* Of equal times, the lowest item wins. */
static inline struct agenda_entry agenda_first(const struct agenda *agenda)
{
	return agenda->tree[1];
}

#endif
