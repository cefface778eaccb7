// SPDX-License-Identifier: MIT
/* What a wait does on top of its backend: hidden sources, reports and the concurrency limit. */
#include <limits.h>

#include "clock.h"
#include "engine/reports.h"
#include "engine/rings.h"
#include "kernel/lanes.h"
#include "kernel/watcher.h"

/* A worker that always finds events still gives the engines a turn this often. */
#define WAITS_PER_TURN 256

static bool handle_hidden(struct muxq *q, struct muxq_event *event)
{
	muxq_source source = event->source;
	struct muxq_hidden *hidden = q->handles[muxq_index(source)].hidden;
	bool deliver;
	int cancel;

	event->events &= ~WORD_HIDDEN;
	if (!hidden->ops->claim)
		return true;

	cancel = muxq_cancel_disable();
	deliver = hidden->ops->claim(q, hidden, event);
	muxq_cancel_restore(cancel);

	if (deliver && hidden->ops->delivered)
		return true;
	/* An application that got MUXQ_BUSY counts on getting MUXQ_GONE. */
	if (muxq_unclaim(q, source, hidden->ops->delivered) && !deliver)
		return false;
	if (!(event->events & MUXQ_ENGINE_EVENTS))
		muxq_note_claim(q, event);
	return true;
}

/* Returns how many of the @count events are left. */
static MUXQ_OUT_OF_LINE int filter_events(struct muxq *q,
					  struct muxq_event *events, int count)
{
	struct muxq_port *port = load_acquire(&q->port);
	struct muxq_event *event, *kept = events, *end = events + count;

	if (port) {
		if (unlikely(muxq_self.claim / CLAIM_STEP % WAITS_PER_TURN ==
			     0))
			muxq_port_tick(port);
		kept = muxq_read_messages(q, events, end);
	}
	for (event = kept; event < end; event++) {
		if (event->events & EVENT_REPORT ?
			    muxq_read_report(q, event) :
			    !(event->events & WORD_HIDDEN) ||
				    handle_hidden(q, event))
			muxq_keep_event(kept++, event);
	}
	return kept - events;
}

/* Other reports than that of room are dropped only for removed sources. */
static bool runs_out(const struct muxq_event *event)
{
	return event->events & EVENT_REPORT &&
	       event->source >> MUXQ_REPORT_SHIFT != MUXQ_REPORT_ROOM;
}

/* This wait will run no instruction, so those that counted on it go now. */
static MUXQ_OUT_OF_LINE int stopped(struct muxq *q)
{
	muxq_flush(q);
	return -ESHUTDOWN;
}

/* Goes on from a backend's wait whose events have all been dropped. */
static MUXQ_OUT_OF_LINE int
wait_again(struct muxq *q, struct muxq_event *events, unsigned int max,
	   struct muxq_timeout *timeout, bool report)
{
	for (uint64_t rounds = !report;; rounds += !report) {
		int count;

		if (timeout->interrupted)
			return -EINTR;
		/*
		 * Events that the application never sees may keep coming for ever. These
		 * rounds are enough for each source that was ready to have been served.
		 */
		if (!timeout->ns &&
		    rounds > 4ULL * load_relaxed(&q->nr_handles))
			return 0;
		if (timeout->ns > 0 && muxq_deadline(timeout) <= muxq_now())
			return 0;
		count = q->backend->wait(q, events, max, timeout);
		if (count <= 0)
			return count == -ESHUTDOWN ? stopped(q) : count;
		report = runs_out(events);
		count = filter_events(q, events, count);
		if (count)
			return count;
	}
}

/* Goes on from a backend's wait that has returned @count. */
static inline int conclude(struct muxq *q, struct muxq_event *events,
			   unsigned int max, struct muxq_timeout *timeout,
			   int count)
{
	bool report;
	int kept;

	if (unlikely(count <= 0))
		return count == -ESHUTDOWN ? stopped(q) : count;
	if (likely(!load_relaxed(&q->filtered)))
		return count;
	report = runs_out(events);
	kept = filter_events(q, events, count);
	timeout->dropped = kept < count;
	return kept ?: wait_again(q, events, max, timeout, report);
}

static inline int wait_unlimited(struct muxq *q, struct muxq_event *events,
				 unsigned int max, struct muxq_timeout *timeout)
{
	int count = q->backend->wait(q, events, max, timeout);

	return conclude(q, events, max, timeout, count);
}

/* Waits with @permits in hand, and gives back those that no claim took. */
static int wait_permitted(struct muxq *q, struct muxq_event *events,
			  unsigned int permits, struct muxq_timeout *timeout)
{
	int i, count = wait_unlimited(q, events, permits, timeout);

	for (i = 0; i < count; i++)
		permits -= events[i].source && events[i].events != MUXQ_CLOSED;
	muxq_permits_give(&q->permits, permits);
	return count;
}

