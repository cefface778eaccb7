/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_CPUS_H
#define MUXQCTL_CPUS_H

#include "errors.h"
#include "logic/system.h"

#define PRESENT_CPUS "/sys/devices/system/cpu/present"

struct cpus {
	cpu_set_t set[MUXQ_MAX_CPUS / CPU_SETSIZE];
};

/* A list such as "0-3,8". An empty one has no CPUs. */
bool cpus_parse(const char *list, struct cpus *cpus);
/* The same for one that the user gave, which must have some. */
void cpus_parse_given(const char *list, struct cpus *cpus);
int cpus_count(const struct cpus *cpus);
bool cpus_has(const struct cpus *cpus, int cpu);
bool cpus_overlap(const struct cpus *a, const struct cpus *b);
/* Allocated, and empty if there are none. */
char *cpus_text(const struct cpus *cpus);
/* Ends the program if one of them does not exist. */
void cpus_check_present(const struct cpus *cpus);

#endif
