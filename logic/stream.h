/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A stream of bytes that is no socket. */
#ifndef _MUXQ_STREAM_H
#define _MUXQ_STREAM_H

#include "host.h"

/*
 * They are called with the engine locked, never wait for the peer, and see to it
 * that the conn gets a visit after -EAGAIN.
 */
struct muxq_stream_ops {
	/* At the start and at the end of each visit. */
	void (*poll)(struct muxq_conn *conn);
	void (*flush)(struct muxq_conn *conn);
	/* These three return a count or a negative errno. @drained is as for a socket. */
	int (*receive)(struct muxq_conn *conn, const struct kvec *part,
		       bool *drained);
	int (*send)(struct muxq_conn *conn, const struct kvec *parts,
		    u32 length);
	int (*lend)(struct muxq_conn *conn, struct muxq_transfer *transfer);
	/* The three calls of a visit in one, for a conn on the fast path. */
	int (*visit)(struct muxq_conn *conn, const struct kvec *part,
		     bool *drained);
	/* As muxq_socket_ended(). */
	int (*ended)(struct muxq_conn *conn);
	/* Returns -EAGAIN while the stream still has what was lent. */
	int (*outcome)(struct muxq_conn *conn, u64 ticket);
	/* Nothing more is sent. Returns whether the conn may go. */
	bool (*end)(struct muxq_conn *conn);
	/* Starts to give back what was lent. */
	void (*reset)(struct muxq_conn *conn);
	/* Fills in the inode, the kind and the addresses. */
	void (*describe)(struct muxq_conn *conn, struct muxq_source_info *info);
	/* Waits for the device, unless the end operation has said that it may go. */
	void (*detach)(struct muxq_conn *conn);
};

#endif /* _MUXQ_STREAM_H */
