// SPDX-License-Identifier: GPL-2.0-only
/* A conn's alarm is a timer of the wheel, which may come an eighth late. */
#include "logic/conn.h"

static void muxq_alarm_ring(struct timer_list *timer)
{
	muxq_conn_schedule(container_of(timer, struct muxq_conn, alarm.timer));
}

int muxq_alarm_init(struct muxq_conn *conn)
{
	timer_setup(&conn->alarm.timer, muxq_alarm_ring, 0);
	return 0;
}

void muxq_alarm_set(struct muxq_conn *conn, unsigned long when)
{
	timer_reduce(&conn->alarm.timer, when);
}

void muxq_alarm_destroy(struct muxq_conn *conn)
{
	timer_delete_sync(&conn->alarm.timer);
}
