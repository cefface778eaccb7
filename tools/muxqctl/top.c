// SPDX-License-Identifier: MIT
/* muxqctl top: a frame for each interval, on the screen or as plain text. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "args.h"
#include "snapshot.h"
#include "top_screen.h"

#define MIN_INTERVAL 0.1
#define MAX_INTERVAL 3600
/* A rate takes two snapshots, and the screen is blank until then. */
#define FIRST_INTERVAL 0.25

struct top {
	double interval;
	uint64_t count; /* or 0 */
	bool batch;

	json_object *snapshot;
	double taken_at;
};

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static int ms_left(const struct top *top, double interval)
{
	double left = top->taken_at + interval - seconds();

	return left > 0 ? left * 1000 + 1 : 0;
}

static struct frame next_frame(struct top *top)
{
	json_object *before = top->snapshot;
	double start = top->taken_at;
	struct frame frame;

	top->snapshot = take_snapshot(true);
	top->taken_at = seconds();
	frame = make_frame(top->snapshot, before, top->taken_at - start);
	json_object_put(before);
	return frame;
}

static void print_frame(const struct frame *frame)
{
	for (size_t i = 0; i < SUMMARY_LINES; i++)
		puts(frame->summary[i]);
	for (enum table table = 0; table < NR_TABLES; table++) {
		if (frame->tables[table].count == 1)
			continue;
		putchar('\n');
		grid_print(&frame->tables[table]);
	}
}

static void run_in_batch(struct top *top)
{
	for (uint64_t done = 0; !top->count || done < top->count; done++) {
		struct frame frame;

		poll(NULL, 0, ms_left(top, top->interval));
		frame = next_frame(top);
		if (done)
			putchar('\n');
		print_frame(&frame);
		free_frame(&frame);
		if (fflush(stdout))
			die("cannot write the output: %m");
	}
}

/* Until the next frame is due. Returns false if it is time to quit. */
static bool show(const struct top *top, const struct frame *frame)
{
	do {
		screen_draw(frame);
		if (!screen_wait(ms_left(top, top->interval)))
			return false;
	} while (ms_left(top, top->interval));
	return true;
}

static void run_on_screen(struct top *top)
{
	bool more = true;

	poll(NULL, 0, ms_left(top, FIRST_INTERVAL));
	for (uint64_t done = 0; more && (!top->count || done < top->count);
	     done++) {
		struct frame frame = next_frame(top);

		more = show(top, &frame);
		free_frame(&frame);
	}
	screen_close();
}

static double parse_interval(const char *text)
{
	char *end;
	double interval = strtod(text, &end);

	if (*end || text[strspn(text, "0123456789.")] ||
	    interval < MIN_INTERVAL || interval > MAX_INTERVAL)
		usage_error("--interval takes from %g to %d seconds, not '%s'",
			    MIN_INTERVAL, MAX_INTERVAL, text);
	return interval;
}

static int top_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'n' },
		{ "batch", no_argument, NULL, 'b' },
		HELP_OPTION,
		{},
	};
	struct top top = { .interval = 1 };
	int option;

	while ((option = next_option(argc, argv, options, false)) != -1) {
		if (option == 'i')
			top.interval = parse_interval(optarg);
		else if (option == 'b')
			top.batch = true;
		else if (!parse_number(optarg, UINT64_MAX, &top.count) ||
			 !top.count)
			usage_error(
				"--count takes a whole number from 1, not '%s'",
				optarg);
	}
	if (optind < argc)
		usage_error("'%s' is not an option", argv[optind]);

	top.snapshot = take_snapshot(true);
	top.taken_at = seconds();
	if (!top.batch && screen_open())
		run_on_screen(&top);
	else
		run_in_batch(&top);
	json_object_put(top.snapshot);
	return 0;
}

const struct command top_command = {
	.name = "top",
	.summary = "Watch queues, selectors, workers, groups and gangs",
	.help = "Usage: muxqctl top [--interval SECONDS] [--count N] [--batch]\n"
		"\n"
		"Shows rates, backlog, delay and imbalance as they change. Queues and workers\n"
		"are those of the processes that you may trace.\n"
		"\n"
		"  --interval SECONDS   between updates: 0.1 to 3600; by default 1\n"
		"  --count N            end after N updates\n"
		"  --batch              print plain text, as it does with no terminal\n"
		"\n"
		"Keys: 1 to 5 show one table, which the arrows scroll; 0 shows all; q quits.\n",
	.run = top_main,
};
