/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RUNNER_H
#define _MUXQ_RUNNER_H

#include "lane.h"

struct muxq_runner;

#ifdef CONFIG_PREEMPT_NOTIFIERS

struct muxq_runner *muxq_runner_enter(struct muxq_queue *q, u32 *ticket);
void muxq_runner_exit(struct muxq_runner *runner, struct muxq_lane *lane,
		      u32 ticket);
void muxq_runners_init(void);
void muxq_runners_exit(void);

#else /* Patience alone serves. */

static inline struct muxq_runner *muxq_runner_enter(struct muxq_queue *q,
						    u32 *ticket)
{
	return NULL;
}

static inline void muxq_runner_exit(struct muxq_runner *runner,
				    struct muxq_lane *lane, u32 ticket)
{
}

static inline void muxq_runners_init(void)
{
}

static inline void muxq_runners_exit(void)
{
}

#endif

#endif /* _MUXQ_RUNNER_H */
