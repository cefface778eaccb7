// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "request.h"

#define KEEP_ARGUMENTS 1024

bool parse_integer(struct slice text, int64_t *value)
{
	bool negative = text.length && text.data[0] == '-';
	size_t i = negative;
	int64_t n = 0;

	if (i == text.length || (text.data[i] == '0' && text.length > 1))
		return false;
	for (; i < text.length; i++) {
		int digit = text.data[i] - '0';

		if (digit < 0 || digit > 9 ||
		    __builtin_mul_overflow(n, 10, &n) ||
		    __builtin_add_overflow(n, negative ? -digit : digit, &n))
			return false;
	}
	*value = n;
	return true;
}

static enum request_state malformed(struct request *r, const char *why)
{
	snprintf(r->error, sizeof(r->error), "%s", why);
	return REQUEST_MALFORMED;
}

static bool add_argument(struct request *r, size_t offset, size_t length)
{
	if (r->argc == r->capacity) {
		size_t capacity = r->capacity ? 2 * r->capacity : 8;
		void *more = reallocarray(r->argv, capacity, sizeof(*r->argv));

		if (!more)
			return false;
		r->argv = more;
		more = reallocarray(r->offsets, capacity, sizeof(*r->offsets));
		if (!more)
			return false;
		r->offsets = more;
		r->capacity = capacity;
	}
	r->offsets[r->argc] = offset;
	r->argv[r->argc++].length = length;
	return true;
}

/* Reads what follows a backslash between double quotes. */
static char unescape(char **from, const char *end)
{
	static const char names[] = "nrtba", codes[] = "\n\r\t\b\a";
	char *at = (*from)++;
	const char *name = memchr(names, *at, sizeof(names) - 1);

	if (*at == 'x' && end - at >= 3 && isxdigit((unsigned char)at[1]) &&
	    isxdigit((unsigned char)at[2])) {
		char digits[] = { at[1], at[2], '\0' };

		*from += 2;
		return strtol(digits, NULL, 16);
	}
	return name ? codes[name - names] : *at;
}

/* Unquotes a word in place. Returns its end, or NULL for bad quoting. */
static char *read_word(char **from, const char *end)
{
	char *to = *from, quote = '\0';

	while (*from < end) {
		char c = *(*from)++;

		if (!quote && (c == ' ' || c == '\t' || c == '\r'))
			break;
		if (!quote && (c == '"' || c == '\'')) {
			quote = c;
			continue;
		}
		if (quote && c == quote) {
			bool ends = *from == end ||
				    isspace((unsigned char)**from);

			return ends ? to : NULL;
		}
		if (c == '\\' && *from < end &&
		    (quote == '"' || (quote && **from == quote)))
			c = unescape(from, end);
		*to++ = c;
	}
	return quote ? NULL : to;
}

static enum request_state parse_inline(struct request *r, char *data,
				       size_t length)
{
	char *at = data, *end;

	end = memchr(data, '\n',
		     length > REQUEST_MAX_LINE ? REQUEST_MAX_LINE + 1 : length);
	if (!end)
		return length > REQUEST_MAX_LINE ?
			       malformed(r, "too big inline request") :
			       REQUEST_PARTIAL;
	r->parsed = end + 1 - data;

	while (at < end) {
		char *word = at, *word_end;

		if (isspace((unsigned char)*at)) {
			at++;
			continue;
		}
		word_end = read_word(&at, end);
		if (!word_end)
			return malformed(r, "unbalanced quotes in request");
		if (!add_argument(r, word - data, word_end - word))
			return malformed(r, "out of memory");
	}
	return REQUEST_WHOLE;
}

/* A line of one mark and a number, and what to say when it is not that. */
struct header {
	char mark;
	int64_t min, max;
	const char *too_long, *invalid;
};

static const struct header array_header = {
	'*',
	INT64_MIN,
	REQUEST_MAX_ARGUMENTS,
	"too big mbulk count string",
	"invalid multibulk length",
};

static const struct header bulk_header = {
	'$',
	0,
	REQUEST_MAX_ARGUMENT,
	"too big bulk count string",
	"invalid bulk length",
};

/* *@next is the offset after the line. */
static enum request_state parse_header(struct request *r,
				       const struct header *header,
				       struct slice input, int64_t *number,
				       size_t *next)
{
	const char *line = input.data + r->parsed;
	size_t left = input.length - r->parsed;
	const char *end = memchr(line, '\r', left);

	if (!end && left > REQUEST_MAX_LINE)
		return malformed(r, header->too_long);
	if (!end || end + 1 == line + left)
		return REQUEST_PARTIAL;
	if (*line != header->mark) {
		snprintf(r->error, sizeof(r->error), "expected '%c', got '%c'",
			 header->mark, *line ?: ' ');
		return REQUEST_MALFORMED;
	}
	if (!parse_integer((struct slice){ line + 1, end - line - 1 },
			   number) ||
	    *number < header->min || *number > header->max)
		return malformed(r, header->invalid);
	*next = end + 2 - input.data;
	return REQUEST_WHOLE;
}

static enum request_state parse_array(struct request *r, struct slice input)
{
	enum request_state state;
	int64_t number;
	size_t next;

	if (!r->parsed) {
		state = parse_header(r, &array_header, input, &number, &next);
		if (state != REQUEST_WHOLE)
			return state;
		r->parsed = next;
		r->missing = number > 0 ? number : 0;
	}
	for (; r->missing; r->missing--) {
		state = parse_header(r, &bulk_header, input, &number, &next);
		if (state != REQUEST_WHOLE)
			return state;
		if (next + number > REQUEST_MAX_BYTES)
			return malformed(r, "too big request");
		if (next + number + 2 > input.length)
			return REQUEST_PARTIAL;
		if (!add_argument(r, next, number))
			return malformed(r, "out of memory");
		r->parsed = next + number + 2;
	}
	return REQUEST_WHOLE;
}

enum request_state request_parse(struct request *r, struct buffer *input)
{
	size_t i, length = buffer_length(input);
	enum request_state state;
	char *data;

	if (!length)
		return REQUEST_PARTIAL;
	data = buffer_data(input);
	if (*data == '*')
		state = parse_array(r, (struct slice){ data, length });
	else
		state = parse_inline(r, data, length);

	for (i = 0; state == REQUEST_WHOLE && i < r->argc; i++)
		r->argv[i].data = data + r->offsets[i];
	return state;
}

void request_finish(struct request *r, struct buffer *input)
{
	buffer_consume(input, r->parsed);
	r->parsed = 0;
	r->argc = 0;
	if (r->capacity > KEEP_ARGUMENTS)
		request_free(r);
}

void request_free(struct request *r)
{
	free(r->argv);
	free(r->offsets);
	*r = (struct request){};
}
