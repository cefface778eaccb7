/* SPDX-License-Identifier: MIT */
/* The replies that wait to be sent to one client. Large values are not copied. */
#ifndef KV_REPLY_H
#define KV_REPLY_H

#include <sys/uio.h>

#include "buffer.h"
#include "store.h"

/* Starts as zeroes. */
struct replies {
	struct buffer text;
	struct buffer splices; /* values, and where in the text they go */
	size_t text_sent; /* since the start */
	size_t value_sent; /* of the first splice */
	size_t pending; /* bytes of both */
	bool resp3; /* the client has said HELLO 3 */
	bool failed; /* out of memory: something is missing */
};

void reply_text(struct replies *out, const char *text);
void reply_number(struct replies *out, char mark, int64_t number);
void reply_bulk(struct replies *out, struct slice bytes);
/* Text for people to read, which RESP3 tells from other bytes. */
void reply_verbatim(struct replies *out, struct slice text);
/* A key and a value must follow for each pair. */
void reply_map(struct replies *out, size_t pairs);
void reply_value(struct replies *out, struct value *value); /* or NULL */
void reply_error(struct replies *out, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Describes the front of what is pending. Returns how much of @iov it used. */
int replies_gather(const struct replies *out, struct iovec *iov, int max);
void replies_sent(struct replies *out, size_t length);
void replies_free(struct replies *out);

#endif
