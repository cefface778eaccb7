// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Transfers. A send copies all that it can at little cost, so that a peer who
 * does not read holds no buffer of the pool. It holds the rest where it is.
 */
#include "machine.h"

/* Returns a mask of the parts to copy, and adds their length to *@size. */
static u64 muxq_choose_copies(struct muxq_machine *machine,
			      const struct muxq_order *order, u32 *size)
{
	u32 i, spare = order->flags & MUXQ_ORDER_IN_PLACE ? 0 : MUXQ_INLINE_MAX;
	u64 copies = 0;

	for (i = 0; i < order->nr_parts; i++) {
		const struct kvec *part = &order->parts[i];

		if (!muxq_is_inline(machine, order->regions[i], part)) {
			if (part->iov_len > spare)
				continue;
			spare -= part->iov_len;
		}
		copies |= 1ULL << i;
		*size += part->iov_len;
	}
	return copies;
}

static u8 *muxq_copy_part(struct kvec *part, u8 *to)
{
	if (part->iov_len)
		memcpy(to, part->iov_base, part->iov_len);
	part->iov_base = to;
	return to + part->iov_len;
}

static void muxq_transfer_fill(struct muxq_machine *machine,
			       struct muxq_transfer *transfer,
			       const struct muxq_order *order, u64 copied)
{
	u8 *copies;
	u32 i;

	transfer->regions = (void *)&transfer->parts[order->nr_parts];
	if (order->address)
		transfer->address = *order->address;
	copies = (u8 *)&transfer->regions[order->nr_parts];
	copies = muxq_copy_part(&transfer->address, copies);

	for (i = 0; i < order->nr_parts; i++) {
		transfer->parts[i] = order->parts[i];
		transfer->regions[i] = NULL;
		if (copied >> i & 1) {
			copies = muxq_copy_part(&transfer->parts[i], copies);
		} else {
			transfer->regions[i] = order->regions[i];
			refcount_inc(&order->regions[i]->refs);
			if (order->regions[i] == &machine->mapping)
				transfer->block = order->block;
		}
	}
	if (transfer->block)
		atomic_inc(&transfer->block->refs);
}

/**
 * muxq_transfer_create() - keep an order for later
 * @machine: the machine
 * @order: the order, which keeps its own reference to its block
 * @is_send: or else a scatter receive
 *
 * Return: a transfer that is in no list, or an error pointer.
 */
struct muxq_transfer *muxq_transfer_create(struct muxq_machine *machine,
					   const struct muxq_order *order,
					   bool is_send)
{
	struct muxq_transfer *transfer;
	u32 size = 0;
	u64 copies = is_send ? muxq_choose_copies(machine, order, &size) : 0;

	if (size > 2 * MUXQ_INLINE_MAX)
		return ERR_PTR(-EMSGSIZE);
	size += struct_size(transfer, parts, order->nr_parts) +
		order->nr_parts * sizeof(*transfer->regions) +
		(order->address ? order->address->iov_len : 0);

	if (!muxq_machine_charge(machine, size))
		return ERR_PTR(-ENOBUFS);
	transfer = kvmalloc(size, MUXQ_GFP);
	if (!transfer) {
		muxq_machine_uncharge(machine, size);
		return ERR_PTR(-ENOMEM);
	}
	*transfer = (struct muxq_transfer){
		.cookie = order->cookie,
		.size = size,
		.length = order->length,
		.report = is_send && !(order->flags & MUXQ_ORDER_READ) ?
				  MUXQ_REPORT_SENT :
				  MUXQ_REPORT_RECEIVED,
		.flags = order->flags,
		.nr_parts = order->nr_parts,
	};
	muxq_transfer_fill(machine, transfer, order, copies);
	muxq_transfer_advance(transfer, 0);
	return transfer;
}

/**
 * muxq_transfer_add() - give a transfer to a conn
 * @conn: the conn
 * @transfer: in no list
 * @list: the conn's sends or scatters
 *
 * A relayed message is always taken: its origin's window is the limit.
 *
 * Return: false, with the transfer freed, if the conn has too much waiting.
 */
bool muxq_transfer_add(struct muxq_conn *conn, struct muxq_transfer *transfer,
		       struct list_head *list)
{
	if (!transfer->origin) {
		if (transfer->size > conn->max_unsent - conn->unsent) {
			muxq_transfer_free(conn->engine->machine, transfer);
			return false;
		}
		conn->unsent += transfer->size;
	}
	conn->plain = false;
	conn->nr_transfers++;
	list_add_tail(&transfer->link, list);
	return true;
}

static void muxq_transfer_del(struct muxq_conn *conn,
			      struct muxq_transfer *transfer)
{
	if (!transfer->origin)
		conn->unsent -= transfer->size;
	conn->nr_transfers--;
	list_del(&transfer->link);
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

/* Lets go of the memory that a transfer names. */
static void muxq_transfer_let_go(struct muxq_machine *machine,
				 struct muxq_transfer *transfer)
{
	if (transfer->zerocopy)
		muxq_zerocopy_release(transfer->zerocopy);
	transfer->zerocopy = NULL;
	if (transfer->block)
		muxq_block_put(&machine->pool, transfer->block);
	transfer->block = NULL;
	while (transfer->nr_parts)
		muxq_region_put(transfer->regions[--transfer->nr_parts]);
}

/**
 * muxq_transfer_free() - free a transfer, whatever it has come to
 * @machine: the machine
 * @transfer: in no list that will be used again
 */
void muxq_transfer_free(struct muxq_machine *machine,
			struct muxq_transfer *transfer)
{
	muxq_transfer_let_go(machine, transfer);
	muxq_machine_uncharge(machine, transfer->size);
	kvfree(transfer);
}

/**
 * muxq_transfer_return() - send a relayed message home as its own receipt
 * @machine: the machine
 * @transfer: in no list
 */
void muxq_transfer_return(struct muxq_machine *machine,
			  struct muxq_transfer *transfer)
{
	muxq_transfer_let_go(machine, transfer);
	transfer->target = 0;
	muxq_engine_mail(machine, transfer->origin, transfer);
}

/**
 * muxq_transfer_complete() - end a transfer, and keep it only to report it
 * @conn: its conn, which must then get a turn or be in one
 * @transfer: in the conn's sends, lent or scatters
 */
void muxq_transfer_complete(struct muxq_conn *conn,
			    struct muxq_transfer *transfer)
{
	struct muxq_machine *machine = conn->engine->machine;

	if (transfer->flags & MUXQ_INSTRUCTION_FINISH)
		muxq_conn_credit(conn);
	if (transfer->flags & MUXQ_INSTRUCTION_NOTIFY) {
		muxq_transfer_let_go(machine, transfer);
		list_move_tail(&transfer->link, &conn->completed);
		return;
	}
	muxq_transfer_del(conn, transfer);
	if (transfer->origin)
		muxq_transfer_return(machine, transfer);
	else
		muxq_transfer_free(machine, transfer);
}

/**
 * muxq_transfers_fail() - complete each transfer in a list with an error
 * @conn: their conn
 * @list: its sends or scatters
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
 */
void muxq_transfers_report(struct muxq_conn *conn)
{
	struct muxq_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, &conn->completed, link) {
		if (conn->in_hand >= conn->window) {
			conn->stalled = true;
			break;
		}
		muxq_conn_report(conn, transfer->report, transfer->cookie,
				 transfer->done, -transfer->error);
		muxq_transfer_del(conn, transfer);
		muxq_transfer_free(conn->engine->machine, transfer);
	}
}
