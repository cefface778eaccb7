/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_SCAN_H
#define _MUXQ_SCHED_GROUPS_SCAN_H

#include "sched/job.h"

void muxq_scan_release(struct muxq_job *job);
void muxq_scan_init(void);
void muxq_scan_exit(void);

#endif /* _MUXQ_SCHED_GROUPS_SCAN_H */
