// SPDX-License-Identifier: MIT
/* Timers: sources with no fd, which the queue's clock has delivered. */
#include <stdlib.h>

#include "clock.h"

struct timer {
	struct muxq_timed timed;
	/* Under the queue's lock. */
	int64_t due, interval;
};

/* A timer that was set anew since it rang may not be due. */
static bool timer_claim(struct muxq *q, struct muxq_hidden *hidden,
			struct muxq_event *event)
{
	struct timer *timer = (struct timer *)hidden;
	int64_t late;

	pthread_mutex_lock(&q->lock);
	late = muxq_now() - timer->due;
	event->value = late >= 0;
	if (late >= 0 && timer->interval) {
		event->value += late / timer->interval;
		timer->due += late - late % timer->interval;
		timer->due = muxq_time_after(timer->due, timer->interval);
		muxq_timed_set(q, &timer->timed, timer->due);
	} else if (late >= 0) {
		timer->due = NEVER;
	}
	pthread_mutex_unlock(&q->lock);
	return event->value;
}

static void timer_destroy(struct muxq *q, struct muxq_hidden *hidden)
{
	muxq_timed_leave(q, (struct muxq_timed *)hidden);
	free(hidden);
}

static const struct muxq_hidden_ops timer_ops = {
	.delivered = true,
	.claim = timer_claim,
	.destroy = timer_destroy,
};

int muxq_timer_add(struct muxq *q, int64_t after_ns, int64_t interval_ns,
		   uint64_t token, muxq_source *source)
{
	muxq_source own = 0;
	struct timer *timer;
	int err = muxq_check(q);

	if (err || interval_ns < 0)
		return err ?: -EINVAL;
	timer = malloc(sizeof(*timer));
	if (!timer)
		return -ENOMEM;
	*timer = (struct timer){ .timed.hidden.ops = &timer_ops, .due = NEVER };
	err = muxq_timed_add(q, MUXQ_NO_FD, &timer->timed, token, &own);
	if (err) {
		free(timer);
		return err;
	}
	if (source)
		*source = own;
	return muxq_timer_set(q, own, after_ns, interval_ns);
}

int muxq_timer_set(struct muxq *q, muxq_source source, int64_t after_ns,
		   int64_t interval_ns)
{
	struct timer *timer;
	int err = muxq_check(q);

	if (err)
		return err;
	pthread_mutex_lock(&q->lock);
	timer = (struct timer *)muxq_live_hidden(q, source, &err);
	if (timer && timer->timed.hidden.ops == &timer_ops &&
	    interval_ns >= 0) {
		timer->interval = interval_ns;
		timer->due = after_ns < 0 ?
				     NEVER :
				     muxq_time_after(muxq_now(), after_ns);
		muxq_timed_set(q, &timer->timed, timer->due);
	} else if (!err) {
		err = -EINVAL;
	}
	pthread_mutex_unlock(&q->lock);
	return err;
}
