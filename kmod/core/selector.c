// SPDX-License-Identifier: GPL-2.0-only
/* Where events arrive: the wait-queue callback, and the per-CPU rings. */
#include <linux/jiffies.h>
#include <linux/poll.h>
#include <linux/timekeeping.h>

#include "dispatch.h"
#include "selector.h"

#define MUXQ_EVENTS_PER_CLOCK 16

/**
 * muxq_selectors_create() - give a queue a selector on each CPU
 * @q: a new queue
 *
 * Return: 0 or -ENOMEM.
 */
int muxq_selectors_create(struct muxq_queue *q)
{
	int cpu;

	q->selectors = alloc_percpu_gfp(struct muxq_selector,
					GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!q->selectors)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		local_lock_init(&per_cpu_ptr(q->selectors, cpu)->lock);
	return 0;
}

/* Only the first event of a batch writes anything that the queue shares. */
static noinline void muxq_select(struct muxq_source *src, u64 word, int sync)
{
	struct muxq_queue *q = src->queue;
	struct muxq_lane *lane;
	struct muxq_selector *sel;
	u32 used;

	if (!muxq_source_reserve(src)) {
		muxq_count(q, MUXQ_STAT_MERGED, 1);
		return;
	}
	/* Until its poll, so that the next wake-up does not split the event. */
	WRITE_ONCE(src->inexact, ~(__poll_t)0);
	muxq_count(q, MUXQ_STAT_SELECTED, 1);
	muxq_count(q, MUXQ_STAT_DEPTH, 1);
	trace_muxq_select(q, src->item.handle);

	/* Interrupts are off, or on PREEMPT_RT their handlers are threads. */
	local_lock(&q->selectors->lock);
	sel = this_cpu_ptr(q->selectors);

	/* Reading the clock is much of the cost here, so events in a burst share a time. */
	if (!READ_ONCE(sel->active) || sel->clock_jiffies != (u32)jiffies ||
	    ++sel->clock_uses == MUXQ_EVENTS_PER_CLOCK) {
		sel->clock_ns = ktime_get_ns();
		sel->clock_jiffies = jiffies;
		sel->clock_uses = 0;
	}
	WRITE_ONCE(src->item.arrived_ns, sel->clock_ns);

	/* Pairs with the release of head in muxq_selector_drain(). */
	used = sel->tail - smp_load_acquire(&sel->head);
	/* Once it has overflowed, the ring would let later items overtake. */
	if (used == MUXQ_SELECTOR_ENTRIES || !llist_empty(&sel->overflow)) {
		llist_add(&src->item.overflow, &sel->overflow);
		muxq_count(q, MUXQ_STAT_OVERFLOWS, 1);
	} else {
		sel->ring[sel->tail % MUXQ_SELECTOR_ENTRIES] = &src->item;
		/* Pairs with the acquire of tail in muxq_selector_drain(). */
		smp_store_release(&sel->tail, sel->tail + 1);
	}

	/*
	 * Pairs with the barrier in muxq_selector_drain(): it sees the item,
	 * or this sees that the selector is no longer active.
	 */
	smp_mb();
	lane = muxq_choose_lane(q, muxq_lane_of_word(q, word));
	/* The branch orders the writes to sel->link after the drain's release. */
	if (!READ_ONCE(sel->active)) {
		spin_lock(&q->lock);
		WRITE_ONCE(sel->active, true);
		list_add_tail(&sel->link, &q->active);
		muxq_change_flags(q, MUXQ_SHARED_UNSERVED, 0);
		if (!(q->flags & MUXQ_SHARED_FULL))
			muxq_find_server(q, lane, sync);
		spin_unlock(&q->lock);
	} else if (lane && !(READ_ONCE(q->flags) & MUXQ_NOT_DIRECT)) {
		/* The server that was found for the first may be a busy runner. */
		muxq_lane_wake(lane, sync);
	}
	local_unlock(&q->selectors->lock);
}

/* Whether a wake-up that names @events can be published with no poll. */
static bool muxq_is_exact(const struct muxq_source *src, __poll_t events)
{
	return events && !(events & READ_ONCE(src->inexact));
}

static noinline void muxq_merge_or_select(struct muxq_source *src, u64 word,
					  __poll_t events, int sync)
{
	if (!muxq_word_idle(word) &&
	    (!(word & MUXQ_WORD_QUEUED) || muxq_is_exact(src, events)) &&
	    muxq_merge(src, word, events))
		muxq_count(src->queue, MUXQ_STAT_MERGED, 1);
	else
		muxq_select(src, word, sync);
}

/* A busy lock means that CPUs are competing, and then a batch is cheaper. */
static noinline void muxq_publish_shared(struct muxq_source *src, u64 word,
					 __poll_t events, int sync)
{
	struct muxq_queue *q = src->queue;
	bool queued = false;

	if (spin_trylock(&q->lock)) {
		queued = muxq_may_share(q, 1) &&
			 muxq_queue_source(&q->ring, q->ring.tail, src, word,
					   word | (__force u32)events, 0);
		if (queued)
			muxq_shared_commit(q, 1, 0);
		spin_unlock(&q->lock);
	}
	if (queued)
		muxq_count(q, MUXQ_STAT_BY_CALLBACK, 1);
	else
		muxq_select(src, word, sync);
}

