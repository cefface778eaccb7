// SPDX-License-Identifier: GPL-2.0-only
/*
 * Muxers: a kthread on each CPU. It serves users round-robin, and each user's queues
 * likewise, so that opening more queues gains no larger share.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/cpumask.h>
#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/smpboot.h>

#include "muxer.h"

/* Users are hashed into this many buckets. */
#define MUXQ_BUCKET_BITS 6
#define MUXQ_BUCKETS (1 << MUXQ_BUCKET_BITS)

struct muxq_muxer {
	spinlock_t lock; /* protects the rest */
	struct list_head buckets[MUXQ_BUCKETS];
	DECLARE_BITMAP(busy_buckets, MUXQ_BUCKETS);
	unsigned int next_bucket;
	bool open; /* the thread is not parked, or about to be */
};

static DEFINE_PER_CPU(struct muxq_muxer, muxq_muxers);
static DEFINE_PER_CPU(struct task_struct *, muxq_muxer_task);
static enum cpuhp_state muxq_hotplug_state;
static muxq_queue_fn *muxq_muxer_serve __ro_after_init;
static muxq_queue_fn *muxq_muxer_release __ro_after_init;

static bool muxq_muxer_offer(unsigned int cpu, struct muxq_queue *q)
{
	struct muxq_muxer *muxer = per_cpu_ptr(&muxq_muxers, cpu);
	u32 bucket = hash_32(__kuid_val(q->payer), MUXQ_BUCKET_BITS);
	unsigned long flags;
	bool taken;

	spin_lock_irqsave(&muxer->lock, flags);
	taken = muxer->open;
	if (taken) {
		list_add_tail(&q->muxer_link, &muxer->buckets[bucket]);
		__set_bit(bucket, muxer->busy_buckets);
		if (wake_up_process(per_cpu(muxq_muxer_task, cpu)))
			muxq_count(q, MUXQ_STAT_MUXER_WAKEUPS, 1);
	}
	spin_unlock_irqrestore(&muxer->lock, flags);
	return taken;
}

/*
 * Prefers this CPU, which has the event in its cache. One CPU changes state at
 * a time and the last never leaves, so the search ends.
 */
static void muxq_muxer_assign(struct muxq_queue *q)
{
	unsigned int cpu = raw_smp_processor_id();

	while (!muxq_muxer_offer(cpu, q)) {
		cpu = cpumask_next(cpu, cpu_online_mask);
		if (cpu >= nr_cpu_ids)
			cpu = cpumask_first(cpu_online_mask);
	}
}

/**
 * muxq_muxer_call() - have a muxer serve a queue, some time after this call
 * @q: the queue
 *
 * Context: any.
 */
void muxq_muxer_call(struct muxq_queue *q)
{
	/* Pairs with the exchange in muxq_muxer_run(). */
	if (atomic_xchg(&q->muxer_pending, 1))
		return;
	kref_get(&q->ref);
	muxq_muxer_assign(q);
}

/**
 * muxq_muxer_put() - drop a reference to a queue, or have a muxer drop the last
 * @q: the queue
 *
 * Context: any.
 */
void muxq_muxer_put(struct muxq_queue *q)
{
	if (refcount_dec_not_one(&q->ref.refcount))
		return;
	/* No muxer has the queue, or there would be another reference. */
	smp_acquire__after_ctrl_dep();
	atomic_set(&q->muxer_pending, 1);
	muxq_muxer_assign(q);
}

/**
 * muxq_muxers_preempt() - cause a context switch on every CPU, soon
 */
void muxq_muxers_preempt(void)
{
	int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		wake_up_process(per_cpu(muxq_muxer_task, cpu));
	cpus_read_unlock();
}

/* The caller inherits the reference of muxq_muxer_call(). */
static struct muxq_queue *muxq_muxer_next(unsigned int cpu)
{
	struct muxq_muxer *muxer = per_cpu_ptr(&muxq_muxers, cpu);
	struct muxq_queue *q = NULL;
	unsigned int bucket;

