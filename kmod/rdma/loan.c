// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receiving through the pool. Each credit that the peer has is a buffer of the
 * pool, posted on this connection's own queue pair, and comes back when the peer
 * spends it. A queue pair fills its receives in order, whatever a SEND holds, so
 * the spare buffers and the borrowed ones change places: only their numbers count.
 */
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "engine/host.h"
#include "rdma.h"

struct muxq_loan {
	struct muxq_borrower borrower;
	struct mem_cgroup *memcg; /* pays for what is saved */
	u32 borrowed; /* for credits, given or owed, and for unread data */
	u32 saved;
	bool asked; /* by the peer's last message, or by its data */
	bool recalling, recall_sent;
	unsigned long deadline; /* of the recall */
	s64 spent; /* all the credits that the peer has ever used */
	/* How many it had been given before each of the last two notices. */
	s64 notices[2];
};

/**
 * muxq_loan_create() - have a channel use the pool, if its queue is in a gang
 * @channel: a new channel, in a thread of the queue's process
 *
 * Return: 0 or a negative errno.
 */
int muxq_loan_create(struct muxq_channel *channel)
{
	struct muxq_host *host = muxq_host_of(channel->conn->engine->machine);
	struct muxq_gang *gang = muxq_gang_get(host->queue);
	struct muxq_loan *loan;
	int err = -ENOMEM;

	if (!gang)
		return 0;
	loan = kzalloc(sizeof(*loan), MUXQ_GFP);
	if (loan) {
		loan->borrower.gang = gang;
		loan->borrower.work = &channel->endpoint->attendant;
		err = muxq_pool_join(&loan->borrower);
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
	WRITE_ONCE(channel->endpoint->attended, true);
	return 0;
}

/* Leaves a receive with no buffer. */
static void muxq_loan_release(struct muxq_channel *channel,
			      struct muxq_receive *receive)
{
	struct muxq_loan *loan = channel->loan;

	if (receive->saved) {
		kfree(receive->header);
		loan->saved--;
	} else {
		muxq_receive_unmap(channel, receive);
		muxq_pool_repay(&loan->borrower, receive->header);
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
	muxq_pool_leave(&loan->borrower);
	muxq_gang_put(loan->borrower.gang);
	mem_cgroup_put(loan->memcg);
	kfree(loan);
}

/**
 * muxq_loan_allows() - whether the peer may ask, or give a credit back, now
 * @channel: any channel
 * @type: MUXQ_WIRE_ASK or MUXQ_WIRE_RETURN
 *
 * Return: true if it may.
 */
bool muxq_loan_allows(struct muxq_channel *channel, u16 type)
{
	struct muxq_loan *loan = channel->loan;

	if (!loan)
		return false;
	if (type == MUXQ_WIRE_ASK)
		return !loan->asked && !channel->granted;
	return loan->recall_sent && channel->granted;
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
	muxq_gang_stir(loan->borrower.gang);
}

static u32 muxq_loan_share(const struct muxq_loan *loan)
{
	return READ_ONCE(loan->borrower.share);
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

/* A buffer that has been read stays, within the share, with no word to the pool. */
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
		receive->header = muxq_pool_borrow(&loan->borrower);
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

/* With no memory the data stays where it is, and the pool writes that off. */
static bool muxq_loan_save_one(struct muxq_channel *channel,
			       struct muxq_receive *receive)
{
	struct mem_cgroup *before = set_active_memcg(channel->loan->memcg);
	void *copy = kmemdup(receive->header,
			     MUXQ_HEADER_SIZE + receive->length,
			     MUXQ_GFP | __GFP_NORETRY);

	set_active_memcg(before);
	if (!copy)
		return false;
	muxq_loan_release(channel, receive);
	receive->header = copy;
	receive->saved = true;
	channel->loan->saved++;
	return true;
}

static void muxq_loan_save(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;
	struct muxq_gang *gang = loan->borrower.gang;
	u32 pos = channel->inbox_tail, count = 0;

	/* The newest first, since the others may be read in time. */
	while (pos != channel->inbox_head &&
	       loan->borrowed > muxq_loan_share(loan)) {
		struct muxq_receive *receive = muxq_inbox_at(channel, --pos);

		if (!receive->saved)
			count += muxq_loan_save_one(channel, receive);
	}
	if (count && muxq_gang_turn(gang) != MUXQ_TURN_RUNNING)
		muxq_gang_saved(gang, count);
}

/* The queue pair has gone, and has left the buffers that were posted on it. */
static void muxq_loan_collect(struct muxq_channel *channel)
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
		muxq_hasten(loan->borrower.work);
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

static void muxq_loan_tell_peer(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;
	u32 share = muxq_loan_share(loan);

	if (loan->recalling || channel->granted + channel->owed > share) {
		muxq_loan_recall(channel);
		return;
	}
	/* A notice has been read once a credit from it, or from later, is spent. */
	if (channel->owed && loan->spent > loan->notices[0] &&
	    (2 * channel->owed >= share || !channel->granted))
		muxq_loan_notify(channel, MUXQ_WIRE_CREDITS);
}

/**
 * muxq_loan_tend() - bring what a channel has of the pool to its share
 * @channel: a channel that has a loan, and may be shut
 */
void muxq_loan_tend(struct muxq_channel *channel)
{
	struct muxq_loan *loan = channel->loan;

	lockdep_assert_held(&channel->endpoint->mutex);
	muxq_loan_recycle(channel);
	muxq_loan_grow(channel);
	if (muxq_is_open(channel))
		muxq_loan_tell_peer(channel);
	if (channel->error)
		muxq_loan_collect(channel);
	muxq_loan_save(channel);
	muxq_pool_want(&loan->borrower,
		       muxq_is_open(channel) && loan->asked &&
			       loan->saved < MUXQ_CREDITS,
		       !channel->granted);
}
