/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What ties a conn to those that send its messages on. They may belong to other
 * engines, so all of it is under the table_lock of the conn's own.
 *
 * A forward is a send that names another message than the one it answers. While
 * a conn's forwards all go to one target, it is read no faster than that takes
 * them. Once they go to several, none of those may hold up the others, and each
 * has only its max_unsent.
 */
#ifndef _MUXQ_FORWARD_H
#define _MUXQ_FORWARD_H

#include "conn.h"

u32 muxq_forward_begin(struct muxq_conn *target, u64 origin, u32 waiting,
		       bool notify);
void muxq_forward_end(struct muxq_conn *target, u64 origin, u32 counted);
void muxq_forward_reported(struct muxq_conn *target, u64 origin);
void muxq_relay_count(struct muxq_machine *machine, u64 origin, int relayed,
		      int pacing);
bool muxq_relay_is_under_way(struct muxq_conn *conn);
bool muxq_forward_is_behind(const struct muxq_conn *conn);
bool muxq_forward_holds_back(struct muxq_conn *conn, u32 window);

#endif /* _MUXQ_FORWARD_H */
