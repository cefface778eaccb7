/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_PERIOD_H
#define _MUXQ_SCHED_GROUPS_PERIOD_H

#include "sched/thread.h"

extern const struct muxq_thread_ops muxq_period_ops;

void muxq_cpus_changed(void);
int muxq_period_init(void);
void muxq_period_exit(void);

#endif /* _MUXQ_SCHED_GROUPS_PERIOD_H */
