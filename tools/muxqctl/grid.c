// SPDX-License-Identifier: MIT
/* Text in columns. Cells are printable, so none holds a tab. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "grid.h"

/* How many places on a terminal the @size bytes at @text take. */
static int width_of(const char *text, size_t size)
{
	const char *end = text + size;
	int width = 0;

	while (text < end) {
		mbstate_t state = {};
		ssize_t length = 0;
		wchar_t wide;

		if (*text & 0x80)
			length = mbrtowc(&wide, text, end - text, &state);
		width += length > 0 ? wcwidth(wide) : 1;
		text += length > 0 ? length : 1;
	}
	return width;
}

struct grid grid_start(const char *titles, const char *align, int gap)
{
	struct grid grid = { .align = align, .gap = gap };

	grid_add(&grid, 0, "%s", titles);
	return grid;
}

void grid_add(struct grid *grid, double rank, const char *format, ...)
{
	va_list args;
	char *cell;

	va_start(args, format);
	cell = vformat_text(format, args);
	va_end(args);

	grid->rows = make_room(grid->rows, grid->count, sizeof(*grid->rows));
	grid->rows[grid->count] = (struct grid_row){ cell, rank, grid->count };
	grid->count++;

	for (size_t c = 0; grid->align[c]; c++) {
		size_t size = strcspn(cell, "\t");
		int width = width_of(cell, size);

		if (width > grid->widths[c])
			grid->widths[c] = width;
		cell += size + !!cell[size];
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct grid_row *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void grid_sort(struct grid *grid)
{
	qsort(grid->rows + 1, grid->count - 1, sizeof(*grid->rows),
	      compare_rows);
}

static void write_row(const struct grid *grid, size_t row, FILE *out)
{
	const char *cell = grid->rows[row].cells;
	int blanks = 0;

	for (size_t c = 0; grid->align[c]; c++) {
		int size = strcspn(cell, "\t");
		int spare = grid->widths[c] - width_of(cell, size);
		int before = grid->align[c] == '>' ? spare : 0;

		fprintf(out, "%*s%.*s", blanks + before, "", size, cell);
		blanks = spare - before + grid->gap;
		cell += size + !!cell[size];
	}
}

char *grid_line(const struct grid *grid, size_t row)
{
	char *line;
	size_t size;
	FILE *out = allocated(open_memstream(&line, &size));

	write_row(grid, row, out);
	fclose(out);
	return allocated(line);
}

void grid_print(const struct grid *grid)
{
	for (size_t row = 0; row < grid->count; row++) {
		write_row(grid, row, stdout);
		putchar('\n');
	}
}

void grid_free(struct grid *grid)
{
	for (size_t row = 0; row < grid->count; row++)
		free(grid->rows[row].cells);
	free(grid->rows);
}
