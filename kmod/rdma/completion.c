// SPDX-License-Identifier: GPL-2.0-only
/* Polling a channel's CQ. This sends nothing, so a post that fails may come here. */
#include "completion.h"
#include "loan.h"
#include "receive.h"

/**
 * muxq_channel_retire() - free what work requests held
 * @channel: the channel
 * @ticket: of the last that is over
 */
void muxq_channel_retire(struct muxq_channel *channel, u64 ticket)
{
	while (channel->completed < ticket) {
		struct muxq_send *send =
			&channel->sends[++channel->completed % MUXQ_SENDS];

		channel->bounce_head += send->bounced;
		if (send->length)
			ib_dma_unmap_page(channel->device, send->dma,
					  send->length, send->direction);
	}
}

static bool muxq_keeps_the_rules(struct muxq_channel *channel, u16 type,
				 u32 credits, u32 length)
{
	u32 initial = channel->endpoint->peer_credits;
	struct muxq_loan *loan = channel->loan;

	if (channel->ended ||
	    credits > (initial ?: MUXQ_WIRE_LOAN_MAX) - channel->credits)
		return false;
	if (type == MUXQ_WIRE_DATA)
		return length && channel->granted;
	if (length)
		return false;

	switch (type) {
	case MUXQ_WIRE_CREDITS:
		return credits && 2 * credits >= initial;
	case MUXQ_WIRE_OPEN:
		return channel->unopened && channel->requested;
	case MUXQ_WIRE_ASK:
		return loan && !loan->asked && !channel->granted;
	case MUXQ_WIRE_RETURN:
		return loan && loan->recall_sent && channel->granted;
	case MUXQ_WIRE_RECALL:
		return muxq_peer_in_gang(channel->endpoint) &&
		       (credits || channel->lent);
	default:
		return type == MUXQ_WIRE_END;
	}
}

/* Takes a SEND from the peer. Returns 0, -EPROTO, or another negative errno. */
static int muxq_complete_receive(struct muxq_channel *channel,
				 const struct ib_wc *wc)
{
	u32 number = wc->wr_id & ~MUXQ_WR_RECEIVE;
	struct muxq_receive *receive = &channel->receives[number];
	u32 length = wc->byte_len - MUXQ_HEADER_SIZE;
	u16 type, credits;

	/* A write with immediate data also takes a receive, and fills none of it. */
	if (wc->opcode != IB_WC_RECV || wc->wc_flags & IB_WC_WITH_INVALIDATE ||
	    wc->byte_len < MUXQ_HEADER_SIZE || wc->byte_len > MUXQ_RECEIVE_SIZE)
		return -EPROTO;
	ib_dma_sync_single_for_cpu(channel->device, receive->sge.addr,
				   wc->byte_len, DMA_FROM_DEVICE);
	type = be16_to_cpu(receive->header->type);
	credits = be16_to_cpu(receive->header->credits);
	if (!muxq_keeps_the_rules(channel, type, credits, length))
		return -EPROTO;

	channel->credits += credits;
	channel->lent |= credits != 0;
	channel->unopened = false;
	switch (type) {
	case MUXQ_WIRE_DATA:
		channel->granted--;
		receive->length = length;
		receive->offset = 0;
		channel->inbox[channel->inbox_tail++ % MUXQ_CREDITS] = number;
		if (channel->loan)
			muxq_loan_note(channel, type, receive);
		return 0;
	case MUXQ_WIRE_END:
		channel->ended = true;
		return 0;
	case MUXQ_WIRE_RETURN:
		channel->granted--;
		muxq_loan_note(channel, type, receive);
		return 0;
	case MUXQ_WIRE_ASK:
		muxq_loan_note(channel, type, receive);
		break;
	case MUXQ_WIRE_RECALL:
		channel->recalled = channel->credits;
		channel->lent = false;
		break;
	}
	return muxq_receive_post(channel, receive);
}

static int muxq_status_error(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_REM_ACCESS_ERR:
		return -EACCES;
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return -ETIMEDOUT;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_RNR_RETRY_EXC_ERR:
		return -EPROTO;
	default:
		return -ECONNRESET;
	}
}

static int muxq_complete(struct muxq_channel *channel, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		return muxq_status_error(wc->status);
	if (!(wc->wr_id & MUXQ_WR_RECEIVE)) {
		muxq_channel_retire(channel, wc->wr_id);
		return 0;
	}
	/* Not every device raises IB_EVENT_COMM_EST. */
	if (unlikely(!channel->up))
		muxq_endpoint_connected(channel->endpoint);
	return muxq_complete_receive(channel, wc);
}

/* Returns the most telling error, and goes on after one: data may lie behind it. */
static int muxq_drain_cq(struct muxq_channel *channel)
{
	struct ib_wc *wc = channel->completions;
	int i, count, seen = 0, error = 0;

	do {
		count = ib_poll_cq(channel->cq, MUXQ_POLL_BATCH, wc);
		for (i = 0; i < count && error != -EPROTO; i++) {
			int err = muxq_complete(channel, &wc[i]);

			if (err && (!error || error == -ECONNRESET))
				error = err;
		}
		if (count < 0)
			return -EIO;
		seen += count;
		/* A peer can keep the CQ busy, so take at most a CQ's worth. */
		if (seen > MUXQ_CQ_ENTRIES) {
			muxq_endpoint_wake(channel->endpoint);
			break;
		}
	} while (count == MUXQ_POLL_BATCH ||
		 ib_req_notify_cq(channel->cq,
				  IB_CQ_NEXT_COMP |
					  IB_CQ_REPORT_MISSED_EVENTS) > 0);
	return error;
}

/**
 * muxq_channel_poll() - take note of what has happened, and ask to hear of more
 * @channel: the channel, with its endpoint locked
 */
void muxq_channel_poll(struct muxq_channel *channel)
{
	struct muxq_endpoint *endpoint = channel->endpoint;
	int error, err;

	lockdep_assert_held(&endpoint->mutex);
	if (!channel->open || channel->stopping)
		return;

	/*
	 * First, so that the CQ then shows all that came before a disconnect.
	 * Pairs with muxq_endpoint_fail().
	 */
	error = smp_load_acquire(&endpoint->error);

	/* Pairs with muxq_endpoint_connected(), for the peer's hello. */
	if (!channel->up && smp_load_acquire(&endpoint->connected)) {
		channel->up = true;
		if (!channel->requested)
			channel->credits = endpoint->peer_credits;
	}
	/* A header can be checked once the peer's hello has come. */
	if (channel->up || channel->requested) {
		err = muxq_drain_cq(channel);
		if (err && (!error || error == -ECONNRESET))
			error = err;
	}
	/* On iWARP, only this tells the peer that all has arrived. */
	if (channel->iwarp && channel->ended)
		error = -EPIPE;
	muxq_channel_check(channel, error);
}

/**
 * muxq_channel_broken() - end a connection that has refused a work request
 * @channel: the channel, whose CQ may say why, and may still hold data
 */
void muxq_channel_broken(struct muxq_channel *channel)
{
	muxq_channel_poll(channel);
	muxq_channel_check(channel, -ECONNRESET);
}
