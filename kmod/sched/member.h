/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_MEMBER_H
#define _MUXQ_SCHED_MEMBER_H

#include "team.h"

int muxq_team_create(struct file *file, struct muxq_queue *q,
		     const struct muxq_team_setup *setup,
		     const struct muxq_scheduler *scheduler, const char *name);

#endif /* _MUXQ_SCHED_MEMBER_H */
