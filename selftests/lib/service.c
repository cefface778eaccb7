// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "raw.h"
#include "service.h"

#define GROUPS "/sys/kernel/muxq/groups"

int administer(unsigned long request, const void *config)
{
	int fd = open("/dev/muxq", O_RDWR), err;

	if (fd < 0)
		return -errno;
	err = raw_call(fd, request, config);
	close(fd);
	return err;
}

int set_cores(uint64_t cpus, uint32_t period_us)
{
	struct muxq_cores_config config = { (uintptr_t)&cpus, sizeof(cpus),
					    period_us };

	return administer(MUXQ_IOC_SET_CORES, &config);
}

static int change_group(const char *name, struct muxq_group_config config)
{
	memcpy(config.name, name, strnlen(name, sizeof(config.name)));
	return administer(MUXQ_IOC_SET_GROUP, &config);
}

int set_group(const char *name, uint32_t entitlement, uid_t owner)
{
	return change_group(name, (struct muxq_group_config){ "", entitlement,
							      owner });
}

int remove_group(const char *name)
{
	return change_group(
		name, (struct muxq_group_config){ .flags = MUXQ_GROUP_REMOVE });
}

int remove_gang(const char *name)
{
	struct muxq_gang_config gang = { .flags = MUXQ_GANG_REMOVE };

	memcpy(gang.name, name, strnlen(name, sizeof(gang.name)));
	return administer(MUXQ_IOC_SET_GANG, &gang);
}

void make_two_gangs(uint32_t slot_us, uid_t owner)
{
	must(!administer(MUXQ_IOC_SET_SLOTS,
			 &(struct muxq_slots_config){ 2, slot_us }));
	for (char i = 0; i < 2; i++)
		must(!administer(MUXQ_IOC_SET_GANG,
				 &(struct muxq_gang_config){ { 'a' + i },
							     .slot = i,
							     .owner = owner }));
}

void forget_gangs(void)
{
	remove_gang("a");
	remove_gang("b");
	administer(MUXQ_IOC_SET_SLOTS,
		   &(struct muxq_slots_config){ MUXQ_SLOTS_DEFAULT,
						MUXQ_SLOT_DEFAULT_US });
}

void forget_groups(void)
{
	DIR *dir = opendir(GROUPS);
	struct dirent *entry;

	must(dir);
	while ((entry = readdir(dir)))
		if (entry->d_name[0] != '.')
			eventually(!remove_group(entry->d_name));
	closedir(dir);
	must(!set_cores(0, MUXQ_PERIOD_DEFAULT_US));
}

long group_figure(const char *group, const char *name)
{
	return read_key("", GROUPS "/%s/%s", group, name);
}

static unsigned int do_job(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	struct job *job = (void *)event->token;

	job->cpu = sched_getcpu();
	job->tid = gettid();
	if (job->pipe)
		must(read(job->pipe, &(char){ 0 }, 1) == 1);
	while (!job->let_go) {
		job->cpu = sched_getcpu();
		job->spins++;
	}
	job->done = true;
	return 0;
}

void service_staff(struct service *service, int workers)
{
	crew_start(&service->crew, service->q, workers, do_job, NULL);
}

void service_start(struct service *service, const char *group, uint32_t flags,
		   int workers)
{
	long before = *group ? group_figure(group, "workers") : 0;

	service->q = open_queue(.group = group, .flags = flags);
	service_staff(service, workers);
	/* A worker is counted before its first sleep, and only a sleeper gets a core. */
	if (*group)
		eventually(group_figure(group, "workers") == before + workers &&
			   newest_threads_sleep(workers));
}

void service_stop(struct service *service)
{
	crew_stop(&service->crew);
	muxq_close(service->q);
}

struct job *job_post(struct service *service)
{
	struct job *job = calloc(1, sizeof(*job));

	must(job && !muxq_post(service->q, (uintptr_t)job, 0));
	return job;
}

struct job *job_start(struct service *service)
{
	struct job *job = job_post(service);

	eventually(job->tid);
	return job;
}

void job_finish(struct job *job)
{
	job->let_go = true;
	eventually(job->done);
	free(job);
}

bool job_advances(struct job *job)
{
	long before = job->spins;

	pause_ns(MS);
	return job->spins > before;
}

uint64_t cpus_of(pid_t tid)
{
	cpu_set_t set;

	must(!sched_getaffinity(tid, sizeof(set), &set));
	return *(uint64_t *)&set;
}

void confine(uint64_t cpus)
{
	must(!sched_setaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus));
}

int64_t cpu_time_ns(pthread_t thread)
{
	struct timespec time;
	clockid_t clock;

	must(!pthread_getcpuclockid(thread, &clock) &&
	     !clock_gettime(clock, &time));
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

int as_nobody(void (*test)(void))
{
	pid_t child;
	int status;

	must(!chmod("/dev/muxq", 0666));
	child = fork();
	if (!child) {
		become_user(NOBODY);
		test();
		_exit(0);
	}
	status = reap(child);
	must(!chmod("/dev/muxq", 0660));
	return status;
}
