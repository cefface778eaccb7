// SPDX-License-Identifier: MIT
/* How much memory a queue leaves to its peers by default. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "port.h"

static uint64_t limit_of(const char *cgroup)
{
	uint64_t limit = UINT64_MAX;
	char path[PATH_MAX + 32];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.max", cgroup);
	file = fopen(path, "re");
	if (!file)
		return limit;
	/* Or it says "max". */
	if (fscanf(file, "%" SCNu64, &limit) != 1)
		limit = UINT64_MAX;
	fclose(file);
	return limit;
}

/* The lowest limit of the process's cgroup and those above it. */
static uint64_t cgroup_limit(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	uint64_t limit = UINT64_MAX;
	char line[PATH_MAX], *end;

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "0::", 3))
			continue;
		for (end = strchr(line, '\n'); end; end = strrchr(line, '/')) {
			*end = '\0';
			limit = MIN(limit, limit_of(line + 3));
		}
	}
	if (file)
		fclose(file);
	return limit;
}

int muxq_default_max_waiting(__u64 *bytes)
{
	uint64_t limit = cgroup_limit();
	struct sysinfo machine;

	if (sysinfo(&machine))
		return -errno;
	*bytes = MIN((uint64_t)machine.totalram * machine.mem_unit / 16,
		     limit / 4);
	return 0;
}
