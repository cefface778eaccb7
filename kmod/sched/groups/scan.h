/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_SCAN_H
#define _MUXQ_SCHED_GROUPS_SCAN_H

#include "sched/job.h"

void muxq_census_release(struct muxq_job *job);
void muxq_census_init(void);
void muxq_census_exit(void);

#endif /* _MUXQ_SCHED_GROUPS_SCAN_H */
