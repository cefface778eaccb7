/* SPDX-License-Identifier: MIT */
/* Any number of alarms in a heap, and one timerfd for the first. */
#ifndef MUXQ_ALARMS_H
#define MUXQ_ALARMS_H

#include "util.h"

/* It starts zeroed, and is then under the lock of its alarms. */
struct muxq_alarm {
	int64_t when; /* as muxq_now() */
	uint32_t place; /* in the heap, from 1; or 0 if it is not set */
};

struct muxq_alarms {
	int fd; /* has an edge whenever an alarm is due, and need not be read */
	pthread_mutex_t lock; /* protects the rest */
	struct muxq_alarm **heap;
	uint32_t count;
	uint32_t users, room; /* there is a place for each alarm, set or not */
	int64_t armed; /* when the timerfd expires, or 0 */
};

int muxq_alarms_init(struct muxq_alarms *alarms);
void muxq_alarms_destroy(struct muxq_alarms *alarms, bool intact);
int muxq_alarms_join(struct muxq_alarms *alarms);
void muxq_alarms_leave(struct muxq_alarms *alarms, struct muxq_alarm *alarm);
/* An alarm that is set stays as it is, unless @when is earlier or @later is set. */
void muxq_alarms_set(struct muxq_alarms *alarms, struct muxq_alarm *alarm,
		     int64_t when, bool later);
/* Unsets up to @max that are due, in order, and calls @ring for each with the lock held. */
uint32_t muxq_alarms_ring(struct muxq_alarms *alarms, uint32_t max,
			  void (*ring)(struct muxq_alarm *alarm, void *arg),
			  void *arg);

#endif /* MUXQ_ALARMS_H */
