// SPDX-License-Identifier: MIT
/* A table with a row for each directory in sysfs, and a column for some files. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "muxqctl.h"

#define MAX_COLUMNS 12

struct row {
	const char *cells[MAX_COLUMNS];
};

/* NULL if the directory has gone. */
static const char *cell(const char *dir, const char *name,
			const struct column *column)
{
	const char *text;
	uint64_t value;

	if (column->format == NAME)
		return name;
	if (column->format == TEXT) {
		text = read_line(SYSFS "/%s/%s/%s", dir, name, column->file);
		return text && !*text ? "-" : text;
	}
	if (!read_number(&value, SYSFS "/%s/%s/%s", dir, name, column->file))
		return NULL;
	if (column->format == USER)
		return user_name(value);
	if (column->format == SECONDS)
		return format_text("%.3f", value / 1e9);
	return format_text("%" PRIu64, value);
}

static bool read_row(const char *dir, const char *name,
		     const struct column *columns, struct row *row)
{
	for (size_t c = 0; columns[c].title; c++) {
		row->cells[c] = cell(dir, name, &columns[c]);
		if (!row->cells[c])
			return false;
	}
	return true;
}

static void print_rows(const struct column *columns, const struct row *rows,
		       size_t count)
{
	int widths[MAX_COLUMNS] = {};
	size_t c;

	for (size_t r = 0; r < count; r++)
		for (c = 0; columns[c].title; c++)
			if ((int)strlen(rows[r].cells[c]) > widths[c])
				widths[c] = strlen(rows[r].cells[c]);

	for (size_t r = 0; r < count; r++) {
		for (c = 0; columns[c + 1].title; c++) {
			bool number = columns[c].format == COUNT ||
				      columns[c].format == SECONDS;

			printf("%*s  ", number ? widths[c] : -widths[c],
			       rows[r].cells[c]);
		}
		puts(rows[r].cells[c]);
	}
}

void print_table(const char *dir, const struct column *columns)
{
	static struct row rows[1 + MUXQ_GROUPS_MAX];
	size_t count = 1;

	for (size_t c = 0; columns[c].title; c++)
		rows[0].cells[c] = columns[c].title;
	for (char **name = names_in(dir); *name && count < ARRAY_SIZE(rows);
	     name++)
		count += read_row(dir, *name, columns, &rows[count]);
	if (count > 1)
		print_rows(columns, rows, count);
	else
		printf("There are no %s.\n", dir);
}
