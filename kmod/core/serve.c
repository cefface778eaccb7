// SPDX-License-Identifier: GPL-2.0-only
/* The shared queue: what enters the backlog, and who moves it to the ring. */
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "extension.h"
#include "muxer.h"
#include "quota.h"
#include "ring.h"
#include "serve.h"
#include "wait.h"

/* Items in one turn, after which a muxer goes on to its next queue. */
#define MUXQ_SERVE_BUDGET 1024
/* Items after which workers are shown what a turn has published so far. */
#define MUXQ_COMMIT_BATCH 32

/* A posted event or a report. */
struct muxq_post {
	struct muxq_item item;
	u64 value;
};

static bool muxq_worker_on_this_cpu(struct muxq_queue *q)
{
	if (is_idle_task(current))
		return false;
	/* Who else is on the run queue is not ours to see. */
	return current->mm == q->mm || !single_task_running();
}

/**
 * muxq_find_server() - see to it that unserved work is served
 * @q: the queue, with its spinlock held
 * @sync: a hint to the scheduler
 *
 * An idle worker has to be woken for the work in any case, so a muxer would
 * only add a switch. If all are busy, the first to run dry will serve. A muxer
 * spares it that system call, but not at the price of a worker's CPU.
 */
void muxq_find_server(struct muxq_queue *q, int sync)
{
	lockdep_assert_held(&q->lock);

	if (!(q->flags & MUXQ_QUEUE_ALWAYS) && !list_empty(&q->idle))
		muxq_wake_worker(q, sync);
	else if (q->flags & (MUXQ_QUEUE_ALWAYS | MUXQ_QUEUE_POLLED) ||
		 !muxq_worker_on_this_cpu(q))
		muxq_muxer_call(q);
}

/**
 * muxq_unlock() - drop serve_mutex, and pass on the work that is left
 * @q: the queue
 */
void muxq_unlock(struct muxq_queue *q)
{
	u32 flags = 0;

	spin_lock_irq(&q->lock);
	if (!list_empty(&q->backlog) || !list_empty(&q->active) ||
	    muxq_returns_pending(q)) {
		flags = MUXQ_SHARED_UNSERVED;
		if (!muxq_ring_has_room(q, q->tail))
			flags |= MUXQ_SHARED_FULL;
	}
	muxq_change_flags(q, flags, MUXQ_SHARED_UNSERVED | MUXQ_SHARED_FULL);
	spin_unlock_irq(&q->lock);

	/* Not under the spinlock: a mutex's wait_lock is not safe from IRQs. */
	mutex_unlock(&q->serve_mutex);

	/* Look afresh, for whoever found the mutex taken and walked away. */
	spin_lock_irq(&q->lock);
	if (flags & MUXQ_SHARED_FULL)
		smp_mb(); /* Rule E: pairs with the claim that empties the ring. */
	if (muxq_unserved(q) && !mutex_is_locked(&q->serve_mutex) &&
	    (!(q->flags & MUXQ_SHARED_FULL) || muxq_ring_empty(q)))
		muxq_find_server(q, 0);
	spin_unlock_irq(&q->lock);
}

static void muxq_backlog_add(struct muxq_queue *q, struct muxq_item *item,
			     u64 now)
{
	WRITE_ONCE(item->arrived_ns, now);
	list_add_tail(&item->link, &q->backlog);
	muxq_count(q, MUXQ_STAT_DEPTH, 1);
}

static void muxq_backlog_del(struct muxq_queue *q, struct muxq_item *item)
{
	list_del(&item->link);
	muxq_count(q, MUXQ_STAT_DEPTH, -1);
}

static void muxq_collect_returns(struct muxq_queue *q, u32 max)
{
	u64 now = ktime_get_ns();
	u32 i;

	for (i = 0; i < max; i++) {
		u64 handle = muxq_returns_take(q);
		struct muxq_source *src;

		if (!handle)
			break;
		muxq_count(q, MUXQ_STAT_REQUEUES, 1);
		trace_muxq_requeue(q, handle);
		src = muxq_source_find(q, handle);
		if (src && muxq_source_reserve(src))
			muxq_backlog_add(q, &src->item, now);
		cond_resched();
	}
}

/* Brings waiting work into the backlog, and becomes the ring's writer. */
static void muxq_collect(struct muxq_queue *q, enum muxq_server server)
{
	/* A process can fill the return ring far faster than it is read. */
	u32 max = server == MUXQ_MUXER ? MUXQ_SERVE_BUDGET : q->ring_entries;
	struct muxq_selector *sel, *next;
	LIST_HEAD(active);

	lockdep_assert_held(&q->serve_mutex);

	spin_lock_irq(&q->lock);
	muxq_change_flags(q, MUXQ_SHARED_UNSERVED, 0);
	list_splice_init(&q->active, &active);
	spin_unlock_irq(&q->lock);

	list_for_each_entry_safe(sel, next, &active, link) {
		list_del(&sel->link);
		muxq_selector_drain(q, sel);
	}
	/* Last, so that a requeued source goes behind all that came before. */
	if (muxq_returns_pending(q))
		muxq_collect_returns(q, max);
}

