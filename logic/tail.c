// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tail.h"
#include "tls.h"

#define MUXQ_RETRY_MS 50

/**
 * muxq_tail_shut() - end the output of a socket, unless that has been done
 * @conn: a conn that has sent all that it has
 *
 * Return: 0; -EAGAIN, and then the conn gets another visit; or the socket's error.
 */
int muxq_tail_shut(struct muxq_conn *conn)
{
	int err;

	if (conn->tail.shut)
		return 0;
	err = muxq_tls_close(conn);
	if (err == -EAGAIN || (!err && !muxq_socket_shutdown(conn))) {
		muxq_alarm_set(conn, muxq_clock() + muxq_ticks(MUXQ_RETRY_MS));
		return -EAGAIN;
	}
	conn->tail.shut = !err;
	return err;
}

/**
 * muxq_tail_send() - go on with a send whose parts have gone
 * @conn: the conn
 * @transfer: its first send, which loses the flag of whatever is done
 *
 * Return: 0 or a negative errno, as from a socket.
 */
int muxq_tail_send(struct muxq_conn *conn, struct muxq_transfer *transfer)
{
	int ret = 0;

	if (transfer->flags & MUXQ_INSTRUCTION_FILE) {
		ret = conn->tail.writing ? 0 : muxq_socket_has_room(conn);
		if (ret <= 0)
			return ret ?: -EAGAIN;
		conn->tail.writing = true;
		muxq_report(conn->engine, MUXQ_REPORT_ROOM,
			    lower_32_bits(conn->handle), transfer->operand, 0,
			    0);
		return -EAGAIN;
	}
	if (transfer->flags & MUXQ_INSTRUCTION_LAST)
		ret = muxq_tail_shut(conn);
	if (!ret)
		transfer->flags &= ~MUXQ_INSTRUCTION_LAST;
	return ret;
}

/**
 * muxq_tail_wrote() - the process has written some of a file
 * @conn: a conn that has reported room
 * @operand: of MUXQ_OP_WROTE
 *
 * Return: 0, or a negative errno if the file has failed.
 */
int muxq_tail_wrote(struct muxq_conn *conn, u64 operand)
{
	struct muxq_transfer *transfer =
		muxq_first_transfer(&conn->transfers.sends);
	u32 error = min_t(u64, operand >> 32, MAX_ERRNO);
	u32 bytes = lower_32_bits(operand);

	conn->tail.writing = false;
	muxq_conn_schedule(conn);
	/* The send may have failed meanwhile. */
	if (!transfer || conn->output.error)
		return 0;

	conn->output.progress += !!bytes;
	bytes = min(bytes, U32_MAX - transfer->length);
	transfer->length += bytes;
	transfer->done += bytes;
	if (!error)
		transfer->flags &= ~MUXQ_INSTRUCTION_FILE;
	return error == EAGAIN ? 0 : -error;
}
