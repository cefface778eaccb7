/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the engine does with a message in place of a worker. */
#ifndef _MUXQ_OFFLOAD_H
#define _MUXQ_OFFLOAD_H

#include "transfer.h"

bool muxq_offload_message(struct muxq_conn *conn, struct muxq_block *block,
			  struct kvec message, int *error);
u32 muxq_offload_window(const struct muxq_conn *conn);
void muxq_offload_free(struct muxq_conn *conn);
int muxq_op_offload(struct muxq_conn *conn, struct muxq_order *order);
void muxq_mail_run(struct muxq_engine *engine);
void muxq_mail_drop(struct muxq_engine *engine);

#endif /* _MUXQ_OFFLOAD_H */
