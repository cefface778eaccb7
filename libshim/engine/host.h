/* SPDX-License-Identifier: MIT */
/* A machine as the epoll backend keeps it. */
#ifndef MUXQ_ENGINE_HOST_H
#define MUXQ_ENGINE_HOST_H

#include "logic/conn.h"

#pragma GCC visibility push(hidden)

/* The conns whose alarms are set, in a heap, and one timer for the first. */
struct muxq_alarms {
	int fd;
	pthread_mutex_t lock; /* protects the rest, and each conn's alarm */
	struct muxq_conn **heap; /* from 1 */
	u32 count;
	u32 conns, room; /* there is a place for each conn, set or not */
	unsigned long armed; /* when the timer expires, or 0 */
};

struct muxq_host {
	struct muxq_machine machine;
	struct muxq *q;
	int epoll_fd;
	int bell_fd;
	struct muxq_alarms alarms;
};

static inline struct muxq_host *muxq_host_of(struct muxq_engine *engine)
{
	return container_of(engine->machine, struct muxq_host, machine);
}

int muxq_host_watch(struct muxq_host *host, int fd, uint32_t events,
		    uint64_t data);
int muxq_alarms_init(struct muxq_alarms *alarms);
void muxq_alarms_destroy(struct muxq_alarms *alarms, bool intact);
void muxq_alarms_ring(struct muxq_alarms *alarms);

#pragma GCC visibility pop

#endif /* MUXQ_ENGINE_HOST_H */
