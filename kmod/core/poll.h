/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_POLL_H
#define _MUXQ_POLL_H

#include <linux/poll.h>

#include "muxer.h"

void muxq_wake_pollers(struct muxq_queue *q);
void muxq_poll_init(void);
void muxq_poll_exit(void);

static inline void muxq_tell_pollers(struct muxq_queue *q)
{
	u32 flags = READ_ONCE(q->flags);

	/* A stop wakes them itself, and may be followed by an unload. */
	if (unlikely(flags & MUXQ_QUEUE_POLLED) &&
	    !(flags & MUXQ_QUEUE_STOPPED))
		muxq_wake_pollers(q);
}

/* For unserved work that no worker is known to be on its way to. */
static inline void muxq_call_muxer_or_pollers(struct muxq_queue *q)
{
	if (READ_ONCE(q->flags) & MUXQ_QUEUE_NO_MUXER)
		muxq_tell_pollers(q);
	else
		muxq_muxer_call(q);
}

#endif /* _MUXQ_POLL_H */
