/* SPDX-License-Identifier: MIT */
/*
 * MUXQ_FILE. The engine keeps the send in its place, and reports whenever the socket has
 * room. The worker that claims that calls sendfile(). If that waits for the disk, it is
 * one more worker that has blocked, and the engine goes on.
 */
#ifndef MUXQ_ENGINE_FILE_H
#define MUXQ_ENGINE_FILE_H

#include "port.h"

int muxq_file_begin(struct muxq *q, struct muxq_link *link,
		    struct muxq_draft *draft, const struct iovec *part);
void muxq_file_end(struct muxq *q, muxq_source source, uint64_t operand);
void muxq_file_write(struct muxq_port *port, struct muxq_link *link,
		     uint64_t operand);
void muxq_files_free(struct muxq_link *link);

#endif /* MUXQ_ENGINE_FILE_H */
