/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _MUXQ_SCHED_GANGS_RANK_H
#define _MUXQ_SCHED_GANGS_RANK_H

#ifdef __KERNEL__
#include <linux/types.h>
#endif

u64 muxq_name_hash(const char *name);
u64 muxq_gang_rank(u64 name_hash, u32 own_slot, u64 slot_number, u32 slots);

#endif /* _MUXQ_SCHED_GANGS_RANK_H */
