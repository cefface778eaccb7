// SPDX-License-Identifier: MIT
/* Starting a queue's engines, on either backend. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "epoll/engine/host.h"
#include "kernel/engine.h"

#define DEFAULT_BUFFERS 1024
#define DEFAULT_BUFFER_SIZE 4096
#define DEFAULT_SPIN_NS 50000

static uint64_t limit_of(const char *cgroup)
{
	uint64_t limit = UINT64_MAX;
	char path[PATH_MAX + 32];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.max", cgroup);
	file = fopen(path, "re");
	if (!file)
		return limit;
	/* Or it says "max". */
	if (fscanf(file, "%" SCNu64, &limit) != 1)
		limit = UINT64_MAX;
	fclose(file);
	return limit;
}

/* The lowest limit of the process's cgroup and those above it. */
static uint64_t cgroup_limit(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	uint64_t limit = UINT64_MAX;
	char line[PATH_MAX], *end;

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "0::", 3))
			continue;
		for (end = strchr(line, '\n'); end; end = strrchr(line, '/')) {
			*end = '\0';
			limit = MIN(limit, limit_of(line + 3));
		}
	}
	if (file)
		fclose(file);
	return limit;
}

static int start(struct muxq *q, const struct muxq_engine_opts *opts)
{
	struct muxq_engine_setup setup = {
		.engines = opts->threads ?: 1,
		.buffers = opts->buffers ?: DEFAULT_BUFFERS,
		.buffer_size = opts->buffer_size ?: DEFAULT_BUFFER_SIZE,
		.spin_ns = opts->spin_ns == MUXQ_NO_SPIN ? 0 :
			   opts->spin_ns		 ?:
							   DEFAULT_SPIN_NS,
		.max_waiting = opts->max_waiting,
	};
	bool kernel = q->backend->id == MUXQ_BACKEND_KERNEL;
	struct muxq_port *port;
	struct sysinfo machine;
	int err;

	if (!setup.max_waiting) {
		uint64_t limit = cgroup_limit();

		if (sysinfo(&machine))
			return -errno;
		setup.max_waiting =
			MIN((uint64_t)machine.totalram * machine.mem_unit / 16,
			    limit / 4);
	}
	port = calloc(1, sizeof(*port));
	if (!port)
		return -ENOMEM;
	port->ops = kernel ? &muxq_kernel_port : &muxq_epoll_port;
	port->q = q;
	port->nr_engines = setup.engines;
	port->buffers = setup.buffers;
	port->buffer_size = setup.buffer_size;
	err = port->ops->open(port, &setup, opts->threads);
	if (err) {
		free(port);
		return err;
	}
	pthread_rwlock_init(&port->lock, NULL);
	port->map_size = setup.map_size;
	port->pool_offset = setup.pool_offset;
	store_relaxed(&q->filtered, true);
	/* Pairs with each acquire of the port, as in muxq_port_of(). */
	store_release(&q->port, port);
	return 0;
}

int muxq_engine_start(struct muxq *q, const struct muxq_engine_opts *given)
{
	struct muxq_engine_opts opts;
	int err, cancel;

	err = muxq_check(q) ?: muxq_copy_opts(&opts, sizeof(opts), given);
	if (err)
		return err;
	cancel = muxq_cancel_disable();
	pthread_mutex_lock(&q->setup_lock);
	err = q->port ? -EBUSY : start(q, &opts);
	pthread_mutex_unlock(&q->setup_lock);
	muxq_cancel_restore(cancel);
	return err;
}
