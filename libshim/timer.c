// SPDX-License-Identifier: MIT
/* Timers: a timerfd that the library reads on each claim, and closes. */
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "internal.h"

struct timer {
	struct muxq_hook hook;
	int fd;
};

/* A timer that was set anew since it fired has nothing to read. */
static bool timer_claim(struct muxq *q, struct muxq_hook *hook,
			struct muxq_event *event)
{
	struct timer *timer = (struct timer *)hook;

	return read(timer->fd, &event->value, sizeof(event->value)) > 0;
}

static void timer_destroy(struct muxq *q, struct muxq_hook *hook)
{
	struct timer *timer = (struct timer *)hook;

	close(timer->fd);
	free(timer);
}

static const struct muxq_hook_ops timer_ops = {
	.claim = timer_claim,
	.destroy = timer_destroy,
};

static int timer_arm(struct timer *timer, int64_t after_ns, int64_t interval_ns)
{
	struct itimerspec when = {};

	if (interval_ns < 0)
		return -EINVAL;
	if (after_ns >= 0) {
		/* To a timerfd, 0 means never. */
		when.it_value = muxq_timespec(after_ns ?: 1);
		when.it_interval = muxq_timespec(interval_ns);
	}
	return muxq_result(timerfd_settime(timer->fd, 0, &when, NULL));
}

int muxq_timer_add(struct muxq *q, int64_t after_ns, int64_t interval_ns,
		   uint64_t token, muxq_source *source)
{
	struct timer *timer = malloc(sizeof(*timer));
	int err;

	if (!timer)
		return -ENOMEM;
	timer->hook.ops = &timer_ops;
	timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	err = timer->fd < 0 ? -errno : timer_arm(timer, after_ns, interval_ns);
	if (!err)
		err = muxq_hook_add(q, timer->fd, &timer->hook, token, source);
	if (err) {
		int cancel = muxq_cancel_disable();

		timer_destroy(q, &timer->hook);
		muxq_cancel_restore(cancel);
	}
	return err;
}

int muxq_timer_set(struct muxq *q, muxq_source source, int64_t after_ns,
		   int64_t interval_ns)
{
	struct muxq_hook *hook;
	int err = muxq_check(q);

	if (err)
		return err;
	pthread_mutex_lock(&q->lock);
	hook = muxq_live_hook(q, source, &err);
	if (hook && hook->ops == &timer_ops)
		err = timer_arm((struct timer *)hook, after_ns, interval_ns);
	else if (!err)
		err = -EINVAL;
	pthread_mutex_unlock(&q->lock);
	return err;
}
