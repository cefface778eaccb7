/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_WAIT_H
#define _MUXQ_SCHED_WAIT_H

#include "muxq_abi.h"
#include "team.h"

int muxq_stand_in_wake(struct wait_queue_entry *wait, unsigned int mode,
		       int sync, void *key);
int muxq_worker_wait(struct muxq_worker *worker, const struct muxq_sleep *args);

#endif /* _MUXQ_SCHED_WAIT_H */
