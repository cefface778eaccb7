/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_ARGS_H
#define _MUXQ_SCHED_ARGS_H

#include <linux/cpumask.h>

#include "muxq_sched_abi.h"

#define MUXQ_CLOCK_FLAGS (MUXQ_CLOCK_SYNCHRONISED | MUXQ_CLOCK_UNSYNCHRONISED)

bool muxq_name_valid(const char *name);
int muxq_cpus_from_user(struct cpumask *cpus, u64 address, u32 size);

#endif /* _MUXQ_SCHED_ARGS_H */
