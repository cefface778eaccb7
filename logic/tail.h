/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What may follow the parts of a send: a file, and the end of the stream. */
#ifndef _MUXQ_TAIL_H
#define _MUXQ_TAIL_H

#include "transfer.h"

#define MUXQ_TAIL_FLAGS (MUXQ_INSTRUCTION_FILE | MUXQ_INSTRUCTION_LAST)

int muxq_tail_send(struct muxq_conn *conn, struct muxq_transfer *transfer);
int muxq_tail_wrote(struct muxq_conn *conn, u64 operand);
int muxq_tail_shut(struct muxq_conn *conn);

#endif /* _MUXQ_TAIL_H */
