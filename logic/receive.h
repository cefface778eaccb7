/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Receiving: messages into the pool, or bytes into a scatter. */
#ifndef _MUXQ_RECEIVE_H
#define _MUXQ_RECEIVE_H

#include "transfer.h"

bool muxq_receive_fast(struct muxq_conn *conn, bool *drained);
bool muxq_receive_steps(struct muxq_conn *conn, bool drained);
int muxq_op_receive(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_reframe(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_drain(struct muxq_conn *conn, struct muxq_order *order);

#endif /* _MUXQ_RECEIVE_H */
