/* SPDX-License-Identifier: MIT */
/* A helper that fails says why, and exits. No message can steer the terminal. */
#ifndef MUXQCTL_ERRORS_H
#define MUXQCTL_ERRORS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "command.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define PRINTF(n) __attribute__((format(printf, n, n + 1)))
#define NORETURN __attribute__((noreturn))

/* The status of die(): 1, unless a subcommand needs another. */
extern int failure_status;
/* NULL until one is chosen. */
extern const struct command *current_command;
/* Such as "FILE:LINE". While it is set, mistakes are not the command line's. */
extern const char *error_place;
/* If set, die() and usage_error() jump here, so that the next mistake is found too. */
extern jmp_buf *after_mistake;
/* If set, it is called before a message, to give the terminal back. */
extern void (*before_message)(void);

void say(const char *format, ...) PRINTF(1);
void die(const char *format, ...) PRINTF(1) NORETURN;
void usage_error(const char *format, ...) PRINTF(1) NORETURN;
/* These return allocated strings. */
char *printable(const char *text);
char *format_text(const char *format, ...) PRINTF(1);
char *vformat_text(const char *format, va_list args);
/* Returns @result, unless it is the NULL of an allocation that failed. */
void *allocated(void *result);
/* Returns @array, with room for one more than its @count elements of @size. */
void *make_room(void *array, size_t count, size_t size);

#endif
