/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Datagrams with their addresses. A reply leaves from the one that was asked. */
#ifndef _MUXQ_DATAGRAM_H
#define _MUXQ_DATAGRAM_H

#include "conn.h"

int muxq_datagram_receive(struct muxq_conn *conn, struct kvec *buffer,
			  struct muxq_sender *sender, bool *lost_files);
int muxq_datagram_send(struct muxq_conn *conn, struct kvec *parts, u32 nr_parts,
		       u32 length, const struct kvec *address);

#endif /* _MUXQ_DATAGRAM_H */
