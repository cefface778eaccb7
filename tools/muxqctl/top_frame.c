// SPDX-License-Identifier: MIT
/* What muxqctl top says. Each table fits 80 columns, and a name comes last. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cpus.h"
#include "module.h"
#include "queues.h"
#include "snapshot.h"
#include "top_frame.h"

/* A snapshot or a part of one, at both ends of an interval. */
struct change {
	json_object *now;
	json_object *before; /* NULL if it is new */
	double seconds;
};

/* How unevenly a load is spread. */
struct spread {
	double most, sum;
	unsigned int count;
};

static struct change part(const struct change *whole, const char *key)
{
	return (struct change){ child(whole->now, key),
				child(whole->before, key), whole->seconds };
}

/* Lists keep their order, so the search goes on from the last find, at *@hint. */
static struct change row_change(const struct change *list, json_object *row,
				const char *key, size_t *hint)
{
	size_t count = json_object_array_length(list->before);
	struct change change = { row, NULL, list->seconds };

	for (size_t i = 0; i < count && !change.before; i++) {
		json_object *old = row_at(list->before, (*hint + i) % count);

		if (json_object_equal(child(old, key), child(row, key))) {
			change.before = old;
			*hint += i;
		}
	}
	return change;
}

/* NAN if it is not known, as when a group was made anew under its old name. */
static double rate(const struct change *change, const char *key)
{
	uint64_t last = number_at(change->now, key);
	uint64_t first = number_at(change->before, key);

	if (!child(change->before, key) || last < first)
		return NAN;
	return (last - first) / change->seconds;
}

static struct brief per_second(const struct change *change, const char *key)
{
	return brief_count(rate(change, key));
}

/* Of a count of nanoseconds. */
static struct brief percent_of_time(const struct change *change,
				    const char *key)
{
	return brief_fixed(rate(change, key) / 1e9 * 100, 0);
}

static struct brief mean_cores(const struct change *change, const char *key)
{
	return brief_fixed(rate(change, key) / 1e9, 2);
}

static struct brief percentile(const struct change *change,
			       unsigned int permille)
{
	return delay_percentile(change->now, change->before, permille);
}

static double or_zero(double value)
{
	return isnan(value) ? 0 : value;
}

static void spread_add(struct spread *spread, double load)
{
	if (load > spread->most)
		spread->most = load;
	spread->sum += load;
	spread->count++;
}

static struct brief imbalance(const struct spread *spread)
{
	return brief_fixed(spread->most * spread->count / spread->sum, 1);
}

static struct grid queue_table(const struct change *list)
{
	struct grid grid = grid_start(
		"QUEUE\tPID\tSOURCES\tEVENTS/s\tBACKLOG\tCLAIMED\tOLDEST\tP50\tP99\tPROCESS",
		">>>>>>>>><", 1);
	json_object *row;
	size_t hint = 0;

	for_each_row(row, list->now) {
		struct change queue = row_change(list, row, "queue", &hint);

		/* A stalled queue has no events, and matters most. */
		grid_add(&grid,
			 or_zero(rate(&queue, "events")) +
				 number_at(row, "oldest_claim_ms"),
			 "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
			 text_at(row, "queue"), text_at(row, "pid"),
			 brief_count(number_at(row, "sources")).text,
			 per_second(&queue, "events").text,
			 brief_count(queue_backlog(row)).text,
			 text_at(row, "claimed"), oldest_claim(row).text,
			 percentile(&queue, 500).text,
			 percentile(&queue, 990).text, text_at(row, "process"));
	}
	return grid;
}

/* sysfs has every CPU that could ever be plugged in. */
static struct cpus online_cpus(void)
{
	char *list = read_line("/sys/devices/system/cpu/online");
	struct cpus online;

	if (!list || !cpus_parse(list, &online))
		memset(&online, ~0, sizeof(online));
	free(list);
	return online;
}

