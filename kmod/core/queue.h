/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue, and the rules that the rest of the module lives by.
 *
 * Path
 * ====
 *
 * A source's wait queue calls muxq_wakeup(), in selector.c. If the wake-up says
 * enough and there is room, that publishes the event itself: in the source's lane,
 * or in the shared ring if that lane has no worker. If the lane is vacant, lane.h
 * wakes a worker out of muxq_wait(), in wait.c. Claims and releases happen in user
 * space. dispatch.c finds workers for what one lane cannot do alone.
 *
 * Otherwise the source goes to this CPU's selector. A server (a muxer, or a worker
 * that is in the kernel anyway) drains the selectors and the return ring into the
 * backlog, polls each source there, and publishes the ready ones. That is serve.c.
 *
 * A runner that does not come back loses its lane: to runner.c if it blocks, and to
 * patience.c if it stays busy.
 *
 * Locks, outermost first
 * ======================
 *
 *   mmap_lock		so no user memory is touched under the others
 *   ctl_mutex		the sources and their masks; the pages of words
 *   serve_mutex	the backlog; the reading ends of the selectors and of
 *			the return ring
 *   the source's wait queue lock
 *   selector->lock	the writing end of this CPU's selector
 *   lock		flags, the shared ring's tail, active selectors
 *   lane->lock		see lane.h; never two at once
 *   muxer->lock	the queues that wait for that muxer
 *
 * A muxer works for every user, so it never waits for serve_mutex. Nor does a
 * worker that may sleep. Both can walk away from a failed trylock because
 * muxq_unlock() is the only way to drop the mutex, and it finds a server for
 * whatever is left.
 *
 * The shared ring has one writer at a time. While MUXQ_SHARED_UNSERVED is clear,
 * that is the holder of @lock. While it is set, it is the holder of
 * @serve_mutex. Clearing it takes both.
 *
 * Pollers of the queue's fd are woken with no spinlock held, since their callbacks
 * may signal an eventfd that is a source here.
 *
 * Lifetimes
 * =========
 *
 * A source belongs to @sources, and muxq_source_destroy() is its only way out.
 * That leaves the wait queues first, which waits for running callbacks, and
 * then takes serve_mutex, which waits for a server that is polling it. Either
 * mutex keeps a source alive. MUXQ_IOC_REMOVE calls it, and so does
 * muxq_queue_clear() when the mapping goes or the file is released.
 *
 * The queue has one reference for its file, one while a muxer has it, one while its
 * pollers are being woken, and one for each struct muxq_runner.
 * A mapping holds the file, and the file holds the module.
 * An extension that finishes a close later holds the file's reference and the module
 * until then. Unloading waits for the other references.
 */
#ifndef _MUXQ_QUEUE_H
#define _MUXQ_QUEUE_H

#include <linux/cache.h>
#include <linux/kref.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <linux/xarray.h>

#include "returns.h"
#include "ring.h"
#include "threaded.h"

/* Private flags, above the MUXQ_SHARED_* ones. */
#define MUXQ_QUEUE_NO_MUXER BIT(16) /* its owner's CPU time is limited */
#define MUXQ_QUEUE_POLLED BIT(17)
#define MUXQ_QUEUE_STOPPED BIT(18)
#define MUXQ_QUEUE_SHARED_FLAGS GENMASK(15, 0)

/* A source, a posted event or a report, as the selectors and the backlog see it. */
struct muxq_item {
	union {
		struct list_head link; /* in the backlog */
		struct llist_node overflow; /* behind a full selector ring */
	};
	u64 arrived_ns;
	u64 token;
	u64 handle; /* 0 for a posted event; no generation for a report */
};

/* A publisher that is in a wait, and will claim up to @max entries as it leaves. */
struct muxq_claimer {
	struct muxq_lane *lane; /* NULL if it takes shared entries */
	u32 max;
};

#define MUXQ_NO_CLAIMER ((struct muxq_claimer){})

/* dispatch.c starts this timer, and patience.c has its tick. */
struct muxq_patience {
	atomic_t timing; /* whoever sets it starts the timer */
	u32 ns;
	int slow; /* it skips ticks, since no worker sleeps */
	struct hrtimer timer;
	struct muxq_threaded tick;
	unsigned long kicked; /* jiffies */

	/* At the last tick. */
	u64 progress;
	u32 return_head;
	bool waiting; /* there was common work */
};

