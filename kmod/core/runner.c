// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeing a lane's runner block, wherever it does, by a preempt notifier.
 *
 * Only a task itself can unregister its notifier, and one that blocks may never run
 * again. So the notifier goes as its task blocks or dies, or is preempted after it has
 * lost its lane. Nobody needs to see it resume: its ticket is then out of date, and its
 * next wait enters the kernel. What is left at an unload thus belongs to tasks that can
 * run, and goes when each is next switched out.
 *
 * The run queue is locked during that switch, so an irq_work does whatever may wake a task.
 */
#include <linux/preempt.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "dispatch.h"
#include "runner.h"

/* It belongs to its task, and then to that task's last CPU. */
struct muxq_runner {
	struct preempt_notifier notifier;
	struct muxq_lane *lane; /* of a queue that it has a reference to */
	u32 ticket;
	union {
		struct llist_node departed;
		struct rcu_head rcu;
	};
};

struct muxq_departures {
	struct llist_head runners;
	struct irq_work work;
	struct muxq_threaded threaded;
	struct muxq_runner *spare; /* so that a block need not free one */
};

static DEFINE_PER_CPU(struct muxq_departures, muxq_departures);
static DEFINE_PER_CPU(long, muxq_nr_runners);

static struct muxq_runner *muxq_runner_of(struct preempt_notifier *notifier)
{
	return container_of(notifier, struct muxq_runner, notifier);
}

static void muxq_runner_free(struct muxq_runner *runner)
{
	muxq_muxer_put(runner->lane->queue);
	/* A thread on another CPU may get here before the switch has ended. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		kfree_rcu(runner, rcu);
	else
		kfree(runner);
	this_cpu_dec(muxq_nr_runners);
}

static void muxq_vacate_departed(struct muxq_threaded *threaded)
{
	struct muxq_departures *departures =
		container_of(threaded, struct muxq_departures, threaded);
	struct muxq_runner *runner, *next;

	llist_for_each_entry_safe(
		runner, next, llist_del_all(&departures->runners), departed) {
		if (!muxq_vacate(runner->lane, runner->ticket))
			muxq_pass_on(runner->lane);
		muxq_runner_free(runner);
	}
}

static void muxq_departures_irq(struct irq_work *work)
{
	struct muxq_departures *departures =
		container_of(work, struct muxq_departures, work);

	muxq_threaded_call(&departures->threaded, muxq_vacate_departed);
}

static void muxq_sched_out(struct preempt_notifier *notifier,
			   struct task_struct *next)
{
	struct muxq_departures *departures = this_cpu_ptr(&muxq_departures);
	struct muxq_runner *runner = muxq_runner_of(notifier);
	struct muxq_lane *lane = runner->lane;

	if (muxq_lane_held_with(lane, runner->ticket)) {
		if (task_is_running(current)) {
			muxq_lane_set_off_cpu(lane, true);
			return;
		}
		muxq_count(lane->queue, MUXQ_STAT_BLOCKS, 1);
		trace_muxq_block(&lane->ring, muxq_ring_depth(&lane->ring));
	}

	/* The scheduler goes on from link.next, before this CPU can reuse or free it. */
	hlist_del_rcu(&notifier->link);
	if (!departures->spare && muxq_vacate_quietly(lane, runner->ticket) &&
	    refcount_dec_not_one(&lane->queue->ref.refcount)) {
		departures->spare = runner;
		this_cpu_dec(muxq_nr_runners);
	} else {
		llist_add(&runner->departed, &departures->runners);
		irq_work_queue(&departures->work);
	}
}

static void muxq_sched_in(struct preempt_notifier *notifier, int cpu)
{
	struct muxq_runner *runner = muxq_runner_of(notifier);

	if (muxq_lane_held_with(runner->lane, runner->ticket))
		muxq_lane_set_off_cpu(runner->lane, false);
}

static struct preempt_ops muxq_preempt_ops = {
	.sched_out = muxq_sched_out,
	.sched_in = muxq_sched_in,
};

/**
 * muxq_runner_enter() - stop watching the caller, for the length of a wait
 * @q: the queue that it waits on; it gives up its lane in any other
 * @ticket: is set if it has one for @q, which the process may have lost track of
 *
 * Return: for muxq_runner_exit().
 */
struct muxq_runner *muxq_runner_enter(struct muxq_queue *q, u32 *ticket)
{
	struct muxq_runner *runner = NULL;
	struct preempt_notifier *notifier;

	preempt_disable();
	hlist_for_each_entry(notifier, &current->preempt_notifiers, link) {
		if (notifier->ops == &muxq_preempt_ops) {
			preempt_notifier_unregister(notifier);
			runner = muxq_runner_of(notifier);
			break;
		}
	}
	preempt_enable();

	if (!runner)
		return NULL;
	if (likely(runner->lane->queue == q)) {
		*ticket = runner->ticket;
		return runner;
	}
	muxq_vacate(runner->lane, runner->ticket);
	muxq_runner_free(runner);
	return NULL;
}

/**
 * muxq_runner_exit() - watch the caller from the end of a wait
 * @runner: from muxq_runner_enter()
 * @lane: that it runs, or NULL
 * @ticket: for that
 *
 * If there is no memory for this, patience alone serves.
 */
void muxq_runner_exit(struct muxq_runner *runner, struct muxq_lane *lane,
		      u32 ticket)
{
	if (unlikely(!lane)) {
		if (runner)
			muxq_runner_free(runner);
		return;
	}
	if (!runner) {
		runner = this_cpu_xchg(muxq_departures.spare, NULL) ?:
				 kmalloc(sizeof(*runner),
					 GFP_NOWAIT | __GFP_NOWARN);
		if (!runner)
			return;
		preempt_notifier_init(&runner->notifier, &muxq_preempt_ops);
		kref_get(&lane->queue->ref);
		this_cpu_inc(muxq_nr_runners);
	}
	runner->lane = lane;
	runner->ticket = ticket;
	preempt_disable();
	preempt_notifier_register(&runner->notifier);
	preempt_enable();
}

/**
 * muxq_runners_init() - turn preempt notifiers on
 */
void __init muxq_runners_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct muxq_departures *own = &per_cpu(muxq_departures, cpu);

		own->work = MUXQ_IRQ_WORK(muxq_departures_irq);
		muxq_threaded_init(&own->threaded, cpu);
	}
	preempt_notifier_inc();
}

/* With no queue open the counts only fall, so a sum of 0 is no accident of timing. */
static bool muxq_any_runners(void)
{
	long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(muxq_nr_runners, cpu));
	return sum;
}

/**
 * muxq_runners_exit() - wait for the last notifier to go, once every queue is closed
 */
void muxq_runners_exit(void)
{
	int cpu;

	while (muxq_any_runners()) {
		muxq_muxers_preempt();
		schedule_timeout_idle(1);
	}
	/* For the last switches and works, which may not have finished. */
	synchronize_rcu();
	for_each_possible_cpu(cpu) {
		irq_work_sync(&per_cpu(muxq_departures, cpu).work);
		muxq_threaded_flush(&per_cpu(muxq_departures, cpu).threaded);
		kfree(per_cpu(muxq_departures, cpu).spare);
	}
	preempt_notifier_dec();
}
