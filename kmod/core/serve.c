// SPDX-License-Identifier: GPL-2.0-only
/* The shared queue: what enters the backlog, and who moves it to the rings. */
#include <linux/sched.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "extension.h"
#include "poll.h"
#include "quota.h"
#include "selector.h"
#include "serve.h"

/* Items in one turn, after which a muxer goes on to its next queue. */
#define MUXQ_SERVE_BUDGET 1024
/* Items after which workers are shown what a turn has published so far. */
#define MUXQ_COMMIT_BATCH 32

/* A posted event or a report. */
struct muxq_post {
	struct muxq_item item;
	u64 value;
	struct muxq_outlet *outlet; /* of a report */
};

/* What a server has published so far. */
struct muxq_turn {
	struct muxq_taker taker;
	u32 shared; /* written in the shared ring, and not yet shown */
	u32 published;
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
 * @lane: the lane that the work will go to, if that is known
 * @sync: a hint to the scheduler
 *
 * A sleeper has to be woken for the work in any case, so a muxer would only add a
 * switch. A runner serves when it has been once through its lane. A muxer spares it
 * that system call, but not at the price of a worker's CPU.
 */
void muxq_find_server(struct muxq_queue *q, struct muxq_lane *lane, int sync)
{
	lockdep_assert_held(&q->lock);

	if (!(q->flags & MUXQ_SHARED_ALWAYS)) {
		bool woken = lane ? muxq_lane_wake(lane, sync) : false;

		if (!woken && lane && muxq_lane_has_runner(lane))
			muxq_patience_start(q);
		else if (!woken)
			woken = muxq_wake_worker(q);
		/* A stand-in may have nobody to wake, and then pollers would never hear. */
		if (!(q->flags & MUXQ_QUEUE_POLLED) &&
		    (woken || muxq_worker_on_this_cpu(q)))
			return;
	}
	muxq_call_muxer_or_pollers(q);
}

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

	/* Look afresh, for whoever found the mutex taken and walked away. */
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

static void muxq_collect_returns(struct muxq_queue *q, u32 max)
{
	u64 now = ktime_get_ns();
	u32 i;

	for (i = 0; i < max; i++) {
		u64 handle = muxq_returns_take(&q->returns);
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

/* Brings waiting work into the backlog, and becomes the shared ring's writer. */
static void muxq_collect(struct muxq_queue *q, enum muxq_server server)
{
	/* A process can fill the return ring far faster than it is read. */
	u32 max = server == MUXQ_MUXER ? MUXQ_SERVE_BUDGET :
					 q->returns.mask + 1;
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
	if (muxq_returns_pending(&q->returns))
		muxq_collect_returns(q, max);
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
			    struct muxq_turn *turn)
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
		end = q->ring.tail + ++turn->shared;
		muxq_ring_write(&q->ring, end - 1, item->token, item->handle,
				post->value, item->arrived_ns);
	}
	if (outlet) {
		outlet->lane = lane;
		outlet->end = end;
	}
	muxq_post_free(q, post);
	turn->published++;
	return true;
}

/* Returns false if the word has changed. */
static bool muxq_serve_ready(struct muxq_source *src, u64 word, __poll_t events,
			     u64 arrived_ns, struct muxq_turn *turn)
{
	struct muxq_lane *own = turn->taker.lane, *lane = NULL;
	enum muxq_lane_need need = MUXQ_NEEDS_NOTHING;
	struct muxq_queue *q = src->queue;
	bool queued;

	/* A backlog that is larger than the rings keeps its order, in one of them. */
	if (!(READ_ONCE(q->flags) & MUXQ_SHARED_FULL)) {
		lane = muxq_choose_lane(q, muxq_lane_of_word(q, word));
		/* The caller is awake, and nobody need be woken for what it can take. */
		if (own && !(lane && muxq_lane_has_runner(lane)) &&
		    muxq_ring_depth(&own->ring) < turn->taker.max)
			lane = own;
	}
	if (lane) {
		spin_lock_irq(&lane->lock);
		queued =
			muxq_queue_in_lane(lane, src, word, events, arrived_ns);
		if (queued)
			need = muxq_lane_commit(
				lane, 1, lane == own ? turn->taker.max : 0, 0);
		spin_unlock_irq(&lane->lock);
		if (need)
			muxq_provide(lane, need);
		if (queued)
			return true;
	}
	if (!muxq_queue_source(&q->ring, q->ring.tail + turn->shared, src, word,
			       word | (__force u32)events, arrived_ns))
		return false;
	turn->shared++;
	return true;
}

/* Polls a source, and publishes it if it is ready. */
static void muxq_serve_source(struct muxq_queue *q, struct muxq_source *src,
			      struct muxq_turn *turn)
{
	u64 word, arrived_ns = src->item.arrived_ns;
	__poll_t events;

	muxq_backlog_del(q, &src->item);
	muxq_source_unreserve(src);
	events = muxq_watch_poll(src);
	WRITE_ONCE(src->inexact, muxq_inexact_events(src->mask, events));

	word = READ_ONCE(*src->word);
	if (!events && !(word & MUXQ_WORD_AGAIN))
		return;
	if (!muxq_word_idle(word)) {
		if (muxq_merge(src, word, events))
			return;
	} else if (muxq_serve_ready(src, word, events, arrived_ns, turn)) {
		turn->published++;
		return;
	}

