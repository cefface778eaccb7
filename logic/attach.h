/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Making and unmaking a conn. */
#ifndef _MUXQ_ATTACH_H
#define _MUXQ_ATTACH_H

#include "conn.h"

int muxq_conn_attach(struct muxq_machine *machine,
		     const struct muxq_attach *args);
void muxq_conn_detach(struct muxq_conn *conn);

#endif /* _MUXQ_ATTACH_H */
