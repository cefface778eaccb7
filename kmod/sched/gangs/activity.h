/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GANGS_ACTIVITY_H
#define _MUXQ_SCHED_GANGS_ACTIVITY_H

#include "sched/job.h"

void muxq_activity_start(struct muxq_job *job);
void muxq_activity_exit(void);

#endif /* _MUXQ_SCHED_GANGS_ACTIVITY_H */
