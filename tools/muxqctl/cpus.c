// SPDX-License-Identifier: MIT
/* Lists of CPUs, as the kernel writes them. */
#include "muxqctl.h"

static bool scan_range(const char **list, struct cpus *cpus)
{
	uint64_t first, last;

	if (!scan_number(list, MUXQ_MAX_CPUS - 1, &first))
		return false;
	last = first;
	if (**list == '-') {
		++*list;
		if (!scan_number(list, MUXQ_MAX_CPUS - 1, &last))
			return false;
	}
	for (uint64_t cpu = first; cpu <= last; cpu++)
		CPU_SET_S(cpu, sizeof(cpus->set), cpus->set);
	return first <= last;
}

bool cpus_parse(const char *list, struct cpus *cpus)
{
	*cpus = (struct cpus){};
	if (!*list)
		return true;
	do {
		if (!scan_range(&list, cpus))
			return false;
	} while (*list++ == ',');
	return !list[-1];
}

int cpus_count(const struct cpus *cpus)
{
	return CPU_COUNT_S(sizeof(cpus->set), cpus->set);
}

void cpus_check_present(const struct cpus *cpus)
{
	const char *list = read_line("/sys/devices/system/cpu/present");
	struct cpus present;

	if (!list || !cpus_parse(list, &present))
		return;
	for (int cpu = 0; cpu < MUXQ_MAX_CPUS; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(cpus->set), cpus->set) &&
		    !CPU_ISSET_S(cpu, sizeof(present.set), present.set))
			die("there is no CPU %d: this machine has %s", cpu,
			    list);
}
