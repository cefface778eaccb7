// SPDX-License-Identifier: MIT
/* muxqctl group, with no arguments: the table. */
#include <stdio.h>

#include "muxqctl.h"

static const struct column columns[] = {
	{ "GROUP", NULL, NAME },
	{ "OWNER", "owner", USER },
	{ "ENTITLED", "entitlement", COUNT },
	{ "WORKERS", "workers", COUNT },
	{ "DEMAND", "demand", COUNT },
	{ "CORES", "cores", COUNT },
	{ "OWN(s)", "entitled_ns", SECONDS },
	{ "BORROWED(s)", "borrowed_ns", SECONDS },
	{ "LENT(s)", "lent_ns", SECONDS },
	{ "EVICTIONS", "evictions", COUNT },
	{ "CPUS", "cpus", TEXT },
	{},
};

void group_list(void)
{
	const char *list;
	struct cpus cpus;
	uint64_t period;

	list = managed_cpus(&cpus);
	if (!read_number(&period, SYSFS "/cores/period_us"))
		die(NO_MODULE);
	printf("Managed CPUs: %s (%d, of which %u entitled)\nPeriod: %g ms\n\n",
	       list, cpus_count(&cpus), entitled_cores(NULL), period / 1e3);
	print_table("groups", columns);
}
