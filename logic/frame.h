/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Cutting a stream by size, length prefix or delimiter. The data may change at any
 * moment, so each result is bounded by what was read for it.
 */
#ifndef _MUXQ_FRAME_H
#define _MUXQ_FRAME_H

#include "host.h"

static inline u32 muxq_field_end(struct muxq_field field)
{
	return field.offset + field.width;
}

static inline bool muxq_field_valid(struct muxq_field field)
{
	return field.width >= 1 && field.width <= sizeof(u64) &&
	       field.little_endian <= 1;
}

static inline bool muxq_field_unused(struct muxq_field field)
{
	return !field.offset && !field.width && !field.little_endian;
}

static inline u64 muxq_field_read(struct muxq_field field, const u8 *message)
{
	const u8 *bytes = message + field.offset;
	u64 value = 0;
	u32 i;

	for (i = 0; i < field.width; i++) {
		u32 at = field.little_endian ? field.width - 1 - i : i;

		value = value << 8 | READ_ONCE(bytes[at]);
	}
	return value;
}

bool muxq_frame_valid(const struct muxq_frame *frame);
int muxq_delimited_length(const struct muxq_frame *frame, const u8 *data,
			  u32 have, u32 scanned);

static inline int muxq_prefix_length(const struct muxq_frame *frame,
				     const u8 *data, u32 have)
{
	u32 header = muxq_field_end(frame->prefix);
	u64 value;
	s64 length;

	if (have < header)
		return header;
	value = muxq_field_read(frame->prefix, data);
	if (value > U32_MAX)
		return -EMSGSIZE;
	length = (s64)value + header + frame->adjust;
	if (length < header)
		return -EBADMSG;
	return length > frame->length ? -EMSGSIZE : length;
}

/**
 * muxq_frame_length() - measure the next message of a stream
 * @frame: valid, and not for datagrams
 * @data: where the message starts
 * @have: how many bytes have arrived
 * @scanned: how many of them are known to hold no whole message
 *
 * Return: the message's length if that is at most @have; otherwise how many
 * bytes to have before asking again; or -EMSGSIZE or -EBADMSG.
 */
static __always_inline int muxq_frame_length(const struct muxq_frame *frame,
					     const u8 *data, u32 have,
					     u32 scanned)
{
	if (frame->kind == MUXQ_FRAME_FIXED)
		return frame->length;
	if (frame->kind == MUXQ_FRAME_PREFIX)
		return muxq_prefix_length(frame, data, have);
	if (frame->kind == MUXQ_FRAME_DELIMITER)
		return muxq_delimited_length(frame, data, have, scanned);
	return have ? min(have, frame->length) : 1;
}

/* How long a message may be for which muxq_frame_length() has asked for @need. */
static inline u32 muxq_frame_bound(const struct muxq_frame *frame, u32 need)
{
	return frame->kind == MUXQ_FRAME_PREFIX &&
			       need > muxq_field_end(frame->prefix) ?
		       need :
		       frame->length;
}

#endif /* _MUXQ_FRAME_H */
