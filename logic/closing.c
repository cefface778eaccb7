// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * TCP answers input that meets a closed socket with a reset, and drops what it has
 * yet to deliver. So the process hears that it may close only when the peer has
 * closed, or has acknowledged everything and stopped sending.
 */
#include "conn.h"

/* A peer that is still sending may give up at a reset, and never read its reply. */
#define MUXQ_QUIET_MS 500
#define MUXQ_LINGER_MS 30000
#define MUXQ_RETRY_MS 50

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

/* Returns whether the socket has to stay open. Then the conn gets another turn. */
static bool muxq_linger(struct muxq_conn *conn, int *error)
{
	struct muxq_closing *closing = &conn->closing;
	const struct muxq_input *input = &conn->input;
	bool tcp = conn->medium == MUXQ_MEDIUM_TCP;
	unsigned long now = muxq_clock(), until;

	if (conn->output.error || muxq_input_is_kept(input))
		return false;
	/* The FIN counts as one. */
	if (input->drained && input->reset) {
		if (tcp && muxq_socket_undelivered(conn) > closing->shut)
			*error = input->reset;
		return false;
	}

	/* The FIN tells the peer at once, and its acknowledgement wakes the conn. */
	if (!closing->shut && tcp && !muxq_socket_shutdown(conn)) {
		closing->delivering = muxq_socket_undelivered(conn);
		muxq_alarm_set(conn, now + muxq_ticks(MUXQ_RETRY_MS));
		return true;
	}
	if (input->drained)
		return false;
	if (!closing->shut || closing->delivering)
		closing->delivered = now;
	closing->shut = true;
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
 * @conn: a conn whose input has ended, in its turn
 * @error: if it may, gets the first error of its sends
 *
 * Both come after all that is in hand. A peer that has only stopped sending can
 * still fail later, and that ends the conn once more.
 *
 * Return: whether it may go.
 */
bool muxq_closing_step(struct muxq_conn *conn, int *error)
{
	struct muxq_closing *closing = &conn->closing;
	const struct muxq_input *input = &conn->input;

	*error = conn->output.error;
	if (muxq_conn_has_in_hand(conn, 1))
		return false;

	if (closing->begun) {
		if (conn->transfers.count)
			return false;
		if (!conn->stream_ops)
			return !muxq_linger(conn, error);
		closing->delivering = !conn->stream_ops->end(conn);
		return !closing->delivering;
	}

	if (!closing->end_reported) {
		if (muxq_relay_is_under_way(conn))
			return false;
		muxq_conn_report(conn, MUXQ_REPORT_END, 0, input->left,
				 -(input->error ?: *error));
	} else if (*error && !conn->output.reported) {
		muxq_conn_report(conn, MUXQ_REPORT_END, 0, 0, -*error);
	}
	closing->end_reported = true;
	conn->output.reported = *error;
	return false;
}
