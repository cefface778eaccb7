// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of regions. It has no lock: each change is one exchange. */
#include "region.h"

/**
 * muxq_regions_init() - make a table with no registered region
 * @regions: zeroed
 * @mapping: the engines' mapping
 * @size: its length
 */
void muxq_regions_init(struct muxq_regions *regions, void *mapping, u32 size)
{
	regions->mapping.base = mapping;
	regions->mapping.length = size;
}

/**
 * muxq_regions_clear() - drop every registered region
 * @regions: a table that nobody uses
 */
void muxq_regions_clear(struct muxq_regions *regions)
{
	u32 i;

	for (i = 1; i <= MUXQ_REGIONS_MAX; i++)
		muxq_region_put(regions->table[i]);
}

/**
 * muxq_region_put() - drop a reference, in process context
 * @region: a registered region or NULL
 */
void muxq_region_put(struct muxq_region *region)
{
	if (region && refcount_dec_and_test(&region->refs))
		muxq_region_free(region);
}

/**
 * muxq_region_insert() - let instructions name a region
 * @regions: the table
 * @region: has its base and length; freed on failure
 *
 * Return: its number or -ENOSPC.
 */
int muxq_region_insert(struct muxq_regions *regions, struct muxq_region *region)
{
	int i;

	refcount_set(&region->refs, 1);
	for (i = 1; i <= MUXQ_REGIONS_MAX; i++)
		if (!READ_ONCE(regions->table[i]) &&
		    !cmpxchg(&regions->table[i], NULL, region))
			return i;
	muxq_region_put(region);
	return -ENOSPC;
}

/**
 * muxq_region_remove() - take a region out of the table
 * @regions: the table
 * @number: any number
 *
 * Return: the region, with the table's reference, or NULL.
 */
struct muxq_region *muxq_region_remove(struct muxq_regions *regions,
				       unsigned long number)
{
	if (number > MUXQ_REGIONS_MAX)
		return NULL;
	number = array_index_nospec(number, MUXQ_REGIONS_MAX + 1);
	return xchg(&regions->table[number], NULL);
}
