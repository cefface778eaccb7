/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_BILLING_H
#define _MUXQ_SCHED_GROUPS_BILLING_H

#include "table.h"

void muxq_bill_change(struct muxq_group *group, u32 cores, u32 entitlement);
void muxq_bill_use(struct muxq_group *group, u64 ns, u32 cores);
u64 muxq_bill_worker(struct muxq_worker *worker);
void muxq_bill_stray(struct muxq_worker *worker);
void muxq_bill_resize(u32 usable);
u32 muxq_total_entitlement(void);
bool muxq_any_borrowed(void);

#endif /* _MUXQ_SCHED_GROUPS_BILLING_H */
