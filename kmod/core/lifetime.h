/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_LIFETIME_H
#define _MUXQ_LIFETIME_H

#include "queue.h"

struct muxq_queue *muxq_queue_create(struct muxq_setup *setup,
				     const struct cred *opener);
int muxq_queue_mmap(struct muxq_queue *q, struct vm_area_struct *vma);
void muxq_queue_close(struct muxq_queue *q);
void muxq_queue_finish(struct muxq_queue *q);
void muxq_queue_put(struct muxq_queue *q);

#endif /* _MUXQ_LIFETIME_H */
