/* SPDX-License-Identifier: MIT */
/* The backend for machines without the module. */
#ifndef MUXQ_EPOLL_BACKEND_H
#define MUXQ_EPOLL_BACKEND_H

#include "queue.h"

extern const struct muxq_backend_ops muxq_epoll_backend;

int muxq_epoll_nest(struct muxq *q, int fd);
void muxq_epoll_report(struct muxq *q, const struct muxq_entry *reports,
		       unsigned int count);

#endif /* MUXQ_EPOLL_BACKEND_H */
