// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A transfer holds registered memory where it is, and copies all other. So a peer
 * that does not read holds no buffer of the pool, and a message may be finished
 * as soon as the send that names it has been run.
 */
#include "budget.h"
#include "forward.h"
#include "pool.h"
#include "transfer.h"

/**
 * muxq_transfers_init() - start with no transfers
 * @transfers: zeroed
 * @max_unsent: the conn's
 */
void muxq_transfers_init(struct muxq_transfers *transfers, u32 max_unsent)
{
	INIT_LIST_HEAD(&transfers->sends);
	INIT_LIST_HEAD(&transfers->lent);
	INIT_LIST_HEAD(&transfers->scatters);
	INIT_LIST_HEAD(&transfers->completed);
	transfers->max_unsent = max_unsent;
}

/* Replies are limited by the window, and relayed messages by their origins. */
static bool muxq_counts_as_unsent(u32 flags)
{
	return !(flags & (MUXQ_INSTRUCTION_FINISH | MUXQ_ORDER_RELAYED));
}

static bool muxq_is_partial(u32 flags)
{
	return flags & MUXQ_INSTRUCTION_PARTIAL &&
	       flags & MUXQ_INSTRUCTION_NOTIFY;
}

static bool muxq_is_forward(const struct muxq_transfer *transfer)
{
	return transfer->origin && !(transfer->flags & MUXQ_ORDER_RELAYED);
}

/**
 * muxq_transfer_advance() - move past bytes that are done, and past empty parts
 * @transfer: the transfer
 * @length: at most what is left
 */
void muxq_transfer_advance(struct muxq_transfer *transfer, u32 length)
{
	transfer->done += length;
	for (; transfer->next < transfer->nr_parts; transfer->next++) {
		struct kvec *part = &transfer->parts[transfer->next];

		if (length < part->iov_len) {
			part->iov_base += length;
			part->iov_len -= length;
			break;
		}
		length -= part->iov_len;
	}
}

/* Returns a transfer that still points to the order's memory, and holds none. */
static struct muxq_transfer *muxq_transfer_alloc(struct muxq_engine *engine,
						 const struct muxq_order *order,
						 u32 done)
{
	u32 i, nr_parts = order->nr_parts;
	struct muxq_transfer *transfer;
	u32 size = struct_size(transfer, parts, nr_parts) +
		   nr_parts * sizeof(*transfer->regions) +
		   (order->address ? order->address->iov_len : 0);

	transfer = muxq_budget_alloc(engine, size);
	if (IS_ERR(transfer))
		return transfer;
	*transfer = (struct muxq_transfer){
		.cookie = order->cookie,
		.operand = order->operand,
		.origin = order->origin,
		.regions = (void *)&transfer->parts[nr_parts],
		.since = muxq_clock(),
		.size = size,
		.length = order->length,
		.flags = order->flags,
		.nr_parts = nr_parts,
	};
	if (order->address) {
		transfer->address.iov_base = &transfer->regions[nr_parts];
		transfer->address.iov_len = order->address->iov_len;
		memcpy(transfer->address.iov_base, order->address->iov_base,
		       order->address->iov_len);
	}
	for (i = 0; i < nr_parts; i++) {
		transfer->parts[i] = order->parts[i];
		transfer->regions[i] = order->regions[i];
	}
	muxq_transfer_advance(transfer, done);
	for (i = transfer->next; i < nr_parts; i++)
		if (!transfer->regions[i])
			transfer->copied += transfer->parts[i].iov_len;
	return transfer;
}

static int muxq_transfer_keep(struct muxq_engine *engine,
			      struct muxq_transfer *transfer)
{
	u8 *to = NULL;
	u32 i;

	if (transfer->copied)
		to = muxq_budget_alloc(engine, transfer->copied);
	if (IS_ERR(to))
		return PTR_ERR(to);
	transfer->copy = to;

