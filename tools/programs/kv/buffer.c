// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "buffer.h"

/* An empty buffer larger than this gives its memory back. */
#define BUFFER_KEEP (64 << 10)

bool buffer_reserve(struct buffer *b, size_t room)
{
	size_t length = buffer_length(b), size;
	char *base;

	if (b->size - b->end >= room)
		return true;
	/* Moving no more than was consumed keeps the total work linear. */
	if (b->start && b->start >= length) {
		memcpy(b->base, buffer_data(b), length);
		b->start = 0;
		b->end = length;
		if (b->size - b->end >= room)
			return true;
	}
	size = b->end + (room > b->end ? room : b->end);
	base = realloc(b->base, size);
	if (!base)
		return false;
	b->base = base;
	b->size = size;
	return true;
}

bool buffer_append(struct buffer *b, const void *data, size_t length)
{
	if (!length)
		return true;
	if (!buffer_reserve(b, length))
		return false;
	memcpy(b->base + b->end, data, length);
	b->end += length;
	return true;
}

void buffer_consume(struct buffer *b, size_t length)
{
	b->start += length;
	if (b->start < b->end)
		return;
	b->start = 0;
	b->end = 0;
	if (b->size > BUFFER_KEEP)
		buffer_free(b);
}

void buffer_free(struct buffer *b)
{
	free(b->base);
	*b = (struct buffer){};
}
