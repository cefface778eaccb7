/* SPDX-License-Identifier: GPL-2.0-only */
/* What /dev/muxq calls. */
#ifndef _MUXQ_ENGINE_IOCTL_H
#define _MUXQ_ENGINE_IOCTL_H

struct muxq_queue;
struct vm_area_struct;

long muxq_engine_ioctl(struct muxq_queue *q, unsigned int cmd,
		       unsigned long arg);
int muxq_engine_mmap(struct muxq_queue *q, struct vm_area_struct *vma);

#endif /* _MUXQ_ENGINE_IOCTL_H */
