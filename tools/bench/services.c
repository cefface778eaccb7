// SPDX-License-Identifier: MIT
/* Groups, cgroups and services, for the benchmarks of scheduling. */
#include <err.h>
#include <fcntl.h>
#include <muxq_sched_abi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "services.h"

double work_rate;

static __attribute__((noinline)) void work_rounds(long rounds)
{
	uint64_t state = 1;

	while (rounds--) {
		state = state * 6364136223846793005 + 1;
		__asm__ __volatile__("" : "+r"(state));
	}
}

void work_calibrate(void)
{
	enum {
		ROUNDS = 2000000
	};
	double rates[21];

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		int64_t start = now_ns();

		work_rounds(ROUNDS);
		rates[i] = (double)ROUNDS / (now_ns() - start);
	}
	work_rate = quantile(rates, ARRAY_SIZE(rates), 0.5);
}

void work(int64_t ns)
{
	work_rounds(ns * work_rate);
}

void set_realtime(int priority)
{
	struct sched_param param = { priority };

	must(!sched_setscheduler(
		0, (priority ? SCHED_FIFO : SCHED_OTHER) | SCHED_RESET_ON_FORK,
		&param));
}

void administer(unsigned long request, const void *config)
{
	int fd = open("/dev/muxq", O_RDWR | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, request, config))
		err(1, "cannot configure /dev/muxq");
	close(fd);
}

void manage_cpus(int count)
{
	uint64_t cpus = (1ULL << count) - 1;
	struct muxq_cores_config config = {
		.cpus = (uintptr_t)&cpus,
		.cpus_size = sizeof(cpus),
	};
	FILE *file = fopen("/sys/kernel/muxq/cores/cpus", "re");

	must(file);
	if (count && fgetc(file) != '\n')
		errx(1, "this would change the machine's managed CPUs");
	fclose(file);
	administer(MUXQ_IOC_SET_CORES, &config);
}

void group_set(const char *name, int entitlement)
{
	struct muxq_group_config config = {
		.entitlement = entitlement < 0 ? 0 : entitlement,
		.owner = geteuid(),
		.flags = entitlement < 0 ? MUXQ_GROUP_REMOVE : 0,
	};

	snprintf(config.name, sizeof(config.name), "%s", name);
	administer(MUXQ_IOC_SET_GROUP, &config);
}

static const char *cgroup_path(const char *name, const char *file)
{
	static char path[128];

	snprintf(path, sizeof(path), CGROUPS "%s%s/%s",
		 name ? "muxq-bench-" : "", name ?: "", file);
	return path;
}

void cgroup_write(const char *name, const char *file, const char *text)
{
	FILE *stream = fopen(cgroup_path(name, file), "we");

	must(stream && fputs(text, stream) >= 0 && !fclose(stream));
}

void cgroup_make(const char *name)
{
	cgroup_write(NULL, "cgroup.subtree_control", "+cpu");
	must(!mkdir(cgroup_path(name, ""), 0755));
}

void cgroup_follow(const char *name, const char *group)
{
	struct muxq_follow follow = {
		.cgroup = open(cgroup_path(name, ""), O_RDONLY),
	};

	snprintf(follow.group, sizeof(follow.group), "%s", group);
	administer(MUXQ_IOC_FOLLOW, &follow);
	close(follow.cgroup);
}

void cgroup_remove(const char *name)
{
	must(!rmdir(cgroup_path(name, "")));
}

pid_t start_process(void (*run)(void *arg), void *arg, const char *cgroup)
{
	pid_t child = fork();

	must(child >= 0);
	if (child)
		return child;
	must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	if (cgroup)
		cgroup_write(cgroup, "cgroup.procs", "0");
	run(arg);
	for (;;)
		pause();
}

void stop_process(pid_t child)
{
	must(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

static void *serve(void *arg)
{
	struct service *service = arg;
	struct muxq_run_opts opts = {
		.size = sizeof(opts),
		.handle = service->handle,
		.arg = service,
		.workers = service->workers,
	};

	if (service->pinned)
		pin_to(service->cpu);
	must(!muxq_run(service->queue, &opts));
	return NULL;
}

void service_start(struct service *service)
{
	struct muxq_opts opts = {
		.size = sizeof(opts),
		.backend = MUXQ_BACKEND_KERNEL,
		.group = service->group ?: "",
	};

	must(service->queue || !muxq_open(&service->queue, &opts));
	service->thread = spawn(serve, service);
}

void service_stop(struct service *service)
{
	must(!muxq_stop(service->queue));
	pthread_join(service->thread, NULL);
	muxq_close(service->queue);
}
