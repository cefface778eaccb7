// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "forward.h"
#include "input.h"
#include "io.h"
#include "send.h"
#include "tail.h"

/* The most calls that a visit makes to send. */
#define MUXQ_SEND_CALLS 64

/* The network gives pages back in order, so the first is enough to check. */
static void muxq_collect_lent(struct muxq_conn *conn)
{
	struct muxq_transfer *transfer;

	while ((transfer = muxq_first_transfer(&conn->transfers.lent))) {
		int outcome = -EAGAIN;

		if (conn->stream_ops)
			outcome = conn->stream_ops->outcome(conn,
							    transfer->ticket);
		else if (muxq_zerocopy_done(transfer->zerocopy))
			outcome = 0;
		if (outcome == -EAGAIN)
			break;
		transfer->error = transfer->error ?: outcome;
		/* A stream cannot say how much of it had arrived. */
		if (transfer->error && conn->stream_ops)
			transfer->done = 0;
		conn->output.progress++;
		muxq_transfer_complete(conn, transfer);
	}
}

/* Fails the sends that wait, and all later ones. The first error stays. */
static void muxq_send_fail(struct muxq_conn *conn, int error)
{
	struct list_head *sends = &conn->transfers.sends;
	struct muxq_transfer *first = muxq_first_transfer(sends);
	struct muxq_output *output = &conn->output;

	output->error = output->error ?: error;
	/* Its memory is not free before the network has let go of it. */
	if (first && muxq_transfer_is_lent(first)) {
		first->error = output->error;
		muxq_transfer_lend(conn, first);
	}
	muxq_transfers_fail(conn, sends, output->error);
	WRITE_ONCE(output->sending, false);
	muxq_conn_schedule(conn);
}

/* Returns whether the network still has pages, which only a reset takes back. */
static bool muxq_send_abort(struct muxq_conn *conn, int error)
{
	struct muxq_transfer *transfer, *next;

	muxq_send_fail(conn, error);
	muxq_collect_lent(conn);
	list_for_each_entry_safe(transfer, next, &conn->transfers.lent, link)
		transfer->error = transfer->error ?: error;
	return !list_empty(&conn->transfers.lent);
}

/**
 * muxq_send_cancel() - send nothing more, and deliver nothing more
 * @conn: the conn
 *
 * TCP would go on sending from lent pages, whatever they held by then.
 */
void muxq_send_cancel(struct muxq_conn *conn)
{
	if (muxq_send_abort(conn, -ECANCELED) || conn->stream_ops)
		muxq_io_reset(conn);
	muxq_input_end(conn, -ECANCELED);
}

/**
 * muxq_send_abandon() - give up on a peer
 * @conn: the conn
 * @error: why
 *
 * The reset frees what the socket holds, and keeps the peer from taking a stream
 * that was cut short for a whole one.
 */
void muxq_send_abandon(struct muxq_conn *conn, int error)
{
	muxq_send_abort(conn, error);
	muxq_io_reset(conn);
	muxq_input_end(conn, error);
}

/**
 * muxq_send_refuse() - a send could not be kept
 * @conn: the conn
 * @error: why
 *
 * A datagram fails alone. A stream with a hole in it is of no further use.
 */
void muxq_send_refuse(struct muxq_conn *conn, int error)
{
	if (!muxq_conn_is_datagram(conn))
		muxq_send_abandon(conn, error);
}

/* Takes the result of an attempt at a transfer, other than -EAGAIN. */
static void muxq_send_result(struct muxq_conn *conn,
			     struct muxq_transfer *transfer, int error)
{
	if (error && !muxq_conn_is_datagram(conn)) {
		muxq_send_fail(conn, error);
	} else if (error || (transfer->done == transfer->length &&
			     !(transfer->flags & MUXQ_TAIL_FLAGS))) {
		transfer->error = error;
		if (muxq_transfer_is_lent(transfer))
			muxq_transfer_lend(conn, transfer);
		else
			muxq_transfer_complete(conn, transfer);
	}
}

static int muxq_send_some(struct muxq_conn *conn,
			  struct muxq_transfer *transfer)
{
	u32 length = transfer->length - transfer->done;

	if (!muxq_conn_is_datagram(conn)) {
		if (!length)
			return muxq_tail_send(conn, transfer);
		if (transfer->flags & MUXQ_INSTRUCTION_ZEROCOPY) {
			int ret;

			if (conn->stream_ops)
				return conn->stream_ops->lend(conn, transfer);
			ret = muxq_zerocopy_send(conn, transfer);
			if (ret != -EOPNOTSUPP)
				return ret;
		}
		length = min_t(u32, length, MUXQ_SEND_BYTES);
	}
	/* Or a short file would wait for the acknowledgement of what comes before it. */
	if (transfer->flags & MUXQ_INSTRUCTION_FILE)
		return muxq_socket_send_to(
			conn, &transfer->parts[transfer->next],
			transfer->nr_parts - transfer->next, length,
			&(struct muxq_envelope){ .flags = MSG_MORE });
	return muxq_io_send(conn, &transfer->parts[transfer->next],
			    transfer->nr_parts - transfer->next, length,
			    transfer->address.iov_len ? &transfer->address :
							NULL);
}

