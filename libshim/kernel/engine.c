// SPDX-License-Identifier: MIT
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine.h"
#include "engine/rings.h"
#include "team.h"

struct donor {
	pthread_t thread;
	struct muxq_port *port;
	uint32_t engine;
};

struct donors {
	uint32_t count;
	struct donor each[MUXQ_ENGINES_MAX];
};

static int call(struct muxq_port *port, unsigned long request, uintptr_t arg)
{
	return muxq_result(ioctl(port->q->fd, request, arg));
}

static void *donate(void *arg)
{
	struct donor *donor = arg;
	char name[32];
	int err;

	sprintf(name, "muxq-engine/%u", donor->engine);
	pthread_setname_np(pthread_self(), name);
	muxq_team_assist(donor->port->q);
	do {
		err = call(donor->port, MUXQ_IOC_DONATE, donor->engine);
	} while (!err || err == -EINTR);
	return NULL;
}

static int kernel_open(struct muxq_port *port, struct muxq_engine_setup *setup,
		       uint32_t threads)
{
	struct donors *donors;
	sigset_t all, old;
	int err;

	if (setup->spin_ns <= MUXQ_ENGINE_SPIN_MAX &&
	    sysconf(_SC_NPROCESSORS_ONLN) == 1)
		setup->spin_ns = 0;
	donors = calloc(1, sizeof(*donors));
	if (!donors)
		return -ENOMEM;

	err = call(port, MUXQ_IOC_ENGINE_SETUP, (uintptr_t)setup);
	if (!err) {
		port->base = mmap(NULL, setup->map_size, PROT_READ | PROT_WRITE,
				  MAP_SHARED, port->q->fd,
				  MUXQ_ENGINE_MAP_OFFSET);
		err = port->base == MAP_FAILED ? -errno : 0;
	}
	if (err) {
		free(donors);
		return err;
	}
	port->state = donors;
	port->lazy = FLAG_BITS(MUXQ_MORE);
	muxq_leave();
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	for (; donors->count < threads; donors->count++) {
		struct donor *donor = &donors->each[donors->count];

		donor->port = port;
		donor->engine = donors->count;
		/*
		 * The set-up cannot be undone, and workers can run any engine. So one that
		 * gets no thread, at RLIMIT_NPROC say, goes without.
		 */
		if (pthread_create(&donor->thread, NULL, donate, donor))
			break;
	}
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return 0;
}

/* A forked child has neither the threads nor the mapping. */
static void kernel_close(struct muxq_port *port)
{
	struct donors *donors = port->state;

	if (!muxq_stop(port->q)) {
		while (donors->count)
			pthread_join(donors->each[--donors->count].thread,
				     NULL);
		muxq_drain_rings(port);
		munmap(port->base, port->map_size);
	}
	free(donors);
}

static int kernel_flush(struct muxq_port *port, uint32_t engine)
{
	return call(port, MUXQ_IOC_FLUSH, engine);
}

static int kernel_attach(struct muxq_port *port, const struct muxq_attach *args)
{
	return call(port, MUXQ_IOC_ATTACH, (uintptr_t)args);
}

static int kernel_add_region(struct muxq_port *port, void *start, size_t length)
{
	struct muxq_memory memory = { (uintptr_t)start, length };

	return call(port, MUXQ_IOC_REGISTER, (uintptr_t)&memory);
}

static void kernel_remove_region(struct muxq_port *port, uint32_t number)
{
	call(port, MUXQ_IOC_UNREGISTER, number);
}

const struct muxq_port_ops muxq_kernel_port = {
	.open = kernel_open,
	.close = kernel_close,
	.flush = kernel_flush,
	.attach = kernel_attach,
	.add_region = kernel_add_region,
	.remove_region = kernel_remove_region,
};
