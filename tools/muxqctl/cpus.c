// SPDX-License-Identifier: MIT
/* Lists of CPUs, as the kernel writes them. */
#include <stdio.h>

#include "args.h"
#include "cpus.h"
#include "module.h"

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

void cpus_parse_given(const char *list, struct cpus *cpus)
{
	if (!*list || !cpus_parse(list, cpus))
		usage_error(
			"'%s' is not a list of CPUs below %d, such as 0-3,8",
			list, MUXQ_MAX_CPUS);
}

int cpus_count(const struct cpus *cpus)
{
	return CPU_COUNT_S(sizeof(cpus->set), cpus->set);
}

bool cpus_overlap(const struct cpus *a, const struct cpus *b)
{
	struct cpus both;

	CPU_AND_S(sizeof(both.set), both.set, a->set, b->set);
	return cpus_count(&both);
}

bool cpus_has(const struct cpus *cpus, int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(cpus->set), cpus->set);
}

char *cpus_text(const struct cpus *cpus)
{
	char *text;
	size_t size;
	FILE *out = allocated(open_memstream(&text, &size));

	for (int cpu = 0; cpu < MUXQ_MAX_CPUS; cpu++) {
		int first = cpu;

		if (!cpus_has(cpus, cpu))
			continue;
		while (cpus_has(cpus, cpu + 1))
			cpu++;
		fprintf(out, "%s%d", ftell(out) ? "," : "", first);
		if (cpu > first)
			fprintf(out, "-%d", cpu);
	}
	fclose(out);
	return allocated(text);
}

void cpus_check_present(const struct cpus *cpus)
{
	const char *list = read_line(PRESENT_CPUS);
	struct cpus present;

	if (!list || !cpus_parse(list, &present))
		return;
	for (int cpu = 0; cpu < MUXQ_MAX_CPUS; cpu++)
		if (cpus_has(cpus, cpu) && !cpus_has(&present, cpu))
			die("there is no CPU %d: this machine has %s", cpu,
			    list);
}
