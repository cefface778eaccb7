// SPDX-License-Identifier: GPL-2.0-only
/* Who takes an engine's turns: its donated thread, or a worker passing by. */
#include <linux/sched/signal.h>
#include <linux/task_work.h>
#include <linux/timekeeping.h>

#include "core/mapping.h"
#include "core/serve.h"
#include "logic/turn.h"
#include "thread.h"

void muxq_engine_wake(struct muxq_engine *engine)
{
	struct muxq_queue *q = engine->thread.queue;

	/* The caller's barrier pairs with that of a thread that leaves, */
	if (!atomic_read(&engine->thread.donated)) {
		muxq_call_worker(q);
		return;
	}
	/* and with that of one that dozes. */
	if (waitqueue_active(&engine->thread.wait)) {
		muxq_count(q, MUXQ_STAT_EXTENSION + MUXQ_NR_COUNTS, 1);
		wake_up(&engine->thread.wait);
	}
}

static void muxq_thread_call(struct work_struct *work)
{
	struct muxq_engine *engine =
		container_of(work, struct muxq_engine, thread.call);

	/* Whoever has emptied the list sees to what was on it. */
	if (!llist_empty(&engine->ready))
		muxq_engine_wake(engine);
}

void muxq_thread_init(struct muxq_thread *thread)
{
	init_waitqueue_head(&thread->wait);
	INIT_WORK(&thread->call, muxq_thread_call);
}

void muxq_thread_destroy(struct muxq_thread *thread)
{
	cancel_work_sync(&thread->call);
}

void muxq_engine_publish(struct muxq_engine *engine)
{
	struct muxq_machine *machine = engine->machine;
	struct muxq_queue *q = engine->thread.queue;
	/* Each source's window, and its last report. */
	long limit = atomic_long_read(&machine->windows) + muxq_nr_words(q);

	if (engine->nr_reports)
		muxq_publish_reports(q, engine->thread.outlet, engine->reports,
				     engine->nr_reports, engine->thread.claimer,
				     limit);
	engine->nr_reports = 0;
}

static void muxq_turn_and_unlock(struct muxq_engine *engine,
				 struct muxq_claimer claimer, bool all)
{
	struct muxq_queue *q = engine->thread.queue;
	u32 i;

	engine->thread.claimer = claimer;
	muxq_engine_turn(engine, all);
	engine->thread.claimer = MUXQ_NO_CLAIMER;
	for (i = 0; i < MUXQ_NR_COUNTS; i++) {
		if (!engine->counts[i])
			continue;
		muxq_count(q, MUXQ_STAT_EXTENSION + i, engine->counts[i]);
		engine->counts[i] = 0;
	}
	muxq_engine_unlock(engine);
}

/**
 * muxq_engines_run() - give each engine that has work a turn, in a worker
 * @machine: the machine
 * @claimer: what the worker will claim itself
 * @all: do all that is there now, and wait for a turn that is under way
 */
void muxq_engines_run(struct muxq_machine *machine, struct muxq_claimer claimer,
		      bool all)
{
	u32 i;

	for (i = 0; i < machine->nr_engines; i++) {
		struct muxq_engine *engine = machine->engines[i];

		if (all)
			muxq_engine_lock(engine);
		else if (!muxq_engine_pending(engine) ||
			 !muxq_engine_trylock(engine))
			continue;
		muxq_turn_and_unlock(engine, claimer, all);
	}
}

/**
 * muxq_engines_unattended() - whether work waits for a worker to pass by
 * @machine: the machine
 *
 * Context: any.
 * Return: true if an engine has work, and neither a turn under way nor a thread awake.
 */
bool muxq_engines_unattended(struct muxq_machine *machine)
{
	u32 i;

	for (i = 0; i < machine->nr_engines; i++) {
		struct muxq_engine *engine = machine->engines[i];

		if (muxq_engine_pending(engine) && !READ_ONCE(engine->busy) &&
		    !READ_ONCE(engine->ring->awake))
			return true;
	}
	return false;
}

/**
 * muxq_engines_stop() - have the donated threads see that the queue is stopped
 * @machine: the machine
 */
void muxq_engines_stop(struct muxq_machine *machine)
{
	u32 i;

	for (i = 0; i < machine->nr_engines; i++)
		wake_up(&machine->engines[i]->thread.wait);
}

/**
 * muxq_engine_flush() - MUXQ_IOC_FLUSH
 * @engine: the engine
 *
 * Return: 0.
 */
int muxq_engine_flush(struct muxq_engine *engine)
{
	muxq_count(engine->thread.queue, MUXQ_STAT_KICKS, 1);
	muxq_engine_lock(engine);
	muxq_turn_and_unlock(engine, MUXQ_NO_CLAIMER, false);
	/* While its thread polls, the next instruction needs no call. */
	if (engine->thread.spin_ns && atomic_read(&engine->thread.donated))
		muxq_engine_wake(engine);
	return 0;
}

/* Whoever holds the mutex checks for work after it lets go, and wakes us. */
static bool muxq_thread_has_work(struct muxq_engine *engine)
{
	return muxq_engine_pending(engine) && !READ_ONCE(engine->busy);
}

static bool muxq_thread_poll(struct muxq_engine *engine)
{
	u64 until = ktime_get_ns() + engine->thread.spin_ns;

	while (!muxq_thread_has_work(engine)) {
		if (need_resched() || ktime_get_ns() >= until)
			return false;
		cpu_relax();
	}
	return true;
}

static int muxq_thread_loop(struct muxq_engine *engine)
{
	while (!muxq_stopped(engine->thread.queue)) {
		if (signal_pending(current))
			return -ERESTARTSYS;
		/* A socket whose last reference we dropped closes on the way out. */
		if (task_work_pending(current))
			return 0;

		if (!READ_ONCE(engine->ring->awake))
			WRITE_ONCE(engine->ring->awake, 1);
		if (muxq_thread_poll(engine)) {
			muxq_engine_lock(engine);
			muxq_turn_and_unlock(engine, MUXQ_NO_CLAIMER, false);
		} else {
			DEFINE_WAIT(wait);

			WRITE_ONCE(engine->ring->awake, 0);
			/* Rule H: this has the barrier, which also pairs with a waker's. */
			prepare_to_wait(&engine->thread.wait, &wait,
					TASK_INTERRUPTIBLE);
			if (!muxq_thread_has_work(engine) &&
			    !muxq_stopped(engine->thread.queue))
				schedule();
			finish_wait(&engine->thread.wait, &wait);
		}
		cond_resched();
	}
	return -ESHUTDOWN;
}

/**
 * muxq_engine_donate() - MUXQ_IOC_DONATE
 * @engine: the engine
 *
 * Return: 0 if it should be called again, -EBUSY if the engine has a thread,
 * -ERESTARTSYS or -ESHUTDOWN.
 */
int muxq_engine_donate(struct muxq_engine *engine)
{
	int err;

	if (atomic_xchg(&engine->thread.donated, 1))
		return -EBUSY;
	err = muxq_thread_loop(engine);

	WRITE_ONCE(engine->ring->awake, 0);
	/* Rule H, and pairs with the barrier before muxq_engine_wake(). */
	atomic_xchg(&engine->thread.donated, 0);
	/* Writers who saw the thread awake count on this. */
	if (muxq_engine_pending(engine)) {
		muxq_engine_lock(engine);
		muxq_turn_and_unlock(engine, MUXQ_NO_CLAIMER, false);
	}
	return err;
}