/* Publishes an event for which a worker may have to be found. */
static noinline void muxq_publish_and_wake(struct muxq_source *src, u64 word,
					   __poll_t events, int sync,
					   struct muxq_lane *last)
{
	struct muxq_queue *q = src->queue;
	struct muxq_lane *lane = muxq_choose_lane(q, last);
	enum muxq_lane_need need;

	if (unlikely(!lane))
		return muxq_publish_shared(src, word, events, sync);

	spin_lock(&lane->lock);
	if (unlikely(!muxq_queue_in_lane(lane, src, word, events, 0))) {
		spin_unlock(&lane->lock);
		return muxq_publish_shared(src, word, events, sync);
	}
	muxq_count(q, MUXQ_STAT_BY_CALLBACK, 1);
	/* The hint says that this CPU is about to be free. */
	need = muxq_lane_commit(lane, 1, 0,
				lane == muxq_lane_here(q) ? sync : 0);
	spin_unlock(&lane->lock);
	if (need)
		muxq_finish_commit(lane, need);
}

/**
 * muxq_wakeup() - the callback on a source's wait queue
 * @wait: the source's entry
 * @mode: unused
 * @sync: the waker's hint to the scheduler
 * @key: the events, or 0 for "anything may have changed"
 *
 * Context: any, with the wait queue locked by spin_lock_irqsave().
 * Return: 0, so that exclusive waiters on the same file are woken too.
 */
int muxq_wakeup(struct wait_queue_entry *wait, unsigned int mode, int sync,
		void *key)
{
	struct muxq_source *src = wait->private;
	__poll_t events = key_to_poll(key) & READ_ONCE(src->mask);
	struct muxq_queue *q = src->queue;
	struct muxq_lane *lane;
	u64 word, pos;

	if (unlikely(!events) && key)
		return 0;
	trace_muxq_arrive(q, src->item.handle, events);

	word = READ_ONCE(*src->word);
	if (unlikely(!muxq_word_idle(word) || !muxq_is_exact(src, events) ||
		     READ_ONCE(q->flags) & MUXQ_NOT_DIRECT)) {
		muxq_merge_or_select(src, word, events, sync);
		return 0;
	}

	lane = muxq_lane_of_word(q, word);
	/* Most often the lane's runner is keeping up, and the entry is all that it takes. */
	if (likely(lane && READ_ONCE(lane->limit)) &&
	    !(muxq_lane_is_held_up(lane) && lane != muxq_lane_here(q))) {
		spin_lock(&lane->lock);
		pos = lane->ring.tail;
		if (likely(pos < lane->limit &&
			   muxq_queue_source(&lane->ring, pos, src, word,
					     word | (__force u32)events, 0))) {
			muxq_ring_commit(&lane->ring, pos + 1);
			spin_unlock(&lane->lock);
			muxq_count(q, MUXQ_STAT_BY_CALLBACK, 1);
			return 0;
		}
		spin_unlock(&lane->lock);
	}
	muxq_publish_and_wake(src, word, events, sync, lane);
	return 0;
}

/**
 * muxq_selector_drain() - move a selector's items to the back of the backlog
 * @q: the queue
 * @sel: an active selector, which the caller has taken off its list
 */
void muxq_selector_drain(struct muxq_queue *q, struct muxq_selector *sel)
{
	struct muxq_item *item, *next;
	struct llist_node *overflow;
	struct list_head *last;
	u32 pos, tail, count;

	lockdep_assert_held(&q->serve_mutex);

	/* Hands sel->link back: pairs with the test in muxq_select(). */
	smp_store_release(&sel->active, false);
	/* Pairs with the barrier in muxq_select(). */
	smp_mb();

	/*
	 * Pairs with llist_add() in muxq_select(). The ring gets nothing behind
	 * an overflow, so the tail below then covers all that is older.
	 */
	overflow = smp_load_acquire(&sel->overflow.first);
	/* Pairs with the release of tail in muxq_select(). */
	tail = smp_load_acquire(&sel->tail);
	count = tail - sel->head;
	for (pos = sel->head; pos != tail; pos++) {
		item = sel->ring[pos % MUXQ_SELECTOR_ENTRIES];
		list_add_tail(&item->link, &q->backlog);
	}
	/* Pairs with the acquire of head in muxq_select(). */
	smp_store_release(&sel->head, tail);

	/* An overflow that started since then waits for the next drain. */
	if (overflow)
		overflow = llist_del_all(&sel->overflow);
	/* The newest comes first, so each goes ahead of the one before it. */
	last = q->backlog.prev;
	llist_for_each_entry_safe(item, next, overflow, overflow) {
		list_add(&item->link, last);
		if (++count % MUXQ_SELECTOR_ENTRIES == 0)
			cond_resched();
	}
	trace_muxq_drain(q, count);
}