	for (i = 0; i < transfer->nr_parts; i++) {
		struct kvec *part = &transfer->parts[i];

		if (transfer->regions[i]) {
			refcount_inc(&transfer->regions[i]->refs);
		} else if (i >= transfer->next && part->iov_len) {
			memcpy(to, part->iov_base, part->iov_len);
			part->iov_base = to;
			to += part->iov_len;
		}
	}
	return 0;
}

/**
 * muxq_transfer_add() - keep the rest of an order for later
 * @conn: the conn
 * @order: the order. On success the transfer finishes its event or ends its relay.
 * @done: how much of it has been sent
 * @list: the conn's sends or scatters
 *
 * Return: the transfer, or an error pointer: -ENOBUFS or -ENOMEM.
 */
struct muxq_transfer *muxq_transfer_add(struct muxq_conn *conn,
					struct muxq_order *order, u32 done,
					struct list_head *list)
{
	struct muxq_transfers *transfers = &conn->transfers;
	struct muxq_engine *engine = conn->engine;
	u64 limit = transfers->max_unsent, unsent = transfers->unsent;
	struct muxq_transfer *transfer;
	int err;

	transfer = muxq_transfer_alloc(engine, order, done);
	if (IS_ERR(transfer))
		return transfer;

	/* The whole pool can have been delivered before an origin is held back. */
	if (order->origin)
		limit += 2ULL * muxq_pool_limit(&engine->machine->pool);
	if (muxq_counts_as_unsent(order->flags))
		unsent += transfer->size + transfer->copied;
	/* A lone send may have all of max_unsent for its bytes. */
	if (unsent > transfers->unsent &&
	    (transfers->unsent ? unsent : transfer->copied) > limit)
		err = -ENOBUFS;
	else
		err = muxq_transfer_keep(engine, transfer);
	if (err) {
		muxq_budget_free(engine, transfer, transfer->size);
		return ERR_PTR(err);
	}

	transfers->unsent = unsent;
	transfers->count++;
	transfers->partial += muxq_is_partial(order->flags);
	list_add_tail(&transfer->link, list);
	muxq_budget_hold(conn, transfer->size + transfer->copied);
	if (order->flags & MUXQ_ORDER_PACES && !transfers->pacing) {
		transfers->pacing = transfer;
		transfers->caught_up = 0;
	}
	if (muxq_is_forward(transfer))
		transfer->forwarded = muxq_forward_begin(
			conn, order->origin, transfer->size + transfer->copied,
			order->flags & MUXQ_INSTRUCTION_NOTIFY);
	order->flags &= ~(MUXQ_INSTRUCTION_FINISH | MUXQ_ORDER_RELAYED);
	return transfer;
}

static void muxq_transfer_free(struct muxq_conn *conn,
			       struct muxq_transfer *transfer)
{
	if (muxq_is_forward(transfer) &&
	    transfer->flags & MUXQ_INSTRUCTION_NOTIFY)
		muxq_forward_reported(conn, transfer->origin);
	if (muxq_counts_as_unsent(transfer->flags))
		conn->transfers.unsent -= transfer->size;
	conn->transfers.count--;
	conn->transfers.partial -= muxq_is_partial(transfer->flags);
	list_del(&transfer->link);
	muxq_budget_free(conn->engine, transfer, transfer->size);
}

static void muxq_next_pacing(struct muxq_transfers *transfers)
{
	struct list_head *link = transfers->pacing->link.next;

	for (; link != &transfers->sends; link = link->next) {
		transfers->pacing =
			container_of(link, struct muxq_transfer, link);
		if (transfers->pacing->flags & MUXQ_ORDER_PACES)
			return;
	}
	transfers->pacing = NULL;
}

/**
 * muxq_transfer_complete() - end a transfer, and keep it only to report it
 * @conn: its conn, which must then get a visit or be in one
 * @transfer: in the conn's sends, lent or scatters
 *
 * A datagram that has failed is reported even if nobody asked.
 */
void muxq_transfer_complete(struct muxq_conn *conn,
			    struct muxq_transfer *transfer)
{
	struct muxq_transfers *transfers = &conn->transfers;
	struct muxq_engine *engine = conn->engine;
	u32 flags = transfer->flags;