static struct grid selector_table(const struct change *all,
				  struct spread *spread)
{
	struct grid grid = grid_start(
		"SELECTOR\tARRIVALS/s\tDIRECT/s\tQUEUED/s\tOVERFLOWS/s\tMUXED/s\tMUXER-WAKEUPS/s",
		">>>>>>>", 1);
	struct change selectors = part(all, "selectors"),
		      muxers = part(all, "muxers");
	size_t selector_hint = 0, muxer_hint = 0;
	struct cpus online = online_cpus();
	json_object *row;

	for (size_t i = 0; (row = row_at(selectors.now, i)); i++) {
		struct change selector =
			row_change(&selectors, row, "cpu", &selector_hint);
		struct change muxer = row_change(&muxers, row_at(muxers.now, i),
						 "cpu", &muxer_hint);
		double arrivals = or_zero(rate(&selector, "arrivals"));

		if (!cpus_has(&online, number_at(row, "cpu")))
			continue;
		spread_add(spread, arrivals);
		grid_add(&grid, arrivals, "%s\t%s\t%s\t%s\t%s\t%s\t%s",
			 text_at(row, "cpu"),
			 per_second(&selector, "arrivals").text,
			 per_second(&selector, "direct").text,
			 per_second(&selector, "queued").text,
			 per_second(&selector, "overflows").text,
			 per_second(&muxer, "events").text,
			 per_second(&muxer, "wakeups").text);
	}
	return grid;
}

/* Only the threads of one process can share work, so @busiest is one process. */
static void end_process(struct spread *process, struct spread *busiest)
{
	if (process->sum > busiest->sum)
		*busiest = *process;
	*process = (struct spread){};
}

static struct grid worker_table(const struct change *list,
				struct spread *busiest)
{
	struct grid grid = grid_start(
		"WORKER\tPID\tSTATE\tCPU\tBUSY%\tREADY%\tRUNS/s\tTHREAD",
		">><>>>><", 1);
	struct spread process = {};
	json_object *row;
	uint64_t pid = 0;
	size_t hint = 0;

	for_each_row(row, list->now) {
		struct change thread = row_change(list, row, "tid", &hint);
		double busy = or_zero(rate(&thread, "run_ns"));

		if (number_at(row, "pid") != pid)
			end_process(&process, busiest);
		pid = number_at(row, "pid");
		if (busy > 0 || !strcmp(text_at(row, "state"), "waiting"))
			spread_add(&process, busy);
		grid_add(&grid, busy, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
			 text_at(row, "tid"), text_at(row, "pid"),
			 text_at(row, "state"), text_at(row, "cpu"),
			 percent_of_time(&thread, "run_ns").text,
			 percent_of_time(&thread, "ready_ns").text,
			 per_second(&thread, "runs").text,
			 text_at(row, "name"));
	}
	end_process(&process, busiest);
	return grid;
}

static struct grid group_table(const struct change *list)
{
	struct grid grid = grid_start(
		"ENTITLED\tWORKERS\tDEMAND\tCORES\tOWN\tBORROWED\tLENT\tEVICTIONS/s\tGROUP",
		">>>>>>>><", 1);
	json_object *row;
	size_t hint = 0;

	for_each_row(row, list->now) {
		struct change group = row_change(list, row, "group", &hint);

		grid_add(&grid,
			 or_zero(rate(&group, "entitled_ns") +
				 rate(&group, "borrowed_ns")),
			 "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s",
			 text_at(row, "entitlement"), text_at(row, "workers"),
			 text_at(row, "demand"), text_at(row, "cores"),
			 mean_cores(&group, "entitled_ns").text,
			 mean_cores(&group, "borrowed_ns").text,
			 mean_cores(&group, "lent_ns").text,
			 per_second(&group, "evictions").text,
			 text_at(row, "group"));
	}
	return grid;
}

