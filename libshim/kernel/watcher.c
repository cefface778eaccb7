// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fds.h"
#include "source.h"
#include "watcher.h"

#define EPOLL_BATCH 128

struct muxq_watcher {
	struct muxq_hidden hidden;
	int fd;
	struct muxq_fds fds; /* under the queue's lock */
};

struct watched {
	struct muxq_hidden hidden;
	struct muxq *q;
	int fd;
	uint32_t events; /* with MUXQ_LEVEL */
};

/* Returns whether epoll may have more. The raw call is no cancellation point. */
static bool harvest(struct muxq *q, struct muxq_watcher *watcher)
{
	struct epoll_event ready[EPOLL_BATCH];
	int count = syscall(SYS_epoll_pwait, watcher->fd, ready, EPOLL_BATCH, 0,
			    NULL, 0);

	for (int i = 0; i < count; i++)
		muxq_notify(q, ready[i].data.u64, ready[i].events, false);
	return count == EPOLL_BATCH;
}

static bool watcher_claim(struct muxq *q, struct muxq_hidden *hidden,
			  struct muxq_event *event)
{
	if (harvest(q, (struct muxq_watcher *)hidden))
		muxq_hidden_notify(q, hidden->source, false);
	return false;
}

static const struct muxq_hidden_ops watcher_ops = {
	.own = true,
	.unpolled = true,
	.claim = watcher_claim,
};

/* For a wait with a zero timeout, which has to find all that is ready. */
void muxq_watcher_catch_up(struct muxq *q)
{
	struct muxq_watcher *watcher = load_acquire(&q->watcher);
	uint32_t rounds = load_relaxed(&q->nr_handles) / EPOLL_BATCH;

	while (watcher && harvest(q, watcher) && rounds--)
		;
}

void muxq_watcher_free(struct muxq *q, struct muxq_watcher *watcher)
{
	if (!watcher)
		return;
	close(watcher->fd);
	if (!muxq_check(q))
		free(watcher->fds.owners);
	free(watcher);
}

static int watcher_start(struct muxq *q)
{
	struct muxq_watcher *watcher;
	int err;

	if (q->watcher)
		return 0;
	watcher = calloc(1, sizeof(*watcher));
	if (!watcher)
		return -ENOMEM;
	watcher->hidden.ops = &watcher_ops;
	watcher->fd = epoll_create1(EPOLL_CLOEXEC);
	watcher->fds.epoll_fd = watcher->fd;
	err = watcher->fd < 0 ? -errno :
				muxq_hidden_add(q, watcher->fd,
						&watcher->hidden, 0, NULL);
	if (err)
		muxq_watcher_free(q, watcher);
	else
		store_release(&q->watcher, watcher);
	return err;
}

static int watched_add(struct muxq *q, struct muxq_hidden *hidden)
{
	struct watched *w = (struct watched *)hidden;

	return muxq_fds_add(&q->watcher->fds, w->fd, w->events & ~MUXQ_LEVEL,
			    hidden->source);
}

static void watched_modify(struct muxq *q, struct muxq_hidden *hidden,
			   uint32_t events)
{
	struct watched *w = (struct watched *)hidden;

	store_relaxed(&w->events, events);
	muxq_fds_modify(&q->watcher->fds, w->fd, events & ~MUXQ_LEVEL,
			hidden->source);
}

static void watched_remove(struct muxq *q, struct muxq_hidden *hidden)
{
	muxq_fds_remove(&q->watcher->fds, ((struct watched *)hidden)->fd,
			hidden->source);
}

/* A modify may have taken away all that it was to be delivered for. */
static bool watched_claim(struct muxq *q, struct muxq_hidden *hidden,
			  struct muxq_event *event)
{
	event->events &= load_relaxed(&((struct watched *)hidden)->events) |
			 POLLERR | POLLHUP;
	return event->events;
}

static unsigned int watched_release(struct muxq_hidden *hidden)
{
	struct watched *w = (struct watched *)hidden;

	if (load_relaxed(&w->events) & MUXQ_LEVEL) {
		pthread_mutex_lock(&w->q->lock);
		watched_modify(w->q, hidden, w->events);
		pthread_mutex_unlock(&w->q->lock);
	}
	return 0;
}

static void watched_destroy(struct muxq *q, struct muxq_hidden *hidden)
{
	free(hidden);
}

static const struct muxq_hidden_ops watched_ops = {
	.delivered = true,
	.add = watched_add,
	.modify = watched_modify,
	.remove = watched_remove,
	.claim = watched_claim,
	.release = watched_release,
	.destroy = watched_destroy,
};

/* muxq_add() of an fd that the module has refused. */
int muxq_watcher_add(struct muxq *q, int fd, uint32_t events, uint64_t token,
		     muxq_source *source)
{
	struct watched *w;
	int err = fd == q->fd ? -EINVAL : muxq_set_up(q, watcher_start);

	if (err)
		return err;
	w = malloc(sizeof(*w));
	if (!w)
		return -ENOMEM;
	*w = (struct watched){
		.hidden.ops = &watched_ops, .q = q, .fd = fd, .events = events
	};
	err = muxq_hidden_add(q, MUXQ_NO_FD, &w->hidden, token, source);
	if (err)
		free(w);
	return err;
}
