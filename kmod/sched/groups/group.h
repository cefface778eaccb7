/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_GROUP_H
#define _MUXQ_SCHED_GROUPS_GROUP_H

#include "muxq_sched_abi.h"

int muxq_set_cores(const struct muxq_cores_config *config);
int muxq_set_group(const struct muxq_group_config *config);
void muxq_trackers_exit(void);
void muxq_groups_exit(void);

#endif /* _MUXQ_SCHED_GROUPS_GROUP_H */