static struct grid gang_table(const struct change *list)
{
	struct grid grid = grid_start(
		"SLOT\tSTATE\tMEMBERS\tTURNS/s\tRUN%\tGANG", "><>>><", 1);
	json_object *row;
	size_t hint = 0;

	for_each_row(row, list->now) {
		struct change gang = row_change(list, row, "gang", &hint);

		grid_add(&grid, number_at(row, "members"),
			 "%s\t%s\t%s\t%s\t%s\t%s", text_at(row, "slot"),
			 text_at(row, "state"), text_at(row, "members"),
			 per_second(&gang, "turns").text,
			 percent_of_time(&gang, "run_ns").text,
			 text_at(row, "gang"));
	}
	return grid;
}

static char *first_line(json_object *snapshot)
{
	json_object *totals = child(snapshot, "totals"), *queue;
	uint64_t backlog = number_at(totals, "depth");
	char clock[sizeof("23:59:59")], *hidden, *line;
	time_t now = time(NULL);

	for_each_row(queue, child(snapshot, "queues"))
		backlog += number_at(queue, "unclaimed");
	strftime(clock, sizeof(clock), "%T", localtime(&now));
	hidden = format_text(" (%" PRIu64 " hidden from you)",
			     hidden_queues(snapshot));
	line = format_text("muxq %s  queues %s%s, sources %s, backlog %s",
			   clock, text_at(totals, "queues"),
			   hidden_queues(snapshot) ? hidden : "",
			   brief_count(number_at(totals, "sources")).text,
			   brief_count(backlog).text);
	free(hidden);
	return line;
}

static char *events_line(const struct change *totals)
{
	double events = rate(totals, "events");
	double calls = rate(totals, "waits") + rate(totals, "kicks");

	if (!or_zero(events))
		return format_text("Events: none");
	return format_text(
		"Events: %s/s, %.2f system calls each; callback %.0f%%, worker %.0f%%, muxer %.0f%%",
		brief_count(events).text, calls / events,
		100 * rate(totals, "served_by_callback") / events,
		100 * rate(totals, "served_by_worker") / events,
		100 * rate(totals, "served_by_muxer") / events);
}

static char *delay_line(const struct change *totals)
{
	return format_text(
		"Delay: p50 %s, p90 %s, p99 %s, p99.9 %s (samples: %" PRIu64
		")",
		percentile(totals, 500).text, percentile(totals, 900).text,
		percentile(totals, 990).text, percentile(totals, 999).text,
		delay_samples(totals->now, totals->before));
}

struct frame make_frame(json_object *now, json_object *before, double seconds)
{
	const struct change all = { now, before, seconds };
	const struct change totals = part(&all, "totals"),
			    queues = part(&all, "queues"),
			    threads = part(&all, "threads"),
			    groups = part(&all, "groups"),
			    gangs = part(&all, "gangs");
	struct spread selectors = {}, workers = {};
	struct frame frame;

	frame.tables[QUEUES] = queue_table(&queues);
	frame.tables[SELECTORS] = selector_table(&all, &selectors);
	frame.tables[WORKERS] = worker_table(&threads, &workers);
	frame.tables[GROUPS] = group_table(&groups);
	frame.tables[GANGS] = gang_table(&gangs);
	for (enum table table = 0; table < NR_TABLES; table++)
		grid_sort(&frame.tables[table]);

	frame.summary[0] = first_line(now);
	frame.summary[1] = events_line(&totals);
	frame.summary[2] = delay_line(&totals);
	frame.summary[3] = format_text(
		"Imbalance (busiest over mean): selectors %s, workers %s",
		imbalance(&selectors).text, imbalance(&workers).text);
	return frame;
}

void free_frame(struct frame *frame)
{
	for (size_t i = 0; i < SUMMARY_LINES; i++)
		free(frame->summary[i]);
	for (enum table table = 0; table < NR_TABLES; table++)
		grid_free(&frame->tables[table]);
}
