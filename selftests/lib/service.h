/* SPDX-License-Identifier: MIT */
/* What the tests of scheduling share. They expect two CPUs. */
#ifndef SELFTEST_SERVICE_H
#define SELFTEST_SERVICE_H

#include <muxq_sched_abi.h>
#include <sched.h>

#include "engine.h"

#define LONG_PERIOD_US MUXQ_PERIOD_MAX_US

/* These return 0 or a negative errno. */
int administer(unsigned long request, const void *config);
int set_cores(uint64_t cpus, uint32_t period_us);
int set_group(const char *name, uint32_t entitlement, uid_t owner);
int remove_group(const char *name);
int remove_gang(const char *name);
/* "a" and "b", each in one of two slots. */
void make_two_gangs(uint32_t slot_us, uid_t owner);
/* Removes those two, and sets the default slots. */
void forget_gangs(void);
/* Removes every group, and manages no CPU. */
void forget_groups(void);
long group_figure(const char *group, const char *name);

/* Work that keeps its worker busy until it is let go. */
struct job {
	atomic_bool let_go, done;
	atomic_int tid, cpu;
	atomic_long spins;
	int pipe; /* if not 0, it blocks reading this instead */
};

/* A queue whose posted events are jobs, and its workers. */
struct service {
	struct muxq *q;
	struct crew crew;
};

void service_start(struct service *service, const char *group, uint32_t flags,
		   int workers);
/* Starts the workers of a service that has its queue. */
void service_staff(struct service *service, int workers);
void service_stop(struct service *service);
struct job *job_post(struct service *service);
/* The same, and waits until a worker has it. */
struct job *job_start(struct service *service);
void job_finish(struct job *job);
bool job_advances(struct job *job);

/* The CPUs that a thread may use. */
uint64_t cpus_of(pid_t tid);
void confine(uint64_t cpus);
int64_t cpu_time_ns(pthread_t thread);
/* Runs @test in a child, as nobody. */
int as_nobody(void (*test)(void));

#endif
