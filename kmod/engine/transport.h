/* SPDX-License-Identifier: GPL-2.0-only */
/* How another module gives the engine streams that are not sockets. */
#ifndef _MUXQ_TRANSPORT_H
#define _MUXQ_TRANSPORT_H

#include "core/quota.h"
#include "logic/conn.h"
#include "logic/transfer.h"

struct file;

/*
 * There can be one. A conn holds its file, and so its module. What may wait for a
 * device is called with no engine locked, so the conn may have gone by then.
 */
struct muxq_transport {
	const struct file_operations *fops;

	/* With the engine locked. This sets the conn's stream and stream_ops. */
	int (*attach)(struct muxq_conn *conn, struct file *file);
	struct file *(*get_file)(struct muxq_conn *conn);

	/* Without. This follows each attach, in the same thread. */
	void (*start)(struct file *file);
	int (*grant)(struct file *file, struct muxq_region *region,
		     const struct kvec *memory, struct muxq_grant *args);
	int (*revoke)(struct file *file, u32 key);
};

/* muxq.ko defines these, so that all limits are parameters of one module. */
extern struct muxq_resource muxq_user_endpoints, muxq_user_grants;

int muxq_transport_register(const struct muxq_transport *transport);
void muxq_transport_unregister(void);
int muxq_transport_attach(struct muxq_conn *conn, struct file *file);

struct file *muxq_stream_get_file(struct muxq_engine *engine, u64 handle);
void muxq_stream_start(struct file *file);
void muxq_stream_wake(struct muxq_conn *conn);
struct muxq_queue *muxq_stream_queue(struct muxq_conn *conn);
void muxq_stream_put_region(struct muxq_region *region);

int muxq_stream_grant(struct muxq_engine *engine, struct muxq_grant *grant);
int muxq_stream_revoke(struct muxq_engine *engine, struct muxq_grant *grant);

#endif /* _MUXQ_TRANSPORT_H */
