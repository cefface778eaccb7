/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue, and the rules that the rest of the module lives by.
 *
 * Path
 * ====
 *
 * A source's wait queue calls muxq_wakeup(). With nothing queued ahead, that
 * publishes the event itself. Otherwise it pushes the source to this CPU's
 * selector. A server (a muxer, or a worker that is in the kernel anyway) drains
 * the selectors and the return ring into the backlog, polls each source there,
 * and publishes the ready ones. Claims and releases happen in user space.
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
 *   lock		flags, tail, idle workers, active selectors
 *   muxer->lock	the queues that wait for that muxer
 *
 * A muxer works for every user, so it never waits for serve_mutex. Nor does a
 * worker that may sleep. Both can walk away from a failed trylock because
 * muxq_unlock() is the only way to drop the mutex, and it finds a server for
 * whatever is left.
 *
 * The event ring has one writer at a time. While MUXQ_SHARED_UNSERVED is clear,
 * that is the holder of @lock. While it is set, it is the holder of
 * @serve_mutex. Clearing it takes both.
 *
 * Pollers of the queue's fd are woken only from process context, with no
 * spinlock held. Their callbacks may signal an eventfd that is a source here.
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
 * The queue has one reference for its file, and one while a muxer has it. A
 * mapping holds the file, and the file holds the module. An extension that
 * finishes a close later holds the file's reference and the module until then.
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

#include "muxq_abi.h"

/* Private flags, above the MUXQ_SHARED_* ones. */
#define MUXQ_QUEUE_ALWAYS BIT(16)
#define MUXQ_QUEUE_POLLED BIT(17)
#define MUXQ_QUEUE_STOPPED BIT(18)
#define MUXQ_QUEUE_SHARED_FLAGS GENMASK(15, 0)

struct muxq_extension;
struct seq_file;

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

struct muxq_queue {
	/* Set up once. */
	struct muxq_shared *shared;
	struct muxq_entry *events;
	u64 *returns;
	u64 *samples; /* arrival times of the timed positions */
	struct muxq_selector __percpu *selectors;
	struct mm_struct *mm; /* only compared */
	struct muxq_quota *quota;
	struct muxq_extension *extension; /* may be set later */
	s64 clock_offset; /* of the owner's time namespace */
	kuid_t payer;
	u32 ring_entries;
	u32 words_offset;
	u32 max_sources;
	u32 max_posts;
	u32 id;

	/* Protects the fields below. A direct event touches only this line. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	u32 flags;
	u64 tail;
	struct list_head idle; /* the most recently idle worker first */
	struct list_head active; /* selectors with something to drain */
	u64 head_seen; /* belongs to the event ring's writer */
	u64 *return_slot; /* at return_head, and written with it */

	/* Protects the fields below. */
	struct mutex serve_mutex ____cacheline_aligned_in_smp;
	struct list_head backlog;
	u32 nr_posts;
	long nr_reports[2]; /* the extension's notices are counted second */
	u32 return_head;

	/* Protects the fields below. Erasing a source takes both mutexes. */
	struct mutex ctl_mutex;
	struct xarray sources;
	struct xarray word_pages;
	u32 nr_word_pages;
	bool retired; /* charged as memory, and no longer as a queue */

	wait_queue_head_t pollers;
	struct list_head muxer_link; /* under that muxer's lock */
	atomic_t muxer_pending; /* whoever sets it may use muxer_link */
	atomic_t nr_vmas;
	struct kref ref;
	struct pid *owner; /* set up once, and only shown */
};

/* Sets the flags in @set and clears those in @clear, here and for workers. */
static inline void muxq_change_flags(struct muxq_queue *q, u32 set, u32 clear)
{
	u32 flags = (q->flags & ~clear) | set;

	lockdep_assert_held(&q->lock);
	if (flags == q->flags)
		return;
	WRITE_ONCE(q->flags, flags);
	/* Rule F: pairs with the library's load of the flags. */
	smp_store_release(&q->shared->flags, flags & MUXQ_QUEUE_SHARED_FLAGS);
}

struct muxq_queue *muxq_queue_create(struct muxq_setup *setup,
				     const struct cred *opener);
void muxq_queue_clear(struct muxq_queue *q);
void muxq_queue_retire(struct muxq_queue *q);
void muxq_queue_settle(struct muxq_queue *q);
void muxq_queue_close(struct muxq_queue *q);
void muxq_queue_finish(struct muxq_queue *q);
void muxq_queue_put(struct muxq_queue *q);
void muxq_queue_show(struct muxq_queue *q, struct seq_file *m);

#endif /* _MUXQ_QUEUE_H */