	if (transfer->zerocopy)
		muxq_zerocopy_release(transfer->zerocopy);
	while (transfer->nr_parts)
		muxq_region_put(transfer->regions[--transfer->nr_parts]);
	muxq_budget_free(engine, transfer->copy, transfer->copied);
	muxq_budget_release(conn, transfer->size + transfer->copied);
	if (muxq_counts_as_unsent(flags))
		transfers->unsent -= transfer->copied;

	if (flags & MUXQ_INSTRUCTION_FINISH)
		muxq_conn_credit(conn);
	if (transfer->forwarded)
		muxq_forward_end(conn, transfer->origin, transfer->forwarded);
	if (transfer == transfers->pacing)
		muxq_next_pacing(transfers);
	/* The lag stays as it is, or the others would wait until all of it had gone. */
	if (flags & MUXQ_ORDER_LAGS) {
		struct muxq_transfer *next;

		transfers->caught_up += transfer->size + transfer->copied;
		while ((next = transfers->pacing) &&
		       transfers->caught_up >= next->size + next->copied) {
			transfers->caught_up -= next->size + next->copied;
			muxq_next_pacing(transfers);
			next->flags ^= MUXQ_ORDER_PACES | MUXQ_ORDER_LAGS;
			muxq_relay_count(engine->machine, next->origin, 0, -1);
		}
	}
	if (flags & MUXQ_ORDER_RELAYED)
		muxq_relay_count(engine->machine, transfer->origin, -1,
				 flags & MUXQ_ORDER_LAGS ? 0 : -1);

	if (flags & MUXQ_INSTRUCTION_NOTIFY ||
	    (transfer->error && !conn->output.error &&
	     !(flags & MUXQ_ORDER_RELAYED)))
		list_move_tail(&transfer->link, &transfers->completed);
	else
		muxq_transfer_free(conn, transfer);
}

/**
 * muxq_transfers_fail() - complete each transfer in a list with an error
 * @conn: their conn
 * @list: its sends, lent or scatters
 * @error: a negative errno
 */
void muxq_transfers_fail(struct muxq_conn *conn, struct list_head *list,
			 int error)
{
	struct muxq_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, list, link) {
		transfer->error = error;
		muxq_transfer_complete(conn, transfer);
		cond_resched();
	}
}

/**
 * muxq_transfers_report() - report the completed transfers that fit the window
 * @conn: the conn
 *
 * A message that was forwarded with a report may be held until that comes. If it
 * could shut the window against reports, two conns that forward to one another
 * would each wait for the other. One that is answered in parts would wait for itself.
 */
void muxq_transfers_report(struct muxq_conn *conn)
{
	struct muxq_transfer *transfer;

	while ((transfer = muxq_first_transfer(&conn->transfers.completed))) {
		u32 extra = READ_ONCE(conn->forward.awaited) ||
			    conn->transfers.partial;

		if (muxq_conn_has_in_hand(conn, conn->window + extra))
			break;
		muxq_conn_report(conn,
				 transfer->flags & MUXQ_ORDER_FILLS ?
					 MUXQ_REPORT_RECEIVED :
					 MUXQ_REPORT_SENT,
				 transfer->cookie, transfer->done,
				 -transfer->error);
		if (transfer->error && transfer->error == conn->output.error)
			conn->output.reported = true;
		muxq_transfer_free(conn, transfer);
	}
}

/**
 * muxq_transfers_clear() - free a conn's transfers, with no report
 * @conn: a conn whose socket or stream will touch their memory no more
 */
void muxq_transfers_clear(struct muxq_conn *conn)
{
	struct muxq_transfers *transfers = &conn->transfers;
	struct muxq_transfer *transfer;

	muxq_transfers_fail(conn, &transfers->lent, -ECANCELED);
	muxq_transfers_fail(conn, &transfers->sends, -ECANCELED);
	muxq_transfers_fail(conn, &transfers->scatters, -ECANCELED);
	while ((transfer = muxq_first_transfer(&transfers->completed))) {
		muxq_transfer_free(conn, transfer);
		cond_resched();
	}
}
