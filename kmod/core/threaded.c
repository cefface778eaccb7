// SPDX-License-Identifier: GPL-2.0-only
/* For PREEMPT_RT only: the threads of threaded.h. */
#include <linux/sched.h>
#include <linux/slab.h>

#include "compat/compat.h"
#include "threaded.h"

/*
 * Any user can give these work, so they have the lowest realtime priority, as the kernel's
 * threads for timers do. Where no CPU has time for them, none has time for another worker.
 */
static struct kthread_worker **muxq_irq_threads;
static unsigned int muxq_nr_irq_threads;

/* This one has the priority of an interrupt's thread. */
static struct kthread_worker *muxq_urgent_thread;

static void muxq_threaded_run(struct kthread_work *work)
{
	struct muxq_threaded *threaded =
		container_of(work, struct muxq_threaded, work);

	READ_ONCE(threaded->handler)(threaded);
}

/**
 * muxq_threaded_init() - prepare for a handler that yields to realtime tasks
 * @threaded: its context
 * @cpu: only spreads the handlers over the threads
 */
void muxq_threaded_init(struct muxq_threaded *threaded, unsigned int cpu)
{
	kthread_init_work(&threaded->work, muxq_threaded_run);
	threaded->thread = muxq_irq_threads[cpu % muxq_nr_irq_threads];
}

/**
 * muxq_threaded_init_urgent() - prepare for a handler that preempts them
 * @threaded: its context, of which users cannot make more
 */
void muxq_threaded_init_urgent(struct muxq_threaded *threaded)
{
	kthread_init_work(&threaded->work, muxq_threaded_run);
	threaded->thread = muxq_urgent_thread;
}

/**
 * muxq_threaded_start() - start the threads
 *
 * Return: 0 or a negative errno.
 */
int __init muxq_threaded_start(void)
{
	unsigned int i, count = num_present_cpus();
	struct kthread_worker *thread;

	muxq_urgent_thread = kthread_run_worker(0, "muxq_urgent");
	if (IS_ERR(muxq_urgent_thread))
		return PTR_ERR(muxq_urgent_thread);
	sched_set_fifo(muxq_urgent_thread->task);

	muxq_irq_threads = kcalloc(count, sizeof(thread), GFP_KERNEL);
	if (!muxq_irq_threads) {
		muxq_threaded_stop();
		return -ENOMEM;
	}
	for (i = 0; i < count; i++) {
		thread = kthread_run_worker(0, "muxq_irq%u", i);
		if (IS_ERR(thread)) {
			muxq_threaded_stop();
			return PTR_ERR(thread);
		}
		sched_set_fifo_low(thread->task);
		muxq_irq_threads[muxq_nr_irq_threads++] = thread;
	}
	return 0;
}

/**
 * muxq_threaded_stop() - stop them, after the last call and the last flush
 */
void muxq_threaded_stop(void)
{
	while (muxq_nr_irq_threads)
		kthread_destroy_worker(muxq_irq_threads[--muxq_nr_irq_threads]);
	kfree(muxq_irq_threads);
	kthread_destroy_worker(muxq_urgent_thread);
}
