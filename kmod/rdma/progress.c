// SPDX-License-Identifier: GPL-2.0-only
/* What a connection does by itself, whether or not its process runs. */
#include "completion.h"
#include "inbound.h"
#include "outbound.h"
#include "progress.h"

/**
 * muxq_progress_flush() - send what is the channel's own business
 * @channel: the channel
 */
void muxq_progress_flush(struct muxq_channel *channel)
{
	if (channel->unopened)
		muxq_outbound_control(channel, MUXQ_WIRE_OPEN);
	if (channel->outbox || channel->recalled)
		muxq_outbox_flush(channel);
	if (channel->loan)
		muxq_inbound_rebalance(channel);
	else if (2 * channel->owed >= MUXQ_CREDITS)
		muxq_outbound_control(channel, MUXQ_WIRE_CREDITS);
	if (atomic_xchg(&channel->endpoint->probe_due, 0))
		muxq_outbound_probe(channel);
}

/**
 * muxq_progress() - poll a channel and flush it
 * @channel: the channel, with its endpoint's mutex held
 *
 * Return: whether the engine has anything to do. A needless turn makes a gang busy.
 */
bool muxq_progress(struct muxq_channel *channel)
{
	u32 tail = channel->inbox_tail, credits = channel->credits;
	bool ended = channel->ended, unopened = channel->unopened;
	u64 completed = channel->completed;

	muxq_channel_poll(channel);
	muxq_progress_flush(channel);
	if (channel->blocked &&
	    (channel->completed != completed || channel->credits > credits ||
	     channel->unopened != unopened)) {
		channel->blocked = false;
		return true;
	}
	return channel->inbox_tail != tail || channel->ended != ended;
}

static void muxq_progress_run(struct muxq_endpoint *endpoint)
{
	mutex_lock(&endpoint->mutex);
	if (endpoint->channel && muxq_progress(endpoint->channel))
		muxq_stream_wake(endpoint->channel->conn);
	mutex_unlock(&endpoint->mutex);
}

static void muxq_progress_work(struct work_struct *work)
{
	muxq_progress_run(
		container_of(work, struct muxq_endpoint, progress.work));
}

static void muxq_soft_progress_work(struct work_struct *work)
{
	muxq_progress_run(
		container_of(work, struct muxq_endpoint, soft_progress));
}

static void muxq_keepalive_work(struct work_struct *work)
{
	struct muxq_endpoint *endpoint =
		container_of(work, struct muxq_endpoint, keepalive.work);

	if (READ_ONCE(endpoint->error))
		return;
	/*
	 * Keep the CM from giving up on a connection that works. Not at once, when its
	 * last message is usually only late: a disconnect just after rdma_notify() leaves
	 * the CM repeating its reply, and rdma_destroy_id() then waits a minute for that.
	 */
	spin_lock_irq(&endpoint->lock);
	if (endpoint->id && READ_ONCE(endpoint->connected) &&
	    !READ_ONCE(endpoint->established))
		rdma_notify(endpoint->id, IB_EVENT_COMM_EST);
	spin_unlock_irq(&endpoint->lock);

	atomic_set(&endpoint->probe_due, 1);
	if (READ_ONCE(endpoint->async_progress))
		muxq_work_now(&endpoint->progress);
	else
		muxq_endpoint_wake(endpoint);
	schedule_delayed_work(&endpoint->keepalive,
			      round_jiffies_relative(MUXQ_KEEPALIVE));
}

/**
 * muxq_progress_init() - set up the work items that run this file
 * @endpoint: a new one
 */
void muxq_progress_init(struct muxq_endpoint *endpoint)
{
	INIT_DELAYED_WORK(&endpoint->keepalive, muxq_keepalive_work);
	INIT_DELAYED_WORK(&endpoint->progress, muxq_progress_work);
	INIT_WORK(&endpoint->soft_progress, muxq_soft_progress_work);
}
