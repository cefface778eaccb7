/* SPDX-License-Identifier: MIT */
/*
 * For tests that run under "muxqctl run", in a group that has one of two CPUs.
 * So a member's affinity differs from its own.
 */
#ifndef SELFTEST_MANAGED_H
#define SELFTEST_MANAGED_H

#include <kselftest_harness.h>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "helpers.h"

#define MUXQCTL "build/bin/muxqctl"
#define OWN_CPUS 0x3
#define MANAGED_CPU 0x2
/* An errno that no wait gives. */
#define KEPT EDOM

static inline long group(const char *file)
{
	return read_key("", "/sys/kernel/muxq/groups/test/%s", file);
}

/* Behind libc's back, so that the thread does not leave. */
static inline unsigned long affinity(void)
{
	unsigned long mask[16] = {};

	must(syscall(SYS_sched_getaffinity, 0, sizeof(mask), mask) > 0);
	return mask[0];
}

/* A wait that may block, and finds work. */
static inline void wait_once(void)
{
	struct pollfd ready = { .fd = new_eventfd(1), .events = POLLIN };

	errno = KEPT;
	must(poll(&ready, 1, -1) == 1 && errno == KEPT);
	close(ready.fd);
}

/* A wait that blocks. */
static inline void nap(void)
{
	errno = KEPT;
	must(poll(NULL, 0, 1) == 0 && errno == KEPT);
}

static inline void become_member(void)
{
	wait_once();
	must(affinity() == MANAGED_CPU);
}

static inline int run_managed(int argc, char **argv)
{
	char *command[64] = { MUXQCTL, "run", "--group=test" };
	int status;
	pid_t pid;

	if (getenv("MUXQ_GROUP"))
		return test_harness_run(argc, argv);
	must(3 + argc < ARRAY_SIZE(command));
	memcpy(command + 3, argv, argc * sizeof(*argv));
	must(!system(MUXQCTL " group cpus 1 && " MUXQCTL
			     " group set test --cores 1"));
	must(!posix_spawn(&pid, MUXQCTL, NULL, NULL, command, environ));
	status = reap(pid);
	must(!system(MUXQCTL " group remove test && " MUXQCTL
			     " group cpus none"));
	return status;
}

#endif
