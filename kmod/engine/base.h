/* SPDX-License-Identifier: GPL-2.0-only */
/* What logic/ takes from the kernel. libshim/engine has its twin. */
#ifndef _MUXQ_BASE_H
#define _MUXQ_BASE_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/err.h>
#include <linux/in.h>
#include <linux/ipv6.h>
#include <linux/jiffies.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/log2.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/socket.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/uio.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "core/queue.h"
#include "muxq_engine_abi.h"

#define MUXQ_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

struct muxq_socket {
	struct socket *sock; /* its inode is held, so it can still close */
	struct wait_queue_entry wait;
	int fd; /* only for listings, and also for a stream that is no socket */
};

struct muxq_alarm {
	struct timer_list timer;
};

static inline unsigned long muxq_clock(void)
{
	return jiffies;
}

static inline unsigned long muxq_ticks(u32 ms)
{
	return msecs_to_jiffies(ms);
}

/* Who takes an engine's turns. */
struct muxq_thread {
	wait_queue_head_t wait; /* for the donated thread */
	atomic_t donated;
	bool burst; /* a hint: the last stream to call a worker did not come alone */
	struct work_struct call; /* calls a worker at the end of a burst */
	struct muxq_claimer
		claimer; /* the holder of the mutex, during its turn */
	struct muxq_queue *queue;
	struct muxq_outlet *outlet;
	u32 spin_ns;
	/* For the usual calls, since clearing one costs as much as all the rest. */
	struct msghdr in, out;
};

#endif /* _MUXQ_BASE_H */
