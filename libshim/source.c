// SPDX-License-Identifier: MIT
/*
 * Handles and ownership. A remove and a release meet in the ownership word:
 * whichever leaves it neither live nor claimed frees the index, and tells its
 * caller to free the token.
 */
#include "source.h"
#include "word.h"

_Static_assert(MUXQ_LEVEL == WORD_LEVEL, "an add copies the flag to the word");
_Static_assert(!((WORD_LEVEL | WORD_HIDDEN | WORD_ATTACHED) & ~MUXQ_WORD_USER),
	       "the kernel leaves only those bits alone");
_Static_assert((POLLIN | POLLPRI | POLLOUT | POLLERR | POLLHUP | POLLRDNORM |
		POLLRDBAND | POLLWRNORM | POLLWRBAND | POLLRDHUP) ==
		       MUXQ_WORD_EVENTS,
	       "poll and epoll agree on their bits");

#define REQUEUE_BITS (MUXQ_WORD_AGAIN | MUXQ_WORD_RECHECK | WORD_LEVEL)

static int handle_alloc(struct muxq *q, muxq_source *source)
{
	struct muxq_handle *handle;
	uint32_t index;

	if (q->first_free) {
		index = q->first_free - 1;
		q->first_free = q->handles[index].next_free;
	} else {
		if (q->nr_handles == q->nr_words) {
			int count = q->backend->grow(q);

			if (count < 0)
				return count;
			/* Pairs with muxq_word() and muxq_release(). */
			store_release(&q->nr_words, count);
		}
		index = q->nr_handles;
		store_relaxed(&q->nr_handles, index + 1);
	}

	handle = &q->handles[index];
	handle->generation++;
	*source = (uint64_t)handle->generation << MUXQ_GENERATION_SHIFT | index;
	return 0;
}

static bool is_counted(const struct muxq_hidden *hidden)
{
	return !hidden || !hidden->ops->own;
}

/* Returns a hidden source, for the caller to destroy outside the lock. */
static struct muxq_hidden *handle_free(struct muxq *q, muxq_source source)
{
	struct muxq_handle *handle = &q->handles[muxq_index(source)];
	struct muxq_hidden *hidden = handle->hidden;

	store_relaxed(&q->words[muxq_index(source)], 0);
	q->sources_left += is_counted(hidden);
	handle->hidden = NULL;
	handle->known = false;
	/* An index that has used up its generations retires. */
	if (handle->generation != UINT32_MAX) {
		handle->next_free = q->first_free;
		q->first_free = muxq_index(source) + 1;
	}
	return hidden;
}

static void hidden_destroy(struct muxq *q, struct muxq_hidden *hidden)
{
	int cancel;

	if (!hidden || !hidden->ops->destroy)
		return;
	cancel = muxq_cancel_disable();
	hidden->ops->destroy(q, hidden);
	muxq_cancel_restore(cancel);
}

/* For a queue that is closing. */
void muxq_hidden_destroy_all(struct muxq *q)
{
	for (uint32_t i = 0; q->filtered && i < q->nr_handles; i++) {
		struct muxq_hidden *hidden = q->handles[i].hidden;

		if (hidden && !hidden->ops->delivered && !hidden->ops->control)
			q->handles[i].known = false;
		q->handles[i].hidden = NULL;
		hidden_destroy(q, hidden);
	}
}

/* Another thread may claim the source before the backend's add returns. */
int muxq_add_source(struct muxq *q, int fd, uint32_t events, uint64_t token,
		    struct muxq_hidden *hidden, muxq_source *out)
{
	muxq_source source, before, unwanted = 0;
	uint64_t word;
	int err = -ENOSPC;

	pthread_mutex_lock(&q->lock);
	if (q->sources_left || !is_counted(hidden))
		err = handle_alloc(q, &source);
	if (err)
		goto unlock;
	q->sources_left -= is_counted(hidden);

	word = (source & WORD_GENERATION) | MUXQ_WORD_LIVE |
	       (events & MUXQ_WORD_USER);
	if (hidden) {
		hidden->source = source;
		q->handles[muxq_index(source)].hidden = hidden;
		store_relaxed(&q->filtered, true);
		word |= WORD_HIDDEN;
	}
	q->handles[muxq_index(source)].token = token;
	q->handles[muxq_index(source)].known = true;
	out = out ?: &unwanted;
	before = *out;
	*out = source;
	/* Rule C: pairs with whoever finds the word live, for the handle's fields. */
	store_release(muxq_word(q, source), word);

