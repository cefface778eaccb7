/* SPDX-License-Identifier: MIT */
/* Reading RESP requests, which may arrive in pieces of any size. */
#ifndef KV_REQUEST_H
#define KV_REQUEST_H

#include "buffer.h"
#include "store.h"

#define REQUEST_MAX_LINE (64 << 10)
#define REQUEST_MAX_ARGUMENT (64 << 20)
#define REQUEST_MAX_ARGUMENTS (1 << 20)
#define REQUEST_MAX_BYTES (512 << 20)

/* Starts as zeroes. */
struct request {
	struct slice *argv; /* these lead into the input, once it is whole */
	size_t argc;
	char error[48];

	size_t *offsets; /* the input may move until then */
	size_t capacity;
	size_t parsed; /* bytes of the input */
	size_t missing; /* arguments */
};

enum request_state {
	REQUEST_PARTIAL,
	REQUEST_WHOLE, /* an empty one has no arguments */
	REQUEST_MALFORMED,
};

enum request_state request_parse(struct request *request, struct buffer *input);
/* Consumes a whole request, and makes ready for the next. */
void request_finish(struct request *request, struct buffer *input);
void request_free(struct request *request);

/* Only the way that Redis would print the number is accepted. */
bool parse_integer(struct slice text, int64_t *value);

#endif
