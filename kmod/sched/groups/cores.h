/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_CORES_H
#define _MUXQ_SCHED_GROUPS_CORES_H

#include "table.h"

void muxq_note_demand(struct muxq_team *team);
void muxq_give_up(struct muxq_worker *worker, enum muxq_state state);
void muxq_take_away(unsigned int cpu);
void muxq_end_naps(void);
void muxq_set_job_demand(struct muxq_team *team, u32 demand);
void muxq_set_job_cpus(struct muxq_team *team, const struct cpumask *cpus);
void muxq_invite_guest(struct muxq_team *team);
void muxq_settle_stray(struct muxq_worker *worker);
bool muxq_hand_over(unsigned int cpu, struct muxq_group *group);
void muxq_offer(int cpu, struct muxq_group *first);
void muxq_meet_demand(struct muxq_team *team);

#endif /* _MUXQ_SCHED_GROUPS_CORES_H */
