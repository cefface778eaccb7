/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_TABLE_H
#define MUXQCTL_TABLE_H

struct column {
	const char *title, *file;
	enum {
		NAME,
		USER,
		COUNT,
		SECONDS,
		TEXT
	} format;
};

/* The columns end with one that has no title. */
void print_table(const char *dir, const struct column *columns);

#endif
