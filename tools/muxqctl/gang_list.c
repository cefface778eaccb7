// SPDX-License-Identifier: MIT
/* muxqctl gang, with no arguments: the slots, the clock and the table. */
#include <inttypes.h>
#include <stdio.h>

#include "muxqctl.h"

static const struct column columns[] = {
	{ "GANG", NULL, NAME },		 { "OWNER", "owner", USER },
	{ "SLOT", "slot", COUNT },	 { "STATE", "state", TEXT },
	{ "MEMBERS", "members", COUNT }, { "TURNS", "turns", COUNT },
	{ "RUN(s)", "run_ns", SECONDS }, { "SAVED", "saved", COUNT },
	{ "CPUS", "cpus", TEXT },	 {},
};

static uint64_t slots_figure(const char *file)
{
	uint64_t value;

	if (!read_number(&value, SYSFS "/slots/%s", file))
		die(NO_MODULE);
	return value;
}

static void show_clock(void)
{
	struct timex clock;
	unsigned int state = muxq_clock_report(&clock);

	if (!state)
		printf("Clock: unknown (%m)");
	else if (state == MUXQ_CLOCK_UNSYNCHRONISED)
		printf("Clock: not synchronised");
	else
		printf("Clock: synchronised, to about %ld us", clock.esterror);
	printf("; steps noticed: %" PRIu64 "\n", slots_figure("clock_steps"));
}

void gang_list(void)
{
	uint64_t switches = slots_figure("switches");

	printf("Slots: %" PRIu64 " of %g ms\n", slots_figure("count"),
	       slots_figure("length_us") / 1e3);
	show_clock();
	printf("Switches: %" PRIu64, switches);
	if (switches)
		printf(", taking %.0f us on average and %.0f us at most",
		       slots_figure("switch_ns") / 1e3 / switches,
		       slots_figure("longest_switch_ns") / 1e3);
	puts("\n");
	print_table("gangs", columns);
}
