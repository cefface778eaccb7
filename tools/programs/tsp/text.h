/* SPDX-License-Identifier: MIT */
/* A text file as words and numbers, however it was saved. */
#ifndef TSP_TEXT_H
#define TSP_TEXT_H

#include <stdbool.h>

void text_open(const char *path);
void text_close(void);

/* Ends the process with status 2, naming the file and the line last read. */
void text_fail(const char *format, ...)
	__attribute__((noreturn, format(printf, 1, 2)));

/* The next word in capitals, or "" at the end. It lasts until the next call. */
const char *text_word(void);

/* Whether the next word starts as a number does. */
bool text_has_number(void);
double text_number(void);

/* Whether the current line has another word. */
bool text_line_goes_on(void);
void text_skip_line(void);

#endif
