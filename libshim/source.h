/* SPDX-License-Identifier: MIT */
/*
 * Sources. The claims of a hidden source go to the library, which does its work
 * inside muxq_wait(). Only some, such as a timer's, then go on to the application.
 */
#ifndef MUXQ_SOURCE_H
#define MUXQ_SOURCE_H

#include "queue.h"

struct muxq_hidden;

/* Called with cancellation disabled, and but for the last four with no lock held. */
struct muxq_hidden_ops {
	/* Its claims may go on to the application, as events of this source. */
	bool delivered;
	/* It is one of the MUXQ_OWN_SOURCES, which max_sources does not count. */
	bool own;
	/* Its fd is an epoll instance, which only these callbacks may poll. */
	bool unpolled;
	/*
	 * Optional. Sees each claim first, and returns whether to deliver it.
	 * Unless @delivered is set, that is another event, which it has put into @event.
	 */
	bool (*claim)(struct muxq *q, struct muxq_hidden *hidden,
		      struct muxq_event *event);
	/* Optional. Returns flags to add to a release. Must not block. */
	unsigned int (*release)(struct muxq_hidden *hidden);
	/* Optional. The source is removed and has no owner, or the queue is closing. */
	void (*destroy)(struct muxq *q, struct muxq_hidden *hidden);

	/* These are optional, and are called under the queue's lock. */
	int (*add)(struct muxq *q, struct muxq_hidden *hidden);
	void (*modify)(struct muxq *q, struct muxq_hidden *hidden,
		       uint32_t events);
	void (*remove)(struct muxq *q, struct muxq_hidden *hidden);
	/*
	 * For one that passes for an attached one. @op is an enum muxq_op.
	 * Returns 1 to be claimed, or else 0 or a negative errno.
	 */
	int (*control)(struct muxq_hidden *hidden, int op);
};

/* The first member of what a hidden source keeps. */
struct muxq_hidden {
	const struct muxq_hidden_ops *ops;
	muxq_source source;
};

#define MUXQ_NO_FD (-1)
#define MUXQ_OWN_SOURCES 2

/* These three are exported, for libmuxq_verbs alone. */

/* Adds @fd for POLLIN, or a source that only muxq_hidden_notify() delivers. */
int muxq_hidden_add(struct muxq *q, int fd, struct muxq_hidden *hidden,
		    uint64_t token, muxq_source *source);

/* Finds a hidden source that is claimed, and must have these @ops. */
int muxq_hidden_find(struct muxq *q, muxq_source source,
		     const struct muxq_hidden_ops *ops,
		     struct muxq_hidden **hidden);

/*
 * Has a source delivered with POLLIN. If it is idle and @claim is set, claims
 * it for the caller instead, and returns true.
 */
bool muxq_hidden_notify(struct muxq *q, muxq_source source, bool claim);

/* The rest are not. */
int muxq_add_source(struct muxq *q, int fd, uint32_t events, uint64_t token,
		    struct muxq_hidden *hidden, muxq_source *out);
int muxq_remove_source(struct muxq *q, muxq_source source);
bool muxq_unclaim(struct muxq *q, muxq_source source, bool must_be_live);
struct muxq_hidden *muxq_live_hidden(struct muxq *q, muxq_source source,
				     int *err);
void muxq_hidden_modify(struct muxq *q, muxq_source source, uint32_t events);
int muxq_hidden_control(struct muxq *q, muxq_source source, int op);
bool muxq_notify(struct muxq *q, muxq_source source, uint32_t events,
		 bool claim);
void muxq_hidden_destroy_all(struct muxq *q);
int muxq_release_slowly(struct muxq *q, muxq_source source, unsigned int flags);

#endif /* MUXQ_SOURCE_H */
