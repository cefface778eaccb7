/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the module calls. team.h has the rules. */
#ifndef _MUXQ_SCHED_MODULE_H
#define _MUXQ_SCHED_MODULE_H

#include "team.h"

static inline bool muxq_is_sched_ioctl(unsigned int cmd)
{
	return _IOC_NR(cmd) >= _IOC_NR(MUXQ_IOC_SET_CORES);
}

long muxq_sched_ioctl(struct file *file, struct muxq_queue *q, unsigned int cmd,
		      void __user *argp);
int muxq_sched_module_init(void);
void muxq_sched_module_exit(void);

#endif /* _MUXQ_SCHED_MODULE_H */