	err = q->backend->add(q, source, fd, events & MUXQ_WORD_EVENTS, token);
	if (!err && hidden && hidden->ops->add) {
		err = hidden->ops->add(q, hidden);
		if (err)
			q->backend->remove(q, source);
	}
	if (err) {
		handle_free(q, source);
		*out = before;
	}
unlock:
	pthread_mutex_unlock(&q->lock);
	return err;
}

int muxq_hidden_add(struct muxq *q, int fd, struct muxq_hidden *hidden,
		    uint64_t token, muxq_source *source)
{
	return muxq_check(q) ?:
		       muxq_add_source(q, fd, POLLIN, token, hidden, source);
}

/* Under the lock. *@err is -ENOENT for a stale handle, and otherwise 0. */
struct muxq_hidden *muxq_live_hidden(struct muxq *q, muxq_source source,
				     int *err)
{
	uint64_t *word = muxq_word(q, source);

	*err = word && muxq_word_live(load_relaxed(word), source) ? 0 : -ENOENT;
	return *err ? NULL : q->handles[muxq_index(source)].hidden;
}

static int modify_locked(struct muxq *q, muxq_source source, uint32_t events)
{
	uint64_t unwanted = MUXQ_WORD_EVENTS & ~(events | POLLERR | POLLHUP);
	uint64_t *word = muxq_word(q, source);
	int err;

	/* First, for the release of whatever this modify delivers. */
	if (events & MUXQ_LEVEL)
		__atomic_or_fetch(word, WORD_LEVEL, __ATOMIC_SEQ_CST);
	else
		__atomic_and_fetch(word, ~WORD_LEVEL, __ATOMIC_SEQ_CST);
	err = q->backend->modify(q, source, events & ~MUXQ_LEVEL);
	/* Last, when no more events can come under the old mask. */
	__atomic_and_fetch(word, ~unwanted, __ATOMIC_SEQ_CST);
	return err;
}

/* Replaces the events of a hidden source's own fd. */
void muxq_hidden_modify(struct muxq *q, muxq_source source, uint32_t events)
{
	int err;

	pthread_mutex_lock(&q->lock);
	if (muxq_live_hidden(q, source, &err))
		modify_locked(q, source, events);
	pthread_mutex_unlock(&q->lock);
}

int muxq_modify(struct muxq *q, muxq_source source, uint32_t events)
{
	struct muxq_hidden *hidden;
	int err = muxq_check(q);

	if (err)
		return err;
	if (events & ~(MUXQ_WORD_EVENTS | MUXQ_LEVEL))
		return -EINVAL;
	pthread_mutex_lock(&q->lock);
	hidden = muxq_live_hidden(q, source, &err);
	if (hidden && hidden->ops->modify)
		hidden->ops->modify(q, hidden, events);
	else if (!err &&
		 (hidden || load_relaxed(muxq_word(q, source)) & WORD_ATTACHED))
		err = -EINVAL;
	else if (!err)
		err = modify_locked(q, source, events);
	pthread_mutex_unlock(&q->lock);
	return err;
}

int muxq_remove_source(struct muxq *q, muxq_source source)
{
	const uint64_t gone = MUXQ_WORD_LIVE | MUXQ_WORD_QUEUED;
	struct muxq_hidden *hidden;
	int ret;

	pthread_mutex_lock(&q->lock);
	hidden = muxq_live_hidden(q, source, &ret);
	if (!ret) {
		uint64_t word = __atomic_and_fetch(muxq_word(q, source), ~gone,
						   __ATOMIC_SEQ_CST);

		q->backend->remove(q, source);
		if (hidden && hidden->ops->remove)
			hidden->ops->remove(q, hidden);
		ret = word & MUXQ_WORD_CLAIMED ? MUXQ_BUSY : 0;
		hidden = ret ? NULL : handle_free(q, source);
	}
	pthread_mutex_unlock(&q->lock);

	hidden_destroy(q, hidden);
	return ret;
}

/* Returns -EINVAL, unless the source is a hidden one that passes for an attached one. */
int muxq_hidden_control(struct muxq *q, muxq_source source, int op)
{
	struct muxq_hidden *hidden;
	int err;

	pthread_mutex_lock(&q->lock);
	hidden = muxq_live_hidden(q, source, &err);
	if (!err)
		err = hidden && hidden->ops->control ?
			      hidden->ops->control(hidden, op) :
			      -EINVAL;
	pthread_mutex_unlock(&q->lock);
	if (err > 0)
		muxq_hidden_notify(q, source, false);
	return err > 0 ? 0 : err;
}

