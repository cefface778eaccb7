// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * TCP answers input that meets a closed socket with a reset, and drops what it has
 * yet to deliver. So the process hears that it may close only when the peer has
 * closed, or has acknowledged everything and stopped sending.
 */
#include "closing.h"
#include "forward.h"
#include "input.h"
#include "tail.h"

/* A peer that is still sending may give up at a reset, and never read its reply. */
#define MUXQ_QUIET_MS 500
#define MUXQ_LINGER_MS 30000

/**
 * muxq_closing_begin() - deliver no more messages, and close when all has arrived
 * @conn: the conn
 */
void muxq_closing_begin(struct muxq_conn *conn)
{
	conn->closing.begun = true;
	muxq_input_end(conn, -ECANCELED);
	muxq_conn_schedule(conn);
}

/**
 * muxq_closing_detach() - give back what was read ahead, and close when all is sent
 * @conn: a socket, which is left as it is
 */
void muxq_closing_detach(struct muxq_conn *conn)
{
	struct muxq_input *input = &conn->input;

	if (conn->closing.begun)
		return;
	conn->closing.begun = true;
	muxq_input_keep(conn, -ECANCELED);
	input->returning = true;
	input->body = input->have;
	muxq_conn_schedule(conn);
}

/* Returns whether the socket has to stay open. Then the conn gets another visit. */
static bool muxq_linger(struct muxq_conn *conn, int *error)
{
	struct muxq_closing *closing = &conn->closing;
	const struct muxq_input *input = &conn->input;
	bool tcp = conn->medium == MUXQ_MEDIUM_TCP;
	unsigned long now = muxq_clock(), until;
	int err;

	if (closing->at_once || conn->output.error || input->kept)
		return false;
	/* A peer that is awaited hears the end at once. TCP's acknowledgement wakes the conn. */
	err = input->reset;
	if (!err && (tcp || input->discarded))
		err = muxq_tail_shut(conn);
	if (err == -EAGAIN) {
		closing->delivering = muxq_socket_undelivered(conn);
		return true;
	}
	/* Nothing is read after the peer's alert, so a reset behind that has to be asked for. */
	if (!err && input->hung_up && conn->tls.flags & MUXQ_ATTACH_TLS_RX) {
		int ended = muxq_socket_ended(conn);

		err = min(ended, 0);
	}
	/* A peer that has closed refuses our alert and our FIN, and that is no loss. */
	if (err && tcp &&
	    muxq_socket_undelivered(conn) >
		    conn->tail.shut + conn->tls.alert_size)
		*error = err;
	if (err || input->hung_up)
		return false;
	if (!closing->lingering || closing->delivering)
		closing->delivered = now;
	closing->lingering = true;
	closing->delivering = tcp && muxq_socket_undelivered(conn) > 1;
	if (closing->delivering)
		return true;

	until = input->discarded + muxq_ticks(MUXQ_QUIET_MS);
	if (!input->discarded || !time_before(now, until) ||
	    !time_before(now, closing->delivered + muxq_ticks(MUXQ_LINGER_MS)))
		return false;
	muxq_alarm_set(conn, until);
	return true;
}

/**
 * muxq_closing_step() - report the end of a conn's input, or see if it may go
 * @conn: a conn whose input has ended, in its visit
 * @error: if it may, gets the first error of its sends
 *
 * Both come after all that is in hand, but for a reset that the process wants early.
 * A peer that has only stopped sending can still fail later, and that ends the conn
 * once more.
 *
 * Return: whether it may go.
 */
bool muxq_closing_step(struct muxq_conn *conn, int *error)
{
	struct muxq_closing *closing = &conn->closing;
	const struct muxq_input *input = &conn->input;
	int reset = conn->early_reset ? input->reset ?: conn->output.error : 0;

	*error = conn->output.error;
	if (muxq_conn_has_in_hand(conn, 1) &&
	    (!reset || conn->held || closing->begun || closing->end_reported))
		return false;

	if (closing->begun) {
		if (conn->transfers.count || conn->tail.writing || input->have)
			return false;
		if (input->returning)
			*error = *error ?: input->dropped;
		if (!conn->stream_ops)
			return !muxq_linger(conn, error);
		closing->delivering = !conn->stream_ops->end(conn);
		return !closing->delivering;
	}

	if (!closing->end_reported) {
		if (muxq_relay_is_under_way(conn))
			return false;
		muxq_conn_report(conn, MUXQ_REPORT_END, 0, input->left,
				 -(input->error	 ?:
					   reset ?:
						   *error));
		closing->end_reported = true;
		conn->output.reported =
			*error || (input->reset &&
				   input->reset == (input->error ?: reset));
	} else if (*error && !conn->output.reported) {
		muxq_conn_report(conn, MUXQ_REPORT_END, 0, 0, -*error);
		conn->output.reported = true;
	}
	return false;
}
