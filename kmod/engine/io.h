/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The calls that go to a conn's stream if it has one, and else to its socket. */
#ifndef _MUXQ_IO_H
#define _MUXQ_IO_H

#include <engine/socket.h>

#include "machine.h"

static __always_inline int muxq_send_parts(struct muxq_conn *conn,
					   struct kvec *parts, u32 nr_parts,
					   u32 length,
					   const struct kvec *address)
{
	if (unlikely(conn->stream_ops))
		return conn->stream_ops->send(conn, parts, length);
	return muxq_socket_send(conn, parts, nr_parts, length, address);
}

#endif /* _MUXQ_IO_H */
