/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_GROUPS_CONFINE_H
#define _MUXQ_SCHED_GROUPS_CONFINE_H

#include <linux/types.h>

void muxq_confine(bool releasing);

#endif /* _MUXQ_SCHED_GROUPS_CONFINE_H */
