/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The bytes that a conn has received and not delivered, and how its input ended. */
#ifndef _MUXQ_INPUT_H
#define _MUXQ_INPUT_H

#include "pool.h"

/* The error of a message whose peer had passed files along with it. */
#define MUXQ_LOST_FILES (-EOPNOTSUPP)

struct muxq_input {
	u8 *data; /* in the block or in the stash, of which it has at most one */
	u32 have;
	u32 room; /* from @data to the end of that */
	struct muxq_block *block;
	u8 *stash;
	u32 stash_size;
	u32 scanned; /* bytes that are known to hold no whole message */

	/* Files were lost with the first message, or with the byte before this. */
	bool lost_first;
	u32 lost_at;

	u64 body; /* bytes that are to be delivered as they come */
	bool continued; /* the next message is more of a request */
	bool draining;
	u64 drain_at; /* no request begins after so many have been received */

	bool paused;
	bool awaited; /* its last turn left it waiting for the rest of something */
	unsigned long since; /* when it first had to wait for this message */
	u64 received; /* bytes, outside plain turns */

	bool ended; /* nothing more is delivered */
	int error; /* why */
	u32 left; /* bytes that made no whole message */
	bool kept; /* those are still there, and the socket is left as it is */
	bool returning; /* and the process has asked for them */
	int dropped; /* why they were lost all the same */
	unsigned long discarded; /* when more last came all the same, or 0 */
	bool drained; /* nothing more can arrive */
	int reset; /* the error, if one was the cause of that */
};

bool muxq_input_place(struct muxq_conn *conn, u32 size);
bool muxq_input_stash(struct muxq_conn *conn, u32 size);
void muxq_input_adopt(struct muxq_conn *conn, struct muxq_block *block);
void muxq_input_filled(struct muxq_input *input, u32 length, bool lost_files);
bool muxq_input_consume(struct muxq_conn *conn, u32 length);
struct muxq_block *muxq_input_cut(struct muxq_conn *conn, struct kvec *message,
				  bool *lost_files);
void muxq_input_await(struct muxq_input *input, bool awaited);
void muxq_input_pause(struct muxq_conn *conn, bool paused);
int muxq_input_seed(struct muxq_conn *conn, u64 address, u32 length);
void muxq_input_keep(struct muxq_conn *conn, int error);
void muxq_input_end(struct muxq_conn *conn, int error);
void muxq_input_drained(struct muxq_conn *conn, int error);

static inline void muxq_input_note_received(struct muxq_input *input, u32 bytes)
{
	input->received += bytes;
	if (unlikely(input->ended))
		input->discarded = muxq_clock();
}

/* Whether a request has begun, though the conn may have none of its bytes. */
static inline bool muxq_input_is_inside(const struct muxq_input *input)
{
	return input->body || input->continued;
}

#endif /* _MUXQ_INPUT_H */
