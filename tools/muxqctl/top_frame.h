/* SPDX-License-Identifier: MIT */
/* A frame is made from two snapshots, and then printed or drawn. */
#ifndef MUXQCTL_TOP_FRAME_H
#define MUXQCTL_TOP_FRAME_H

#include "grid.h"
#include "tree.h"

#define SUMMARY_LINES 4

enum table {
	QUEUES,
	SELECTORS,
	WORKERS,
	GROUPS,
	GANGS,
	NR_TABLES,
};

struct frame {
	char *summary[SUMMARY_LINES];
	struct grid tables[NR_TABLES];
};

struct frame make_frame(json_object *now, json_object *before, double seconds);
void free_frame(struct frame *frame);

#endif
