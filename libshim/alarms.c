// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "alarms.h"

int muxq_alarms_init(struct muxq_alarms *alarms)
{
	pthread_mutex_init(&alarms->lock, NULL);
	alarms->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	return alarms->fd < 0 ? -errno : 0;
}

/* They are not @intact in a forked child, where the fork may have caught them half changed. */
void muxq_alarms_destroy(struct muxq_alarms *alarms, bool intact)
{
	close(alarms->fd);
	if (intact)
		free(alarms->heap);
}

static void put(struct muxq_alarms *alarms, struct muxq_alarm *alarm,
		uint32_t place)
{
	alarms->heap[place] = alarm;
	alarm->place = place;
}

/* Puts @alarm at @place, or as far up or down from there as it belongs. */
static void settle(struct muxq_alarms *alarms, struct muxq_alarm *alarm,
		   uint32_t place)
{
	struct muxq_alarm **heap = alarms->heap;
	uint32_t child;

	for (; place > 1 && alarm->when < heap[place / 2]->when; place /= 2)
		put(alarms, heap[place / 2], place);
	for (; (child = 2 * place) <= alarms->count; place = child) {
		if (child < alarms->count &&
		    heap[child + 1]->when < heap[child]->when)
			child++;
		if (heap[child]->when >= alarm->when)
			break;
		put(alarms, heap[child], place);
	}
	put(alarms, alarm, place);
}

static void unset(struct muxq_alarms *alarms, struct muxq_alarm *alarm)
{
	struct muxq_alarm *last = alarms->heap[alarms->count--];

	if (last != alarm)
		settle(alarms, last, alarm->place);
	alarm->place = 0;
}

/* A timer that is early does no harm, so it is only ever brought forward. */
static void arm(struct muxq_alarms *alarms)
{
	int64_t when = alarms->heap[1]->when;

	if (alarms->armed && alarms->armed <= when)
		return;
	alarms->armed = when;
	timerfd_settime(alarms->fd, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = muxq_timespec(when) },
			NULL);
}

uint32_t muxq_alarms_ring(struct muxq_alarms *alarms, uint32_t max,
			  void (*ring)(struct muxq_alarm *alarm, void *arg),
			  void *arg)
{
	int64_t now = muxq_now();
	uint32_t count = 0;

	pthread_mutex_lock(&alarms->lock);
	for (; count < max && alarms->count && alarms->heap[1]->when <= now;
	     count++) {
		struct muxq_alarm *alarm = alarms->heap[1];

		unset(alarms, alarm);
		ring(alarm, arg);
	}
	if (alarms->armed <= now)
		alarms->armed = 0;
	if (alarms->count)
		arm(alarms);
	pthread_mutex_unlock(&alarms->lock);
	return count;
}

/* Makes room for one more alarm, so that setting it cannot fail. */
int muxq_alarms_join(struct muxq_alarms *alarms)
{
	struct muxq_alarm **heap;

	pthread_mutex_lock(&alarms->lock);
	heap = alarms->heap;
	if (alarms->users + 1 >= alarms->room) {
		heap = reallocarray(heap, 2 * alarms->room + 64, sizeof(*heap));
		if (heap) {
			alarms->heap = heap;
			alarms->room = 2 * alarms->room + 64;
		}
	}
	alarms->users += !!heap;
	pthread_mutex_unlock(&alarms->lock);
	return heap ? 0 : -ENOMEM;
}

void muxq_alarms_leave(struct muxq_alarms *alarms, struct muxq_alarm *alarm)
{
	pthread_mutex_lock(&alarms->lock);
	if (alarm->place)
		unset(alarms, alarm);
	alarms->users--;
	pthread_mutex_unlock(&alarms->lock);
}

void muxq_alarms_set(struct muxq_alarms *alarms, struct muxq_alarm *alarm,
		     int64_t when, bool later)
{
	pthread_mutex_lock(&alarms->lock);
	if (later || !alarm->place || when < alarm->when) {
		alarm->when = when;
		settle(alarms, alarm, alarm->place ?: ++alarms->count);
		arm(alarms);
	}
	pthread_mutex_unlock(&alarms->lock);
}
