// SPDX-License-Identifier: MIT
/* Opening and closing a queue. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "clock.h"
#include "engine/link.h"
#include "epoll/backend.h"
#include "kernel/backend.h"
#include "kernel/team.h"
#include "kernel/watcher.h"
#include "thread.h"

#define DEFAULT_MAX_SOURCES (1U << 20)
#define DEFAULT_MAX_POSTS (1U << 16)
#define DEFAULT_RING_ENTRIES 1024
#define DEFAULT_SPIN_NS 20000
#define MAX_SPIN_NS 1000000

/* Sets *@choice, if it is 0, to 1 or 2 for the word that @variable holds. */
static int choose(uint32_t *choice, const char *variable, const char *first,
		  const char *second)
{
	const char *word = secure_getenv(variable);

	if (*choice || !word || !*word)
		return *choice <= 2 ? 0 : -EINVAL;
	if (!strcmp(word, first))
		*choice = 1;
	else if (!strcmp(word, second))
		*choice = 2;
	return *choice ? 0 : -EINVAL;
}

static int complete_opts(struct muxq_opts *opts)
{
	uint32_t cosched = 0;

	if (choose(&cosched, "MUXQ_COSCHED", "1", "0") ||
	    choose(&opts->backend, "MUXQ_BACKEND", "kernel", "epoll") ||
	    choose(&opts->policy, "MUXQ_POLICY", "auto", "always"))
		return -EINVAL;

	opts->flags |= cosched == 1 ? MUXQ_COSCHED : 0;
	opts->group = opts->group ?: secure_getenv("MUXQ_GROUP") ?: "";
	opts->gang = opts->gang ?: secure_getenv("MUXQ_GANG") ?: "";
	opts->max_sources = opts->max_sources ?: DEFAULT_MAX_SOURCES;
	opts->max_posts = opts->max_posts ?: DEFAULT_MAX_POSTS;
	opts->ring_entries = opts->ring_entries ?: DEFAULT_RING_ENTRIES;
	opts->spin_ns = opts->spin_ns ?: DEFAULT_SPIN_NS;

	if (opts->max_sources > MUXQ_SOURCES_MAX ||
	    opts->max_posts > MUXQ_POSTS_MAX ||
	    opts->concurrency > MUXQ_SOURCES_MAX || opts->flags & ~MUXQ_COSCHED)
		return -EINVAL;
	if (opts->ring_entries < MUXQ_RING_ENTRIES_MIN ||
	    opts->ring_entries > MUXQ_RING_ENTRIES_MAX ||
	    opts->ring_entries & (opts->ring_entries - 1))
		return -EINVAL;
	if (opts->spin_ns < MUXQ_NO_SPIN || opts->spin_ns > MAX_SPIN_NS)
		return -EINVAL;
	if (opts->patience_ns && (opts->patience_ns < MUXQ_PATIENCE_MIN_NS ||
				  opts->patience_ns > MUXQ_PATIENCE_MAX_NS))
		return -EINVAL;
	return 0;
}

static void free_queue(struct muxq *q)
{
	if (q->team)
		muxq_team_detach(q);
	muxq_table_free(q->claims, q->max_sources * sizeof(*q->claims));
	muxq_table_free(q->handles, q->max_sources * sizeof(*q->handles));
	q->backend->close(q);
}

int muxq_open(struct muxq **out, const struct muxq_opts *given)
{
	struct muxq_opts opts;
	uint32_t sources;
	int err, cancel;
	struct muxq *q;

	if (!out)
		return -EINVAL;
	err = muxq_copy_opts(&opts, sizeof(opts), given);
	err = err ?: complete_opts(&opts);
	if (err)
		return err;
	sources = opts.max_sources;
	opts.max_sources = MIN(sources + MUXQ_OWN_SOURCES, MUXQ_SOURCES_MAX);

	cancel = muxq_cancel_disable();
	err = opts.backend == MUXQ_BACKEND_EPOLL ?
		      -ENODEV :
		      muxq_kernel_backend.open(&q, &opts);
	/* A module that is there but refuses, at a limit say, is not worked around. */
	if (err && opts.backend != MUXQ_BACKEND_KERNEL && err != -EMFILE &&
	    err != -ENOMEM)
		err = muxq_epoll_backend.open(&q, &opts);
	if (err)
		goto out;

	q->handles = muxq_table_alloc(opts.max_sources * sizeof(*q->handles));
	q->claims = muxq_table_alloc(opts.max_sources * sizeof(*q->claims));
	err = q->handles && q->claims ? muxq_team_attach(q, &opts) : -ENOMEM;
	q->gated = q->team || opts.concurrency;
	q->has_lanes = q->backend == &muxq_kernel_backend && !q->gated;
	q->sources_left = sources;
	q->max_posts = opts.max_posts;
	q->concurrency = opts.concurrency;
	q->permits.count = opts.concurrency;
	pthread_mutex_init(&q->lock, NULL);
	pthread_mutex_init(&q->setup_lock, NULL);
	err = err ?: muxq_threads_admit(q);
	if (err)
		free_queue(q);
	else
		*out = q;
out:
	muxq_cancel_restore(cancel);
	return err;
}

void muxq_close_with(struct muxq *q, void (*gone)(uint64_t token, void *arg),
		     void *arg)
{
	int cancel;

	if (!q)
		return;
	cancel = muxq_cancel_disable();
	if (!muxq_check(q))
		muxq_threads_dismiss(q);
	if (q->port) {
		q->port->ops->close(q->port);
		pthread_rwlock_destroy(&q->port->lock);
		free(q->port);
	}
	if (!muxq_check(q)) {
		muxq_hidden_destroy_all(q);
		muxq_links_free(q);
		for (uint32_t i = 0; gone && i < q->nr_handles; i++)
			if (q->handles[i].known)
				gone(q->handles[i].token, arg);
		pthread_mutex_destroy(&q->lock);
		pthread_mutex_destroy(&q->setup_lock);
	}
	muxq_clock_free(q, q->clock);
	muxq_watcher_free(q, q->watcher);
	free_queue(q);
	muxq_cancel_restore(cancel);
}

void muxq_close(struct muxq *q)
{
	muxq_close_with(q, NULL, NULL);
}
