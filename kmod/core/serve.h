/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_SERVE_H
#define _MUXQ_SERVE_H

#include "dispatch.h"

static inline void muxq_lock(struct muxq_queue *q)
{
	mutex_lock(&q->serve_mutex);
}

static inline bool muxq_trylock(struct muxq_queue *q)
{
	return mutex_trylock(&q->serve_mutex);
}

void muxq_unlock(struct muxq_queue *q);
bool muxq_serve(struct muxq_queue *q, struct muxq_claimer claimer);
void muxq_serve_as_muxer(struct muxq_queue *q);
void muxq_kick(struct muxq_queue *q);
void muxq_recheck(struct muxq_source *src);
void muxq_forget(struct muxq_source *src);
int muxq_post(struct muxq_queue *q, const struct muxq_posting *posting);
void muxq_publish_reports(struct muxq_queue *q, struct muxq_outlet *outlet,
			  const struct muxq_entry *reports, u32 count,
			  struct muxq_claimer claimer, long limit);
void muxq_drop_posts(struct muxq_queue *q);

#endif /* _MUXQ_SERVE_H */
