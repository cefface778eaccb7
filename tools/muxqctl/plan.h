/* SPDX-License-Identifier: MIT */
#ifndef MUXQCTL_PLAN_H
#define MUXQCTL_PLAN_H

#include "setting.h"

struct step {
	struct setting from, to;
	bool silent; /* it only makes way for another */
};

struct plan {
	struct step *steps;
	size_t count;
};

/* Ends the program if the module is known to refuse a step. */
struct plan make_plan(const struct config *wanted,
		      const struct config *current);

#endif
