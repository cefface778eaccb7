/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A machine, and the parts of it that pool.c and budget.c write. */
#ifndef _MUXQ_MACHINE_TYPES_H
#define _MUXQ_MACHINE_TYPES_H

#include "region.h"

/* There is one for each buffer. A block is known by that of its first. */
struct muxq_block {
	atomic_t refs;
	u32 count; /* of buffers */
	u32 index;
	u64 owner; /* the handle of the source that it was taken for */
	struct muxq_block *first;
};

struct muxq_pool {
	u8 *base;
	struct muxq_block *blocks;
	unsigned long *used; /* changed only by atomic operations */
	u32 nr_buffers;
	u32 shift;
	bool wanted; /* a line is not empty */

	/* Protects the lines, the requests in them, and @wanted. */
	spinlock_t lock;
	struct list_head lines[2]; /* for single buffers, and for runs */
};

struct muxq_budget {
	struct list_head holders;
	u64 held, limit;
	bool grown; /* it may have an excess */
};

struct muxq_machine {
	struct muxq_engine **engines;
	u32 nr_engines;
	u32 nr_leaves; /* for each engine */
	u32 pool_offset;
	struct muxq_pool pool;
	/* The sum of the conns' windows, which bounds the reports in flight. */
	atomic_long_t windows;
	struct muxq_regions regions;
};

#endif /* _MUXQ_MACHINE_TYPES_H */
