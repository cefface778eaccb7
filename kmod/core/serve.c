// SPDX-License-Identifier: GPL-2.0-only
/* The shared queue: what enters the backlog, and who moves it to the rings. */
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "compat/compat.h"
#include "quota.h"
#include "selector.h"
#include "serve.h"

/* Items in one batch, after which a muxer goes on to its next queue. */
#define MUXQ_SERVE_BUDGET 1024
/* Items after which workers are shown what a batch has published so far. */
#define MUXQ_COMMIT_EVERY 32

enum muxq_server {
	MUXQ_WORKER,
	MUXQ_MUXER,
};

/* A posted event or a report. */
struct muxq_post {
	struct muxq_item item;
	u64 value;
	struct muxq_outlet *outlet; /* of a report */
};

/* What a server has published so far. */
struct muxq_batch {
	struct muxq_claimer claimer;
	u32 shared; /* written in the shared ring, and not yet shown */
	u32 published;
};

/**
 * muxq_unlock() - drop serve_mutex, and pass on the work that is left
 * @q: the queue
 */
void muxq_unlock(struct muxq_queue *q)
{
	struct muxq_ring *awaited = q->awaited;
	u32 flags = 0;

	spin_lock_irq(&q->lock);
	if (!list_empty(&q->backlog) || !list_empty(&q->active) ||
	    muxq_returns_pending(&q->returns)) {
		flags = MUXQ_SHARED_UNSERVED;
		if (!muxq_ring_room(awaited))
			flags |= MUXQ_SHARED_FULL;
	}
	muxq_change_flags(q, flags, MUXQ_SHARED_UNSERVED | MUXQ_SHARED_FULL);
	spin_unlock_irq(&q->lock);

	/* Not under the spinlock: a mutex's wait_lock is not safe from IRQs. */
	mutex_unlock(&q->serve_mutex);

	/* Check again, for whoever found the mutex taken and walked away. */
	spin_lock_irq(&q->lock);
	/* Rule E: pairs with the claim that empties a ring, and with a sleeper. */
	smp_mb();
	if (muxq_unserved(q) && !mutex_is_locked(&q->serve_mutex) &&
	    (!(q->flags & MUXQ_SHARED_FULL) || muxq_ring_empty(awaited)))
		muxq_find_server(q, NULL, 0);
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

/* Brings waiting work into the backlog, and becomes the shared ring's writer. */
static void muxq_collect(struct muxq_queue *q, enum muxq_server server)
{
	/* A process can fill the return ring far faster than it is read. */
	u32 max = server == MUXQ_MUXER ? MUXQ_SERVE_BUDGET :
					 q->returns.mask + 1;
	struct muxq_selector *sel, *next;
	LIST_HEAD(active);
	u64 handle, now;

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
	if (!muxq_returns_pending(&q->returns))
		return;
	now = ktime_get_ns();
	while (max-- && (handle = muxq_returns_take(&q->returns))) {
		struct muxq_source *src = muxq_source_find(q, handle);

		muxq_count(q, MUXQ_STAT_REQUEUES, 1);
		trace_muxq_requeue(q, handle);
		if (src && muxq_source_reserve(src))
			muxq_backlog_add(q, &src->item, now);
		cond_resched();
	}
}

static void muxq_post_free(struct muxq_queue *q, struct muxq_post *post)
{
	muxq_backlog_del(q, &post->item);
	if (post->outlet) {
		q->nr_reports[post->item.handle == q->extension->notice]--;
		/* Pairs with muxq_publish_reports(), which may then use the outlet. */
		atomic_dec_return_release(&post->outlet->in_backlog);
	} else {
		q->nr_posts--;
		muxq_uncharge(q->quota, &muxq_user_posts, 1);
	}
	kfree(post);
}

static bool muxq_outlet_is_empty(struct muxq_queue *q,
				 const struct muxq_outlet *outlet)
{
	return !muxq_ring_before(outlet->lane ? &outlet->lane->ring : &q->ring,
				 outlet->end);
}

/* Publishes a posted event or a report. Returns false if it has to wait for a lane. */
static bool muxq_serve_post(struct muxq_queue *q, struct muxq_post *post,
			    struct muxq_batch *batch)
{
	struct muxq_outlet *outlet = post->outlet;
	struct muxq_item *item = &post->item;
	struct muxq_lane *lane = NULL;
	u64 end;

	if (outlet && !muxq_outlet_is_empty(q, outlet))
		lane = outlet->lane;
	if (lane) {
		struct muxq_entry report = { item->token, item->handle,
					     post->value };

		end = muxq_report_to_lane(lane, &report, 1, item->arrived_ns,
					  0);
		if (!end) {
			/* Whoever would serve must find something to take. */
			q->awaited = &lane->ring;
			muxq_make_offer(lane, U32_MAX);
			return false;
		}
	} else {
		end = q->ring.tail + ++batch->shared;
		muxq_ring_write(&q->ring, end - 1, item->token, item->handle,
				post->value, item->arrived_ns);
	}
	if (outlet) {
		outlet->lane = lane;
		outlet->end = end;
	}
	muxq_post_free(q, post);
	batch->published++;
	return true;
}

/* Returns false if the word has changed. */
static bool muxq_serve_ready(struct muxq_source *src, u64 word, __poll_t events,
			     u64 arrived_ns, struct muxq_batch *batch)
{
	struct muxq_lane *own = batch->claimer.lane, *lane = NULL;
	enum muxq_lane_need need = MUXQ_NEEDS_NOTHING;
	struct muxq_queue *q = src->queue;
	bool queued;

	/* A backlog that is larger than the rings keeps its order, in one of them. */
	if (!(READ_ONCE(q->flags) & MUXQ_SHARED_FULL)) {
		lane = muxq_choose_lane(q, muxq_lane_of_word(q, word));
		/* The caller is awake, and nobody need be woken for what it can take. */
		if (own && !(lane && muxq_lane_has_runner(lane)) &&
		    muxq_ring_depth(&own->ring) < batch->claimer.max)
			lane = own;
	}
	if (lane) {
		spin_lock_irq(&lane->lock);
		queued =
			muxq_queue_in_lane(lane, src, word, events, arrived_ns);
		if (queued)
			need = muxq_lane_commit(
				lane, 1, lane == own ? batch->claimer.max : 0,
				0);
		spin_unlock_irq(&lane->lock);
		if (need)
			muxq_finish_commit(lane, need);
		if (queued)
			return true;
	}
	if (!muxq_queue_source(&q->ring, q->ring.tail + batch->shared, src,
			       word, word | (__force u32)events, arrived_ns))
		return false;
	batch->shared++;
	return true;
}

/* Polls a source, and publishes it if it is ready. */
static void muxq_serve_source(struct muxq_queue *q, struct muxq_source *src,
			      struct muxq_batch *batch)
{
	u64 word, arrived_ns = src->item.arrived_ns;
	__poll_t events;

	muxq_backlog_del(q, &src->item);
	muxq_source_unreserve(src);
	events = muxq_source_poll(src);
	WRITE_ONCE(src->inexact, muxq_inexact_events(src->mask, events));

	word = READ_ONCE(*src->word);
	if (!events && !(word & MUXQ_WORD_AGAIN))
		return;
	if (!muxq_word_idle(word)) {
		if (muxq_merge(src, word, events))
			return;
	} else if (muxq_serve_ready(src, word, events, arrived_ns, batch)) {
		batch->published++;
		return;
	}

	/* Looping here would let the process keep us for as long as it likes. */
	if (muxq_source_reserve(src))
		muxq_backlog_add(q, &src->item, arrived_ns);
}

/* How many new entries of the shared ring @claimer can be relied on to claim. */
static u32 muxq_shared_keep(struct muxq_queue *q, struct muxq_claimer claimer)
{
	/* A runner starts with its lane. Others may have been woken for an old entry. */
	return claimer.lane || !muxq_ring_empty(&q->ring) ? 0 : claimer.max;
}

static void muxq_show_shared(struct muxq_queue *q, struct muxq_batch *batch)
{
	if (!batch->shared)
		return;
	spin_lock_irq(&q->lock);
	muxq_shared_commit(q, batch->shared,
			   muxq_shared_keep(q, batch->claimer));
	spin_unlock_irq(&q->lock);
	batch->shared = 0;
}

static void muxq_publish_backlog(struct muxq_queue *q, enum muxq_server server,
				 struct muxq_claimer claimer)
{
	struct muxq_batch batch = { .claimer = claimer };
	unsigned int done = 0;

	q->awaited = &q->ring;
	while (done < MUXQ_SERVE_BUDGET && !list_empty(&q->backlog) &&
	       muxq_ring_room(&q->ring) > batch.shared) {
		struct muxq_item *item =
			list_first_entry(&q->backlog, struct muxq_item, link);

		if (item->handle >> MUXQ_GENERATION_SHIFT)
			muxq_serve_source(
				q, container_of(item, struct muxq_source, item),
				&batch);
		else if (!muxq_serve_post(
				 q, container_of(item, struct muxq_post, item),
				 &batch))
			break;
		if (++done % MUXQ_COMMIT_EVERY == 0) {
			muxq_show_shared(q, &batch);
			cond_resched();
		}
	}
	muxq_show_shared(q, &batch);
	WRITE_ONCE(q->batches, q->batches + 1);

	if (server == MUXQ_MUXER) {
		muxq_count(q, MUXQ_STAT_BY_MUXER, batch.published);
		muxq_count(q, MUXQ_STAT_MUXER_BATCHES, !!done);
	} else {
		muxq_count(q, MUXQ_STAT_BY_WORKER, batch.published);
		muxq_count(q, MUXQ_STAT_WORKER_BATCHES, !!done);
	}
	trace_muxq_serve(q, server == MUXQ_MUXER, done, batch.published);
}

/**
 * muxq_serve() - drain the selectors, confirm readiness and publish
 * @q: the queue, with serve_mutex held
 * @claimer: what the calling worker will claim itself, and so wakes nobody for
 *
 * Return: whether the batch ended with items still in the backlog.
 */
bool muxq_serve(struct muxq_queue *q, struct muxq_claimer claimer)
{
	muxq_collect(q, MUXQ_WORKER);
	muxq_publish_backlog(q, MUXQ_WORKER, claimer);
	return !list_empty(&q->backlog);
}

/**
 * muxq_serve_as_muxer() - serve one batch, unless another server has the queue
 * @q: the queue
 */
void muxq_serve_as_muxer(struct muxq_queue *q)
{
	struct task_struct *owner;
	bool limited;

	if (!muxq_trylock(q))
		return;

	/* A muxer's time is charged to no cgroup, so it would lift a queue over those limits. */
	rcu_read_lock();
	owner = pid_task(q->owner, PIDTYPE_PID);
	limited = owner && muxq_has_cpu_limits(owner);
	rcu_read_unlock();
	if (limited) {
		spin_lock_irq(&q->lock);
		muxq_change_flags(q, MUXQ_QUEUE_NO_MUXER, MUXQ_SHARED_ALWAYS);
		spin_unlock_irq(&q->lock);
	}

	muxq_collect(q, MUXQ_MUXER);
	muxq_publish_backlog(q, MUXQ_MUXER, MUXQ_NO_CLAIMER);
	muxq_unlock(q);
}

/* Ends a system call that added to the backlog. */
static void muxq_serve_and_unlock(struct muxq_queue *q)
{
	if (!(READ_ONCE(q->flags) & MUXQ_SHARED_ALWAYS))
		muxq_publish_backlog(q, MUXQ_WORKER, MUXQ_NO_CLAIMER);
	muxq_unlock(q);
}

/**
 * muxq_kick() - empty the return ring, and get the queue served
 * @q: the queue
 */
void muxq_kick(struct muxq_queue *q)
{
	unsigned long now = jiffies;

	muxq_count(q, MUXQ_STAT_KICKS, 1);
	/* At this rate, kicks cost more than the timer. */
	if (xchg(&q->patience.kicked, now) == now)
		muxq_timer_start(q);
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
	    !muxq_charge(q->quota, &muxq_user_posts, 1)) {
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

/* Returns whether they went straight into a ring. */
static bool muxq_reports_direct(struct muxq_queue *q,
				struct muxq_outlet *outlet,
				const struct muxq_entry *reports, u32 count,
				struct muxq_claimer claimer)
{
	struct muxq_lane *lane = outlet->lane;
	u64 end = 0;

	/* What would make the caller's lane deep is better shared from the start. */
	if (muxq_outlet_is_empty(q, outlet))
		lane = claimer.lane && count <= claimer.lane->ring.mask + 1 &&
				       (count <= max_t(u32, claimer.max,
						       MUXQ_LANE_DEEP) ||
					!READ_ONCE(q->several_workers)) ?
			       claimer.lane :
			       NULL;

	if (lane) {
		end = muxq_report_to_lane(lane, reports, count, 0,
					  lane == claimer.lane ? claimer.max :
								 0);
	} else {
		spin_lock_irq(&q->lock);
		/* If only some would fit, a backlog is on its way in any case. */
		if (muxq_may_share(q, count)) {
			end = muxq_ring_write_all(&q->ring, reports, count, 0);
			muxq_shared_commit(q, count,
					   muxq_shared_keep(q, claimer));
		}
		spin_unlock_irq(&q->lock);
	}
	if (!end)
		return false;
	outlet->lane = lane;
	outlet->end = end;
	muxq_count(q, MUXQ_STAT_BY_WORKER, count);
	return true;
}

/**
 * muxq_publish_reports() - put an extension's reports in the queue, in order
 * @q: the queue, with no lock held
 * @outlet: what they must not overtake; calls for one outlet must not overlap
 * @reports: their tokens, sources and values
 * @count: at least 1, and few enough to write with interrupts off
 * @claimer: what the caller will claim itself
 * @limit: more reports than this cannot be waiting for a process that keeps to
 *	the rules, and are dropped
 */
void muxq_publish_reports(struct muxq_queue *q, struct muxq_outlet *outlet,
			  const struct muxq_entry *reports, u32 count,
			  struct muxq_claimer claimer, long limit)
{
	u32 done;
	u64 now;

	if (likely(!(READ_ONCE(q->flags) & MUXQ_NOT_DIRECT) &&
		   !atomic_read_acquire(&outlet->in_backlog) &&
		   muxq_reports_direct(q, outlet, reports, count, claimer)))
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
		post->outlet = outlet;
		atomic_inc(&outlet->in_backlog);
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
		muxq_post_free(q, container_of(item, struct muxq_post, item));
		cond_resched();
	}
	muxq_unlock(q);
}
