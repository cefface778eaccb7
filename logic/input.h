/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The bytes that a conn has received and not delivered, and how its input ended. */
#ifndef _MUXQ_INPUT_H
#define _MUXQ_INPUT_H

#include "conn.h"

/* The error of a message whose peer had passed files along with it. */
#define MUXQ_LOST_FILES (-EOPNOTSUPP)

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
void muxq_input_hang_up(struct muxq_conn *conn, int error);

/* The peer has more to send, so a close waits for it even if it has paused. */
static inline void muxq_input_expect_more(struct muxq_input *input)
{
	input->discarded = muxq_clock();
}

static inline void muxq_input_note_received(struct muxq_input *input, u32 bytes)
{
	input->received += bytes;
	if (unlikely(input->ended))
		muxq_input_expect_more(input);
}

/* Whether a request has begun, though the conn may have none of its bytes. */
static inline bool muxq_input_is_inside(const struct muxq_input *input)
{
	return input->body || input->continued;
}

#endif /* _MUXQ_INPUT_H */
