/* SPDX-License-Identifier: MIT */
/*
 * Each NO_* of a model is a step that can be left out, and $WITHOUT has the
 * number of one, or 0. It is read at run time, so that a model is compiled once.
 * Spin may treat what never changes as local, which saves it many states.
 */
local byte without;

#define read_without() c_code { now.without = atoi(getenv("WITHOUT")); }

/* For inside an atomic step too. */
#define when(condition, action) if :: condition -> action :: else fi

/*
 * Without the barrier between them, another CPU can see the second access first.
 * For a store and then a load, that is what a store buffer does.
 */
#define in_order(step, first, second)			\
	if						\
	:: atomic { without != step -> first } second	\
	:: atomic { without == step -> second } first	\
	fi
