/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gangs. The clock alone says whose slot it is, so machines switch together.
 *
 * The workers of a stopped gang are given no permission to run. A job is
 * frozen. muxq_sched_lock protects all of this.
 *
 * A gang is in the table from its making until it is removed, which its teams
 * prevent. Others may hold its kobject for longer, and then find it stopped.
 */
#ifndef _MUXQ_SCHED_GANGS_SLOTS_H
#define _MUXQ_SCHED_GANGS_SLOTS_H

#include <linux/kobject.h>

#include "sched/team.h"
#include "switch.h"

struct muxq_gang {
	struct kobject kobj; /* has the name, and frees the gang */
	struct list_head link; /* in the table, the first in line first */
	struct list_head teams;
	u32 nr_teams, nr_queues;
	kuid_t owner;
	bool transient;
	u32 slot;
	u64 name_hash, rank;

	enum muxq_gang_state state; /* read without the lock */
	bool busy; /* so its workers may nap; read without the lock */
	bool had_work; /* it has had work since the last check */
	u64 checked_at; /* when a job last caused a check */
	u64 starts, saved;
	u64 run_ns, running_since;
	unsigned long cpus[];
};

struct muxq_slots {
	struct list_head gangs;
	u32 nr_gangs;
	u32 count, length_us;
	u64 switches, switch_ns, longest_switch_ns, clock_steps;
	bool synchronised; /* as last reported */
};

extern struct muxq_slots muxq_slots;

u64 muxq_check_interval(void);
void muxq_slots_changed(void);
void muxq_gang_meet_demand(struct muxq_team *team);
void muxq_gang_has_work(struct muxq_gang *gang);
void muxq_gang_may_be_idle(struct muxq_gang *gang);
void muxq_grace_start(void);
u64 muxq_gang_run_time(const struct muxq_gang *gang);
void muxq_switch_obeyed(bool *pending);
void muxq_slots_init(void);
void muxq_slots_exit(void);

#endif /* _MUXQ_SCHED_GANGS_SLOTS_H */