	/* Looping here would let the process keep us for as long as it likes. */
	if (muxq_source_reserve(src))
		muxq_backlog_add(q, &src->item, arrived_ns);
}

/* How many new entries of the shared ring @taker can be relied on to claim. */
static u32 muxq_shared_keep(struct muxq_queue *q, struct muxq_taker taker)
{
	/* A runner starts with its lane. Others may have been woken for an old entry. */
	return taker.lane || !muxq_ring_empty(&q->ring) ? 0 : taker.max;
}

static void muxq_show_shared(struct muxq_queue *q, struct muxq_turn *turn)
{
	if (!turn->shared)
		return;
	spin_lock_irq(&q->lock);
	muxq_shared_commit(q, turn->shared, muxq_shared_keep(q, turn->taker));
	spin_unlock_irq(&q->lock);
	turn->shared = 0;
}

static void muxq_publish_backlog(struct muxq_queue *q, enum muxq_server server,
				 struct muxq_taker taker)
{
	struct muxq_turn turn = { .taker = taker };
	unsigned int done = 0;

	q->awaited = &q->ring;
	while (done < MUXQ_SERVE_BUDGET && !list_empty(&q->backlog) &&
	       muxq_ring_room(&q->ring) > turn.shared) {
		struct muxq_item *item =
			list_first_entry(&q->backlog, struct muxq_item, link);

		if (item->handle >> MUXQ_GENERATION_SHIFT)
			muxq_serve_source(
				q, container_of(item, struct muxq_source, item),
				&turn);
		else if (!muxq_serve_post(
				 q, container_of(item, struct muxq_post, item),
				 &turn))
			break;
		if (++done % MUXQ_COMMIT_BATCH == 0) {
			muxq_show_shared(q, &turn);
			cond_resched();
		}
	}
	muxq_show_shared(q, &turn);
	WRITE_ONCE(q->turns, q->turns + 1);

	if (server == MUXQ_MUXER) {
		muxq_count(q, MUXQ_STAT_BY_MUXER, turn.published);
		muxq_count(q, MUXQ_STAT_MUXER_BATCHES, !!done);
	} else {
		muxq_count(q, MUXQ_STAT_BY_WORKER, turn.published);
		muxq_count(q, MUXQ_STAT_WORKER_BATCHES, !!done);
	}
	trace_muxq_serve(q, server == MUXQ_MUXER, done, turn.published);
}

/**
 * muxq_serve() - drain the selectors, confirm readiness and publish
 * @q: the queue, with serve_mutex held
 * @server: who is calling
 * @taker: what the caller will claim itself, and so wakes nobody for
 *
 * Return: whether the turn ended with items still in the backlog.
 */
bool muxq_serve(struct muxq_queue *q, enum muxq_server server,
		struct muxq_taker taker)
{
	muxq_collect(q, server);
	muxq_publish_backlog(q, server, taker);
	return !list_empty(&q->backlog);
}

/* Ends a system call that added to the backlog. */
static void muxq_serve_and_unlock(struct muxq_queue *q)
{
	if (!(READ_ONCE(q->flags) & MUXQ_SHARED_ALWAYS))
		muxq_publish_backlog(q, MUXQ_WORKER, MUXQ_NO_TAKER);
	muxq_unlock(q);
}

/**
 * muxq_kick() - empty the return ring, and get the queue served
 * @q: the queue
 */
void muxq_kick(struct muxq_queue *q)
{
	muxq_count(q, MUXQ_STAT_KICKS, 1);
	muxq_patience_kicked(q);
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
				struct muxq_taker taker)
{
	struct muxq_lane *lane = outlet->lane;
	u64 end = 0;

	/* What would make the caller's lane deep is better shared from the start. */
	if (muxq_outlet_is_empty(q, outlet))
		lane = taker.lane && count <= taker.lane->ring.mask + 1 &&
				       (count <= max_t(u32, taker.max,
						       MUXQ_LANE_DEEP) ||
					!READ_ONCE(q->several_workers)) ?
			       taker.lane :
			       NULL;

	if (lane) {
		end = muxq_report_to_lane(lane, reports, count, 0,
					  lane == taker.lane ? taker.max : 0);
	} else {
		spin_lock_irq(&q->lock);
		/* If only some would fit, a backlog is on its way in any case. */
		if (muxq_may_share(q, count)) {
			end = muxq_ring_write_all(&q->ring, reports, count, 0);
			muxq_shared_commit(q, count,
					   muxq_shared_keep(q, taker));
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
 * @taker: what the caller will claim itself
 * @limit: more reports than this cannot be waiting for a process that keeps to
 *	the rules, and are dropped
 */
void muxq_publish_reports(struct muxq_queue *q, struct muxq_outlet *outlet,
			  const struct muxq_entry *reports, u32 count,
			  struct muxq_taker taker, long limit)
{
	u32 done;
	u64 now;

	if (likely(!(READ_ONCE(q->flags) & MUXQ_NOT_DIRECT) &&
		   !atomic_read_acquire(&outlet->in_backlog) &&
		   muxq_reports_direct(q, outlet, reports, count, taker)))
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
