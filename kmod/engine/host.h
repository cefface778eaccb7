/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A machine as the module keeps it. logic/machine.h has the engine's own rules.
 *
 * The machine lives while it has users: its queue until that is cleared, each
 * mapping of its pool, and each call that is under way. So its memory is free when
 * the owner has done with it, whoever still has the file.
 *
 * A teardown can wait for a socket's lock for as long as the owner likes, and the
 * last user may leave under mmap_lock or in another process. So it is a work item.
 * The host, and with it the queue, stays until both that and the file have gone.
 */
#ifndef _MUXQ_ENGINE_HOST_H
#define _MUXQ_ENGINE_HOST_H

#include <linux/completion.h>
#include <linux/workqueue.h>

#include "core/extension.h"
#include "logic/engine.h"

struct muxq_host {
	struct muxq_extension extension;
	struct muxq_queue *queue; /* outlives the host */
	u64 max_waiting;
	refcount_t users;
	atomic_t cleared; /* no new user may enter */
	struct work_struct teardown;
	struct completion torn_down;
	refcount_t refs; /* of the host: its file, and the machine */
	struct muxq_outlet outlets[MUXQ_ENGINES_MAX];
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

/* Returns whether the caller may use the machine, until muxq_host_leave(). */
static inline bool muxq_host_enter(struct muxq_host *host)
{
	return !atomic_read(&host->cleared) &&
	       refcount_inc_not_zero(&host->users);
}

extern const char *const muxq_engine_counters[MUXQ_EXTENSION_STATS];

void muxq_host_leave(struct muxq_host *host);
struct muxq_host *muxq_host_create(struct muxq_queue *q,
				   const struct muxq_engine_setup *setup);
void muxq_host_destroy(struct muxq_host *host);
int muxq_engine_module_init(void);
void muxq_engine_module_exit(void);

#endif /* _MUXQ_ENGINE_HOST_H */
