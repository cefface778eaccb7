/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How long a conn waits for its peer. Each clock runs only while the peer is what
 * it waits for, and starts again when the peer gets on. The alarm is set lazily:
 * it may come for a deadline that has since moved, and then is set again.
 */
#ifndef _MUXQ_DEADLINE_H
#define _MUXQ_DEADLINE_H

#include "conn.h"

void muxq_deadlines_init(struct muxq_deadlines *deadlines,
			 const struct muxq_attach *args);
void muxq_send_deadline_restart(struct muxq_conn *conn);
void muxq_deadlines_check(struct muxq_conn *conn, bool drained);

#endif /* _MUXQ_DEADLINE_H */