/**
 * muxq_send_continue() - send some more, in a conn's visit
 * @conn: the conn
 */
void muxq_send_continue(struct muxq_conn *conn)
{
	struct list_head *sends = &conn->transfers.sends;
	u32 calls = MUXQ_SEND_CALLS, bytes = 0;
	struct muxq_transfer *transfer;

	while ((transfer = muxq_first_transfer(sends))) {
		int ret;

		if (!calls-- || bytes >= MUXQ_SEND_BYTES) {
			muxq_conn_schedule(conn);
			break;
		}
		ret = muxq_send_some(conn, transfer);
		if (ret == -EAGAIN)
			break;
		if (ret > 0) {
			bytes += ret;
			muxq_transfer_advance(transfer, ret);
		}
		conn->output.progress++;
		muxq_send_result(conn, transfer, min(ret, 0));
	}
	WRITE_ONCE(conn->output.sending, !list_empty(sends));
	muxq_collect_lent(conn);
}

/**
 * muxq_send_later() - keep a send that has not gone, or has to be reported
 * @conn: the source
 * @order: what to send
 * @result: of the attempt, or -EAGAIN if there was none
 *
 * Return: 0 or a negative errno.
 */
int muxq_send_later(struct muxq_conn *conn, struct muxq_order *order,
		    int result)
{
	struct list_head *sends = &conn->transfers.sends;
	struct muxq_transfer *transfer;

	/* As if it had closed. To fail the output would cut the earlier sends short. */
	if (conn->closing.lingering && (result == -EPIPE || result == -EAGAIN))
		return -ENOENT;
	if (order->flags & MUXQ_INSTRUCTION_ZEROCOPY)
		order->flags |= MUXQ_INSTRUCTION_NOTIFY;
	transfer = muxq_transfer_add(conn, order, max(result, 0), sends);
	if (IS_ERR(transfer)) {
		muxq_send_refuse(conn, PTR_ERR(transfer));
		return PTR_ERR(transfer);
	}

	if (conn->output.error)
		muxq_send_fail(conn, conn->output.error);
	else if (result != -EAGAIN)
		muxq_send_result(conn, transfer, min(result, 0));
	if (conn->output.sending)
		return 0;
	WRITE_ONCE(conn->output.sending, !list_empty(sends));
	/* Its barrier comes before the send that may find no room. */
	muxq_conn_schedule(conn);
	return 0;
}

/**
 * muxq_op_send() - MUXQ_OP_SEND
 * @conn: the source
 * @order: what to send; most go at once, and need no transfer
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_send(struct muxq_conn *conn, struct muxq_order *order)
{
	u32 length = order->length;
	int ret;

	if (order->flags & MUXQ_TAIL_FLAGS && !muxq_conn_is_byte_socket(conn))
		return -EOPNOTSUPP;
	muxq_conn_touch(conn);
	/* What would have to be copied otherwise costs no more to send. */
	if (!muxq_conn_is_datagram(conn))
		length = min_t(u32, length,
			       MUXQ_SEND_BYTES + order->unregistered);

	if (order->flags &
		    (MUXQ_INSTRUCTION_ZEROCOPY | MUXQ_INSTRUCTION_FILE) ||
	    !muxq_can_send_now(&conn->output))
		ret = -EAGAIN;
	else if (length || muxq_conn_is_datagram(conn))
		ret = muxq_io_send(conn, order->parts, order->nr_parts, length,
				   order->address);
	else
		ret = 0;

	if (ret != (int)order->length ||
	    order->flags & (MUXQ_INSTRUCTION_NOTIFY | MUXQ_TAIL_FLAGS))
		return muxq_send_later(conn, order, ret);
	if (order->origin && !(order->flags & MUXQ_ORDER_RELAYED))
		muxq_forward_begin(conn, order->origin, 0, false);
	return 0;
}

/**
 * muxq_op_send_to() - MUXQ_OP_SEND_TO
 * @conn: a source of datagrams
 * @order: what to send, with an address
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_send_to(struct muxq_conn *conn, struct muxq_order *order)
{
	if (!muxq_conn_is_datagram(conn))
		return -EISCONN;
	if (order->address->iov_len != sizeof(struct muxq_sender))
		return -EINVAL;
	return muxq_op_send(conn, order);
}

/**
 * muxq_op_remote() - MUXQ_OP_WRITE and _READ, which take their place as sends
 * @conn: a stream
 * @order: local memory, with a place in the peer's as its address
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_remote(struct muxq_conn *conn, struct muxq_order *order)
{
	if (!conn->remote)
		return -EOPNOTSUPP;
	if (order->address->iov_len != sizeof(struct muxq_place))
		return -EINVAL;
	order->flags |= MUXQ_INSTRUCTION_ZEROCOPY;
	return muxq_op_send(conn, order);
}

/**
 * muxq_op_wrote() - MUXQ_OP_WROTE
 * @conn: the source
 * @order: has the operand
 *
 * Return: 0 or -EINVAL.
 */
int muxq_op_wrote(struct muxq_conn *conn, struct muxq_order *order)
{
	int err;

	if (!conn->tail.writing)
		return -EINVAL;
	err = muxq_tail_wrote(conn, order->operand);
	if (err)
		muxq_send_abandon(conn, err);
	return 0;
}
