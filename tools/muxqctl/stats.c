// SPDX-License-Identifier: MIT
/* muxqctl stats: the counters, once. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "args.h"
#include "figures.h"
#include "grid.h"
#include "prometheus.h"
#include "queues.h"
#include "snapshot.h"

static void print_totals(json_object *totals)
{
	struct grid grid = grid_start("TOTAL\tVALUE\tMEANING", "<><", 2);

	for (const struct figure *figure = total_figures; figure->name;
	     figure++)
		if (figure->help)
			grid_add(&grid, 0, "%s\t%s\t%s", figure->name,
				 text_at(totals, figure->name), figure->help);
	grid_print(&grid);
	grid_free(&grid);
}

static void print_delay(json_object *totals)
{
	uint64_t samples = delay_samples(totals, NULL);
	double mean =
		samples ? (double)number_at(totals, "delay_ns") / samples : NAN;

	printf("\nDelay: mean %s, p50 %s, p90 %s, p99 %s, p99.9 %s (samples: %" PRIu64
	       ")\n\n",
	       brief_time(mean).text, delay_percentile(totals, NULL, 500).text,
	       delay_percentile(totals, NULL, 900).text,
	       delay_percentile(totals, NULL, 990).text,
	       delay_percentile(totals, NULL, 999).text, samples);
}

static void print_selectors(json_object *selectors)
{
	struct grid grid = grid_start(
		"SELECTOR\tARRIVALS\tDIRECT\tQUEUED\tOVERFLOWS", ">>>>>", 2);
	json_object *row;

	for_each_row(row, selectors)
		grid_add(&grid, 0, "%s\t%s\t%s\t%s\t%s", text_at(row, "cpu"),
			 text_at(row, "arrivals"), text_at(row, "direct"),
			 text_at(row, "queued"), text_at(row, "overflows"));
	grid_print(&grid);
	grid_free(&grid);
}

static void print_queues(json_object *queues)
{
	struct grid grid = grid_start(
		"QUEUE\tPID\tSOURCES\tEVENTS\tBACKLOG\tCLAIMED\tOLDEST\tP99\tPROCESS",
		">>>>>>>><", 2);
	json_object *row;

	for_each_row(row, queues)
		grid_add(&grid, 0,
			 "%s\t%s\t%s\t%s\t%" PRIu64 "\t%s\t%s\t%s\t%s",
			 text_at(row, "queue"), text_at(row, "pid"),
			 text_at(row, "sources"), text_at(row, "events"),
			 queue_backlog(row), text_at(row, "claimed"),
			 oldest_claim(row).text,
			 delay_percentile(row, NULL, 990).text,
			 text_at(row, "process"));
	if (grid.count > 1) {
		putchar('\n');
		grid_print(&grid);
	}
	grid_free(&grid);
}

static int stats_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "prometheus", no_argument, NULL, 'p' },
		HELP_OPTION,
		{},
	};
	json_object *snapshot;
	int option, format = 0;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (format && format != option)
			usage_error(
				"--json and --prometheus do not go together");
		format = option;
	}
	if (optind < argc)
		usage_error("'%s' is not an option", argv[optind]);

	if (format)
		use_utf8();
	snapshot = take_snapshot(false);
	if (format == 'j') {
		print_json(snapshot,
			   JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
		putchar('\n');
	} else if (format == 'p') {
		print_prometheus(snapshot);
	} else {
		print_totals(child(snapshot, "totals"));
		print_delay(child(snapshot, "totals"));
		print_selectors(child(snapshot, "selectors"));
		print_queues(child(snapshot, "queues"));
		if (hidden_queues(snapshot))
			printf("\nQueues of processes that you cannot see or trace: %" PRIu64
			       "\n",
			       hidden_queues(snapshot));
	}
	json_object_put(snapshot);
	return 0;
}

const struct command stats_command = {
	.name = "stats",
	.summary = "Print the counters, also as JSON or for Prometheus",
	.help = "Usage: muxqctl stats [--json | --prometheus]\n"
		"\n"
		"Prints the totals since the module was loaded, each selector, and each queue\n"
		"of the processes that you may trace.\n"
		"\n"
		"  --json         every figure, with those of groups and gangs, as JSON\n"
		"  --prometheus   the same in the text format of Prometheus\n",
	.run = stats_main,
};