static bool word_owned(uint64_t word, muxq_source source)
{
	return muxq_word_is(word, source, MUXQ_WORD_CLAIMED, MUXQ_WORD_CLAIMED);
}

static int not_owned_error(uint64_t word, muxq_source source)
{
	return muxq_word_live(word, source) ? -EINVAL : -ENOENT;
}

/* With @must_be_live, a removed source stays claimed and gives MUXQ_BUSY. */
static int release(struct muxq *q, muxq_source source, unsigned int flags,
		   bool must_be_live)
{
	uint64_t *word = muxq_word(q, source);
	uint64_t old, new, why;
	struct muxq_hidden *hidden;

	if (!word)
		return -ENOENT;
	old = load_acquire(word);
	if (old & WORD_HIDDEN && word_owned(old, source)) {
		hidden = q->handles[muxq_index(source)].hidden;
		if (hidden->ops->release)
			flags |= hidden->ops->release(hidden);
	}

	do {
		if (!word_owned(old, source))
			return not_owned_error(old, source);
		if (must_be_live && !(old & MUXQ_WORD_LIVE))
			return MUXQ_BUSY;
		store_relaxed(&q->claims[muxq_index(source)], 0);
		new = old | (FLAG_BITS(flags) ? MUXQ_WORD_AGAIN : 0);
		why = new &REQUEUE_BITS;
		new &= ~(MUXQ_WORD_CLAIMED | MUXQ_WORD_RECHECK);
		if (!(why & MUXQ_WORD_AGAIN))
			new &= ~MUXQ_WORD_EVENTS;
	} while (!compare_swap(word, &old, new)); /* Rule C */

	if (!(new &MUXQ_WORD_LIVE)) {
		/* The lock waits for the remover, who may still be telling the backend. */
		pthread_mutex_lock(&q->lock);
		hidden = handle_free(q, source);
		pthread_mutex_unlock(&q->lock);
		hidden_destroy(q, hidden);
		return MUXQ_GONE;
	}
	if (why)
		q->backend->requeue(q, source, why);
	return 0;
}

/* Ends a claim that the application never saw, unless @must_be_live forbids. */
bool muxq_unclaim(struct muxq *q, muxq_source source, bool must_be_live)
{
	return release(q, source, 0, must_be_live) != MUXQ_BUSY;
}

/* muxq_release(), for all cases. */
int muxq_release_slowly(struct muxq *q, muxq_source source, unsigned int flags)
{
	int ret = muxq_check(q);

	if (ret)
		return ret;
	if (flags & ~MUXQ_AGAIN)
		return -EINVAL;
	ret = release(q, source, flags, false);
	if (ret >= 0 && q->concurrency)
		muxq_permits_give(&q->permits, 1);
	return ret;
}

int muxq_hidden_find(struct muxq *q, muxq_source source,
		     const struct muxq_hidden_ops *ops,
		     struct muxq_hidden **hidden)
{
	int err = muxq_check(q);
	uint64_t *word, now;

	if (err)
		return err;
	word = muxq_word(q, source);
	now = word ? load_acquire(word) : 0;
	if (!word_owned(now, source))
		return not_owned_error(now, source);
	*hidden = q->handles[muxq_index(source)].hidden;
	return *hidden && (*hidden)->ops == ops ? 0 : -EINVAL;
}

/* As muxq_hidden_notify(), with any events. */
bool muxq_notify(struct muxq *q, muxq_source source, uint32_t events,
		 bool claim)
{
	const uint64_t busy = MUXQ_WORD_QUEUED | MUXQ_WORD_CLAIMED |
			      MUXQ_WORD_AGAIN;
	uint64_t *word = muxq_word(q, source);
	uint64_t old = word ? load_relaxed(word) : 0;
	uint64_t new;

	do {
		if (!muxq_word_live(old, source))
			return false;
		new = old | (events & MUXQ_WORD_EVENTS) | MUXQ_WORD_AGAIN;
		if (claim && !(old & busy))
			new = muxq_word_claimed(new);
	} while (!compare_swap(word, &old, new)); /* Rule C */

	if (old & busy)
		return false;
	if (!claim)
		q->backend->requeue(q, source, MUXQ_WORD_AGAIN);
	return claim;
}

bool muxq_hidden_notify(struct muxq *q, muxq_source source, bool claim)
{
	return muxq_notify(q, source, POLLIN, claim);
}