/* A sleeper holds one permit, so that it keeps no other worker out. */
static MUXQ_OUT_OF_LINE int wait_limited(struct muxq *q,
					 struct muxq_event *events,
					 unsigned int max,
					 struct muxq_timeout *timeout)
{
	struct muxq_timeout now = {};
	unsigned int permits;
	int count;

	count = muxq_permits_take(&q->permits, 1);
	if (!count) {
		/* It will not enter the kernel, where its instructions would be run. */
		muxq_flush(q);
		count = muxq_permit_wait(&q->permits, timeout);
	}
	if (count > 0)
		count = wait_permitted(q, events, 1, timeout);
	if (count <= 0)
		return count;

	permits = muxq_permits_take(&q->permits, max - 1);
	count = permits ? wait_permitted(q, events + 1, permits, &now) : 0;
	return count > 0 ? count + 1 : 1;
}

static MUXQ_OUT_OF_LINE int wait_gated(struct muxq *q,
				       struct muxq_event *events,
				       unsigned int max,
				       struct muxq_timeout *timeout)
{
	int count;

	if (load_relaxed(&q->stopped))
		count = stopped(q);
	else if (q->concurrency)
		count = wait_limited(q, events, max, timeout);
	else
		count = wait_unlimited(q, events, max, timeout);
	if (count == -ESHUTDOWN && q->team)
		muxq_leave();
	return count;
}

static int wait_fully(struct muxq *q, struct muxq_event *events,
		      unsigned int max, struct muxq_timeout *timeout)
{
	if (unlikely(q->gated))
		return wait_gated(q, events, max, timeout);
	if (unlikely(load_relaxed(&q->stopped)))
		return stopped(q);
	return wait_unlimited(q, events, max, timeout);
}

/* A wait with a zero timeout finds all that was ready, even behind a hidden source. */
static MUXQ_OUT_OF_LINE int wait_slowly(struct muxq *q,
					struct muxq_event *events,
					unsigned int max, int64_t timeout_ns)
{
	struct muxq_timeout timeout = { .ns = timeout_ns };
	unsigned int count = 0;
	int ret;

	if (timeout_ns || !load_relaxed(&q->filtered))
		return wait_fully(q, events, max, &timeout);
	muxq_clock_catch_up(q);
	muxq_watcher_catch_up(q);
	do {
		ret = wait_fully(q, events + count, max - count, &timeout);
		if (ret <= 0)
			return count ? (int)count : ret;
		count += ret;
	} while (timeout.dropped && count < max);
	return count;
}

static MUXQ_OUT_OF_LINE int wait_on_lanes(struct muxq *q,
					  struct muxq_event *events,
					  unsigned int max, int64_t timeout_ns)
{
	struct muxq_timeout timeout = { .ns = timeout_ns };
	int count = muxq_lanes_block(muxq_mapped(q), events, max, &timeout);

	return conclude(q, events, max, &timeout, count);
}

/* What a busy worker does: take one event that is in its lane already. */
static MUXQ_OUT_OF_LINE int
wait_for_one(struct muxq *q, struct muxq_event *event, int64_t timeout_ns)
{
	const struct muxq_ring *lane = muxq_only_lane(muxq_mapped(q));

	if (likely(lane) && muxq_claim_one(q, lane, event) &&
	    (likely(!load_relaxed(&q->filtered)) || filter_events(q, event, 1)))
		return 1;
	return wait_on_lanes(q, event, 1, timeout_ns);
}

static MUXQ_OUT_OF_LINE int wait_anew(struct muxq *q, struct muxq_event *events,
				      unsigned int max, int64_t timeout_ns)
{
	int err = muxq_check(q);

	if (err)
		return err;
	muxq_self_wait_on(q);
	return muxq_wait(q, events, max, timeout_ns);
}

int muxq_wait(struct muxq *q, struct muxq_event *events, unsigned int max,
	      int64_t timeout_ns)
{
	if (unlikely(!q || muxq_self.queue != q))
		return wait_anew(q, events, max, timeout_ns);
	if (unlikely(!events || !max || max > INT_MAX))
		return -EINVAL;
	muxq_self.claim += CLAIM_STEP;
	if (unlikely(!timeout_ns || !q->has_lanes || load_relaxed(&q->stopped)))
		return wait_slowly(q, events, max, timeout_ns);
	return max == 1 ? wait_for_one(q, events, timeout_ns) :
			  wait_on_lanes(q, events, max, timeout_ns);
}
