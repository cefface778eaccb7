/* SPDX-License-Identifier: MIT */
/*
 * Scheduled queues. A thread joins the queue's team at its first wait that may
 * block. It leaves when it ends, forks, or waits on another such queue, and when
 * the queue is stopped or closed.
 */
#ifndef MUXQ_KERNEL_TEAM_H
#define MUXQ_KERNEL_TEAM_H

#include "queue.h"

int muxq_team_attach(struct muxq *q, const struct muxq_opts *opts);
void muxq_team_detach(struct muxq *q);
void muxq_team_assist(struct muxq *q);

#endif /* MUXQ_KERNEL_TEAM_H */