struct muxq_queue {
	/* Set up once. */
	struct muxq_shared *shared;
	struct muxq_lane *lanes;
	struct muxq_lane *__percpu *lane_of_cpu;
	struct muxq_selector __percpu *selectors;
	struct muxq_stats __percpu *stats;
	struct mm_struct *mm; /* only compared */
	struct muxq_quota *quota;
	struct muxq_extension *extension; /* may be set later */
	kuid_t payer;
	u32 nr_lanes;
	u32 words_offset;
	u32 max_sources;
	u32 max_posts;
	u32 id;

	/* Read for each event, and seldom written. */
	u32 flags; /* under @lock */
	u32 offers_taken; /* no offer up to this count is left */
	struct task_struct *only_worker; /* only compared; see wait.c */
	u32 only_ticket;
	bool several_workers;

	/* Protects the fields below. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	struct muxq_ring ring; /* the shared one */
	struct list_head active; /* selectors with something to drain */
	struct wait_queue_entry *stand_in; /* for workers that sleep elsewhere */

	/* Protects the fields below. */
	struct mutex serve_mutex ____cacheline_aligned_in_smp;
	struct list_head backlog;
	struct muxq_returns returns;
	struct muxq_ring *awaited; /* where the backlog's first item needs room */
	u32 batches;
	u32 nr_posts;
	long nr_reports[2]; /* the extension's notices are counted second */

	/* Protects the fields below. Erasing a source takes both mutexes. */
	struct mutex ctl_mutex;
	struct xarray sources;
	struct xarray word_pages;
	u32 nr_word_pages;
	bool retired; /* charged as memory, and no longer as a queue */

	struct muxq_patience patience ____cacheline_aligned_in_smp;
	atomic_t sleepers ____cacheline_aligned_in_smp;

	wait_queue_head_t pollers;
	struct llist_node poll_link; /* on a CPU's list in poll.c */
	atomic_t poll_pending; /* whoever sets it may use poll_link */
	struct list_head muxer_link; /* under that muxer's lock */
	atomic_t muxer_pending; /* whoever sets it may use muxer_link */
	atomic_t nr_vmas;
	struct kref ref;
	struct pid *owner; /* set up once */
};

static __always_inline void muxq_count(struct muxq_queue *q,
				       enum muxq_stat stat, long n)
{
	muxq_stats_add(q->stats, stat, n);
}

/* Rule I: has runners check for work outside their lanes. This is a full barrier. */
static inline void muxq_announce(struct muxq_queue *q)
{
	atomic64_inc_return((atomic64_t *)&q->shared->news);
}

/* Rule E: a lane's list, the pollers and a stand-in each count as one. */
static inline void muxq_count_sleepers(struct muxq_queue *q, int n)
{
	atomic_add(n, &q->sleepers);
	atomic_add(n, (atomic_t *)&q->shared->sleepers);
}

/* Sets the flags in @set and clears those in @clear, here and for workers. */
static inline void muxq_change_flags(struct muxq_queue *q, u32 set, u32 clear)
{
	u32 old = q->flags, flags = (old & ~clear) | set;

	lockdep_assert_held(&q->lock);
	if (flags == old)
		return;
	WRITE_ONCE(q->flags, flags);
	/* Rule F: pairs with the library's load of the flags. */
	smp_store_release(&q->shared->flags, flags & MUXQ_QUEUE_SHARED_FLAGS);
	if (flags & ~old)
		muxq_announce(q);
}

static inline bool muxq_stopped(struct muxq_queue *q)
{
	return READ_ONCE(q->flags) & MUXQ_QUEUE_STOPPED;
}

static inline bool muxq_timer_running(struct muxq_queue *q)
{
	return atomic_read(&q->patience.timing);
}

static inline bool muxq_unserved(struct muxq_queue *q)
{
	return READ_ONCE(q->flags) & MUXQ_SHARED_UNSERVED ||
	       muxq_returns_pending(&q->returns);
}

/* With one of these, only a server publishes. Nothing overtakes a full backlog. */
#define MUXQ_NOT_DIRECT (MUXQ_SHARED_FULL | MUXQ_SHARED_ALWAYS)

/* Whether the holder of the spinlock may add @count entries to the shared ring. */
static inline bool muxq_may_share(struct muxq_queue *q, u32 count)
{
	lockdep_assert_held(&q->lock);
	return !(q->flags & MUXQ_NOT_DIRECT) && !muxq_unserved(q) &&
	       muxq_ring_room(&q->ring) >= count;
}

#endif /* _MUXQ_QUEUE_H */
