// SPDX-License-Identifier: GPL-2.0-only
/*
 * Coscheduling. Linux makes every decision, so every limit of a cgroup holds.
 *
 * A worker has a short slice, and so goes first whenever it is owed time. One that
 * is not when it wakes would wait for the next tick, though its turn may come much
 * sooner. So until it runs, we have its CPU choose again at short intervals.
 */
#include <linux/hrtimer.h>
#include <linux/smp.h>

#include "compat/compat.h"
#include "sched.h"

#define MUXQ_NUDGE_NS (400 * NSEC_PER_USEC)
/* After so many, it is waiting for more than a tick. */
#define MUXQ_NUDGES 16

/* Under muxq_sched.lock. */
static LIST_HEAD(muxq_woken);
static struct hrtimer muxq_nudge_timer;
static bool muxq_nudging;

static void muxq_choose_again(void *unused)
{
	set_tsk_need_resched(current);
	set_preempt_need_resched();
}

static DEFINE_PER_CPU(call_single_data_t, muxq_nudge);

/**
 * muxq_cosched_woken() - see to it that a worker runs as soon as Linux allows
 * @worker: one that has just been woken
 */
void muxq_cosched_woken(struct muxq_worker *worker)
{
	lockdep_assert_held(&muxq_sched.lock);
	worker->nudges = 0;
	list_move_tail(&worker->woken_link, &muxq_woken);
	if (!muxq_nudging)
		hrtimer_start(&muxq_nudge_timer, MUXQ_NUDGE_NS,
			      HRTIMER_MODE_REL);
	muxq_nudging = true;
}

static enum hrtimer_restart muxq_nudge_due(struct hrtimer *timer)
{
	struct muxq_worker *worker, *next;
	unsigned long flags;

	spin_lock_irqsave(&muxq_sched.lock, flags);
	list_for_each_entry_safe(worker, next, &muxq_woken, woken_link) {
		unsigned int cpu = task_cpu(worker->task);

		if (READ_ONCE(worker->task->on_cpu) ||
		    worker->nudges++ == MUXQ_NUDGES) {
			muxq_sched.throttles += worker->nudges > MUXQ_NUDGES;
			list_del_init(&worker->woken_link);
			continue;
		}
		muxq_sched.boosts++;
		smp_call_function_single_async(cpu, &per_cpu(muxq_nudge, cpu));
	}
	muxq_nudging = !list_empty(&muxq_woken);
	if (muxq_nudging)
		hrtimer_start(timer, MUXQ_NUDGE_NS, HRTIMER_MODE_REL);
	spin_unlock_irqrestore(&muxq_sched.lock, flags);
	return HRTIMER_NORESTART;
}

void __init muxq_cosched_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_CSD(&per_cpu(muxq_nudge, cpu), muxq_choose_again, NULL);
	hrtimer_setup(&muxq_nudge_timer, muxq_nudge_due, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL);
}

void muxq_cosched_exit(void)
{
	hrtimer_cancel(&muxq_nudge_timer);
	/* A CPU may answer the first before it runs ours, but not the second. */
	kick_all_cpus_sync();
	kick_all_cpus_sync();
}
