/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sends and scatter receives that have to wait, and then their reports. */
#ifndef _MUXQ_TRANSFER_H
#define _MUXQ_TRANSFER_H

#include "conn.h"

/* Among the flags of an order and its transfer, above MUXQ_INSTRUCTION_*. */
#define MUXQ_ORDER_FILLS BIT(8) /* its parts are written, and not read */
#define MUXQ_ORDER_RELAYED BIT(9)
/* A copy of a multicast is one or the other: its origin waits for it, or not. */
#define MUXQ_ORDER_PACES BIT(10)
#define MUXQ_ORDER_LAGS BIT(11)

/* An instruction that has been copied and checked, or a relayed message. */
struct muxq_order {
	u64 cookie, operand;
	u64 origin; /* the conn whose message it forwards or relays, or 0 */
	const struct kvec *address; /* or NULL */
	struct kvec *parts;
	/* Of each part that is registered. The others do not outlast the order. */
	struct muxq_region **regions;
	u32 nr_parts;
	u32 length; /* of all parts */
	u32 unregistered; /* of those */
	u32 flags;
};

struct muxq_transfer {
	struct list_head link; /* in a list of its conn */
	u64 cookie, operand;
	u64 origin;
	struct muxq_zerocopy *zerocopy; /* if a socket has been lent its pages */
	u64 ticket; /* if a stream has */
	struct muxq_region **regions; /* held for each part; NULL if copied */
	struct kvec address;
	u8 *copy;
	unsigned long since;
	u32 size, copied; /* of this allocation, and of @copy */
	u32 forwarded; /* as muxq_forward_begin() counted it */
	u32 length, done;
	int error;
	u32 flags;
	u8 next, nr_parts;
	struct kvec parts[];
};

void muxq_transfers_init(struct muxq_transfers *transfers, u32 max_unsent);
void muxq_transfers_clear(struct muxq_conn *conn);
struct muxq_transfer *muxq_transfer_add(struct muxq_conn *conn,
					struct muxq_order *order, u32 done,
					struct list_head *list);
void muxq_transfer_advance(struct muxq_transfer *transfer, u32 length);
void muxq_transfer_complete(struct muxq_conn *conn,
			    struct muxq_transfer *transfer);
void muxq_transfers_fail(struct muxq_conn *conn, struct list_head *list,
			 int error);
void muxq_transfers_report(struct muxq_conn *conn);

static inline struct muxq_transfer *muxq_first_transfer(struct list_head *list)
{
	return list_empty(list) ?
		       NULL :
		       list_first_entry(list, struct muxq_transfer, link);
}

/* The send that has waited longest on the peer, or NULL. */
static inline struct muxq_transfer *
muxq_oldest_send(struct muxq_transfers *transfers)
{
	return muxq_first_transfer(&transfers->lent) ?:
		       muxq_first_transfer(&transfers->sends);
}

/* Has the first of a conn's sends wait until the network gives its pages back. */
static inline void muxq_transfer_lend(struct muxq_conn *conn,
				      struct muxq_transfer *transfer)
{
	list_move_tail(&transfer->link, &conn->transfers.lent);
}

static inline bool muxq_transfer_is_lent(const struct muxq_transfer *transfer)
{
	return transfer->zerocopy || transfer->ticket;
}

#endif /* _MUXQ_TRANSFER_H */
