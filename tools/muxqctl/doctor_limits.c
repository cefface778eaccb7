// SPDX-License-Identifier: MIT
/* Whether a queue can be had, and the limits that a program may meet later. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "doctor_checks.h"
#include "doctor_report.h"
#include "module.h"

#define PARAMETERS "/sys/module/muxq/parameters"
/* The kernel's defaults, which are low for a server. */
#define FEW_FILES 1024
#define LITTLE_LOCKED_MEMORY (8 << 20)

static uint64_t limit_of(const char *parameter)
{
	uint64_t limit = 0;

	read_number(&limit, PARAMETERS "/%s", parameter);
	return limit;
}

static void explain_raising(const char *parameter)
{
	detail("Fix: End what uses it up or, as root, write more to " PARAMETERS
	       "/%s.",
	       parameter);
	detail("     To keep that, put 'options muxq %s=N' in a file of /etc/modprobe.d.",
	       parameter);
}

static void explain_limit(const char *parameter)
{
	detail("Cause: You are at the limit %s, which is %" PRIu64 ".",
	       parameter, limit_of(parameter));
	explain_raising(parameter);
}

int check_queue(int device)
{
	struct muxq_setup setup = {
		.version = MUXQ_ABI_VERSION,
		.ring_entries = MUXQ_RING_ENTRIES_MIN,
		.max_sources = 1,
		.max_posts = 1,
	};
	int err = ioctl(device, MUXQ_IOC_SETUP, &setup) ? errno : 0;

	if (!err && ioctl(device, MUXQ_IOC_GROW, 0) < 0 && errno == EDQUOT) {
		report("queue", NOTE,
		       "a queue opens, but cannot take a source");
		explain_limit("max_user_sources");
	} else if (!err) {
		report("queue", FINE, "a queue opens");
	} else {
		report("queue", PROBLEM, "cannot open a queue: %s",
		       strerror(err));
	}

	if (err == EMFILE) {
		explain_limit("max_user_queues");
	} else if (err == EPROTO) {
		detail("Cause: The module that is loaded is of another version than muxqctl.");
		detail("Fix: End its programs, and run 'modprobe -r muxq' and 'modprobe muxq'.");
	} else if (err == ENOMEM) {
		detail("Cause: The machine, or your cgroup, is out of memory.");
		detail("Fix: Raise the cgroup's memory.max.");
	} else if (err) {
		detail("Cause: A seccomp filter or a security module refuses the module's ioctls.");
		detail("Fix: Allow ioctls of type %#x.", MUXQ_IOC_TYPE);
	}
	return err;
}

static void check_refusals(void)
{
	char **parameters = names_in("refusals");
	bool any = false;
	uint64_t count;

	for (char **name = parameters; *name; name++) {
		if (!read_number(&count, SYSFS "/refusals/%s", *name) || !count)
			continue;
		report("limits", NOTE,
		       "%s, now %" PRIu64
		       ", has been reached since the module was loaded (refusals: %" PRIu64
		       ")",
		       *name, limit_of(*name), count);
		explain_raising(*name);
		any = true;
	}
	if (!any)
		report("limits", FINE,
		       "no user has reached one of the module's");
	free_names(parameters);
}

static uint64_t soft_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

void check_limits(void)
{
	if (!access(SYSFS "/refusals", F_OK))
		check_refusals();
	if (soft_limit(RLIMIT_NOFILE) <= FEW_FILES) {
		report("limits", NOTE,
		       "a process may have only %" PRIu64
		       " files open, connections included",
		       soft_limit(RLIMIT_NOFILE));
		detail("Fix: If that is too few, raise 'ulimit -n', or a service's LimitNOFILE=.");
	}
	if (!geteuid())
		return;
	if (soft_limit(RLIMIT_MEMLOCK) <= LITTLE_LOCKED_MEMORY) {
		report("limits", NOTE,
		       "you may register only %" PRIu64 " KB with engines",
		       soft_limit(RLIMIT_MEMLOCK) >> 10);
		detail("Fix: If that is too little, raise 'ulimit -l', or a service's LimitMEMLOCK=.");
	}
}
