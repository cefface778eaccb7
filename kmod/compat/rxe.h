/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Before Linux 6.4, soft RoCE calls a CQ's handler from a tasklet, and frees the
 * CQ without waiting for it. That cannot be probed for, but a function that came
 * in the same release can.
 */
#ifndef _MUXQ_COMPAT_RXE_H
#define _MUXQ_COMPAT_RXE_H

#include <linux/cpu.h>
#include <linux/interrupt.h>
#include <rdma/ib_verbs.h>

#include "muxq_probes.h"

#ifndef MUXQ_HAVE_IB_VIRT_DMA_TO_PAGE
static void muxq_tasklet_run(struct tasklet_struct *tasklet)
{
}

static void muxq_tasklet_start(void *tasklet)
{
	tasklet_schedule(tasklet);
}
#endif

/* Call this between the end of a CQ's last queue pair and its own. */
static inline void muxq_await_cq_handler(struct ib_device *device)
{
#ifndef MUXQ_HAVE_IB_VIRT_DMA_TO_PAGE
	struct tasklet_struct last;
	int cpu;

	if (!ib_uses_virt_dma(device))
		return;
	/* Each CPU runs its tasklets in order. */
	tasklet_setup(&last, muxq_tasklet_run);
	for_each_online_cpu(cpu) {
		smp_call_function_single(cpu, muxq_tasklet_start, &last, 1);
		tasklet_kill(&last);
	}
#endif
}

#endif /* _MUXQ_COMPAT_RXE_H */
