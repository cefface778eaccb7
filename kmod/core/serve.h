/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SERVE_H
#define _MUXQ_SERVE_H

#include "dispatch.h"

enum muxq_server {
	MUXQ_WORKER,
	MUXQ_MUXER,
};

static inline void muxq_lock(struct muxq_queue *q)
{
	mutex_lock(&q->serve_mutex);
}

static inline bool muxq_trylock(struct muxq_queue *q)
{
	return mutex_trylock(&q->serve_mutex);
}

void muxq_unlock(struct muxq_queue *q);
void muxq_find_server(struct muxq_queue *q, struct muxq_lane *lane, int sync);
bool muxq_serve(struct muxq_queue *q, enum muxq_server server,
		struct muxq_taker taker);
void muxq_kick(struct muxq_queue *q);
void muxq_recheck(struct muxq_source *src);
void muxq_forget(struct muxq_source *src);
int muxq_post(struct muxq_queue *q, const struct muxq_posting *posting);
void muxq_drop_posts(struct muxq_queue *q);

#endif /* _MUXQ_SERVE_H */
