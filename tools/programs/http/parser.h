/* SPDX-License-Identifier: MIT */
/* llhttp, for input that the engine has cut: a head, a line of a chunked body, or body bytes. */
#ifndef HTTP_PARSER_H
#define HTTP_PARSER_H

#include <llhttp.h>
#include <muxq_engine.h>
#include <stdbool.h>

#define MAX_HEAD (32 << 10)
#define MAX_FIELDS 128

struct text {
	const char *at;
	int length;
};

/* What one event held. Its texts lie in the event. */
struct parsed {
	int error; /* the status to answer with, or 0 */
	bool is_head, ended;
	size_t used; /* of its bytes, if it ended a message */
	uint64_t body; /* bytes that follow as they are */

	/* Of a head. */
	bool chunked, keep_alive, is_old; /* HTTP/1.0 */
	int method, status;
	struct text target; /* or the reason of a response */
	int count;
	struct field {
		struct text name, value;
	} fields[MAX_FIELDS];
};

struct parser {
	llhttp_t llhttp;
	bool inside; /* a message whose head has come */
};

void parser_init(struct parser *parser, llhttp_type_t type);
void parse(struct parser *parser, const struct muxq_event *event,
	   struct parsed *parsed);
bool text_is(struct text text, const char *word);
/* Returns a field's value, which has no @at if there is none. */
struct text field_of(const struct parsed *head, const char *name);

#endif
