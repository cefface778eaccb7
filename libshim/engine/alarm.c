// SPDX-License-Identifier: MIT
/* The conns' alarms on the epoll backend. */
#include "host.h"

static struct muxq_alarms *alarms_of(struct muxq_conn *conn)
{
	return &muxq_host_of(conn->engine)->alarms;
}

void muxq_conn_ring(struct muxq_alarm *alarm, void *unused)
{
	muxq_conn_schedule(container_of(alarm, struct muxq_conn, alarm));
}

int muxq_alarm_init(struct muxq_conn *conn)
{
	return muxq_alarms_join(alarms_of(conn));
}

/* A long may have too few bits for the whole time, but not for a difference. */
void muxq_alarm_set(struct muxq_conn *conn, unsigned long when)
{
	int64_t ms = muxq_now() / 1000000;

	ms += (long)(when - (unsigned long)ms);
	muxq_alarms_set(alarms_of(conn), &conn->alarm, ms * 1000000, false);
}

void muxq_alarm_destroy(struct muxq_conn *conn)
{
	muxq_alarms_leave(alarms_of(conn), &conn->alarm);
}
