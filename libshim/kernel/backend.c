// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend.h"
#include "lanes.h"
#include "source.h"

static int kernel_setup(struct muxq_mapped *m, const struct muxq_opts *opts)
{
	struct muxq_setup setup = {
		.version = MUXQ_ABI_VERSION,
		.flags = opts->policy == MUXQ_POLICY_ALWAYS ?
				 MUXQ_SETUP_ALWAYS :
				 0,
		.ring_entries = opts->ring_entries,
		.max_sources = opts->max_sources,
		.max_posts = opts->max_posts,
		.patience_ns = opts->patience_ns,
	};
	struct muxq_entry *entries;
	char *base;
	int err;

	err = muxq_call(&m->q, MUXQ_IOC_SETUP, &setup);
	if (err)
		return err;
	base = mmap(NULL, setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    m->q.fd, 0);
	if (base == MAP_FAILED)
		return -errno;

	m->map_size = setup.map_size;
	m->shared = (void *)base;
	m->returns = (void *)(base + setup.returns_offset);
	m->nr_rings = 1 + setup.lanes;
	m->rings = calloc(m->nr_rings, sizeof(*m->rings));
	if (!m->rings)
		return -ENOMEM;
	entries = (void *)(base + setup.events_offset);
	for (uint32_t i = 0; i < m->nr_rings; i++) {
		uint32_t size = i ? setup.lane_entries : setup.ring_entries;

		m->rings[i] = (struct muxq_ring){ &m->shared->ends[i], entries,
						  size - 1, i };
		entries += size;
	}
	m->q.words = (void *)(base + setup.words_offset);
	if (opts->spin_ns > 0 && sysconf(_SC_NPROCESSORS_ONLN) > 1)
		m->max_spin_ns = opts->spin_ns;
	m->spin_ns = m->max_spin_ns;
	return 0;
}

static void kernel_close(struct muxq *q)
{
	struct muxq_mapped *m = muxq_mapped(q);

	/* A forked child never had the mapping, and may have reused its place. */
	if (m->map_size && !muxq_check(q))
		munmap(m->shared, m->map_size);
	if (q->fd >= 0)
		close(q->fd);
	free(m->rings);
	free(m);
}

static int kernel_open(struct muxq **q, const struct muxq_opts *opts)
{
	struct muxq_mapped *m = muxq_queue_alloc(sizeof(*m));
	int err;

	if (!m)
		return -ENOMEM;
	m->q.backend = &muxq_kernel_backend;
	m->q.max_sources = opts->max_sources;
	m->q.fd = open("/dev/muxq", O_RDWR | O_CLOEXEC);
	err = m->q.fd < 0 ? -errno : kernel_setup(m, opts);
	if (err)
		kernel_close(&m->q);
	else
		*q = &m->q;
	return err;
}

static int kernel_grow(struct muxq *q)
{
	return muxq_call(q, MUXQ_IOC_GROW, NULL);
}

static int kernel_add(struct muxq *q, muxq_source source, int fd,
		      uint32_t events, uint64_t token)
{
	struct muxq_ctl ctl = {
		.source = source,
		.token = token,
		.events = events,
	};
	const struct muxq_hidden *hidden =
		q->handles[muxq_index(source)].hidden;

	if (fd == MUXQ_NO_FD)
		ctl.flags = MUXQ_CTL_NO_FILE;
	else
		ctl.fd = fd;
	if (hidden && hidden->ops->unpolled)
		ctl.flags = MUXQ_CTL_UNPOLLED;
	return muxq_call(q, MUXQ_IOC_ADD, &ctl);
}

static int kernel_modify(struct muxq *q, muxq_source source, uint32_t events)
{
	struct muxq_ctl ctl = { .source = source, .events = events };

	return muxq_call(q, MUXQ_IOC_MODIFY, &ctl);
}

static void kernel_remove(struct muxq *q, muxq_source source)
{
	struct muxq_ctl ctl = { .source = source };

	muxq_call(q, MUXQ_IOC_REMOVE, &ctl);
}

static int kernel_post(struct muxq *q, uint64_t token, uint64_t value)
{
	struct muxq_posting posting = { .token = token, .value = value };

	return muxq_call(q, MUXQ_IOC_POST, &posting);
}

static int kernel_stop(struct muxq *q)
{
	return muxq_call(q, MUXQ_IOC_STOP, NULL);
}

const struct muxq_backend_ops muxq_kernel_backend = {
	.id = MUXQ_BACKEND_KERNEL,
	.open = kernel_open,
	.close = kernel_close,
	.grow = kernel_grow,
	.add = kernel_add,
	.modify = kernel_modify,
	.remove = kernel_remove,
	.requeue = muxq_lanes_requeue,
	.wait = muxq_lanes_wait,
	.post = kernel_post,
	.stop = kernel_stop,
};
