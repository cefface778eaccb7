/* SPDX-License-Identifier: MIT */
/* A queue's clock, which has hidden sources claimed when their time comes. */
#ifndef MUXQ_CLOCK_H
#define MUXQ_CLOCK_H

#include "alarms.h"
#include "source.h"

#define NEVER INT64_MAX

/* The first member of what a hidden source with an alarm keeps. */
struct muxq_timed {
	struct muxq_hidden hidden;
	struct muxq_alarm alarm;
};

/* As muxq_hidden_add(). On success, its destroy has to call the next. */
int muxq_timed_add(struct muxq *q, int fd, struct muxq_timed *timed,
		   uint64_t token, muxq_source *source);
void muxq_timed_leave(struct muxq *q, struct muxq_timed *timed);
void muxq_timed_set(struct muxq *q, struct muxq_timed *timed, int64_t when);
void muxq_clock_catch_up(struct muxq *q);
void muxq_clock_free(struct muxq *q, struct muxq_clock *clock);

static inline int64_t muxq_time_after(int64_t time, int64_t ns)
{
	return __builtin_add_overflow(time, ns, &time) ? NEVER : time;
}

#endif /* MUXQ_CLOCK_H */
