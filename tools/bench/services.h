/* SPDX-License-Identifier: MIT */
#ifndef BENCH_SERVICES_H
#define BENCH_SERVICES_H

#include <muxq.h>
#include <netinet/in.h>

#include "bench.h"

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

/* A queue and its workers. The handler's argument is the service. */
struct service {
	unsigned int (*handle)(struct muxq *q, const struct muxq_event *event,
			       void *arg);
	const char *group;
	int workers;
	bool pinned;
	int cpu;

	struct muxq *queue;
	pthread_t thread;
	atomic_long done;
};

void service_start(struct service *service);
void service_stop(struct service *service);

/* link.c: the machine with the lesser address leads, and reports. */
bool link_leads(void);
struct sockaddr_in link_address(int number);
/* A TCP connection to the other, which calls this with the same number. */
int link_open(int number);
/* Returns the other's value, and so also waits for it. */
double link_swap(int fd, double value);

#endif
