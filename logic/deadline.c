// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "deadline.h"
#include "input.h"
#include "send.h"

/* Less than this is no progress in a message, or a byte at a time would do. */
#define MUXQ_MESSAGE_PROGRESS 1024
/* How often within its limit a send that waits asks the socket. */
#define MUXQ_SEND_SAMPLES 8
/* The limit for a send that other peers wait for. */
#define MUXQ_BLOCKING_MS 1000

/* The clock may be about to tick, and no deadline comes early. */
static unsigned long muxq_limit_of(u32 ms)
{
	return ms ? muxq_ticks(ms) + 1 : 0;
}

/**
 * muxq_deadlines_init() - take a conn's limits
 * @deadlines: zeroed
 * @args: the user's arguments
 */
void muxq_deadlines_init(struct muxq_deadlines *deadlines,
			 const struct muxq_attach *args)
{
	deadlines->idle.limit = muxq_limit_of(args->idle_ms);
	deadlines->message.limit = muxq_limit_of(args->message_ms);
	deadlines->send_ms = args->send_ms;
}

/* Returns whether the clock runs. It starts again after @enough of @progress. */
static bool muxq_deadline_run(struct muxq_deadline *deadline, bool running,
			      u64 progress, u64 enough)
{
	if (running &&
	    (!deadline->running || progress - deadline->progress >= enough)) {
		deadline->since = muxq_clock();
		deadline->progress = progress;
	}
	deadline->running = running;
	return running && deadline->limit;
}

/* If it has not passed, the conn gets a visit by the time that it does. */
static bool muxq_deadline_passed(struct muxq_conn *conn,
				 const struct muxq_deadline *deadline)
{
	unsigned long when = deadline->since + deadline->limit;

	if (time_before(muxq_clock(), when)) {
		muxq_alarm_set(conn, when);
		return false;
	}
	conn->engine->counts[MUXQ_COUNT_TIMEOUTS]++;
	muxq_conn_schedule(conn);
	return true;
}

/*
 * A socket wakes its writer only when much of its buffer is free, which can take a
 * slow reader longer than the limit. So ask now and then whether it has moved.
 */
static bool muxq_send_timed_out(struct muxq_conn *conn)
{
	struct muxq_deadlines *deadlines = &conn->deadlines;
	struct muxq_deadline *send = &deadlines->send;
	unsigned long period, now = muxq_clock();
	u32 ms = deadlines->send_ms;
	bool waits = !conn->output.error &&
		     (muxq_oldest_send(&conn->transfers) ||
		      conn->closing.delivering);

	if (conn->transfers.pacing)
		ms = min_t(u32, ms, MUXQ_BLOCKING_MS);
	send->limit = muxq_limit_of(ms);
	period = send->limit / MUXQ_SEND_SAMPLES + 1;
	if (!send->running)
		deadlines->sampled = now;
	if (!muxq_deadline_run(send, waits, conn->output.progress, 1))
		return false;

	if (!conn->stream_ops) {
		if (!time_before(now, deadlines->sampled + period) ||
		    !time_before(now, send->since + send->limit)) {
			u32 undelivered = muxq_socket_undelivered(conn);

			if (undelivered != deadlines->undelivered)
				send->since = now;
			deadlines->undelivered = undelivered;
			deadlines->sampled = now;
		}
		muxq_alarm_set(conn, deadlines->sampled + period);
	}
	return muxq_deadline_passed(conn, send);
}

/**
 * muxq_send_deadline_restart() - a conn's sends have begun to hold up other peers
 * @conn: the conn
 */
void muxq_send_deadline_restart(struct muxq_conn *conn)
{
	conn->deadlines.send.running = false;
	muxq_conn_schedule(conn);
}

static bool muxq_message_timed_out(struct muxq_conn *conn)
{
	struct muxq_deadlines *deadlines = &conn->deadlines;
	const struct muxq_input *input = &conn->input;

	if (deadlines->message_began != input->since)
		deadlines->message.running = false;
	deadlines->message_began = input->since;

	/* Each piece of a body waits for the process, and the clock only stops for that. */
	if (deadlines->held)
		deadlines->message.since += muxq_clock() - deadlines->held;
	deadlines->held = 0;
	if (!input->awaited && !input->ended && muxq_input_is_inside(input)) {
		deadlines->held = muxq_clock();
		return false;
	}
	return muxq_deadline_run(&deadlines->message, input->awaited,
				 input->received, MUXQ_MESSAGE_PROGRESS) &&
	       muxq_deadline_passed(conn, &deadlines->message);
}

/* The fast path and short replies only note the time, so the alarm is always set. */
static bool muxq_idle_timed_out(struct muxq_conn *conn, bool drained)
{
	struct muxq_deadline *idle = &conn->deadlines.idle;

	if (!muxq_deadline_run(idle,
			       drained && !muxq_oldest_send(&conn->transfers),
			       conn->input.received, 1))
		return false;
	if (conn->in_hand)
		idle->since = muxq_clock();
	else if (time_before(idle->since, conn->active))
		idle->since = conn->active;
	return muxq_deadline_passed(conn, idle);
}

/**
 * muxq_deadlines_check() - end a conn whose peer is overdue, or else set its alarm
 * @conn: the conn, at the end of a visit in which it has sent and read what it could
 * @drained: whether it could take a message, and found none
 */
void muxq_deadlines_check(struct muxq_conn *conn, bool drained)
{
	if (muxq_send_timed_out(conn))
		muxq_send_abandon(conn, -ETIMEDOUT);
	else if (muxq_message_timed_out(conn) ||
		 muxq_idle_timed_out(conn, drained))
		muxq_input_end(conn, -ETIMEDOUT);
}
