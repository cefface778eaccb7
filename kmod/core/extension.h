/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How a part that the core knows nothing of joins a queue. It can borrow
 * workers, with muxq_call_worker(). With muxq_publish_reports() it puts reports in the
 * event rings: entries that have no ownership word, and a number below 2^32 in place of
 * a handle.
 */
#ifndef _MUXQ_EXTENSION_H
#define _MUXQ_EXTENSION_H

#include "queue.h"

#define MUXQ_MAX_NOTICES 4096

struct muxq_extension_ops {
	/*
	 * Called by a waiting worker with no lock held. With @all it must do all
	 * the work that was there before.
	 */
	void (*run)(struct muxq_extension *extension,
		    struct muxq_claimer claimer, bool all);
	/*
	 * Adds what it knows of a source that has no file. Called by any process,
	 * with no lock held. Returns 0 or -EINTR.
	 */
	int (*describe)(struct muxq_extension *extension,
			struct muxq_source_info *info);
	/*
	 * Whether it has work that counts on a worker's next wait. Called in any context,
	 * and only before the queue's stop has finished. It must not wake anything.
	 */
	bool (*has_deferred)(struct muxq_extension *extension);
	/* The queue has been stopped. */
	void (*stop)(struct muxq_extension *extension);
	/* Its mapping has gone. This may come more than once, under mmap_lock. */
	void (*clear)(struct muxq_extension *extension);
	/* The owner closes an fd. Waits briefly for what a clear has begun. */
	void (*settle)(struct muxq_extension *extension);
	/* Its file has gone. Ends, now or later, with muxq_queue_finish(). */
	void (*close)(struct muxq_extension *extension);
};

struct muxq_extension {
	const struct muxq_extension_ops *ops;
	/*
	 * The one kind of report that a process can cause any number of. Only
	 * MUXQ_MAX_NOTICES of them wait, so that they crowd out no other.
	 */
	u32 notice;
};

/*
 * Reports that must be claimed in their order. They stay with one ring until all
 * that are there have been claimed. It starts zeroed, and lasts as long as the queue.
 */
struct muxq_outlet {
	struct muxq_lane *lane; /* NULL for the shared ring */
	u64 end; /* the position after the last */
	atomic_t in_backlog; /* while not 0, the server writes the two above */
};

/* Returns 0, and then the queue owns @extension, or -EBUSY. */
static inline int muxq_extend(struct muxq_queue *q,
			      struct muxq_extension *extension)
{
	return cmpxchg(&q->extension, NULL, extension) ? -EBUSY : 0;
}

static inline struct muxq_extension *muxq_extension_of(struct muxq_queue *q)
{
	/* Pairs with the cmpxchg() in muxq_extend(). */
	return smp_load_acquire(&q->extension);
}

static inline bool muxq_has_deferred(struct muxq_queue *q)
{
	struct muxq_extension *extension = muxq_extension_of(q);

	return extension && !muxq_stopped(q) &&
	       extension->ops->has_deferred(extension);
}

#endif /* _MUXQ_EXTENSION_H */
