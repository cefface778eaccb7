// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sending. Only the first of a conn's sends is ever under way, so none is mixed
 * with another.
 */
#include "io.h"
#include "machine.h"

/* A turn also ends after this many calls. */
#define MUXQ_SEND_CALLS 64

/* Returns -EAGAIN while the network has the transfer's pages. */
static int muxq_lent_outcome(struct muxq_conn *conn,
			     struct muxq_transfer *transfer)
{
	if (conn->stream_ops)
		return conn->stream_ops->outcome(conn, transfer->ticket);
	return muxq_zerocopy_done(transfer->zerocopy) ? 0 : -EAGAIN;
}

/* The network gives pages back in order, so the first is enough to look at. */
static void muxq_collect_lent(struct muxq_conn *conn)
{
	struct muxq_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, &conn->lent, link) {
		int outcome = muxq_lent_outcome(conn, transfer);

		if (outcome == -EAGAIN)
			break;
		transfer->error = transfer->error ?: outcome;
		/* A stream cannot say how much of it had arrived. */
		if (transfer->error && conn->stream_ops)
			transfer->done = 0;
		muxq_transfer_complete(conn, transfer);
	}
}

/* Fails the sends that wait, and all later ones. The first error stays. */
static void muxq_send_fail(struct muxq_conn *conn, int error)
{
	struct muxq_transfer *first =
		list_first_entry(&conn->sends, struct muxq_transfer, link);

	conn->send_error = conn->send_error ?: error;
	conn->plain = false;
	/* Its memory is not free before the network has let go of it. */
	if (!list_empty(&conn->sends) && muxq_transfer_is_lent(first)) {
		first->error = conn->send_error;
		list_move_tail(&first->link, &conn->lent);
	}
	muxq_transfers_fail(conn, &conn->sends, conn->send_error);
	WRITE_ONCE(conn->sending, false);
	muxq_conn_schedule(conn);
}

/**
 * muxq_send_abort() - fail all sends, and take lent pages back from the peer
 * @conn: the conn
 * @error: a negative errno
 *
 * TCP would go on sending from those pages, whatever they held by then. Only a
 * reset stops it.
 */
void muxq_send_abort(struct muxq_conn *conn, int error)
{
	struct muxq_transfer *transfer, *next;

	muxq_send_fail(conn, error);
	muxq_collect_lent(conn);
	list_for_each_entry_safe(transfer, next, &conn->lent, link)
		transfer->error = transfer->error ?: error;
	if (conn->stream_ops)
		conn->stream_ops->reset(conn);
	else if (!list_empty(&conn->lent))
		muxq_socket_reset(conn);
}

/* A datagram fails alone. A stream with a hole in it is of no further use. */
static void muxq_send_refused(struct muxq_conn *conn,
			      struct muxq_transfer *transfer, int error)
{
	if (!muxq_conn_is_datagram(conn)) {
		muxq_send_fail(conn, error);
		return;
	}
	transfer->error = error;
	if (!transfer->origin)
		transfer->flags |= MUXQ_INSTRUCTION_NOTIFY;
	muxq_transfer_complete(conn, transfer);
}

static int muxq_send_some(struct muxq_conn *conn,
			  struct muxq_transfer *transfer)
{
	u32 length = transfer->length - transfer->done;

	if (!muxq_conn_is_datagram(conn)) {
		if (!length)
			return 0;
		if (transfer->flags & MUXQ_ORDER_IN_PLACE)
			return conn->stream_ops->lend(conn, transfer);
		if (transfer->flags & MUXQ_INSTRUCTION_ZEROCOPY) {
			int ret = muxq_zerocopy_send(conn, transfer);

			if (ret != -EOPNOTSUPP)
				return ret;
		}
		length = min_t(u32, length, MUXQ_SEND_BYTES);
	}
	return muxq_send_parts(conn, &transfer->parts[transfer->next],
			       transfer->nr_parts - transfer->next, length,
			       transfer->address.iov_len ? &transfer->address :
							   NULL);
}

/* Returns whether the socket may still have room. */
static bool muxq_send_first(struct muxq_conn *conn, u32 *bytes)
{
	struct muxq_transfer *transfer =
		list_first_entry(&conn->sends, struct muxq_transfer, link);
	int ret = muxq_send_some(conn, transfer);

	if (ret == -EAGAIN)
		return false;
	if (ret < 0) {
		muxq_send_refused(conn, transfer, ret);
		return true;
	}
	*bytes += ret;
	muxq_transfer_advance(transfer, ret);
	if (transfer->done < transfer->length)
		return true;
	if (muxq_transfer_is_lent(transfer))
		list_move_tail(&transfer->link, &conn->lent);
	else
		muxq_transfer_complete(conn, transfer);
	return true;
}

