// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "errors.h"

int failure_status = 1;
const struct command *current_command;
const char *error_place;
jmp_buf *after_mistake;
void (*before_message)(void);

void *allocated(void *result)
{
	if (!result) {
		fputs("muxqctl: out of memory\n", stderr);
		exit(failure_status);
	}
	return result;
}

/* It doubles whenever @count reaches a power of two. */
void *make_room(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return allocated(reallocarray(array, 2 * count ?: 1, size));
}

char *printable(const char *text)
{
	char *result = allocated(malloc(strlen(text) * strlen("\\xff") + 1));
	char *to = result;

	while (*text) {
		mbstate_t state = {};
		wchar_t wide;
		ssize_t size = mbrtowc(&wide, text, strlen(text), &state);

		if (size > 0 && iswprint(wide)) {
			to = mempcpy(to, text, size);
			text += size;
		} else {
			to += sprintf(to, "\\x%02x", (unsigned char)*text++);
		}
	}
	*to = '\0';
	return result;
}

char *vformat_text(const char *format, va_list args)
{
	char *text;

	return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	return text;
}

static void vsay(const char *format, va_list args)
{
	char *raw = vformat_text(format, args), *text = printable(raw);
	char *place = printable(error_place ?: "");

	if (before_message)
		before_message();
	fprintf(stderr, "muxqctl: %s%s%s\n", place, *place ? ": " : "", text);
	free(place);
	free(text);
	free(raw);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

static NORETURN void fail(void)
{
	if (after_mistake)
		longjmp(*after_mistake, 1);
	exit(failure_status);
}

void die(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	fail();
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	if (error_place)
		fail();
	if (current_command)
		fprintf(stderr, "See 'muxqctl %s --help'.\n",
			current_command->name);
	else
		fputs("See 'muxqctl --help'.\n", stderr);
	exit(2);
}
