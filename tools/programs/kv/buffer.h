/* SPDX-License-Identifier: MIT */
/* A queue of bytes: added at the back, taken from the front. */
#ifndef KV_BUFFER_H
#define KV_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

struct buffer {
	char *base;
	size_t start, end, size;
};

static inline char *buffer_data(const struct buffer *b)
{
	return b->base + b->start;
}

static inline size_t buffer_length(const struct buffer *b)
{
	return b->end - b->start;
}

/* These two may move the data. They return false when out of memory. */
bool buffer_reserve(struct buffer *b, size_t room);
bool buffer_append(struct buffer *b, const void *data, size_t length);

void buffer_consume(struct buffer *b, size_t length);
void buffer_free(struct buffer *b);

#endif
