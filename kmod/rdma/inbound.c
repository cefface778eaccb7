// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading what has arrived, and giving the peer credits for more. The engine copies
 * from a receive buffer as from a socket. The peer gets its credit back only when
 * that buffer has been posted again or, in a gang, when another has been borrowed.
 */
#include "completion.h"
#include "inbound.h"
#include "loan.h"
#include "outbound.h"
#include "receive.h"

/*
 * Receives are posted again so many at a time. Fewer than half of the credits, so
 * that data can take them back to the peer before they need a SEND of their own.
 */
#define MUXQ_POST_BATCH (MUXQ_CREDITS / 4)

static struct muxq_receive *muxq_inbox_first(struct muxq_channel *channel)
{
	if (channel->inbox_head == channel->inbox_tail)
		return NULL;
	return muxq_inbox_at(channel, channel->inbox_head);
}

static void muxq_inbox_repost(struct muxq_channel *channel)
{
	struct ib_recv_wr *wr = NULL;

	while (channel->inbox_reposted != channel->inbox_head) {
		wr = muxq_receive_chain(
			channel,
			muxq_inbox_at(channel, channel->inbox_reposted++), wr);
		channel->owed++;
	}
	if (ib_post_recv(channel->qp, wr, NULL))
		muxq_channel_broken(channel);
}

static void muxq_inbox_pop(struct muxq_channel *channel)
{
	if (++channel->inbox_head - channel->inbox_reposted >=
		    MUXQ_POST_BATCH &&
	    !channel->loan && !channel->stopping && !channel->ended)
		muxq_inbox_repost(channel);
}

/**
 * muxq_inbound_discard() - drop data that will never be read
 * @channel: the channel, whose peer may be waiting for credits to close too
 */
void muxq_inbound_discard(struct muxq_channel *channel)
{
	while (muxq_inbox_first(channel))
		muxq_inbox_pop(channel);
}

/**
 * muxq_inbound_copy() - the stream's receive operation
 * @channel: the channel
 * @part: where to, which is not empty
 * @drained: set if another call would give -EAGAIN
 *
 * Return: a count, 0 at the end of the stream, or a negative errno.
 */
int muxq_inbound_copy(struct muxq_channel *channel, const struct kvec *part,
		      bool *drained)
{
	struct muxq_receive *receive = muxq_inbox_first(channel);
	u32 length;

	if (!receive)
		return channel->ended ? 0 : channel->error ?: -EAGAIN;

	length =
		min_t(size_t, part->iov_len, receive->length - receive->offset);
	memcpy(part->iov_base, (u8 *)(receive->header + 1) + receive->offset,
	       length);
	receive->offset += length;
	if (receive->offset == receive->length)
		muxq_inbox_pop(channel);
	*drained = !muxq_inbox_first(channel) && !channel->ended &&
		   !channel->error;
	return length;
}

static bool muxq_is_open(const struct muxq_channel *channel)
{
	return !channel->stopping && !channel->ended && !channel->end_ticket;
}

static bool muxq_loan_may_grow(const struct muxq_channel *channel)
{
	return muxq_is_open(channel) && channel->loan->asked &&
	       !channel->loan->recalling;
}

static void muxq_loan_post(struct muxq_channel *channel,
			   struct muxq_receive *receive)
{
	channel->owed++;
	if (muxq_receive_post(channel, receive))
		muxq_channel_broken(channel);
}

/* A buffer that has been read stays, within the share, with no word to the lender. */
static void muxq_loan_recycle(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;

	while (channel->inbox_reposted != channel->inbox_head) {
		struct muxq_receive *receive =
			muxq_inbox_at(channel, channel->inbox_reposted++);

		if (!receive->saved && muxq_loan_may_grow(channel) &&
		    loan->borrowed <= muxq_loan_share(loan))
			muxq_loan_post(channel, receive);
		else
			muxq_loan_release(channel, receive);
	}
}

/* What is saved counts against the window, which is what bounds it. */
static void muxq_loan_grow(struct muxq_channel *channel)
{
	struct muxq_receive *receive = channel->receives;
	struct muxq_loan *loan = channel->loan;

	while (muxq_loan_may_grow(channel) &&
	       loan->borrowed < muxq_loan_share(loan) &&
	       loan->borrowed + loan->saved < MUXQ_CREDITS) {
		while (receive->header)
			receive++;
		receive->header = muxq_lender_borrow(&loan->borrower);
		if (!receive->header)
			return;
		/* The peer needs time to show that it has a use for them. */
		if (!loan->borrowed++)
			WRITE_ONCE(loan->borrower.used_at, jiffies);
		if (muxq_channel_check(channel,
				       muxq_receive_map(channel, receive)))
			muxq_loan_release(channel, receive);
		else
			muxq_loan_post(channel, receive);
	}
}

/* Sends the credits that are owed, in a message that takes a spare receive. */
static bool muxq_loan_notify(struct muxq_channel *channel, u16 type)
{
	struct muxq_loan *loan = channel->loan;
	s64 given = loan->spent + channel->granted;

	if (!muxq_outbound_control(channel, type))
		return false;
	loan->notices[0] = loan->notices[1];
	loan->notices[1] = given;
	return true;
}

static void muxq_loan_recall(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;
	long left;

	if (!loan->recalling) {
		loan->recalling = true;
		loan->deadline =
			jiffies +
			msecs_to_jiffies(READ_ONCE(muxq_recall_timeout_ms));
		atomic_long_inc(&muxq_pool_figures[MUXQ_POOL_RECALLS]);
	}
	/* With the send queue full, the peer may have spent them all meanwhile. */
	if (!channel->granted && !channel->owed) {
		loan->recalling = false;
		muxq_work_now(loan->borrower.work);
		return;
	}
	if (!loan->recall_sent)
		loan->recall_sent = muxq_loan_notify(channel, MUXQ_WIRE_RECALL);

	left = loan->deadline - jiffies;
	if (left > 0) {
		queue_delayed_work(system_highpri_wq, loan->borrower.work,
				   left);
		return;
	}
	atomic_long_inc(&muxq_pool_figures[MUXQ_POOL_DISCONNECTS]);
	muxq_channel_check(channel, -ETIME);
}

/**
 * muxq_inbound_rebalance() - bring what a channel has borrowed to its share
 * @channel: a channel that has a loan, and may be shut
 */
void muxq_inbound_rebalance(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;

	lockdep_assert_held(&channel->endpoint->mutex);
	muxq_loan_recycle(channel);
	muxq_loan_grow(channel);
	if (muxq_is_open(channel)) {
		u32 share = muxq_loan_share(loan);

		/* A notice has been read once a credit from it, or from later, is spent. */
		if (loan->recalling || channel->granted + channel->owed > share)
			muxq_loan_recall(channel);
		else if (channel->owed && loan->spent > loan->notices[0] &&
			 (2 * channel->owed >= share || !channel->granted))
			muxq_loan_notify(channel, MUXQ_WIRE_CREDITS);
	}
	if (channel->error)
		muxq_loan_collect(channel);
	muxq_loan_save(channel);
	muxq_lender_want(&loan->borrower,
			 muxq_is_open(channel) && loan->asked &&
				 loan->saved < MUXQ_CREDITS,
			 !channel->granted);
}
