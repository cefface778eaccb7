/* SPDX-License-Identifier: GPL-2.0-only */
/* A machine as the module keeps it, and what /dev/muxq calls. */
#ifndef _MUXQ_ENGINE_MODULE_H
#define _MUXQ_ENGINE_MODULE_H

#include <linux/workqueue.h>

#include "core/extension.h"
#include "machine.h"

struct vm_area_struct;

struct muxq_host {
	struct muxq_extension extension;
	struct muxq_queue *queue; /* outlives the host */
	u32 spin_ns;
	bool dead; /* whoever then takes an engine's mutex does nothing */
	struct work_struct teardown;
	struct work_struct closing;
	struct muxq_machine machine;
};

static inline struct muxq_host *muxq_host_of(struct muxq_machine *machine)
{
	return container_of(machine, struct muxq_host, machine);
}

static inline struct muxq_host *muxq_host(struct muxq_extension *extension)
{
	return container_of(extension, struct muxq_host, extension);
}

/* setup.c */
int muxq_engine_module_init(void);
void muxq_engine_module_exit(void);
long muxq_engine_ioctl(struct muxq_queue *q, unsigned int cmd,
		       unsigned long arg);
int muxq_engine_mmap(struct muxq_queue *q, struct vm_area_struct *vma);

/* socket.c */
int muxq_engines_describe(struct muxq_extension *extension,
			  struct muxq_source_info *info);

/* thread.c */
void muxq_engines_run(struct muxq_extension *extension, u32 keep, bool all);
void muxq_engines_stop(struct muxq_extension *extension);
int muxq_engine_flush(struct muxq_engine *engine);
int muxq_engine_donate(struct muxq_engine *engine);

/* region.c */
int muxq_region_register(struct muxq_machine *machine,
			 const struct muxq_memory *memory);

#endif /* _MUXQ_ENGINE_MODULE_H */
