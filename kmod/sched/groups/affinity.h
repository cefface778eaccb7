/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_AFFINITY_H
#define _MUXQ_SCHED_GROUPS_AFFINITY_H

#include "table.h"

void muxq_read_affinity(struct muxq_worker *worker);
void muxq_team_refresh(struct muxq_team *team);
void muxq_leave_to_job(struct muxq_worker *worker);
void muxq_worker_seen_in_job(struct task_struct *task);

#endif /* _MUXQ_SCHED_GROUPS_AFFINITY_H */
