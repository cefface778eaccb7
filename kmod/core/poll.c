// SPDX-License-Identifier: GPL-2.0-only
/*
 * Event loops that poll the queue's own fd. An epoll instance stays on the wait queue
 * without calling again, so the queue counts as polled until a wake-up finds it empty.
 */
#include "lane.h"
#include "muxer.h"
#include "poll.h"

static void muxq_wake_pollers(struct irq_work *work)
{
	struct muxq_queue *q =
		container_of(work, struct muxq_queue, wake_pollers);
	unsigned long flags;

	wake_up_poll(&q->pollers, EPOLLIN | EPOLLRDNORM);

	spin_lock_irqsave(&q->lock, flags);
	/* One that joins after this test takes the lock, and sets the flag again. */
	if (q->flags & MUXQ_QUEUE_POLLED && !waitqueue_active(&q->pollers)) {
		muxq_change_flags(q, 0, MUXQ_QUEUE_POLLED);
		muxq_count_sleepers(q, -1);
	}
	spin_unlock_irqrestore(&q->lock, flags);
}

/**
 * muxq_poll_init() - prepare for pollers
 * @q: a new queue
 */
void muxq_poll_init(struct muxq_queue *q)
{
	init_waitqueue_head(&q->pollers);
	init_irq_work(&q->wake_pollers, muxq_wake_pollers);
}

/**
 * muxq_poll() - poll the queue's own fd
 * @q: the queue
 * @file: its file
 * @table: the poller's table
 *
 * Return: readable if a wait has something to do, or the queue is stopped.
 */
__poll_t muxq_poll(struct muxq_queue *q, struct file *file, poll_table *table)
{
	struct muxq_lane *lane;
	unsigned long flags;
	bool ready;

	poll_wait(file, &q->pollers, table);

	spin_lock_irqsave(&q->lock, flags);
	if (!(q->flags & MUXQ_QUEUE_POLLED) && !poll_does_not_wait(table)) {
		muxq_count_sleepers(q, 1);
		/* Rule E: this is a barrier. */
		muxq_change_flags(q, MUXQ_QUEUE_POLLED, 0);
		muxq_for_each_lane(lane, q)
			muxq_lane_reset_limit(lane);
	}
	if (muxq_unserved(q))
		muxq_muxer_call(q);
	ready = q->flags & (MUXQ_QUEUE_STOPPED | MUXQ_SHARED_CALLED) ||
		!muxq_ring_empty(&q->ring);
	spin_unlock_irqrestore(&q->lock, flags);

	muxq_for_each_lane(lane, q)
		ready |= !muxq_ring_empty(&lane->ring);
	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}