	spin_lock_irq(&muxer->lock);
	bucket = find_next_bit_wrap(muxer->busy_buckets, MUXQ_BUCKETS,
				    muxer->next_bucket);
	if (bucket < MUXQ_BUCKETS) {
		q = list_first_entry(&muxer->buckets[bucket], struct muxq_queue,
				     muxer_link);
		list_del(&q->muxer_link);
		if (list_empty(&muxer->buckets[bucket]))
			__clear_bit(bucket, muxer->busy_buckets);
		muxer->next_bucket = bucket + 1;
	}
	spin_unlock_irq(&muxer->lock);
	return q;
}

static int muxq_muxer_should_run(unsigned int cpu)
{
	return !bitmap_empty(per_cpu(muxq_muxers, cpu).busy_buckets,
			     MUXQ_BUCKETS);
}

static void muxq_muxer_run(unsigned int cpu)
{
	struct muxq_queue *q = muxq_muxer_next(cpu);

	if (!q)
		return;
	/* Pairs with muxq_muxer_call(): a later call gets another batch. */
	atomic_xchg(&q->muxer_pending, 0);
	muxq_muxer_serve(q);
	muxq_muxer_release(q);
	cond_resched();
}

static struct smp_hotplug_thread muxq_muxer_threads = {
	.store = &muxq_muxer_task,
	.thread_should_run = muxq_muxer_should_run,
	.thread_fn = muxq_muxer_run,
	.thread_comm = "muxq/%u",
};

static void muxq_muxer_set_open(unsigned int cpu, bool open)
{
	struct muxq_muxer *muxer = per_cpu_ptr(&muxq_muxers, cpu);

	spin_lock_irq(&muxer->lock);
	muxer->open = open;
	spin_unlock_irq(&muxer->lock);
}

/* Runs after the thread is unparked. */
static int muxq_cpu_online(unsigned int cpu)
{
	muxq_muxer_set_open(cpu, true);
	return 0;
}

/*
 * Runs before the thread is parked. The CPU's selectors need no care, since
 * any server drains them.
 */
static int muxq_cpu_offline(unsigned int cpu)
{
	struct muxq_queue *q;

	muxq_muxer_set_open(cpu, false);
	while ((q = muxq_muxer_next(cpu)))
		muxq_muxer_assign(q);
	return 0;
}

/**
 * muxq_muxers_init() - start the muxers
 * @serve: what they do for a queue
 * @release: drops a reference to one, in process context
 *
 * Return: 0 or a negative errno.
 */
int __init muxq_muxers_init(muxq_queue_fn *serve, muxq_queue_fn *release)
{
	int cpu, bucket, ret;

	muxq_muxer_serve = serve;
	muxq_muxer_release = release;
	for_each_possible_cpu(cpu) {
		spin_lock_init(&per_cpu(muxq_muxers, cpu).lock);
		for (bucket = 0; bucket < MUXQ_BUCKETS; bucket++)
			INIT_LIST_HEAD(
				&per_cpu(muxq_muxers, cpu).buckets[bucket]);
	}

	ret = smpboot_register_percpu_thread(&muxq_muxer_threads);
	if (ret)
		return ret;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "muxq:online",
				muxq_cpu_online, muxq_cpu_offline);
	if (ret < 0) {
		smpboot_unregister_percpu_thread(&muxq_muxer_threads);
		return ret;
	}
	muxq_hotplug_state = ret;
	return 0;
}

/**
 * muxq_muxers_exit() - stop the muxers, once every queue is closed
 */
void muxq_muxers_exit(void)
{
	struct muxq_queue *q;
	int cpu;

	cpuhp_remove_state_nocalls(muxq_hotplug_state);
	smpboot_unregister_percpu_thread(&muxq_muxer_threads);
	for_each_possible_cpu(cpu)
		while ((q = muxq_muxer_next(cpu)))
			muxq_muxer_release(q);
}
