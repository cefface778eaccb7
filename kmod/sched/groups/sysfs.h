/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_SYSFS_H
#define _MUXQ_SCHED_GROUPS_SYSFS_H

#include "table.h"

int muxq_group_publish(struct muxq_group *group, const char *name);
int muxq_groups_sysfs_init(void);
void muxq_groups_sysfs_exit(void);

#endif /* _MUXQ_SCHED_GROUPS_SYSFS_H */
