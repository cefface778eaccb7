/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_FOLLOW_H
#define _MUXQ_SCHED_FOLLOW_H

#include "team.h"

int muxq_follow(struct file *file, const struct muxq_follow *args,
		const struct muxq_scheduler *scheduler, const char *name);
void muxq_sweep(void);

#endif /* _MUXQ_SCHED_FOLLOW_H */
