/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GANGS_SYSFS_H
#define _MUXQ_SCHED_GANGS_SYSFS_H

#include "slots.h"

int muxq_gang_publish(struct muxq_gang *gang, const char *name);
int muxq_gangs_sysfs_init(void);
void muxq_gangs_sysfs_exit(void);

#endif /* _MUXQ_SCHED_GANGS_SYSFS_H */
