/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The end of a conn's input, and the wait until its socket may be closed. */
#ifndef _MUXQ_CLOSING_H
#define _MUXQ_CLOSING_H

#include "conn.h"

void muxq_closing_begin(struct muxq_conn *conn);
void muxq_closing_detach(struct muxq_conn *conn);
bool muxq_closing_step(struct muxq_conn *conn, int *error);

#endif /* _MUXQ_CLOSING_H */
