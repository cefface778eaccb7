/* SPDX-License-Identifier: MIT */
/* Text that lasts until the end of the statement that asks for it. */
#ifndef MUXQCTL_UNITS_H
#define MUXQCTL_UNITS_H

struct brief {
	char text[24];
};

/* Each gives "-" for NAN. */
struct brief brief_count(double count);
struct brief brief_time(double ns);
struct brief brief_fixed(double value, int decimals);

#endif
