/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GANGS_GANG_H
#define _MUXQ_SCHED_GANGS_GANG_H

#include "sched/team.h"

extern const struct muxq_scheduler muxq_gangs;

int muxq_set_slots(const struct muxq_slots_config *config);
int muxq_set_gang(const struct muxq_gang_config *config);
void muxq_note_clock(u32 flags);
void muxq_gangs_exit(void);

#endif /* _MUXQ_SCHED_GANGS_GANG_H */
