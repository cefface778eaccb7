// SPDX-License-Identifier: MIT
/* Each figure goes both into a table on standard output and into the JSON. */
#include <err.h>
#include <json-c/json.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "report.h"
#include "util.h"

#define NAME_WIDTH 21

static struct json_object *results, *tables, *current;
static const char *const *current_columns;

/* tools/vm/run sets this to "counted" or "emulated". */
static const char *machine(void)
{
	return getenv("GUEST_CLOCK") ?: "native";
}

const char *clock_unit(void)
{
	return strcmp(machine(), "counted") ? "ns" : "instructions";
}

void progress(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("... ", stderr);
	vfprintf(stderr, format, args);
	fputs("\n", stderr);
	va_end(args);
}

static int column_width(const char *column)
{
	return strlen(column) > 8 ? strlen(column) : 8;
}

void table(const char *const *columns, const char *format, ...)
{
	char title[128];
	va_list args;

	va_start(args, format);
	vsnprintf(title, sizeof(title), format, args);
	va_end(args);
	tables = tables ?: json_object_new_object();
	current = json_object_new_object();
	json_object_object_add(tables, title, current);
	current_columns = columns;

	printf("\n%s (%s)\n%*s", title, machine(), NAME_WIDTH, "");
	for (; *columns; columns++)
		printf("  %*s", column_width(*columns), *columns);
	putchar('\n');
}

void row(const char *name, const double *values)
{
	struct json_object *cells = json_object_new_object();
	const char *const *column;

	json_object_object_add(current, name, cells);
	printf("%-*s", NAME_WIDTH, name);
	for (column = current_columns; *column; column++, values++) {
		int decimals = fabs(*values) < 1   ? 3 :
			       fabs(*values) < 100 ? 2 :
						     0;

		if (isnan(*values)) {
			printf("  %*s", column_width(*column), "-");
			continue;
		}
		printf("  %*.*f", column_width(*column), decimals, *values);
		json_object_object_add(cells, *column,
				       json_object_new_double(*values));
	}
	putchar('\n');
}

void result(const char *key, double value)
{
	if (!isfinite(value))
		errx(1, "%s could not be measured", key);
	if (!results) {
		results = json_object_new_object();
		putchar('\n');
	}
	json_object_object_add(results, key, json_object_new_double(value));
	printf("%s = %.3g\n", key, value);
}

void report_read(const char *path)
{
	struct json_object *root = json_object_from_file(path);

	if (!root)
		errx(1, "%s", json_util_get_last_err());
	results = json_object_object_get(root, "results");
	tables = json_object_object_get(root, "tables");
}

double earlier_result(const char *key)
{
	struct json_object *value = json_object_object_get(results, key);

	return value ? json_object_get_double(value) : NAN;
}

void report_write(const char *path)
{
	struct json_object *root = json_object_new_object();
	struct utsname host;

	uname(&host);
	json_object_object_add(root, "machine",
			       json_object_new_string(machine()));
	json_object_object_add(root, "kernel",
			       json_object_new_string(host.release));
	json_object_object_add(root, "cpus",
			       json_object_new_int(usable_cpus()));
	json_object_object_add(root, "results", results);
	json_object_object_add(root, "tables", tables);
	if (json_object_to_file_ext(path, root, JSON_C_TO_STRING_PRETTY))
		errx(1, "%s", json_util_get_last_err());
}
