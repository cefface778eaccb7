// SPDX-License-Identifier: MIT
#include <string.h>

#include "parser.h"

bool text_is(struct text text, const char *word)
{
	return (size_t)text.length == strlen(word) &&
	       !strncasecmp(text.at, word, text.length);
}

struct text field_of(const struct parsed *head, const char *name)
{
	for (int i = 0; i < head->count; i++)
		if (text_is(head->fields[i].name, name))
			return head->fields[i].value;
	return (struct text){};
}

static int reject(llhttp_t *llhttp, int status)
{
	((struct parsed *)llhttp->data)->error = status;
	return -1;
}

static bool in_trailer(llhttp_t *llhttp)
{
	return ((struct parser *)llhttp)->inside;
}

static int on_target(llhttp_t *llhttp, const char *at, size_t length)
{
	((struct parsed *)llhttp->data)->target = (struct text){ at, length };
	return 0;
}

static int on_name(llhttp_t *llhttp, const char *at, size_t length)
{
	struct parsed *p = llhttp->data;

	if (in_trailer(llhttp))
		return 0;
	if (p->count == MAX_FIELDS)
		return reject(llhttp, 431);
	p->fields[p->count++] = (struct field){ .name = { at, length } };
	return 0;
}

static int on_value(llhttp_t *llhttp, const char *at, size_t length)
{
	struct parsed *p = llhttp->data;

	while (length && strchr(" \t", at[length - 1]))
		length--;
	if (!in_trailer(llhttp))
		p->fields[p->count - 1].value = (struct text){ at, length };
	return 0;
}

static int on_head(llhttp_t *llhttp)
{
	struct parsed *p = llhttp->data;
	int hosts = 0, codings = 0;

	((struct parser *)llhttp)->inside = true;
	p->is_head = true;
	p->body = llhttp->content_length;
	p->chunked = llhttp->flags & F_CHUNKED;
	p->keep_alive = llhttp_should_keep_alive(llhttp);
	p->is_old = !llhttp->http_minor;
	p->method = llhttp->method;
	p->status = llhttp->status_code;
	if (llhttp->http_major != 1)
		return reject(llhttp, 505);

	/* llhttp lets these pass, and another server might find another end of the body. */
	for (int i = 0; i < p->count; i++) {
		if (!p->fields[i].name.length)
			return reject(llhttp, 400);
		hosts += text_is(p->fields[i].name, "Host");
		codings += text_is(p->fields[i].name, "Transfer-Encoding");
	}
	if (codings != p->chunked)
		return reject(llhttp, 400);
	if (llhttp->type == HTTP_RESPONSE)
		return 0;
	if (hosts > 1 || (p->is_old ? p->chunked : !hosts))
		return reject(llhttp, 400);
	return p->method == HTTP_CONNECT ? reject(llhttp, 501) : 0;
}

static int on_chunk(llhttp_t *llhttp)
{
	((struct parsed *)llhttp->data)->body = llhttp->content_length;
	return 0;
}

/* Nothing is parsed beyond it. */
static int on_end(llhttp_t *llhttp)
{
	((struct parsed *)llhttp->data)->ended = true;
	return HPE_PAUSED;
}

static const llhttp_settings_t settings = {
	.on_url = on_target,
	.on_status = on_target,
	.on_header_field = on_name,
	.on_header_value = on_value,
	.on_headers_complete = on_head,
	.on_chunk_header = on_chunk,
	.on_message_complete = on_end,
};

void parser_init(struct parser *parser, llhttp_type_t type)
{
	llhttp_init(&parser->llhttp, type, &settings);
	parser->inside = false;
}

/*
 * The engine, llhttp and the next server must agree on where each line ends. So a CR or an
 * LF may not stand alone, and no line continues the one before it.
 */
static bool has_strict_lines(const char *at, const char *end)
{
	while (at < end) {
		const char *lf = memchr(at, '\n', end - at);

		if (!lf || *at == ' ' || *at == '\t' ||
		    memchr(at, '\r', lf - at) != lf - 1)
			return false;
		at = lf + 1;
	}
	return true;
}

void parse(struct parser *parser, const struct muxq_event *event,
	   struct parsed *parsed)
{
	const char *data = event->data;
	llhttp_errno_t result = HPE_STRICT;

	memset(parsed, 0, offsetof(struct parsed, fields));
	parser->llhttp.data = parsed;
	if (event->events == MUXQ_BODY ||
	    has_strict_lines(data, data + event->length))
		result = llhttp_execute(&parser->llhttp, data, event->length);

	if (parsed->ended) {
		parsed->used = llhttp_get_error_pos(&parser->llhttp) - data;
		parser_init(parser, parser->llhttp.type);
	} else if (result != HPE_OK) {
		parsed->error = parsed->error ?: 400;
	}
}
