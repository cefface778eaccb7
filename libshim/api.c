// SPDX-License-Identifier: MIT
/* The calls that take any kind of source or event, and pass it to the code for its kind. */
#include "engine/control.h"
#include "engine/instruct.h"
#include "kernel/watcher.h"
#include "source.h"

int muxq_add(struct muxq *q, int fd, uint32_t events, uint64_t token,
	     muxq_source *source)
{
	int err = muxq_check(q);

	if (err)
		return err;
	if (fd < 0)
		return -EBADF;
	if (events & ~(MUXQ_WORD_EVENTS | MUXQ_LEVEL))
		return -EINVAL;
	err = muxq_add_source(q, fd, events, token, NULL, source);
	if (err == -EPERM && q->backend->id == MUXQ_BACKEND_KERNEL)
		err = muxq_watcher_add(q, fd, events, token, source);
	return err;
}

int muxq_remove(struct muxq *q, muxq_source source)
{
	int err = muxq_check(q);
	uint64_t *word;

	if (err)
		return err;
	word = muxq_word(q, source);
	if (word && muxq_word_is(load_relaxed(word), source, WORD_ATTACHED,
				 WORD_ATTACHED))
		return muxq_cancel(q, source);
	if (word && load_relaxed(word) & WORD_HIDDEN) {
		err = muxq_hidden_control(q, source, MUXQ_OP_CANCEL);
		if (err != -EINVAL)
			return err ?: MUXQ_BUSY;
	}
	return muxq_remove_source(q, source);
}

int muxq_release(struct muxq *q, muxq_source source, unsigned int flags)
{
	const uint64_t idle = (source & WORD_GENERATION) | MUXQ_WORD_LIVE;
	const uint64_t any = MUXQ_WORD_EVENTS | MUXQ_WORD_LANE;
	uint64_t *word, old;

	if (unlikely(muxq_check(q) || flags | q->concurrency ||
		     muxq_index(source) >= load_acquire(&q->nr_words)))
		return muxq_release_slowly(q, source, flags);

	/* Most often nothing has happened during the claim. */
	word = &q->words[muxq_index(source)];
	old = load_relaxed(word);
	if (likely(((old & ~any) ^ idle) == MUXQ_WORD_CLAIMED)) {
		store_relaxed(&q->claims[muxq_index(source)], 0);
		if (likely(compare_swap(
			    word, &old,
			    old & ~(MUXQ_WORD_EVENTS |
				    MUXQ_WORD_CLAIMED)))) /* Rule C */
			return 0;
	}
	return muxq_release_slowly(q, source, 0);
}

int muxq_finish(struct muxq *q, const struct muxq_event *event,
		unsigned int flags)
{
	const uint32_t ended = MUXQ_POSTED | MUXQ_CLOSED | MUXQ_REFUSED;
	int err = muxq_check(q);
	uint64_t claim;

	if (unlikely(err || !event))
		return err ?: -EINVAL;
	if (event->events & MUXQ_ENGINE_EVENTS & ~ended)
		return muxq_engine_finish(q, event, flags);

	/* Here nothing is left for later in any case. */
	if (flags == MUXQ_MORE)
		flags = 0;
	if (unlikely(flags & ~MUXQ_AGAIN))
		return -EINVAL;
	if (event->events & ended)
		return 0;

	claim = event->claim;
	if (unlikely(!claim || !muxq_word(q, event->source)))
		return -EINVAL;
	if (!compare_swap(&q->claims[muxq_index(event->source)], &claim, 0))
		return -EALREADY;
	return muxq_release(q, event->source, flags);
}
