/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SOURCE_H
#define _MUXQ_SOURCE_H

#include <linux/file.h>
#include <linux/jiffies.h>
#include <linux/net.h>
#include <linux/poll.h>

#include "queue.h"
#include "sockref.h"

/* A source's place on one wait queue. */
struct muxq_wait_entry {
	struct wait_queue_entry wait;
	wait_queue_head_t *head;
};

struct muxq_source {
	struct muxq_wait_entry entry;
	struct muxq_queue *queue;
	u64 *word;
	__poll_t mask;
	__poll_t inexact; /* a wake-up that names one of these needs a poll */
	u32 published; /* jiffies */
	bool unpolled;
	struct muxq_item item;
	atomic_t reserved; /* the item is in a selector or in the backlog */
	int fd; /* only tells duplicates of a file apart */

	/* At most one of these is set. */
	struct socket *socket; /* its inode is held, so it can still close */
	struct file *file;
	/* For a FIFO that is open in both directions. */
	struct muxq_wait_entry *second_entry;
};

/* @handle may be any number. Returns NULL if it is no source's. */
static inline struct muxq_source *muxq_source_find(struct muxq_queue *q,
						   u64 handle)
{
	struct muxq_source *src;

	lockdep_assert(lockdep_is_held(&q->ctl_mutex) ||
		       lockdep_is_held(&q->serve_mutex));
	src = xa_load(&q->sources, lower_32_bits(handle));
	return src && src->item.handle == handle ? src : NULL;
}

/* Returns whether the caller may, and must, queue the source's item. */
static inline bool muxq_source_reserve(struct muxq_source *src)
{
	/* Pairs with muxq_source_unreserve(), also when it fails. */
	return !atomic_xchg(&src->reserved, 1);
}

/* A poll after this sees the cause of each wake-up that failed to reserve. */
static inline void muxq_source_unreserve(struct muxq_source *src)
{
	atomic_xchg(&src->reserved, 0);
}

#define MUXQ_WORD_STATE (MUXQ_WORD_LIVE | MUXQ_WORD_QUEUED | MUXQ_WORD_CLAIMED)

static inline bool muxq_word_idle(u64 word)
{
	return (word & MUXQ_WORD_STATE) == MUXQ_WORD_LIVE;
}

/*
 * Adds @events to a source that needs no new entry, because its word @old is
 * not idle. Returns false if the word has changed. Follows rule C.
 */
static inline bool muxq_merge(struct muxq_source *src, u64 old, __poll_t events)
{
	u64 bits = old & MUXQ_WORD_QUEUED ? (__force u32)events :
					    MUXQ_WORD_RECHECK;

	return !(old & MUXQ_WORD_LIVE) ||
	       try_cmpxchg(src->word, &old, old | bits);
}

/*
 * Changes the word of a source from @old, which is idle, to @new and queued, and writes
 * its entry at @pos. Returns false if the word has changed. The caller is the ring's
 * writer, and has checked for room.
 */
static __always_inline bool muxq_queue_source(struct muxq_ring *ring, u64 pos,
					      struct muxq_source *src, u64 old,
					      u64 new, u64 arrived_ns)
{
	/* Rule C */
	if (unlikely(!try_cmpxchg(src->word, &old, new | MUXQ_WORD_QUEUED)))
		return false;
	WRITE_ONCE(src->published, jiffies);
	muxq_ring_write(ring, pos, src->item.token, src->item.handle, 0,
			arrived_ns);
	return true;
}

/* @then is in jiffies, or 0 for never. */
static inline u64 muxq_ms_since(u32 then)
{
	return then ? jiffies64_to_msecs((u32)jiffies - then) : 0;
}

/* The kernel does not see a claim, so this stands for its age. */
static inline u64 muxq_published_ms_ago(struct muxq_source *src)
{
	return muxq_ms_since(READ_ONCE(src->published));
}

#define MUXQ_READ_EVENTS (EPOLLIN | EPOLLRDNORM)
#define MUXQ_WRITE_EVENTS (EPOLLOUT | EPOLLWRNORM)

/*
 * An event shows all that its source is ready for, and a wake-up names only what is
 * new. So it can be taken at its word only if the mask has one direction, and the
 * last poll @found nothing else. Sockets name EPOLLPRI for any data.
 */
static inline __poll_t muxq_inexact_events(__poll_t mask, __poll_t found)
{
	const __poll_t both = MUXQ_READ_EVENTS | MUXQ_WRITE_EVENTS;

	if (found & ~both ||
	    (mask & MUXQ_READ_EVENTS && mask & MUXQ_WRITE_EVENTS))
		return mask;
	return mask & ~both;
}

/* Returns what a source is ready for, within its mask. A closed socket is not. */
static __always_inline __poll_t muxq_source_poll(struct muxq_source *src)
{
	__poll_t events, mask = READ_ONCE(src->mask);
	struct file *file = src->file;
	poll_table table;

	if (src->socket)
		file = muxq_socket_get(src->socket);
	else if (src->unpolled)
		return mask & EPOLLIN;
	if (!file)
		return 0;

	init_poll_funcptr(&table, NULL);
	table._key = mask;
	events = vfs_poll(file, &table) & mask;

	if (src->socket)
		muxq_socket_put(src->socket, file);
	return events;
}

#endif /* _MUXQ_SOURCE_H */
