// SPDX-License-Identifier: MIT
/*
 * Completion queues as sources.
 *
 * The fd belongs to the completion channel, which several CQs may share. So the
 * channel is a hidden source, and each CQ is a source with no fd. The worker
 * that claims the channel reads and acknowledges its events, keeps the first
 * idle CQ for itself, and has the others delivered.
 *
 * A CQ is released as drained only after a poll that came up short while it was
 * armed. Any later completion then raises an event. Otherwise it is requeued.
 *
 * Locks, outermost first: channels_lock, a channel's lock, the queue's lock.
 */
#include <muxq_verbs.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "../source.h"

struct channel {
	struct muxq_hidden hidden;

	LIST_ENTRY(channel) link;
	struct muxq *q;
	struct ibv_comp_channel *ibv;
	unsigned int refs; /* one for its source, and one for each CQ */
	pthread_mutex_t lock;
	/* Changed under both locks. While NULL, @ibv may be destroyed. */
	void *cqs;
};

struct cq {
	struct muxq_hidden hidden;
	struct ibv_cq *ibv;
	struct channel *channel;
	uint64_t token;
	bool armed; /* the owner sets it, and the channel's owner clears it */
	bool drained; /* belongs to the owner */
};

static pthread_mutex_t channels_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, channel) channels;

static int cq_compare(const void *a, const void *b)
{
	uintptr_t x = (uintptr_t)((const struct cq *)a)->ibv;
	uintptr_t y = (uintptr_t)((const struct cq *)b)->ibv;

	return (x > y) - (x < y);
}

static bool channel_claim(struct muxq *q, struct muxq_hidden *hidden,
			  struct muxq_event *event)
{
	struct channel *channel = (struct channel *)hidden;
	bool claimed = false;
	struct cq key, **cq;
	void *context;

	pthread_mutex_lock(&channel->lock);
	while (channel->cqs &&
	       !ibv_get_cq_event(channel->ibv, &key.ibv, &context)) {
		/* At once, so that ibv_destroy_cq() never has to wait. */
		ibv_ack_cq_events(key.ibv, 1);
		cq = tfind(&key, &channel->cqs, cq_compare);
		if (!cq)
			continue;
		/* Pairs with the loads in muxq_cq_poll(). */
		store_release(&(*cq)->armed, false);
		if (muxq_hidden_notify(q, (*cq)->hidden.source, !claimed)) {
			event->token = (*cq)->token;
			event->source = (*cq)->hidden.source;
			event->events = POLLIN;
			claimed = true;
		}
	}
	pthread_mutex_unlock(&channel->lock);
	return claimed;
}

static void channel_put(struct muxq *q, struct muxq_hidden *hidden)
{
	struct channel *channel = (struct channel *)hidden;

	if (add_fetch(&channel->refs, -1))
		return;
	pthread_mutex_destroy(&channel->lock);
	free(channel);
}

static const struct muxq_hidden_ops channel_ops = {
	.claim = channel_claim,
	.destroy = channel_put,
};

/* Finds or makes the channel, and takes a reference. Under channels_lock. */
static int channel_get(struct muxq *q, struct ibv_comp_channel *ibv,
		       struct channel **out)
{
	struct channel *channel;
	int err;

	LIST_FOREACH(channel, &channels, link) {
		if (channel->ibv != ibv)
			continue;
		if (channel->q != q)
			return -EBUSY;
		add_fetch(&channel->refs, 1);
		*out = channel;
		return 0;
	}

