/* SPDX-License-Identifier: MIT */
/*
 * A stream of bytes over a reliable RDMA connection, for server and client.
 *
 * Each SEND starts with a big-endian 32-bit count of credits, and the rest is
 * data. A message with data takes a credit, which comes back once the receiver
 * has read it. Each side starts with STREAM_WINDOW. A message with no data
 * takes none, but returns at least half the window, so at most two are under
 * way. A receive is therefore always posted.
 */
#ifndef KV_STREAM_H
#define KV_STREAM_H

#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <sys/uio.h>

#define STREAM_WINDOW 8
#define STREAM_BUFFERS (STREAM_WINDOW + 2)
#define STREAM_MESSAGE 8192

struct stream {
	struct rdma_cm_id *id;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	char *buffers; /* those to receive into, then those to send from */
	bool broken;

	unsigned int credits, credits_owed;
	uint64_t sends_posted, sends_done;

	/* Messages with data that has not all been read. */
	struct {
		unsigned int index, offset, length;
	} inbox[STREAM_WINDOW];
	unsigned int inbox_head, inbox_tail;
};

/* Gives @id a queue pair. Call stream_destroy() even if this returns false. */
bool stream_create(struct stream *stream, struct rdma_cm_id *id);
void stream_destroy(struct stream *stream);

/* Pass on every completion of the stream's CQ. */
void stream_complete(struct stream *stream, const struct ibv_wc *wc);

/* These return a count, -EAGAIN or -ECONNRESET. */
ssize_t stream_read(void *stream, void *data, size_t length);
ssize_t stream_write(void *stream, const struct iovec *iov, int count);

#endif
