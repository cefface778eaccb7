/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The memory that instructions may name: the engines' mapping, and registered. */
#ifndef _MUXQ_REGION_H
#define _MUXQ_REGION_H

#include "host.h"

struct muxq_region {
	u8 *base;
	u64 length;
	refcount_t refs; /* not counted for the mapping */
};

struct muxq_regions {
	struct muxq_region mapping;
	struct muxq_region *table[MUXQ_REGIONS_MAX + 1];
};

void muxq_regions_init(struct muxq_regions *regions, void *mapping, u32 size);
void muxq_regions_clear(struct muxq_regions *regions);
int muxq_region_insert(struct muxq_regions *regions,
		       struct muxq_region *region);
struct muxq_region *muxq_region_remove(struct muxq_regions *regions,
				       unsigned long number);
void muxq_region_put(struct muxq_region *region);

/* Finds the bytes that @shared names. Returns their region, or NULL. */
static __always_inline struct muxq_region *
muxq_read_part(struct muxq_regions *regions, const struct muxq_part *shared,
	       struct kvec *part)
{
	u32 number = READ_ONCE(shared->region);
	u32 length = READ_ONCE(shared->length);
	u64 offset = READ_ONCE(shared->offset);
	struct muxq_region *region = &regions->mapping;

	if (number != MUXQ_REGION_MAPPING) {
		if (number > MUXQ_REGIONS_MAX)
			return NULL;
		number = array_index_nospec(number, MUXQ_REGIONS_MAX + 1);
		/* Pairs with the cmpxchg() in muxq_region_insert(). */
		region = smp_load_acquire(&regions->table[number]);
		if (!region)
			return NULL;
	}
	if (offset > region->length || length > region->length - offset)
		return NULL;

	part->iov_base =
		region->base + array_index_nospec(offset, region->length + 1);
	part->iov_len = length;
	return region;
}

#endif /* _MUXQ_REGION_H */
