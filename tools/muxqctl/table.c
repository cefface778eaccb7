// SPDX-License-Identifier: MIT
/* A table with a row for each directory in sysfs, and a column for some files. */
#include <inttypes.h>
#include <stdio.h>

#include "muxqctl.h"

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

static void add_row(struct grid *grid, const char *dir, const char *name,
		    const struct column *columns)
{
	const char *row = NULL;

	for (size_t c = 0; columns[c].title; c++) {
		const char *text = cell(dir, name, &columns[c]);

		if (!text)
			return;
		row = append(row, text);
	}
	grid_add(grid, 0, "%s", row);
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
	for (char **name = names_in(dir); *name; name++)
		add_row(&grid, dir, *name, columns);
	if (grid.count > 1)
		grid_print(&grid);
	else
		printf("There are no %s.\n", dir);
	grid_free(&grid);
}