static void muxq_post_free(struct muxq_queue *q, struct muxq_item *item)
{
	if (item->handle) {
		q->nr_reports[item->handle == q->extension->notice]--;
	} else {
		q->nr_posts--;
		muxq_uncharge(q->quota, MUXQ_RESOURCE_POSTS, 1);
	}
	kfree(container_of(item, struct muxq_post, item));
}

/* Takes the first item off the backlog. Returns whether it used @pos. */
static bool muxq_serve_one(struct muxq_queue *q, u64 pos)
{
	struct muxq_item *item;
	struct muxq_source *src;
	u64 arrived_ns, word;
	__poll_t events;

	item = list_first_entry(&q->backlog, struct muxq_item, link);
	arrived_ns = item->arrived_ns;
	muxq_backlog_del(q, item);

	if (!(item->handle >> MUXQ_GENERATION_SHIFT)) {
		u64 value = container_of(item, struct muxq_post, item)->value;

		muxq_ring_write(q, pos, item->token, item->handle, value,
				arrived_ns);
		muxq_post_free(q, item);
		return true;
	}

	src = container_of(item, struct muxq_source, item);
	muxq_source_unreserve(src);
	events = muxq_watch_poll(src);
	WRITE_ONCE(src->inexact, muxq_inexact_events(src->mask, events));

	word = READ_ONCE(*src->word);
	if (!events && !(word & MUXQ_WORD_AGAIN))
		return false;
	if (muxq_word_idle(word)) {
		if (muxq_publish(q, pos, src, word, events, arrived_ns))
			return true;
	} else if (muxq_merge(src, word, events)) {
		return false;
	}

	/* Looping here would let the process keep us for as long as it likes. */
	if (muxq_source_reserve(src))
		muxq_backlog_add(q, item, arrived_ns);
	return false;
}

/* Wakes a worker for each new entry, other than the *@keep first ones. */
static void muxq_commit(struct muxq_queue *q, u64 tail, u32 *keep)
{
	u32 count = tail - q->tail;
	u32 kept = min(count, *keep);

	if (!count)
		return;
	*keep -= kept;
	count -= kept;

	spin_lock_irq(&q->lock);
	muxq_ring_commit(q, tail);
	while (count-- && !list_empty(&q->idle))
		muxq_wake_worker(q, 0);
	spin_unlock_irq(&q->lock);

	if (READ_ONCE(q->flags) & MUXQ_QUEUE_POLLED)
		wake_up_poll(&q->pollers, EPOLLIN | EPOLLRDNORM);
}

static void muxq_publish_backlog(struct muxq_queue *q, enum muxq_server server,
				 u32 keep)
{
	u64 start = q->tail, pos = start;
	unsigned int done = 0;

	/* The caller may have been woken for an entry that is there already. */
	if (keep && !muxq_ring_empty(q))
		keep = 0;

	while (done < MUXQ_SERVE_BUDGET && !list_empty(&q->backlog) &&
	       muxq_ring_has_room(q, pos)) {
		pos += muxq_serve_one(q, pos);
		if (++done % MUXQ_COMMIT_BATCH == 0) {
			muxq_commit(q, pos, &keep);
			cond_resched();
		}
	}
	muxq_commit(q, pos, &keep);

	if (server == MUXQ_MUXER) {
		muxq_count(q, MUXQ_STAT_BY_MUXER, pos - start);
		muxq_count(q, MUXQ_STAT_MUXER_BATCHES, !!done);
	} else {
		muxq_count(q, MUXQ_STAT_BY_WORKER, pos - start);
		muxq_count(q, MUXQ_STAT_WORKER_BATCHES, !!done);
	}
	trace_muxq_serve(q, server == MUXQ_MUXER, done, pos - start);
}

/**
 * muxq_serve() - drain the selectors, confirm readiness and publish
 * @q: the queue, with serve_mutex held
 * @server: who is calling
 * @keep: how many entries the caller will claim itself, so wakes nobody for
 *
 * Return: whether the turn ended with items still in the backlog.
 */
bool muxq_serve(struct muxq_queue *q, enum muxq_server server, u32 keep)
{
	muxq_collect(q, server);
	muxq_publish_backlog(q, server, keep);
	return !list_empty(&q->backlog);
}

/* Ends a system call that added to the backlog. */
static void muxq_serve_and_unlock(struct muxq_queue *q)
{
	if (!(READ_ONCE(q->flags) & MUXQ_QUEUE_ALWAYS))
		muxq_publish_backlog(q, MUXQ_WORKER, 0);
	muxq_unlock(q);
}

/**
 * muxq_kick() - empty the return ring, and get the queue served
 * @q: the queue
 */
