/* SPDX-License-Identifier: MIT */
/* The twin of kmod/engine/socket.h. */
#ifndef MUXQ_SOCKET_H
#define MUXQ_SOCKET_H

#include "engine/machine.h"

int muxq_socket_receive(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length, bool *dry);
int muxq_socket_send(struct muxq_conn *conn, struct kvec *parts, u32 nr_parts,
		     u32 length, const struct kvec *address);

#endif /* MUXQ_SOCKET_H */
