/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_TRACK_H
#define _MUXQ_SCHED_GROUPS_TRACK_H

#include "muxq_sched_abi.h"

int muxq_track_group(const struct muxq_group_config *config);
void muxq_trackers_exit(void);

#endif /* _MUXQ_SCHED_GROUPS_TRACK_H */
