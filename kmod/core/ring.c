// SPDX-License-Identifier: GPL-2.0-only
/* The parts of the rings that are off the path of most events. */
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "ring.h"

static u32 muxq_nr_samples(struct muxq_queue *q)
{
	return DIV_ROUND_UP(q->ring_entries, MUXQ_SAMPLE_PERIOD);
}

/**
 * muxq_ring_init() - make both rings empty
 * @q: a new queue with a mapping
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_ring_init(struct muxq_queue *q)
{
	u32 pos;

	for (pos = 0; pos < q->ring_entries; pos++)
		q->returns[pos] = pos;
	q->return_slot = q->returns;
	q->samples =
		kcalloc(muxq_nr_samples(q), sizeof(u64), GFP_KERNEL_ACCOUNT);
	return q->samples ? 0 : -ENOMEM;
}

static void muxq_count_delay(struct muxq_queue *q, u64 ns)
{
	unsigned int bucket = ns ? fls64((ns - 1) / NSEC_PER_USEC) : 0;

	bucket = min_t(unsigned int, bucket, MUXQ_DELAY_BUCKETS - 1);
	muxq_count(q, MUXQ_STAT_DELAYS + bucket, 1);
	muxq_count(q, MUXQ_STAT_DELAY_NS, ns);
	muxq_count(q, MUXQ_STAT_DELAY_SAMPLES, 1);
}

/*
 * Only the worker knows when it claimed an entry. Its word is taken for any
 * time between the arrival and now, which is a delay that it could have caused
 * in earnest. So a process cannot feed nonsense into the machine's totals.
 */
static void muxq_harvest_one(struct muxq_queue *q, u32 sample, u64 now)
{
	struct muxq_entry *entry = &q->events[sample * MUXQ_SAMPLE_PERIOD];
	u64 claimed = READ_ONCE(entry->claimed_ns) - q->clock_offset;
	u64 arrived = READ_ONCE(q->samples[sample]);

	if (!arrived || claimed < arrived || claimed > now ||
	    !try_cmpxchg(&q->samples[sample], &arrived, 0))
		return;
	muxq_count_delay(q, claimed - arrived);
}

/**
 * muxq_ring_sample() - start timing a position, and count the one it replaces
 * @q: the queue, whose ring the caller writes
 * @pos: a multiple of MUXQ_SAMPLE_PERIOD
 * @arrived_ns: when the event arrived, or 0 for now
 */
void muxq_ring_sample(struct muxq_queue *q, u64 pos, u64 arrived_ns)
{
	u32 sample = (pos & (q->ring_entries - 1)) / MUXQ_SAMPLE_PERIOD;
	u64 now = ktime_get_ns();

	muxq_harvest_one(q, sample, now);
	WRITE_ONCE(q->events[sample * MUXQ_SAMPLE_PERIOD].claimed_ns, 0);
	WRITE_ONCE(q->samples[sample], arrived_ns ?: now);
}

/**
 * muxq_ring_harvest() - count every timed position that has been claimed
 * @q: the queue
 */
void muxq_ring_harvest(struct muxq_queue *q)
{
	u64 now = ktime_get_ns();
	u32 sample;

	for (sample = 0; sample < muxq_nr_samples(q); sample++)
		muxq_harvest_one(q, sample, now);
}

/**
 * muxq_returns_take() - read the next slot of the return ring
 * @q: the queue, with MUXQ_SHARED_UNSERVED set
 *
 * Return: what the process claims is a handle, or 0 if the ring is empty.
 */
u64 muxq_returns_take(struct muxq_queue *q)
{
	u64 *slot = q->return_slot;
	u32 pos = q->return_head;
	u64 handle;

	lockdep_assert_held(&q->serve_mutex);

	/* Rule D: pairs with the compare-and-swap that filled the slot. */
	handle = smp_load_acquire(slot);
	if (!(handle >> MUXQ_GENERATION_SHIFT))
		return 0;

	/* Rule F: pairs with the library's load, which then sees UNSERVED. */
	smp_store_release(slot, (u32)(pos + q->ring_entries));
	q->return_head = ++pos;
	WRITE_ONCE(q->return_slot, &q->returns[pos & (q->ring_entries - 1)]);
	/* Rule D: pairs with the library's load of return_head. */
	smp_store_release(&q->shared->return_head, pos);
	return handle;
}
