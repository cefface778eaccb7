/* SPDX-License-Identifier: MIT */
/* Numbers in messages. They are big-endian, so that unlike hosts can mix. */
#ifndef CLUSTER_WIRE_H
#define CLUSTER_WIRE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With its header, this is within what muxq_send() copies. */
#define WIRE_MAX 4000

struct wire_out {
	size_t length;
	uint8_t bytes[WIRE_MAX];
};

struct wire_in {
	const uint8_t *bytes;
	size_t left;
	bool overrun;
};

static inline void wire_put(struct wire_out *out, uint64_t value, size_t width)
{
	assert(out->length + width <= WIRE_MAX);
	while (width--)
		out->bytes[out->length++] = value >> 8 * width;
}

/* Past the end it gives 0, so a reader can take every field and check once. */
static inline uint64_t wire_get(struct wire_in *in, size_t width)
{
	uint64_t value = 0;

	if (in->left < width) {
		in->overrun = true;
		return 0;
	}
	for (in->left -= width; width; width--)
		value = value << 8 | *in->bytes++;
	return value;
}

/* Whether the message was exactly as long as what has been read. */
static inline bool wire_done(const struct wire_in *in)
{
	return !in->overrun && !in->left;
}

#endif
