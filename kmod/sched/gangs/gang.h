/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GANGS_GANG_H
#define _MUXQ_SCHED_GANGS_GANG_H

#include "slots.h"

int muxq_set_slots(const struct muxq_slots_config *config);
int muxq_set_gang(const struct muxq_gang_config *config);
void muxq_note_clock(u32 flags);
int muxq_gang_check_owner(const char *name);
int muxq_gang_enter(struct muxq_team *team, const char *name);
void muxq_gang_leave(struct muxq_team *team);
void muxq_gangs_exit(void);

#endif /* _MUXQ_SCHED_GANGS_GANG_H */
