// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "reply.h"

#define COPY_BELOW 512

struct splice {
	size_t position; /* counted like text_sent */
	struct value *value;
};

static void append(struct replies *out, const char *data, size_t length)
{
	if (buffer_append(&out->text, data, length))
		out->pending += length;
	else
		out->failed = true;
}

void reply_text(struct replies *out, const char *text)
{
	append(out, text, strlen(text));
}

void reply_number(struct replies *out, char mark, int64_t number)
{
	char line[24];

	append(out, line,
	       snprintf(line, sizeof(line), "%c%" PRId64 "\r\n", mark, number));
}

void reply_bulk(struct replies *out, struct slice bytes)
{
	reply_number(out, '$', bytes.length);
	append(out, bytes.data, bytes.length);
	reply_text(out, "\r\n");
}

void reply_verbatim(struct replies *out, struct slice text)
{
	const char *format = out->resp3 ? "txt:" : "";

	reply_number(out, out->resp3 ? '=' : '$', strlen(format) + text.length);
	reply_text(out, format);
	append(out, text.data, text.length);
	reply_text(out, "\r\n");
}

void reply_map(struct replies *out, size_t pairs)
{
	if (out->resp3)
		reply_number(out, '%', pairs);
	else
		reply_number(out, '*', 2 * pairs);
}

static void reply_spliced(struct replies *out, struct value *value)
{
	struct splice splice = { .value = value };

	reply_number(out, '$', value->length);
	splice.position = out->text_sent + buffer_length(&out->text);
	if (buffer_append(&out->splices, &splice, sizeof(splice)))
		out->pending += value_get(value)->length;
	else
		out->failed = true;
	reply_text(out, "\r\n");
}

void reply_value(struct replies *out, struct value *value)
{
	if (!value)
		reply_text(out, out->resp3 ? "_\r\n" : "$-1\r\n");
	else if (value->length < COPY_BELOW)
		reply_bulk(out, (struct slice){ value->data, value->length });
	else
		reply_spliced(out, value);
}

/* A client's own words, quoted back, must not end the line. */
void reply_error(struct replies *out, const char *format, ...)
{
	char message[512], *at = message;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	while ((at = strpbrk(at, "\r\n")))
		*at = ' ';

	reply_text(out, "-ERR ");
	reply_text(out, message);
	reply_text(out, "\r\n");
}

static struct splice *splice_at(const struct replies *out, size_t i)
{
	if (i >= buffer_length(&out->splices) / sizeof(struct splice))
		return NULL;
	return (struct splice *)buffer_data(&out->splices) + i;
}

int replies_gather(const struct replies *out, struct iovec *iov, int max)
{
	size_t i, done = 0, skip = out->value_sent;
	int count = 0;

	for (i = 0; count + 2 <= max; i++) {
		const struct splice *splice = splice_at(out, i);
		size_t until = splice ? splice->position - out->text_sent :
					buffer_length(&out->text);

		iov[count].iov_base = buffer_data(&out->text) + done;
		iov[count++].iov_len = until - done;
		if (!splice)
			break;
		iov[count].iov_base = splice->value->data + skip;
		iov[count++].iov_len = splice->value->length - skip;
		done = until;
		skip = 0;
	}
	return count;
}

void replies_sent(struct replies *out, size_t length)
{
	out->pending -= length;
	while (length) {
		const struct splice *splice = splice_at(out, 0);
		size_t part = length;

		if (splice && splice->position == out->text_sent) {
			part = MIN(part,
				   splice->value->length - out->value_sent);
			out->value_sent += part;
			if (out->value_sent == splice->value->length) {
				out->value_sent = 0;
				value_put(splice->value);
				buffer_consume(&out->splices, sizeof(*splice));
			}
		} else {
			if (splice)
				part = MIN(part,
					   splice->position - out->text_sent);
			out->text_sent += part;
			buffer_consume(&out->text, part);
		}
		length -= part;
	}
}

void replies_free(struct replies *out)
{
	const struct splice *splice;
	size_t i;

	for (i = 0; (splice = splice_at(out, i)); i++)
		value_put(splice->value);
	buffer_free(&out->splices);
	buffer_free(&out->text);
}
