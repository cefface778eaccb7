/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Sending. Only the first of a conn's sends is ever under way, so none is mixed
 * with another.
 */
#ifndef _MUXQ_SEND_H
#define _MUXQ_SEND_H

#include "transfer.h"

/* A visit sends no more than this. */
#define MUXQ_SEND_BYTES (256 << 10)

void muxq_send_continue(struct muxq_conn *conn);
void muxq_send_cancel(struct muxq_conn *conn);
void muxq_send_abandon(struct muxq_conn *conn, int error);
void muxq_send_refuse(struct muxq_conn *conn, int error);
int muxq_send_later(struct muxq_conn *conn, struct muxq_order *order,
		    int result);
int muxq_op_send(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_send_to(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_remote(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_wrote(struct muxq_conn *conn, struct muxq_order *order);

static inline bool muxq_can_send_now(const struct muxq_output *output)
{
	return !output->sending && !output->error;
}

#endif /* _MUXQ_SEND_H */
