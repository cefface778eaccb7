/* SPDX-License-Identifier: MIT */
#ifndef BENCH_SERVICES_H
#define BENCH_SERVICES_H

#include <muxq.h>

#include "util.h"

/* A fixed amount of computing, which takes @ns on a CPU of its own. */
extern double work_rate;
void work_calibrate(void);
void work(int64_t ns);
/* For the caller alone. 0 is the normal policy. */
void set_realtime(int priority);

void administer(unsigned long request, const void *config);
/* Manages the first CPUs, on a machine that manages none; or again none. */
void manage_cpus(int count);
/* A negative entitlement removes the group. */
void group_set(const char *name, int entitlement);

#define CGROUPS "/sys/fs/cgroup/"

/* These take a name, and use the cgroup muxq-bench-NAME, or the root for NULL. */
void cgroup_make(const char *name);
void cgroup_write(const char *name, const char *file, const char *text);
void cgroup_follow(const char *name, const char *group);
void cgroup_remove(const char *name);

/* Runs @run in a process of its own, and in @cgroup unless that is NULL. */
pid_t start_process(void (*run)(void *arg), void *arg, const char *cgroup);
void stop_process(pid_t child);

/* A queue and its workers. The handler's argument is the service. */
struct service {
	unsigned int (*handle)(struct muxq *q, const struct muxq_event *event,
			       void *arg);
	const char *group;
	int workers;
	bool pinned;
	int cpu;
	struct muxq *queue; /* if NULL, service_start() opens one */

	pthread_t thread;
	atomic_long done;
};

void service_start(struct service *service);
void service_stop(struct service *service);

#endif