void muxq_kick(struct muxq_queue *q)
{
	muxq_count(q, MUXQ_STAT_KICKS, 1);
	muxq_lock(q);
	muxq_collect(q, MUXQ_WORKER);
	muxq_serve_and_unlock(q);
}

/**
 * muxq_recheck() - have a source polled, and published if it is ready
 * @src: the source, with ctl_mutex held
 */
void muxq_recheck(struct muxq_source *src)
{
	struct muxq_queue *q = src->queue;

	muxq_lock(q);
	muxq_collect(q, MUXQ_WORKER);
	if (muxq_source_reserve(src))
		muxq_backlog_add(q, &src->item, ktime_get_ns());
	muxq_serve_and_unlock(q);
}

/**
 * muxq_forget() - take a source out of the selectors and the backlog
 * @src: a source that gets no more wake-ups, with serve_mutex held
 */
void muxq_forget(struct muxq_source *src)
{
	if (!atomic_read(&src->reserved))
		return;
	muxq_collect(src->queue, MUXQ_WORKER);
	muxq_backlog_del(src->queue, &src->item);
}

/**
 * muxq_post() - queue an event that has no source
 * @q: the queue
 * @posting: what to deliver
 *
 * Return: 0, -EAGAIN at the queue's or the user's limit, or -ENOMEM.
 */
int muxq_post(struct muxq_queue *q, const struct muxq_posting *posting)
{
	struct muxq_post *post = kzalloc(sizeof(*post), GFP_KERNEL_ACCOUNT);

	if (!post)
		return -ENOMEM;
	post->item.token = posting->token;
	post->value = posting->value;

	muxq_lock(q);
	if (q->nr_posts == q->max_posts ||
	    !muxq_charge(q->quota, MUXQ_RESOURCE_POSTS, 1)) {
		muxq_unlock(q);
		kfree(post);
		return -EAGAIN;
	}
	q->nr_posts++;
	muxq_count(q, MUXQ_STAT_POSTS, 1);
	muxq_collect(q, MUXQ_WORKER);
	muxq_backlog_add(q, &post->item, ktime_get_ns());
	muxq_serve_and_unlock(q);
	return 0;
}

/* Returns whether they went straight into the event ring. */
static bool muxq_reports_direct(struct muxq_queue *q,
				const struct muxq_entry *reports, u32 count,
				u32 keep)
{
	u32 done = 0, woken;
	u64 pos;

	spin_lock_irq(&q->lock);
	pos = q->tail;
	if (!muxq_ring_empty(q))
		keep = 0;
	/* If only some would fit, a backlog is on its way in any case. */
	if (muxq_may_publish(q) && muxq_ring_has_room(q, pos + count - 1)) {
		for (; done < count; done++, reports++)
			muxq_ring_write(q, pos + done, reports->token,
					reports->source, reports->value, 0);
		muxq_ring_commit(q, pos + count);
	}
	for (woken = keep; woken < done && !list_empty(&q->idle); woken++)
		muxq_wake_worker(q, 0);
	spin_unlock_irq(&q->lock);

	muxq_count(q, MUXQ_STAT_BY_WORKER, done);
	return done;
}

/**
 * muxq_publish_reports() - put an extension's reports in the queue, in order
 * @q: the queue, with no lock held
 * @reports: their tokens, sources and values
 * @count: at least 1, and few enough to write with interrupts off
 * @keep: how many entries the caller will claim itself
 * @limit: more reports than this cannot be waiting for a process that keeps to
 *	the rules, and are dropped
 */
void muxq_publish_reports(struct muxq_queue *q,
			  const struct muxq_entry *reports, u32 count, u32 keep,
			  long limit)
{
	u32 done;
	u64 now;

	if (likely(muxq_reports_direct(q, reports, count, keep)))
		return;

	now = ktime_get_ns();
	muxq_lock(q);
	muxq_collect(q, MUXQ_WORKER);
	for (done = 0; done < count && !muxq_stopped(q); done++) {
		bool notice = reports[done].source == q->extension->notice;
		struct muxq_post *post;

		if (q->nr_reports[notice] >=
		    (notice ? MUXQ_MAX_NOTICES : limit))
			continue;
		/* The data has left its socket, so there is no way back. */
		post = kmalloc(sizeof(*post),
			       GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
		post->item.token = reports[done].token;
		post->item.handle = reports[done].source;
		post->value = reports[done].value;
		q->nr_reports[notice]++;
		muxq_backlog_add(q, &post->item, now);
	}
	muxq_serve_and_unlock(q);
}

/**
 * muxq_drop_posts() - free the posted events and reports in the backlog
 * @q: a queue with no sources
 */
void muxq_drop_posts(struct muxq_queue *q)
{
	struct muxq_item *item, *next;

	muxq_lock(q);
	list_for_each_entry_safe(item, next, &q->backlog, link) {
		muxq_backlog_del(q, item);
		muxq_post_free(q, item);
		cond_resched();
	}
	muxq_unlock(q);
}
