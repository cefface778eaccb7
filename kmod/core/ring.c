// SPDX-License-Identifier: GPL-2.0-only
/* Timing a sample of a ring's entries, from their arrival to their claim. */
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "ring.h"

static u32 muxq_nr_samples(const struct muxq_ring *ring)
{
	return ring->mask / MUXQ_SAMPLE_PERIOD + 1;
}

/**
 * muxq_ring_init() - make an empty ring
 * @ring: the ring
 * @layout: where it lies in the mapping, and what it has of its queue
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_ring_init(struct muxq_ring *ring, const struct muxq_ring *layout)
{
	*ring = *layout;
	ring->samples =
		kcalloc(muxq_nr_samples(ring), sizeof(u64), GFP_KERNEL_ACCOUNT);
	return ring->samples ? 0 : -ENOMEM;
}

/**
 * muxq_ring_destroy() - undo muxq_ring_init()
 * @ring: the ring, which may still be zeroed
 */
void muxq_ring_destroy(struct muxq_ring *ring)
{
	kfree(ring->samples);
}

/*
 * Only the worker knows when it claimed an entry. Its word is taken for any
 * time between the arrival and now, which is a delay that it could have caused
 * in earnest. So a process cannot feed nonsense into the machine's totals.
 */
static void muxq_harvest_one(struct muxq_ring *ring, u32 sample, u64 now)
{
	struct muxq_entry *entry = &ring->entries[sample * MUXQ_SAMPLE_PERIOD];
	u64 claimed = READ_ONCE(entry->claimed_ns) - ring->clock_offset;
	u64 arrived = READ_ONCE(ring->samples[sample]);
	u64 ns = claimed - arrived;
	unsigned int bucket;

	if (!arrived || claimed < arrived || claimed > now ||
	    !try_cmpxchg(&ring->samples[sample], &arrived, 0))
		return;

	bucket = ns ? fls64((ns - 1) / NSEC_PER_USEC) : 0;
	bucket = min_t(unsigned int, bucket, MUXQ_DELAY_BUCKETS - 1);
	muxq_stats_add(ring->stats, MUXQ_STAT_DELAYS + bucket, 1);
	muxq_stats_add(ring->stats, MUXQ_STAT_DELAY_NS, ns);
	muxq_stats_add(ring->stats, MUXQ_STAT_DELAY_SAMPLES, 1);
}

/**
 * muxq_ring_sample() - start timing a position, and count the one it replaces
 * @ring: a ring that the caller writes
 * @pos: a multiple of MUXQ_SAMPLE_PERIOD
 * @arrived_ns: when the event arrived, or 0 for now
 */
void muxq_ring_sample(struct muxq_ring *ring, u64 pos, u64 arrived_ns)
{
	u32 sample = (pos & ring->mask) / MUXQ_SAMPLE_PERIOD;
	u64 now = ktime_get_ns();

	muxq_harvest_one(ring, sample, now);
	WRITE_ONCE(ring->entries[sample * MUXQ_SAMPLE_PERIOD].claimed_ns, 0);
	WRITE_ONCE(ring->samples[sample], arrived_ns ?: now);
}

/**
 * muxq_ring_harvest() - count every timed position that has been claimed
 * @ring: the ring
 */
void muxq_ring_harvest(struct muxq_ring *ring)
{
	u64 now = ktime_get_ns();
	u32 sample;

	for (sample = 0; sample < muxq_nr_samples(ring); sample++)
		muxq_harvest_one(ring, sample, now);
}
