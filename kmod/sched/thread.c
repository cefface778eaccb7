// SPDX-License-Identifier: GPL-2.0-only
/*
 * Scheduling threads: a realtime kthread on each CPU, for what cannot be done
 * under a spinlock. Being woken on a worker's CPU, one also takes that CPU from
 * the worker at once.
 */
#include <linux/cpuhotplug.h>
#include <linux/percpu.h>
#include <linux/smpboot.h>

#include "thread.h"

/* Under muxq_sched_lock. */
struct muxq_calls {
	struct list_head workers;
	bool period;
};

static DEFINE_PER_CPU(struct muxq_calls, muxq_calls);
static DEFINE_PER_CPU(struct task_struct *, muxq_sched_task);
/* Whose threads are not parked, or about to be. Empty only while there are none. */
static cpumask_t muxq_open_cpus;
static enum cpuhp_state muxq_hotplug_state;
static const struct muxq_thread_ops *muxq_thread_ops;

bool muxq_cpu_open(unsigned int cpu)
{
	return cpumask_test_cpu(cpu, &muxq_open_cpus);
}

/* Returns @cpu or failing that another that is open, if there is one. */
static unsigned int muxq_open_cpu(unsigned int cpu)
{
	lockdep_assert_held(&muxq_sched_lock);
	if (muxq_cpu_open(cpu) || cpumask_empty(&muxq_open_cpus))
		return cpu;
	return cpumask_first(&muxq_open_cpus);
}

static void muxq_wake_thread(unsigned int cpu)
{
	if (muxq_cpu_open(cpu))
		wake_up_process(per_cpu(muxq_sched_task, cpu));
}

/**
 * muxq_call_period() - have a period run
 * @cpu: where, if that is open
 */
void muxq_call_period(unsigned int cpu)
{
	cpu = muxq_open_cpu(cpu);
	WRITE_ONCE(per_cpu(muxq_calls, cpu).period, true);
	muxq_wake_thread(cpu);
}

static enum muxq_level muxq_level_due(const struct muxq_worker *worker)
{
	if (worker->state == MUXQ_GONE)
		return MUXQ_LEVEL_OWN;
	return worker->demoted ? MUXQ_LEVEL_IDLE : worker->usual;
}

/**
 * muxq_adjust() - have a worker's priority and CPU made what its state calls for
 * @worker: the worker
 */
void muxq_adjust(struct muxq_worker *worker)
{
	unsigned int cpu = task_cpu(worker->task);

	lockdep_assert_held(&muxq_sched_lock);
	if (worker->adjusting || !list_empty(&worker->call))
		return;
	if (muxq_level_due(worker) == worker->level &&
	    worker->move_to == MUXQ_NO_CORE) {
		if (worker->state == MUXQ_GONE)
			muxq_worker_unlist(worker);
		return;
	}

	cpu = muxq_open_cpu(worker->core == MUXQ_NO_CORE ? cpu : worker->core);
	kref_get(&worker->ref);
	list_add_tail(&worker->call, &per_cpu(muxq_calls, cpu).workers);
	muxq_wake_thread(cpu);
}

static void muxq_adjust_next(struct muxq_calls *calls)
{
	struct muxq_worker *worker;
	bool stuck;
	int cpu;

	spin_lock_irq(&muxq_sched_lock);
	worker = list_first_entry_or_null(&calls->workers, struct muxq_worker,
					  call);
	if (!worker) {
		spin_unlock_irq(&muxq_sched_lock);
		return;
	}
	list_del_init(&worker->call);
	worker->adjusting = true;
	worker->level = muxq_level_due(worker);
	cpu = worker->move_to;
	worker->move_to = MUXQ_NO_CORE;
	spin_unlock_irq(&muxq_sched_lock);

	stuck = cpu != MUXQ_NO_CORE && !muxq_move(worker->task, cpu);
	muxq_set_level(worker->task, &worker->settings, worker->level);

	spin_lock_irq(&muxq_sched_lock);
	worker->adjusting = false;
	worker->immovable |= stuck;
	worker->demoted |= stuck && worker->state == MUXQ_STRAY;
	if (cpu != MUXQ_NO_CORE) {
		worker->moved = true;
		muxq_ask_to_yield(worker);
	}
	muxq_adjust(worker);
	spin_unlock_irq(&muxq_sched_lock);
	muxq_worker_put(worker);
}

