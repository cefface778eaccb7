// SPDX-License-Identifier: MIT
/* The conns' alarms on the epoll backend. */
#include <sys/timerfd.h>
#include <unistd.h>

#include "host.h"

int muxq_alarms_init(struct muxq_alarms *alarms)
{
	pthread_mutex_init(&alarms->lock, NULL);
	alarms->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	return alarms->fd < 0 ? -errno : 0;
}

void muxq_alarms_destroy(struct muxq_alarms *alarms, bool intact)
{
	close(alarms->fd);
	if (intact)
		free(alarms->heap);
}

static void put(struct muxq_alarms *alarms, struct muxq_conn *conn, u32 place)
{
	alarms->heap[place] = conn;
	conn->alarm.place = place;
}

static bool before(const struct muxq_conn *a, const struct muxq_conn *b)
{
	return time_before(a->alarm.when, b->alarm.when);
}

/* Puts @conn at @place, or as far up or down from there as it belongs. */
static void settle(struct muxq_alarms *alarms, struct muxq_conn *conn,
		   u32 place)
{
	struct muxq_conn **heap = alarms->heap;
	u32 child;

	for (; place > 1 && before(conn, heap[place / 2]); place /= 2)
		put(alarms, heap[place / 2], place);
	for (; (child = 2 * place) <= alarms->count; place = child) {
		if (child < alarms->count &&
		    before(heap[child + 1], heap[child]))
			child++;
		if (!before(heap[child], conn))
			break;
		put(alarms, heap[child], place);
	}
	put(alarms, conn, place);
}

static void unset(struct muxq_alarms *alarms, struct muxq_conn *conn)
{
	struct muxq_conn *last = alarms->heap[alarms->count--];

	if (last != conn)
		settle(alarms, last, conn->alarm.place);
	conn->alarm.place = 0;
}

/* A timer that is early does no harm, so it is only ever brought forward. */
static void arm(struct muxq_alarms *alarms)
{
	unsigned long when = alarms->heap[1]->alarm.when;
	struct itimerspec time = {};

	if (alarms->armed && !time_before(when, alarms->armed))
		return;
	alarms->armed = when;
	time.it_value =
		muxq_timespec(max((long)(when - muxq_clock()) * 1000000LL, 1));
	timerfd_settime(alarms->fd, 0, &time, NULL);
}

/* The timer has expired. */
void muxq_alarms_ring(struct muxq_alarms *alarms)
{
	unsigned long now = muxq_clock();

	pthread_mutex_lock(&alarms->lock);
	while (alarms->count &&
	       !time_before(now, alarms->heap[1]->alarm.when)) {
		struct muxq_conn *conn = alarms->heap[1];

		unset(alarms, conn);
		muxq_conn_schedule(conn);
	}
	alarms->armed = 0;
	if (alarms->count)
		arm(alarms);
	pthread_mutex_unlock(&alarms->lock);
}

int muxq_alarm_init(struct muxq_conn *conn)
{
	struct muxq_alarms *alarms = &muxq_host_of(conn->engine)->alarms;
	struct muxq_conn **heap;

	pthread_mutex_lock(&alarms->lock);
	heap = alarms->heap;
	if (alarms->conns + 1 >= alarms->room) {
		heap = reallocarray(heap, 2 * alarms->room + 64, sizeof(*heap));
		if (heap) {
			alarms->heap = heap;
			alarms->room = 2 * alarms->room + 64;
		}
	}
	alarms->conns += !!heap;
	pthread_mutex_unlock(&alarms->lock);
	return heap ? 0 : -ENOMEM;
}

void muxq_alarm_set(struct muxq_conn *conn, unsigned long when)
{
	struct muxq_alarms *alarms = &muxq_host_of(conn->engine)->alarms;
	struct muxq_alarm *alarm = &conn->alarm;

	pthread_mutex_lock(&alarms->lock);
	if (!alarm->place || time_before(when, alarm->when)) {
		alarm->when = when;
		settle(alarms, conn, alarm->place ?: ++alarms->count);
		arm(alarms);
	}
	pthread_mutex_unlock(&alarms->lock);
}

void muxq_alarm_destroy(struct muxq_conn *conn)
{
	struct muxq_alarms *alarms = &muxq_host_of(conn->engine)->alarms;

	pthread_mutex_lock(&alarms->lock);
	if (conn->alarm.place)
		unset(alarms, conn);
	alarms->conns--;
	pthread_mutex_unlock(&alarms->lock);
}
