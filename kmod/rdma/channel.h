/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MUXQ_RDMA_CHANNEL_H
#define _MUXQ_RDMA_CHANNEL_H

#include "access.h"
#include "endpoint.h"

#define MUXQ_SENDS 64
#define MUXQ_BOUNCES 16
/* bnxt_re promises more, but refuses it from the kernel. irdma takes 101. */
#define MUXQ_INLINE_SEND 96
/* The pieces of one read or write, or the SENDs that are posted together. */
#define MUXQ_BATCH 8
/* Of memory that is physically in one piece. A bounce buffer can hold this. */
#define MUXQ_PIECE_MAX SZ_64K
#define MUXQ_POLL_BATCH 8

/* In the wr_id of a receive. That of a send is its ticket. */
#define MUXQ_WR_RECEIVE BIT_ULL(63)

/* A posted receive, or data that has not all been taken. */
struct muxq_receive {
	struct ib_recv_wr wr;
	struct ib_sge sge; /* its length is 0 unless the buffer is mapped */
	struct muxq_wire_header *header; /* the buffer, in which data follows */
	u32 length, offset;
	bool saved; /* @header is a copy, and the buffer is back with the lender */
};

/* What a ticket stands for: a work request, or a piece of one. */
struct muxq_send {
	u64 dma;
	u32 length; /* of a mapping of its own, or 0 */
	u8 direction; /* an enum dma_data_direction */
	bool bounced;
};

struct muxq_mapped {
	void *data;
	u64 dma;
	u32 length; /* 0 unless it is mapped */
	u32 filled; /* of a bounce buffer in the outbox */
};

/* A SEND of a header, and perhaps of data from elsewhere. */
struct muxq_fragment {
	struct ib_send_wr wr;
	struct ib_sge sges[2];
};

struct muxq_channel {
	struct muxq_endpoint *endpoint;
	struct muxq_conn *conn;
	struct ib_device *device; /* NULL once the verbs have gone */
	struct muxq_charges charges;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	bool open;
	int stopping; /* why the verbs are to go */
	int error; /* the same, once they have gone */
	bool up; /* the connection has been established */
	bool iwarp;
	bool requested; /* by the peer */
	bool unopened; /* the side that connects has yet to send anything */
	struct list_head grants;
	/* Not on the stack, where clearing them costs more than the poll. */
	struct ib_wc completions[MUXQ_POLL_BATCH];

	struct muxq_receive receives[MUXQ_RECEIVES];
	u8 inbox[MUXQ_CREDITS];
	/* Those before the head have been read, and wait to be posted again. */
	u32 inbox_reposted, inbox_head, inbox_tail;
	u32 owed; /* credits that the peer has not been given back */
	u32 granted; /* those that it has, or has spent on SENDs not yet seen */
	bool ended; /* the peer has said so */
	struct muxq_loan *loan; /* if this side is in a gang */

	struct muxq_mapped headers_out;
	struct muxq_mapped bounces[MUXQ_BOUNCES];
	struct muxq_send sends[MUXQ_SENDS];
	u64 posted, signalled, completed; /* tickets, from 1 */
	u32 bounce_head, bounce_tail;
	u64 read_ticket; /* of the last read */
	u32 max_inline, max_pieces;
	struct muxq_fragment fragments[MUXQ_BATCH];
	u8 scratch[MUXQ_INLINE_SEND];
	u32 credits;
	u64 end_ticket;
	bool blocked; /* the engine waits for a credit or a completion */

	/* If the peer is in a gang. */
	u32 outbox; /* bounce buffers that wait for credits */
	bool asked; /* it knows that more credits are wanted */
	bool lent; /* it has given credits since its last recall */
	bool recalled; /* it wants all that are left, and some are */
};

static inline struct muxq_receive *muxq_inbox_at(struct muxq_channel *channel,
						 u32 pos)
{
	return &channel->receives[channel->inbox[pos % MUXQ_CREDITS]];
}

static inline struct page *muxq_page_of(const void *address)
{
	return is_vmalloc_addr(address) ? vmalloc_to_page(address) :
					  virt_to_page(address);
}

/* The memory must be physically in one piece. */
static inline int muxq_map(struct muxq_channel *channel, const void *address,
			   u32 length, enum dma_data_direction direction,
			   u64 *dma)
{
	*dma = ib_dma_map_page(channel->device, muxq_page_of(address),
			       offset_in_page(address), length, direction);
	return ib_dma_mapping_error(channel->device, *dma) ? -ENOMEM : 0;
}

/**
 * muxq_channel_check() - stop a channel, and have it shut, if something has failed
 * @channel: the channel, with its endpoint's mutex held
 * @err: 0 or a negative errno
 *
 * Return: @err.
 */
static inline int muxq_channel_check(struct muxq_channel *channel, int err)
{
	if (err && !channel->stopping) {
		channel->stopping = err;
		queue_work(muxq_slow_work, &channel->endpoint->teardown);
	}
	return err;
}

#endif /* _MUXQ_RDMA_CHANNEL_H */
