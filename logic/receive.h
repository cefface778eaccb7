/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A conn's turn at receiving: messages into the pool, or bytes into a scatter. */
#ifndef _MUXQ_RECEIVE_H
#define _MUXQ_RECEIVE_H

#include "transfer.h"

bool muxq_receive_plainly(struct muxq_conn *conn, bool *dry);
bool muxq_receive_steps(struct muxq_conn *conn, bool dry);
int muxq_op_receive(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_reframe(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_drain(struct muxq_conn *conn, struct muxq_order *order);

#endif /* _MUXQ_RECEIVE_H */
