/* SPDX-License-Identifier: MIT */
/*
 * Sources that the library looks after, such as timers and those of libmuxq_verbs.
 * The functions are exported for that library alone.
 */
#ifndef MUXQ_SOURCE_H
#define MUXQ_SOURCE_H

#include "queue.h"

struct muxq_hook;

/* Called with cancellation disabled, and but for the last four with no lock held. */
struct muxq_hook_ops {
	/* The application does not know of the source. */
	bool hidden;
	/* It is one of the MUXQ_OWN_SOURCES, which max_sources does not count. */
	bool own;
	/* Its fd is an epoll instance, which only the hook may poll. */
	bool unpolled;
	/*
	 * Optional. Sees each claim first, and returns whether to deliver it.
	 * A hidden source may put another that it has claimed into @event.
	 */
	bool (*claim)(struct muxq *q, struct muxq_hook *hook,
		      struct muxq_event *event);
	/* Optional. Returns flags to add to a release. Must not block. */
	unsigned int (*release)(struct muxq_hook *hook);
	/* Optional. The source is removed and has no owner, or the queue is closing. */
	void (*destroy)(struct muxq *q, struct muxq_hook *hook);

	/* These are optional, and are called under the queue's lock. */
	int (*add)(struct muxq *q, struct muxq_hook *hook);
	void (*modify)(struct muxq *q, struct muxq_hook *hook, uint32_t events);
	void (*remove)(struct muxq *q, struct muxq_hook *hook);
	/*
	 * For a hidden source that passes for an attached one. @op is an enum muxq_op.
	 * Returns 1 to be claimed, or else 0 or a negative errno.
	 */
	int (*control)(struct muxq_hook *hook, int op);
};

/* The first member of what a hook keeps. */
struct muxq_hook {
	const struct muxq_hook_ops *ops;
	muxq_source source;
};

#define MUXQ_NO_FD (-1)
#define MUXQ_OWN_SOURCES 2

/* Adds @fd for POLLIN, or a source that only muxq_hook_notify() delivers. */
int muxq_hook_add(struct muxq *q, int fd, struct muxq_hook *hook,
		  uint64_t token, muxq_source *source);

/* Finds the hook of a claimed source, which must have these @ops. */
int muxq_hook_find(struct muxq *q, muxq_source source,
		   const struct muxq_hook_ops *ops, struct muxq_hook **hook);

/*
 * Has a source delivered with POLLIN. If it is idle and @claim is set, claims
 * it for the caller instead, and returns true.
 */
bool muxq_hook_notify(struct muxq *q, muxq_source source, bool claim);

int muxq_add_source(struct muxq *q, int fd, uint32_t events, uint64_t token,
		    struct muxq_hook *hook, muxq_source *out);
int muxq_remove_source(struct muxq *q, muxq_source source);
bool muxq_unclaim(struct muxq *q, muxq_source source, bool must_be_live);
struct muxq_hook *muxq_live_hook(struct muxq *q, muxq_source source, int *err);
void muxq_hook_modify(struct muxq *q, muxq_source source, uint32_t events);
int muxq_hook_control(struct muxq *q, muxq_source source, int op);
bool muxq_notify(struct muxq *q, muxq_source source, uint32_t events,
		 bool claim);
void muxq_destroy_hooks(struct muxq *q);
int muxq_release_slowly(struct muxq *q, muxq_source source, unsigned int flags);

#endif /* MUXQ_SOURCE_H */