/**
 * muxq_send_continue() - a conn's turn at sending
 * @conn: the conn
 */
void muxq_send_continue(struct muxq_conn *conn)
{
	u32 calls = MUXQ_SEND_CALLS, bytes = 0;

	while (!list_empty(&conn->sends)) {
		if (!calls-- || bytes >= MUXQ_SEND_BYTES) {
			muxq_conn_schedule(conn);
			break;
		}
		if (!muxq_send_first(conn, &bytes))
			break;
	}
	WRITE_ONCE(conn->sending, !list_empty(&conn->sends));
	muxq_collect_lent(conn);
}

static void muxq_send_start(struct muxq_conn *conn)
{
	if (conn->send_error) {
		muxq_send_fail(conn, conn->send_error);
	} else if (!conn->sending) {
		WRITE_ONCE(conn->sending, true);
		/* Its barrier comes before the send that may find no room. */
		muxq_conn_schedule(conn);
	}
}

/**
 * muxq_send_queue() - send a relayed message after a conn's other sends
 * @conn: the target
 * @transfer: in no list
 */
void muxq_send_queue(struct muxq_conn *conn, struct muxq_transfer *transfer)
{
	muxq_transfer_add(conn, transfer, &conn->sends);
	muxq_send_start(conn);
}

/**
 * muxq_send_later() - queue a send that could not go at once
 * @conn: the source
 * @order: what to send
 * @result: of the attempt, or -EAGAIN if there was none
 *
 * Return: 0 or a negative errno.
 */
int muxq_send_later(struct muxq_conn *conn, struct muxq_order *order,
		    int result)
{
	struct muxq_transfer *transfer;
	int err;

	if (order->flags & MUXQ_INSTRUCTION_ZEROCOPY)
		order->flags |= MUXQ_INSTRUCTION_NOTIFY |
				(conn->stream_ops ? MUXQ_ORDER_IN_PLACE : 0);
	transfer = muxq_transfer_create(conn->engine->machine, order, true);
	err = PTR_ERR_OR_ZERO(transfer);
	if (!err && !muxq_transfer_add(conn, transfer, &conn->sends))
		err = -ENOBUFS;
	if (err) {
		if (!muxq_conn_is_datagram(conn) &&
		    (err != -EMSGSIZE || result > 0)) {
			muxq_send_abort(conn, err);
			muxq_input_end(conn, err);
		}
		return err;
	}

	order->flags &= ~MUXQ_INSTRUCTION_FINISH;
	if (result >= 0) {
		muxq_transfer_advance(transfer, result);
	} else if (result != -EAGAIN) {
		muxq_send_refused(conn, transfer, result);
		muxq_conn_schedule(conn);
	}
	muxq_send_start(conn);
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
	int ret = -EAGAIN;

	if (!(order->flags & ~MUXQ_INSTRUCTION_FINISH) &&
	    muxq_can_send_now(conn, order->length))
		ret = muxq_send_parts(conn, order->parts, order->nr_parts,
				      order->length, order->address);
	return ret == (int)order->length ? 0 :
					   muxq_send_later(conn, order, ret);
}

static void muxq_take_address(struct muxq_order *order)
{
	order->address = order->parts++;
	order->length -= order->address->iov_len;
	order->regions++;
	order->nr_parts--;
}

/**
 * muxq_op_send_to() - MUXQ_OP_SEND_TO
 * @conn: a source of datagrams
 * @order: an address, and what to send there
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_send_to(struct muxq_conn *conn, struct muxq_order *order)
{
	if (!muxq_conn_is_datagram(conn))
		return -EISCONN;
	if (!order->parts->iov_len ||
	    order->parts->iov_len > sizeof(struct muxq_sender))
		return -EINVAL;

	muxq_take_address(order);
	return muxq_op_send(conn, order);
}

/**
 * muxq_op_write() - MUXQ_OP_WRITE
 * @conn: a stream
 * @order: a place in the peer's memory, and what to write there
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_write(struct muxq_conn *conn, struct muxq_order *order)
{
	if (!conn->remote)
		return -EOPNOTSUPP;
	if (order->parts->iov_len != sizeof(struct muxq_place))
		return -EINVAL;

	muxq_take_address(order);
	order->flags |= MUXQ_INSTRUCTION_ZEROCOPY;
	return muxq_send_later(conn, order, -EAGAIN);
}

/**
 * muxq_op_read() - MUXQ_OP_READ, which takes its place among the sends
 * @conn: a stream
 * @order: a place in the peer's memory, and where to put what is there
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_read(struct muxq_conn *conn, struct muxq_order *order)
{
	order->flags |= MUXQ_ORDER_READ;
	return muxq_op_write(conn, order);
}
