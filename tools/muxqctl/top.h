/* SPDX-License-Identifier: MIT */
/* muxqctl top: a frame is made from two snapshots, and then printed or drawn. */
#ifndef MUXQCTL_TOP_H
#define MUXQCTL_TOP_H

#include "monitor.h"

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

/* top_frame.c */
struct frame make_frame(json_object *now, json_object *before, double seconds);
void free_frame(struct frame *frame);

/* top_screen.c */
/* Returns false if there is no terminal that will do. */
bool screen_open(void);
void screen_close(void);
void screen_draw(const struct frame *frame);
/* Returns after a key, a resize or @timeout_ms: false if it is time to quit. */
bool screen_wait(int timeout_ms);

#endif /* MUXQCTL_TOP_H */
