// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a channel in a gang has borrowed. Each credit that the peer has is a buffer of
 * the lender, posted on this connection's own queue pair, and comes back when the peer
 * spends it. A queue pair fills its receives in order, whatever a SEND holds, so
 * the spare buffers and the borrowed ones change places: only their numbers count.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "loan.h"
#include "receive.h"

/**
 * muxq_loan_create() - have a channel borrow its buffers, if its queue is in a gang
 * @channel: a new channel, in a thread of the queue's process
 *
 * Return: 0 or a negative errno.
 */
int muxq_loan_create(struct muxq_channel *channel)
{
	struct muxq_gang *gang =
		muxq_gang_get(muxq_stream_queue(channel->conn));
	struct muxq_loan *loan;
	int err = -ENOMEM;

	if (!gang)
		return 0;
	loan = kzalloc(sizeof(*loan), MUXQ_GFP);
	if (loan) {
		loan->borrower.gang = gang;
		loan->borrower.work = &channel->endpoint->progress;
		err = muxq_lender_join(&loan->borrower);
	}
	if (err) {
		kfree(loan);
		muxq_gang_put(gang);
		return err;
	}
	loan->memcg = get_mem_cgroup_from_mm(current->mm);
	loan->notices[0] = -1;
	loan->notices[1] = -1;
	channel->loan = loan;
	WRITE_ONCE(channel->endpoint->async_progress, true);
	return 0;
}

/**
 * muxq_loan_release() - leave a receive with no buffer
 * @channel: a channel that has a loan
 * @receive: one that is not posted
 */
void muxq_loan_release(struct muxq_channel *channel,
		       struct muxq_receive *receive)
{
	struct muxq_loan *loan = channel->loan;

	if (receive->saved) {
		kfree(receive->header);
		loan->saved--;
	} else {
		muxq_receive_unmap(channel, receive);
		muxq_lender_repay(&loan->borrower, receive->header);
		loan->borrowed--;
	}
	receive->header = NULL;
	receive->saved = false;
}

/**
 * muxq_loan_destroy() - undo muxq_loan_create(), and leave only spare buffers
 * @channel: a channel that has a loan, and is shut
 */
void muxq_loan_destroy(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;
	int i;

	for (i = 0; i < MUXQ_RECEIVES; i++) {
		struct muxq_receive *receive = &channel->receives[i];

		if (receive->saved || (receive->header && loan->borrowed))
			muxq_loan_release(channel, receive);
	}
	muxq_lender_leave(&loan->borrower);
	muxq_gang_put(loan->borrower.gang);
	mem_cgroup_put(loan->memcg);
	kfree(loan);
}

/**
 * muxq_loan_note() - the peer has asked, or has spent a credit
 * @channel: a channel that has a loan, and has counted that credit
 * @type: MUXQ_WIRE_ASK, MUXQ_WIRE_DATA or MUXQ_WIRE_RETURN
 * @receive: where that landed
 */
void muxq_loan_note(struct muxq_channel *channel, u16 type,
		    struct muxq_receive *receive)
{
	struct muxq_loan *loan = channel->loan;

	loan->spent += type != MUXQ_WIRE_ASK;
	loan->asked = type != MUXQ_WIRE_RETURN;
	if (loan->recall_sent && !channel->granted) {
		loan->recalling = false;
		loan->recall_sent = false;
	}
	if (type == MUXQ_WIRE_RETURN) {
		muxq_loan_release(channel, receive);
		return;
	}
	WRITE_ONCE(loan->borrower.used_at, jiffies);
	muxq_gang_mark_busy(loan->borrower.gang);
}

/**
 * muxq_loan_save() - copy unread data out of the buffers that are beyond the share
 * @channel: a channel that has a loan
 */
void muxq_loan_save(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;
	struct muxq_gang *gang = loan->borrower.gang;
	u32 pos = channel->inbox_tail, count = 0;

	/* The newest first, since the others may be read in time. */
	while (pos != channel->inbox_head &&
	       loan->borrowed > muxq_loan_share(loan)) {
		struct muxq_receive *receive = muxq_inbox_at(channel, --pos);
		struct mem_cgroup *before;
		void *copy;

		if (receive->saved)
			continue;
		before = set_active_memcg(loan->memcg);
		copy = kmemdup(receive->header,
			       MUXQ_HEADER_SIZE + receive->length,
			       MUXQ_GFP | __GFP_NORETRY);
		set_active_memcg(before);
		/* The data then stays where it is, and the lender writes that off. */
		if (!copy)
			continue;
		muxq_loan_release(channel, receive);
		receive->header = copy;
		receive->saved = true;
		loan->saved++;
		count++;
	}
	if (count && muxq_gang_state(gang) != MUXQ_GANG_RUNNING)
		muxq_gang_saved(gang, count);
}

/**
 * muxq_loan_collect() - repay the buffers that were left posted
 * @channel: a channel that has a loan, and whose queue pair has gone
 */
void muxq_loan_collect(struct muxq_channel *channel)
{
	u32 pos, unread = 0, posted = channel->granted + channel->owed;
	int i;

	BUILD_BUG_ON(BITS_PER_TYPE(unread) < MUXQ_RECEIVES);
	for (pos = channel->inbox_reposted; pos != channel->inbox_tail; pos++)
		unread |= BIT(channel->inbox[pos % MUXQ_CREDITS]);
	for (i = 0; posted && i < MUXQ_RECEIVES; i++) {
		if (!channel->receives[i].header || unread & BIT(i))
			continue;
		muxq_loan_release(channel, &channel->receives[i]);
		posted--;
	}
	channel->granted = 0;
	channel->owed = 0;
}
