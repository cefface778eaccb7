// SPDX-License-Identifier: MIT
/* A snapshot in the text format of Prometheus. */
#include <inttypes.h>
#include <muxq_abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "args.h"
#include "figures.h"
#include "prometheus.h"
#include "units.h"

/* What one family of metrics is made from. */
struct series {
	const char *prefix;
	json_object *rows;
	const char *labels[4]; /* keys of a row, and then NULL */
};

/* Text is printable by now, so it has no newline to escape. */
static void print_label(char before, const char *name, const char *text)
{
	printf("%c%s=\"", before, name);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putchar('\\');
		putchar(*text);
	}
	putchar('"');
}

static void print_labels(const struct series *series, json_object *row,
			 const char *le)
{
	char before = '{';

	for (const char *const *label = series->labels; *label; label++) {
		print_label(before, *label, text_at(row, *label));
		before = ',';
	}
	if (le)
		print_label(before, "le", le);
	fputs(le || series->labels[0] ? "} " : " ", stdout);
}

/* @value over @unit, a power of ten, with no rounding. */
static struct brief decimal(uint64_t value, uint64_t unit)
{
	struct brief brief;
	char *to = brief.text;

	to += sprintf(to, "%" PRIu64 "%s", value / unit,
		      value % unit ? "." : "");
	for (value %= unit; value; value %= unit) {
		unit /= 10;
		*to++ = '0' + value / unit;
	}
	*to = '\0';
	return brief;
}

/* How many of a figure make a second, or 1 if it is no time. */
static uint64_t unit_of(const char *name)
{
	const char *suffix = strrchr(name, '_') ?: "";

	if (!strcmp(suffix, "_ns"))
		return 1000000000;
	if (!strcmp(suffix, "_us"))
		return 1000000;
	return strcmp(suffix, "_ms") ? 1 : 1000;
}

static void print_figure(const struct series *series,
			 const struct figure *figure)
{
	const char *stem = figure->metric ?: figure->name;
	bool counter = figure->type == COUNTER;
	uint64_t unit = unit_of(stem);
	int length = strlen(stem) - (unit > 1 ? strlen("_ns") : 0);
	char *name = format_text("%s%.*s%s%s", series->prefix, length, stem,
				 unit > 1 ? "_seconds" : "",
				 counter ? "_total" : "");
	json_object *row;

	printf("# HELP %s %s\n", name, figure->help);
	printf("# TYPE %s %s\n", name, counter ? "counter" : "gauge");
	for_each_row(row, series->rows) {
		fputs(name, stdout);
		print_labels(series, row, NULL);
		puts(decimal(number_at(row, figure->name), unit).text);
	}
	free(name);
}

static void print_buckets(const struct series *series, json_object *row)
{
	json_object_iter bucket;
	uint64_t sum = 0, us;

	json_object_object_foreachC(child(row, "delays"), bucket) {
		struct brief le = { "+Inf" };

		if (parse_number(bucket.key, UINT64_MAX, &us))
			le = decimal(us, unit_of("_us"));
		sum += json_object_get_uint64(bucket.val);
		printf("%sdelay_seconds_bucket", series->prefix);
		print_labels(series, row, le.text);
		printf("%" PRIu64 "\n", sum);
	}
	printf("%sdelay_seconds_sum", series->prefix);
	print_labels(series, row, NULL);
	puts(decimal(number_at(row, "delay_ns"), unit_of("_ns")).text);
	/* Not delay_samples, which was read at another moment. */
	printf("%sdelay_seconds_count", series->prefix);
	print_labels(series, row, NULL);
	printf("%" PRIu64 "\n", sum);
}

static void print_figures(const struct series *series,
			  const struct figure *figures)
{
	json_object *first = row_at(series->rows, 0), *row;

	for (const struct figure *figure = figures; figure->name; figure++)
		if (figure->help && child(first, figure->name))
			print_figure(series, figure);
	if (figures != total_figures || !first)
		return;
	printf("# HELP %sdelay_seconds From arrival to claim, for one event in %d\n",
	       series->prefix, MUXQ_SAMPLE_PERIOD);
	printf("# TYPE %sdelay_seconds histogram\n", series->prefix);
	for_each_row(row, series->rows)
		print_buckets(series, row);
}

static void print_section(const struct section *section, json_object *content)
{
	struct series series = { section->prefix, content, { section->label } };

	if (!section->label) {
		series.rows = allocated(json_object_new_array());
		put_row(series.rows, json_object_get(content));
	}
	print_figures(&series, section->figures);
	if (!section->label)
		json_object_put(series.rows);
}

void print_prometheus(json_object *snapshot)
{
	const struct series queues = { "muxq_queue_",
				       child(snapshot, "queues"),
				       { "queue", "pid", "process" } };

	for (const struct section *section = sections; section->name; section++)
		if (child(snapshot, section->name))
			print_section(section, child(snapshot, section->name));
	print_figures(&queues, queue_figures);
	print_figures(&queues, total_figures);
}
