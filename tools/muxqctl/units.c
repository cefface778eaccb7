// SPDX-License-Identifier: MIT
/* Numbers for people: two or three digits, and a unit. */
#include <math.h>
#include <stdio.h>

#include "units.h"

struct unit {
	const char *name;
	double size;
	double limit; /* from here on, the next unit; 0 in the last */
};

static struct brief in_units(double value, const struct unit *units)
{
	const struct unit *unit = units;
	struct brief brief = { "-" };

	if (isnan(value))
		return brief;
	while (unit->limit && value / unit->size >= unit->limit - 0.5)
		unit++;
	value /= unit->size;
	snprintf(brief.text, sizeof(brief.text), "%.*f%s",
		 unit > units && value < 9.95, value, unit->name);
	return brief;
}

struct brief brief_count(double count)
{
	static const struct unit units[] = {
		{ "", 1, 10000 },
		{ "k", 1e3, 1000 },
		{ "M", 1e6, 1000 },
		{ "G", 1e9, 0 },
	};

	return in_units(count, units);
}

struct brief brief_time(double ns)
{
	static const struct unit units[] = {
		{ "us", 1e3, 1000 },  { "ms", 1e6, 1000 }, { "s", 1e9, 120 },
		{ "min", 60e9, 120 }, { "h", 3600e9, 48 }, { "d", 86400e9, 0 },
	};

	return ns == 0 ? (struct brief){ "0" } : in_units(ns, units);
}

struct brief brief_fixed(double value, int decimals)
{
	struct brief brief = { "-" };

	if (isfinite(value))
		snprintf(brief.text, sizeof(brief.text), "%.*f", decimals,
			 value);
	return brief;
}
