// SPDX-License-Identifier: GPL-2.0-only
/*
 * Event loops that poll the queue's own fd. An epoll instance stays on the wait queue
 * without calling again, so the queue counts as polled until a wake-up finds it empty.
 */
#include "poll.h"

/* A work that belonged to the queue could run on two CPUs, and could not be waited for. */
struct muxq_poll_work {
	struct llist_head queues;
	struct irq_work work;
	struct muxq_threaded threaded;
};

static DEFINE_PER_CPU(struct muxq_poll_work, muxq_poll_work);

static void muxq_poll_work_run(struct muxq_threaded *threaded)
{
	struct muxq_poll_work *own =
		container_of(threaded, struct muxq_poll_work, threaded);
	struct muxq_queue *q, *next;
	unsigned long flags;

	llist_for_each_entry_safe(q, next, llist_del_all(&own->queues),
				  poll_link) {
		/* Pairs with muxq_wake_pollers(): a later call wakes them again. */
		atomic_xchg(&q->poll_pending, 0);
		wake_up_poll(&q->pollers, EPOLLIN | EPOLLRDNORM);

		spin_lock_irqsave(&q->lock, flags);
		/* One that joins after this test takes the lock, and sets the flag again. */
		if (!waitqueue_active(&q->pollers) &&
		    q->flags & MUXQ_QUEUE_POLLED) {
			muxq_change_flags(q, 0, MUXQ_QUEUE_POLLED);
			muxq_count_sleepers(q, -1);
		}
		spin_unlock_irqrestore(&q->lock, flags);
		muxq_muxer_put(q);
	}
}

static void muxq_poll_irq(struct irq_work *work)
{
	struct muxq_poll_work *own =
		container_of(work, struct muxq_poll_work, work);

	muxq_threaded_call(&own->threaded, muxq_poll_work_run);
}

/**
 * muxq_wake_pollers() - have them woken, as soon as the caller holds no spinlock
 * @q: the queue
 *
 * Context: any.
 */
void muxq_wake_pollers(struct muxq_queue *q)
{
	struct muxq_poll_work *own;

	if (atomic_xchg(&q->poll_pending, 1))
		return;
	kref_get(&q->ref);
	own = get_cpu_ptr(&muxq_poll_work);
	llist_add(&q->poll_link, &own->queues);
	irq_work_queue(&own->work);
	put_cpu_ptr(&muxq_poll_work);
}

/**
 * muxq_poll_init() - prepare each CPU's work
 */
void __init muxq_poll_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct muxq_poll_work *own = &per_cpu(muxq_poll_work, cpu);

		own->work = MUXQ_IRQ_WORK(muxq_poll_irq);
		muxq_threaded_init(&own->threaded, cpu);
	}
}

/**
 * muxq_poll_exit() - wait for that work, once nothing can queue it
 */
void muxq_poll_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		irq_work_sync(&per_cpu(muxq_poll_work, cpu).work);
		muxq_threaded_flush(&per_cpu(muxq_poll_work, cpu).threaded);
	}
}
