/* SPDX-License-Identifier: MIT */
/*
 * The concurrency limit: a semaphore with a permit for each claim. A sem_t will
 * not do, being a cancellation point that SA_RESTART restarts.
 */
#ifndef MUXQ_PERMITS_H
#define MUXQ_PERMITS_H

#include "util.h"

struct muxq_permits {
	uint32_t count; /* a futex */
	uint32_t waiters;
};

int muxq_permit_wait(struct muxq_permits *permits,
		     struct muxq_timeout *timeout);
unsigned int muxq_permits_take(struct muxq_permits *permits, unsigned int max);
void muxq_permits_give(struct muxq_permits *permits, unsigned int count);
void muxq_permits_stop(struct muxq_permits *permits);

#endif /* MUXQ_PERMITS_H */
