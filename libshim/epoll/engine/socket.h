/* SPDX-License-Identifier: MIT */
/* The twin of kmod/engine/socket.h. */
#ifndef MUXQ_SOCKET_H
#define MUXQ_SOCKET_H

#include "logic/conn.h"

int muxq_watch_fd(int epoll_fd, int fd, uint32_t events, uint64_t data);
int muxq_socket_receive(struct muxq_conn *conn, struct kvec *parts,
			u32 nr_parts, u32 length, bool *drained,
			bool *lost_files);
int muxq_socket_send(struct muxq_conn *conn, struct kvec *parts, u32 nr_parts,
		     u32 length);

#endif /* MUXQ_SOCKET_H */
