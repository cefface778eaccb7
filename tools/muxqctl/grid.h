/* SPDX-License-Identifier: MIT */
/* Text in columns. A row is its cells, with tabs between them. */
#ifndef MUXQCTL_GRID_H
#define MUXQCTL_GRID_H

#include "errors.h"

#define GRID_COLUMNS 12

struct grid {
	const char *align; /* for each column, '<' or '>' */
	int gap, widths[GRID_COLUMNS];
	struct grid_row {
		char *cells;
		double rank;
		size_t order;
	} * rows; /* the first has the titles */
	size_t count;
};

struct grid grid_start(const char *titles, const char *align, int gap);
void grid_add(struct grid *grid, double rank, const char *format, ...)
	PRINTF(3);
/* The highest rank first. Equal ones keep their order. */
void grid_sort(struct grid *grid);
/* Allocated. */
char *grid_line(const struct grid *grid, size_t row);
void grid_print(const struct grid *grid);
void grid_free(struct grid *grid);

#endif
