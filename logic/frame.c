// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The parts of framing that are too long to inline. */
#include "frame.h"

/**
 * muxq_frame_valid() - check a framing
 * @frame: the user's
 *
 * Return: whether it may be used.
 */
bool muxq_frame_valid(const struct muxq_frame *frame)
{
	u32 header = muxq_field_end(frame->prefix);

	if (frame->kind > MUXQ_FRAME_DELIMITER || !frame->length ||
	    frame->delimiter_length > MUXQ_DELIMITER_MAX ||
	    !frame->delimiter_length == (frame->kind == MUXQ_FRAME_DELIMITER))
		return false;
	if (frame->kind != MUXQ_FRAME_PREFIX)
		return muxq_field_unused(frame->prefix) && !frame->adjust;
	return muxq_field_valid(frame->prefix) && header <= MUXQ_HEADER_MAX &&
	       header <= frame->length;
}

/* The kernel's memchr() takes a byte at a time. Returns @end if there is none. */
static u32 muxq_find_byte(const u8 *data, u32 at, u32 end, u8 byte)
{
	const u64 ones = ~0ULL / 0xff;
	u64 word;

	for (; at + sizeof(word) <= end; at += sizeof(word)) {
		memcpy(&word, data + at, sizeof(word));
		word ^= ones * byte;
		/* Only a byte that is 0 can start a borrow into a top bit. */
		if ((word - ones) & ~word & ones << 7)
			break;
	}
	while (at < end && data[at] != byte)
		at++;
	return at;
}

/**
 * muxq_delimited_length() - muxq_frame_length() for a delimiter
 * @frame: the framing
 * @data: where the message starts
 * @have: how many bytes have arrived
 * @scanned: how many of them no delimiter ends in
 *
 * Return: the length, one more than @have, or -EMSGSIZE.
 */
int muxq_delimited_length(const struct muxq_frame *frame, const u8 *data,
			  u32 have, u32 scanned)
{
	u32 last = frame->delimiter_length - 1, end = min(have, frame->length);
	u32 at;

	for (at = max(scanned, last); at < end; at++) {
		at = muxq_find_byte(data, at, end, frame->delimiter[last]);
		if (at < end &&
		    !memcmp(data + at - last, frame->delimiter, last))
			return at + 1;
	}
	return have < frame->length ? (int)have + 1 : -EMSGSIZE;
}