static int muxq_thread_should_run(unsigned int cpu)
{
	struct muxq_calls *calls = per_cpu_ptr(&muxq_calls, cpu);

	/* Whoever adds to either wakes this thread afterwards. */
	return data_race(calls->period || !list_empty(&calls->workers));
}

static void muxq_thread_run(unsigned int cpu)
{
	struct muxq_calls *calls = per_cpu_ptr(&muxq_calls, cpu);

	muxq_adjust_next(calls);
	if (!READ_ONCE(calls->period))
		return;

	spin_lock_irq(&muxq_sched_lock);
	calls->period = false;
	muxq_thread_ops->period();
	spin_unlock_irq(&muxq_sched_lock);
}

static void muxq_thread_setup(unsigned int cpu)
{
	sched_set_fifo(current);
}

static struct smp_hotplug_thread muxq_sched_threads = {
	.store = &muxq_sched_task,
	.setup = muxq_thread_setup,
	.thread_should_run = muxq_thread_should_run,
	.thread_fn = muxq_thread_run,
	.thread_comm = "muxq_sched/%u",
};

/* Runs after the thread is unparked. */
static int muxq_cpu_online(unsigned int cpu)
{
	spin_lock_irq(&muxq_sched_lock);
	__cpumask_set_cpu(cpu, &muxq_open_cpus);
	muxq_thread_ops->cpus_changed();
	spin_unlock_irq(&muxq_sched_lock);
	return 0;
}

/* Runs before the thread is parked. */
static int muxq_cpu_offline(unsigned int cpu)
{
	struct muxq_calls *calls = per_cpu_ptr(&muxq_calls, cpu), *heir;
	unsigned int other;

	spin_lock_irq(&muxq_sched_lock);
	__cpumask_clear_cpu(cpu, &muxq_open_cpus);
	other = muxq_open_cpu(cpu);
	if (other != cpu) {
		heir = per_cpu_ptr(&muxq_calls, other);
		list_splice_tail_init(&calls->workers, &heir->workers);
		WRITE_ONCE(heir->period, heir->period || calls->period);
		WRITE_ONCE(calls->period, false);
		muxq_wake_thread(other);
	}
	muxq_thread_ops->cpus_changed();
	spin_unlock_irq(&muxq_sched_lock);
	return 0;
}

/**
 * muxq_threads_start() - start the scheduling threads
 * @ops: what they call
 *
 * Return: 0 or a negative errno.
 */
int muxq_threads_start(const struct muxq_thread_ops *ops)
{
	int cpu, ret;

	muxq_thread_ops = ops;
	for_each_possible_cpu(cpu)
		INIT_LIST_HEAD(&per_cpu(muxq_calls, cpu).workers);

	ret = smpboot_register_percpu_thread(&muxq_sched_threads);
	if (ret)
		return ret;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "muxq/sched:online",
				muxq_cpu_online, muxq_cpu_offline);
	if (ret < 0) {
		smpboot_unregister_percpu_thread(&muxq_sched_threads);
		return ret;
	}
	muxq_hotplug_state = ret;
	return 0;
}

/**
 * muxq_threads_stop() - stop them, once every worker has left
 */
void muxq_threads_stop(void)
{
	int cpu;

	cpuhp_remove_state(muxq_hotplug_state);
	smpboot_unregister_percpu_thread(&muxq_sched_threads);
	/* What is left restores priorities, and so calls for nothing more. */
	for_each_possible_cpu(cpu)
		while (!list_empty(&per_cpu(muxq_calls, cpu).workers))
			muxq_adjust_next(per_cpu_ptr(&muxq_calls, cpu));
}
