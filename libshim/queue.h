/* SPDX-License-Identifier: MIT */
/* A queue, its backend, and the calls on a queue as a whole. */
#ifndef MUXQ_QUEUE_H
#define MUXQ_QUEUE_H

#include <sys/queue.h>

#include "permits.h"

struct muxq_backend_ops {
	enum muxq_backend id;
	/* Allocates a queue, and sets its backend, words, max_sources and fd. */
	int (*open)(struct muxq **q, const struct muxq_opts *opts);
	/* Frees all of that. */
	void (*close)(struct muxq *q);
	/* If set, closes in a forked child what would outlast the parent's close. */
	void (*let_go)(struct muxq *q);

	/* These four run under the queue's lock. */
	int (*grow)(struct muxq *q); /* returns how many words there are */
	int (*add)(struct muxq *q, muxq_source source, int fd, uint32_t events,
		   uint64_t token);
	int (*modify)(struct muxq *q, muxq_source source, uint32_t events);
	void (*remove)(struct muxq *q, muxq_source source);

	/* A source has become idle. @why is of AGAIN, RECHECK and LEVEL. */
	void (*requeue)(struct muxq *q, muxq_source source, uint64_t why);
	int (*wait)(struct muxq *q, struct muxq_event *events, unsigned int max,
		    struct muxq_timeout *timeout);
	int (*post)(struct muxq *q, uint64_t token, uint64_t value);
	int (*stop)(struct muxq *q);
};

/* What belongs to the index of a handle, from one source to the next. */
struct muxq_handle {
	struct muxq_hidden *hidden;
	struct muxq_link *link; /* of the last attached source that it had */
	uint64_t token;
	uint32_t generation;
	uint32_t next_free : 31; /* an index plus one, or 0 */
	uint32_t known : 1; /* the application has yet to get its token back */
};

struct muxq {
	/* Read on every call, and seldom written. */
	const struct muxq_backend_ops *backend;
	uint64_t *words;
	uint64_t *claims; /* for each word, its claim or 0 */
	struct muxq_handle *handles;
	/* These three are made when first needed, under @setup_lock. */
	struct muxq_port *port;
	struct muxq_clock *clock;
	struct muxq_watcher *watcher;
	uint32_t nr_words;
	uint32_t max_sources;
	uint32_t max_posts;
	uint32_t concurrency;
	unsigned int forks;
	int fd;
	struct muxq_team *team; /* if its workers are scheduled */
	bool gated; /* by a team or a concurrency limit */
	bool has_lanes; /* it is on the module, and is not gated */
	bool stopped;
	bool filtered; /* it has had a hidden source, or has engines */

	/* Serialises adds, modifies and removes, and protects these three. */
	pthread_mutex_t lock MUXQ_CACHE_ALIGNED;
	uint32_t nr_handles;
	uint32_t first_free;
	uint32_t sources_left;

	pthread_mutex_t setup_lock;

	LIST_ENTRY(muxq) open; /* belongs to thread.c */

	uint32_t nr_posts MUXQ_CACHE_ALIGNED;

	struct muxq_permits permits MUXQ_CACHE_ALIGNED;
};

/* How many forks lie between the first muxq_open() and this process. */
extern unsigned int muxq_forks __attribute__((visibility("hidden")));

static inline int muxq_check(const struct muxq *q)
{
	if (unlikely(!q))
		return -EINVAL;
	return likely(q->forks == muxq_forks) ? 0 : -EPERM;
}

int muxq_copy_opts(void *to, size_t size, const void *from);
int muxq_set_up(struct muxq *q, int (*start)(struct muxq *q));
void *muxq_queue_alloc(size_t size);
void *muxq_table_alloc(size_t size);
void muxq_table_free(void *table, size_t size);

#endif /* MUXQ_QUEUE_H */
