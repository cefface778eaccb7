/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SCHED_THREAD_H
#define _MUXQ_SCHED_THREAD_H

#include "worker.h"

/* What the scheduling threads call, under muxq_sched_lock. */
struct muxq_thread_ops {
	void (*period)(void);
	void (*cpus_changed)(void);
};

bool muxq_cpu_open(unsigned int cpu);
void muxq_call_period(unsigned int cpu);
void muxq_adjust(struct muxq_worker *worker);
int muxq_threads_start(const struct muxq_thread_ops *ops);
void muxq_threads_stop(void);

#endif /* _MUXQ_SCHED_THREAD_H */
