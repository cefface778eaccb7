/* SPDX-License-Identifier: MIT */
/* A machine as the epoll backend keeps it. */
#ifndef MUXQ_ENGINE_HOST_H
#define MUXQ_ENGINE_HOST_H

#include "logic/conn.h"

#pragma GCC visibility push(hidden)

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
void muxq_conn_ring(struct muxq_alarm *alarm, void *unused);

#pragma GCC visibility pop

#endif /* MUXQ_ENGINE_HOST_H */
