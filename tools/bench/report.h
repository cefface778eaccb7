/* SPDX-License-Identifier: MIT */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#define PRINTF(n) __attribute__((format(printf, n, n + 1)))
#define COLUMNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* "instructions" where the clock counts them, else "ns". */
const char *clock_unit(void);
void progress(const char *format, ...) PRINTF(1);
/* Starts a table. The columns end with NULL, and must last until its last row. */
void table(const char *const *columns, const char *format, ...) PRINTF(2);
void row(const char *name, const double *values);
void result(const char *key, double value);
/* Starts from the figures in an earlier run's file. */
void report_read(const char *path);
/* One of those results. */
double earlier_result(const char *key);
void report_write(const char *path);

#endif