	channel = malloc(sizeof(*channel));
	if (!channel)
		return -ENOMEM;
	*channel = (struct channel){
		.hidden.ops = &channel_ops,
		.q = q,
		.ibv = ibv,
		.refs = 2,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	err = muxq_set_nonblocking(ibv->fd) ?:
		      muxq_hidden_add(q, ibv->fd, &channel->hidden, 0, NULL);
	if (err) {
		free(channel);
		return err;
	}
	LIST_INSERT_HEAD(&channels, channel, link);
	*out = channel;
	return 0;
}

/* Undoes channel_get(). Under channels_lock. */
static void channel_leave(struct channel *channel)
{
	if (!channel->cqs) {
		LIST_REMOVE(channel, link);
		muxq_remove(channel->q, channel->hidden.source);
	}
	channel_put(channel->q, &channel->hidden);
}

static unsigned int cq_release(struct muxq_hidden *hidden)
{
	struct cq *cq = (struct cq *)hidden;
	bool drained = cq->drained;

	cq->drained = false;
	return drained ? 0 : MUXQ_AGAIN;
}

static void cq_destroy(struct muxq *q, struct muxq_hidden *hidden)
{
	struct cq *cq = (struct cq *)hidden;
	struct channel *channel = cq->channel;

	pthread_mutex_lock(&channels_lock);
	pthread_mutex_lock(&channel->lock);
	tdelete(cq, &channel->cqs, cq_compare);
	pthread_mutex_unlock(&channel->lock);
	channel_leave(channel);
	pthread_mutex_unlock(&channels_lock);
	free(cq);
}

static const struct muxq_hidden_ops cq_ops = {
	.delivered = true,
	.release = cq_release,
	.destroy = cq_destroy,
};

/* Under both locks. */
static int cq_add(struct muxq *q, struct cq *cq, muxq_source *source)
{
	struct cq **listed = tsearch(cq, &cq->channel->cqs, cq_compare);
	int err;

	if (!listed)
		return -ENOMEM;
	if (*listed != cq)
		return -EEXIST;
	err = muxq_hidden_add(q, MUXQ_NO_FD, &cq->hidden, cq->token, source);
	if (err)
		tdelete(cq, &cq->channel->cqs, cq_compare);
	else /* Only a poll can tell whether it is empty. */
		muxq_hidden_notify(q, cq->hidden.source, false);
	return err;
}

int muxq_cq_add(struct muxq *q, struct ibv_cq *ibv, uint64_t token,
		muxq_source *source)
{
	struct channel *channel;
	struct cq *cq;
	int err;

	if (!q || !ibv || !ibv->channel)
		return -EINVAL;
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return -ENOMEM;
	cq->hidden.ops = &cq_ops;
	cq->ibv = ibv;
	cq->token = token;

	pthread_mutex_lock(&channels_lock);
	err = channel_get(q, ibv->channel, &channel);
	if (!err) {
		cq->channel = channel;
		pthread_mutex_lock(&channel->lock);
		err = cq_add(q, cq, source);
		pthread_mutex_unlock(&channel->lock);
		if (err)
			channel_leave(channel);
	}
	pthread_mutex_unlock(&channels_lock);

	if (err)
		free(cq);
	return err;
}

/* Arms the CQ, and takes what landed before that. Returns the new count. */
static int cq_arm_and_poll(struct cq *cq, struct ibv_wc *wc, int count, int max)
{
	int cancel, more = -1;

	store_relaxed(&cq->armed, true);
	/* Pairs, through the CQ's event, with the store in channel_claim(). */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	/* Some providers arm with a write(). */
	cancel = muxq_cancel_disable();
	if (!ibv_req_notify_cq(cq->ibv, 0))
		more = ibv_poll_cq(cq->ibv, max - count, wc + count);
	muxq_cancel_restore(cancel);
	if (more >= 0)
		return count + more;

	/* Hand over what there is. The next call reports the failure. */
	store_release(&cq->armed, false);
	return count ?: -1;
}

int muxq_cq_poll(struct muxq *q, muxq_source source, struct ibv_wc *wc, int max)
{
	struct muxq_hidden *hidden;
	struct cq *cq;
	int count;

	if (!wc || max <= 0)
		return -EINVAL;
	count = muxq_hidden_find(q, source, &cq_ops, &hidden);
	if (count)
		return count;
	cq = (struct cq *)hidden;

	count = ibv_poll_cq(cq->ibv, max, wc);
	if (count >= 0 && count < max && !load_acquire(&cq->armed))
		count = cq_arm_and_poll(cq, wc, count, max);
	/* A broken CQ is not requeued, which would only spin. */
	cq->drained = count < 0 || (count < max && load_acquire(&cq->armed));
	return count < 0 ? -EIO : count;
}
