/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_FIGURES_H
#define MUXQCTL_FIGURES_H

struct figure {
	const char *name; /* its file, and its key */
	enum {
		GAUGE,
		COUNTER,
		WORDS
	} type;
	const char *help; /* NULL if it is no metric */
	const char *metric; /* if that cannot be made from the name */
};

struct section {
	const char *name; /* its key, and its directory below SYSFS */
	const char *prefix; /* of its metrics */
	const struct figure *figures; /* the last has no name */
	const char *label; /* if it is a list: the key that tells rows apart */
	const char *path; /* if it is elsewhere */
};

/* The last has no name. Queues are not among them. */
extern const struct section sections[];
/* A queue has those of the totals, and its own. */
extern const struct figure total_figures[], queue_figures[];

#endif
