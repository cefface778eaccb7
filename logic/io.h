/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The calls that go to a conn's stream if it has one, and else to its socket. */
#ifndef _MUXQ_IO_H
#define _MUXQ_IO_H

#include <engine/socket.h>

#include "datagram.h"

static __always_inline int muxq_io_send(struct muxq_conn *conn,
					struct kvec *parts, u32 nr_parts,
					u32 length, const struct kvec *address)
{
	if (unlikely(conn->stream_ops))
		return conn->stream_ops->send(conn, parts, length);
	if (unlikely(address))
		return muxq_datagram_send(conn, parts, nr_parts, length,
					  address);
	return muxq_socket_send(conn, parts, nr_parts, length);
}

static inline int muxq_io_receive(struct muxq_conn *conn, struct kvec *parts,
				  u32 nr_parts, u32 length, bool *drained,
				  bool *lost_files)
{
	if (conn->stream_ops)
		return conn->stream_ops->receive(conn, parts, drained);
	return muxq_socket_receive(conn, parts, nr_parts, length, drained,
				   lost_files);
}

static inline int muxq_io_ended(struct muxq_conn *conn)
{
	return conn->stream_ops ? conn->stream_ops->ended(conn) :
				  muxq_socket_ended(conn);
}

static inline void muxq_io_reset(struct muxq_conn *conn)
{
	if (conn->stream_ops)
		conn->stream_ops->reset(conn);
	else if (conn->medium == MUXQ_MEDIUM_TCP)
		muxq_socket_reset(conn);
}

#endif /* _MUXQ_IO_H */
