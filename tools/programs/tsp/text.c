// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <err.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "tsp.h"

#define MAX_BYTES (4 << 20)
#define MAX_WORD 63

/* A colon only ever parts a key from its value. Control-Z ends DOS files. */
#define BLANKS " \t\f\v:\032"

static const char *name, *next;
static char *text;
static int line;

static bool starts(const char *bytes, const char *prefix)
{
	return !strncmp(bytes, prefix, strlen(prefix));
}

/* Windows calls UTF-16 "Unicode". All that matters in the file is ASCII. */
static size_t narrow(size_t length)
{
	size_t i, low = starts(text, "\xfe\xff");

	if (!low && !starts(text, "\xff\xfe"))
		return length;
	for (i = 1; i < length / 2; i++)
		text[i - 1] = text[2 * i + !low] ? '?' : text[2 * i + low];
	text[i - 1] = '\0';
	return i - 1;
}

/* Leaves one kind of line end, and no byte order mark or no-break space. */
static void tidy(void)
{
	const char *from = text;
	char *to = text;

	while (*from) {
		if (starts(from, "\xef\xbb\xbf")) {
			from += 3;
		} else if (starts(from, "\xc2\xa0")) {
			from += 2;
			*to++ = ' ';
		} else if (*from == '\r') {
			from += starts(from, "\r\n") ? 2 : 1;
			*to++ = '\n';
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

void text_open(const char *path)
{
	FILE *file = fopen(path, "r");
	size_t length;

	if (!file)
		err(2, "%s", path);
	text = must_alloc(MAX_BYTES + 1, 1);
	length = fread(text, 1, MAX_BYTES, file);
	if (ferror(file))
		err(2, "%s", path);
	fclose(file);

	if (starts(text, "\x1f\x8b"))
		errx(2, "%s: the file is compressed: run gunzip on it", path);
	if (length == MAX_BYTES)
		errx(2, "%s: too large for at most %d cities", path,
		     MAX_CITIES);
	length = narrow(length);
	if (strlen(text) != length)
		errx(2, "%s: not a text file", path);
	tidy();
	name = path;
	next = text;
	line = 1;
}

void text_close(void)
{
	free(text);
}

void text_fail(const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	errx(2, "%s:%d: %s", name, line, message);
}

static const char *next_word(void)
{
	return next + strspn(next, BLANKS "\n");
}

const char *text_word(void)
{
	const char *start = next_word();
	size_t i, length = strcspn(start, BLANKS "\n");
	static char word[MAX_WORD + 1];

	for (; length && next < start; next++)
		line += *next == '\n';
	if (length > MAX_WORD)
		text_fail("a word of %zu characters is too long", length);
	for (i = 0; i < length; i++) {
		unsigned char c = start[i];

		word[i] = iscntrl(c) ? '?' : toupper(c);
	}
	word[length] = '\0';
	next += length;
	return word;
}

bool text_has_number(void)
{
	return strspn(next_word(), "0123456789+-.");
}

double text_number(void)
{
	const char *word = text_word();
	char *end;
	double value = strtod(word, &end);

	if (strchr(word, ','))
		text_fail(
			"'%s' has a comma: part numbers with spaces, and write decimals with a point",
			word);
	if (end == word || *end || !isfinite(value))
		text_fail("'%s' is not a number", word);
	return value;
}

bool text_line_goes_on(void)
{
	char c = next[strspn(next, BLANKS)];

	return c && c != '\n';
}

void text_skip_line(void)
{
	next += strcspn(next, "\n");
}
