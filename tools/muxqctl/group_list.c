// SPDX-License-Identifier: MIT
/* muxqctl group, with no arguments: the table. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "muxqctl.h"

enum format {
	NAME,
	USER,
	COUNT,
	SECONDS,
	LIST,
};

static const struct column {
	const char *title, *file;
	enum format format;
} columns[] = {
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
	{ "CPUS", "cpus", LIST },
};

#define NR_COLUMNS ARRAY_SIZE(columns)

struct row {
	const char *cells[NR_COLUMNS];
};

/* NULL if the group has gone. */
static const char *cell(const char *group, const struct column *column)
{
	const char *list;
	uint64_t value;

	if (column->format == NAME)
		return group;
	if (column->format == LIST) {
		list = read_line(SYSFS "/groups/%s/%s", group, column->file);
		return list && !*list ? "-" : list;
	}
	if (!group_number(group, column->file, &value))
		return NULL;
	if (column->format == USER)
		return user_name(value);
	if (column->format == SECONDS)
		return format_text("%.3f", value / 1e9);
	return format_text("%" PRIu64, value);
}

static bool read_row(const char *group, struct row *row)
{
	for (size_t c = 0; c < NR_COLUMNS; c++) {
		row->cells[c] = cell(group, &columns[c]);
		if (!row->cells[c])
			return false;
	}
	return true;
}

static void print_rows(const struct row *rows, size_t count)
{
	int widths[NR_COLUMNS] = {};

	for (size_t r = 0; r < count; r++)
		for (size_t c = 0; c < NR_COLUMNS; c++)
			if ((int)strlen(rows[r].cells[c]) > widths[c])
				widths[c] = strlen(rows[r].cells[c]);

	for (size_t r = 0; r < count; r++) {
		for (size_t c = 0; c < NR_COLUMNS - 1; c++) {
			bool text = columns[c].format == NAME ||
				    columns[c].format == USER;

			printf("%*s  ", text ? -widths[c] : widths[c],
			       rows[r].cells[c]);
		}
		puts(rows[r].cells[NR_COLUMNS - 1]);
	}
}

void group_list(void)
{
	static struct row rows[1 + MUXQ_GROUPS_MAX];
	const char *list;
	struct cpus cpus;
	uint64_t period;
	size_t count = 1;

	list = managed_cpus(&cpus);
	if (!read_number(&period, SYSFS "/cores/period_us"))
		die(NO_MODULE);
	printf("Managed CPUs: %s (%d, of which %u entitled)\nPeriod: %g ms\n\n",
	       list, cpus_count(&cpus), entitled_cores(NULL), period / 1e3);

	for (size_t c = 0; c < NR_COLUMNS; c++)
		rows[0].cells[c] = columns[c].title;
	for (char **name = group_names(); *name && count < ARRAY_SIZE(rows);
	     name++)
		count += read_row(*name, &rows[count]);
	if (count > 1)
		print_rows(rows, count);
	else
		puts("There are no groups.");
}
