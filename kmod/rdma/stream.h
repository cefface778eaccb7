/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_STREAM_H
#define _MUXQ_RDMA_STREAM_H

#include "rdma.h"

int muxq_stream_attach(struct muxq_conn *conn, struct file *file);
struct file *muxq_stream_file(struct muxq_conn *conn);
void muxq_stream_connect(struct file *file);

#endif /* _MUXQ_RDMA_STREAM_H */
