// SPDX-License-Identifier: MIT
/* The clock is a hidden source. It is made when it is first needed, and stays. */
#include <stdlib.h>

#include "clock.h"

/* Other sources are served after so many alarms. */
#define RINGS_PER_CLAIM 256

struct muxq_clock {
	struct muxq_hidden hidden;
	struct muxq_alarms alarms;
};

static void note(struct muxq_alarm *alarm, void *arg)
{
	muxq_source **next = arg;

	*(*next)++ =
		container_of(alarm, struct muxq_timed, alarm)->hidden.source;
}

/* Returns whether more may be due. */
static bool ring_some(struct muxq *q, struct muxq_clock *clock)
{
	muxq_source due[RINGS_PER_CLAIM], *next = due;
	uint32_t count =
		muxq_alarms_ring(&clock->alarms, RINGS_PER_CLAIM, note, &next);

	/* Outside the lock of the alarms, which nests in that of the queue. */
	for (uint32_t i = 0; i < count; i++)
		muxq_hidden_notify(q, due[i], false);
	return count == RINGS_PER_CLAIM;
}

static bool clock_claim(struct muxq *q, struct muxq_hidden *hidden,
			struct muxq_event *event)
{
	if (ring_some(q, (struct muxq_clock *)hidden))
		muxq_hidden_notify(q, hidden->source, false);
	return false;
}

static const struct muxq_hidden_ops clock_ops = {
	.own = true,
	.claim = clock_claim,
};

/* For a wait with a zero timeout, which has to find all that is due. */
void muxq_clock_catch_up(struct muxq *q)
{
	struct muxq_clock *clock = load_acquire(&q->clock);

	while (clock && ring_some(q, clock))
		;
}

void muxq_clock_free(struct muxq *q, struct muxq_clock *clock)
{
	if (clock)
		muxq_alarms_destroy(&clock->alarms, !muxq_check(q));
	free(clock);
}

static int clock_start(struct muxq *q)
{
	struct muxq_clock *clock;
	int err;

	if (q->clock)
		return 0;
	clock = calloc(1, sizeof(*clock));
	if (!clock)
		return -ENOMEM;
	clock->hidden.ops = &clock_ops;
	err = muxq_alarms_init(&clock->alarms) ?:
		      muxq_hidden_add(q, clock->alarms.fd, &clock->hidden, 0,
				      NULL);
	if (err)
		muxq_clock_free(q, clock);
	else
		store_release(&q->clock, clock);
	return err;
}

int muxq_timed_add(struct muxq *q, int fd, struct muxq_timed *timed,
		   uint64_t token, muxq_source *source)
{
	int err = load_acquire(&q->clock) ? 0 : muxq_set_up(q, clock_start);

	err = err ?: muxq_alarms_join(&q->clock->alarms);
	if (err)
		return err;
	err = muxq_hidden_add(q, fd, &timed->hidden, token, source);
	if (err)
		muxq_timed_leave(q, timed);
	return err;
}

void muxq_timed_leave(struct muxq *q, struct muxq_timed *timed)
{
	muxq_alarms_leave(&q->clock->alarms, &timed->alarm);
}

void muxq_timed_set(struct muxq *q, struct muxq_timed *timed, int64_t when)
{
	muxq_alarms_set(&q->clock->alarms, &timed->alarm, when, true);
}
