/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_SCHEDULER_H
#define _MUXQ_SCHED_GROUPS_SCHEDULER_H

#include "sched/team.h"

extern const struct muxq_scheduler muxq_groups;

#endif /* _MUXQ_SCHED_GROUPS_SCHEDULER_H */
