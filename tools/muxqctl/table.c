// SPDX-License-Identifier: MIT
/* A table with a row for each directory in sysfs, and a column for some files. */
#include <inttypes.h>
#include <stdio.h>

#include "args.h"
#include "grid.h"
#include "module.h"
#include "table.h"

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

static const char *append(const char *row, const char *text)
{
	return row ? format_text("%s\t%s", row, text) : text;
}

void print_table(const char *dir, const struct column *columns)
{
	char align[GRID_COLUMNS + 1] = "";
	const char *titles = NULL;
	struct grid grid;

	for (size_t c = 0; columns[c].title; c++) {
		bool number = columns[c].format == COUNT ||
			      columns[c].format == SECONDS;

		align[c] = number ? '>' : '<';
		titles = append(titles, columns[c].title);
	}
	grid = grid_start(titles, align, 2);
	for (char **name = names_in(dir); *name; name++) {
		const struct column *column = columns;
		const char *row = NULL, *text;

		for (; column->title && (text = cell(dir, *name, column));
		     column++)
			row = append(row, text);
		if (!column->title)
			grid_add(&grid, 0, "%s", row);
	}
	if (grid.count > 1)
		grid_print(&grid);
	else
		printf("There are no %s.\n", dir);
	grid_free(&grid);
}
