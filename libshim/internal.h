/* SPDX-License-Identifier: MIT */
/*
 * Both backends keep ownership in the words of muxq_abi.h, so handles, removal
 * and release are common code. A backend finds ready sources and claims them.
 */
#ifndef MUXQ_INTERNAL_H
#define MUXQ_INTERNAL_H

#include <errno.h>
#include <muxq.h>
#include <muxq_abi.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <time.h>

#include "hook.h"

#pragma GCC visibility push(hidden)

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define container_of(p, type, member) \
	((type *)((uintptr_t)(p)-offsetof(type, member)))
#define MUXQ_CACHE_ALIGNED __attribute__((aligned(128)))
#define MUXQ_OUT_OF_LINE __attribute__((__noinline__))

#define load_relaxed(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define load_seq_cst(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define store_relaxed(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define add_fetch(p, v) __atomic_add_fetch(p, v, __ATOMIC_SEQ_CST)
/* On failure, *@old becomes the value that was found. */
#define compare_swap(p, old, new)                                         \
	__atomic_compare_exchange_n(p, old, new, false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_ACQUIRE)

/*
 * In C, even a seq_cst exchange lets a later relaxed load pass its store. This
 * makes it a full barrier, as it is in the kernel, and on x86 in any case.
 */
static inline void barrier_after_swap(void)
{
#if !defined(__x86_64__) && !defined(__i386__)
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

#define swap_with_barrier(p, v)                                      \
	({                                                           \
		typeof(*(p)) was =                                   \
			__atomic_exchange_n(p, v, __ATOMIC_SEQ_CST); \
		barrier_after_swap();                                \
		was;                                                 \
	})

#define NSEC_PER_SEC 1000000000LL

/* The library's bits of an ownership word. */
#define WORD_LEVEL (1ULL << 24)
#define WORD_HOOKED (1ULL << 25)
#define WORD_ATTACHED (1ULL << 26)
#define WORD_GENERATION (~0ULL << MUXQ_GENERATION_SHIFT)

/* Flags without the bits that tell them from those of other calls. */
#define FLAG_BITS(flags) ((flags)&0xffU)

/* From a backend: the event is still an engine's entry. */
#define EVENT_REPORT (1U << 28)

/* Reading the clock is left until a wait finds nothing to claim. */
struct muxq_timeout {
	int64_t ns;
	int64_t deadline;
	bool dropped; /* events that the application is not to see have taken places */
	bool interrupted; /* by a signal, though the wait found events */
};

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

extern const struct muxq_backend_ops muxq_kernel_backend;
extern const struct muxq_backend_ops muxq_epoll_backend;

struct muxq_slot {
	struct muxq_hook *hook;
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
	struct muxq_slot *slots;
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
	bool has_hooks;

	/* Serialises adds, modifies and removes, and protects these three. */
	pthread_mutex_t lock MUXQ_CACHE_ALIGNED;
	uint32_t nr_slots;
	uint32_t first_free;
	uint32_t sources_left;

	pthread_mutex_t setup_lock;
	LIST_ENTRY(muxq) open; /* belongs to thread.c */

	uint32_t nr_posts MUXQ_CACHE_ALIGNED;

	/* With a concurrency limit: a futex, and how many wait for it. */
	uint32_t permits MUXQ_CACHE_ALIGNED;
	uint32_t permit_waiters;
};

/*
 * A claim is known by the wait that made it: a number for the thread, below a count
 * of its waits. The count may wrap, and still no claim is below CLAIM_MIN.
 */
#define CLAIM_MIN (1ULL << 23)
#define CLAIM_STEP (2 * CLAIM_MIN)

struct muxq_self {
	uint64_t claim; /* of its last wait */
	struct muxq *queue; /* it may wait there with no more ado */
	struct muxq *deferred; /* it may have left instructions there */

	/* These belong to lanes.c. */
	uint32_t ticket; /* from its last wait in the kernel that ended well */
	uint32_t turn; /* the ring that it took from last */
	bool lane_first;
	uint64_t news; /* when it last found nothing beyond its lane */
	uint64_t lap_end; /* its lane's tail, plus 1, when it found work unserved */
};

extern __thread struct muxq_self muxq_self
	__attribute__((tls_model("initial-exec")));

/* How many forks lie between the first muxq_open() and this process. */
extern unsigned int muxq_forks;

static inline int muxq_check(const struct muxq *q)
{
	if (unlikely(!q))
		return -EINVAL;
	return likely(q->forks == muxq_forks) ? 0 : -EPERM;
}

static inline uint32_t muxq_index(muxq_source source)
{
	return (uint32_t)source;
}

/* Posted events and reports have no generation. */
static inline bool muxq_is_handle(uint64_t source)
{
	return source >> MUXQ_GENERATION_SHIFT;
}

/* Returns NULL for a handle that was never valid. */
static inline uint64_t *muxq_word(const struct muxq *q, muxq_source source)
{
	if (unlikely(muxq_index(source) >= load_acquire(&q->nr_words)))
		return NULL;
	return &q->words[muxq_index(source)];
}

/* Whether @word is of this handle, and has just @state among the bits @mask. */
static inline bool muxq_word_is(uint64_t word, muxq_source source,
				uint64_t mask, uint64_t state)
{
	return (word & (WORD_GENERATION | mask)) ==
	       ((source & WORD_GENERATION) | state);
}

static inline bool muxq_word_live(uint64_t word, muxq_source source)
{
	return muxq_word_is(word, source, MUXQ_WORD_LIVE, MUXQ_WORD_LIVE);
}

static inline uint64_t muxq_word_claimed(uint64_t word)
{
	return (word & ~(MUXQ_WORD_QUEUED | MUXQ_WORD_AGAIN)) |
	       MUXQ_WORD_CLAIMED;
}

/* What a backend puts in an event. muxq_wait() takes WORD_HOOKED out again. */
static inline uint32_t muxq_word_events(uint64_t word)
{
	return word & (MUXQ_WORD_EVENTS | WORD_HOOKED);
}

/* By whoever has just claimed the source of @event. */
static inline void muxq_note_claim(struct muxq *q, struct muxq_event *event)
{
	event->claim = muxq_self.claim;
	store_relaxed(&q->claims[muxq_index(event->source)], event->claim);
}

/* Closes the gaps that dropped events have left in an array. */
static inline void muxq_keep_event(struct muxq_event *to,
				   const struct muxq_event *event)
{
	if (unlikely(to != event))
		*to = *event;
}

static inline int64_t muxq_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline struct timespec muxq_timespec(int64_t ns)
{
	return (struct timespec){ ns / NSEC_PER_SEC, ns % NSEC_PER_SEC };
}

static inline int64_t muxq_deadline(struct muxq_timeout *timeout)
{
	if (timeout->ns < 0)
		return MUXQ_NO_DEADLINE;
	if (!timeout->deadline &&
	    __builtin_add_overflow(muxq_now(), timeout->ns, &timeout->deadline))
		timeout->deadline = INT64_MAX;
	return timeout->deadline;
}

/* Turns libc's -1 and errno into a negative errno. */
static inline int muxq_result(long ret)
{
	return ret < 0 ? -errno : (int)ret;
}

/* Brackets calls to open(), read(), close() and their like. */
static inline int muxq_cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void muxq_cancel_restore(int state)
{
	pthread_setcancelstate(state, NULL);
}

/* queue.c */
int muxq_copy_opts(void *to, size_t size, const void *from);
int muxq_set_up(struct muxq *q, int (*start)(struct muxq *q));
void *muxq_queue_alloc(size_t size);
void *muxq_table_alloc(size_t size);
void muxq_table_free(void *table, size_t size);

/* source.c */
int muxq_add_source(struct muxq *q, int fd, uint32_t events, uint64_t token,
		    struct muxq_hook *hook, muxq_source *out);
bool muxq_is_unfinished(struct muxq *q, const struct muxq_event *event);
int muxq_remove_source(struct muxq *q, muxq_source source);
bool muxq_unclaim(struct muxq *q, muxq_source source, bool must_be_live);
struct muxq_hook *muxq_live_hook(struct muxq *q, muxq_source source, int *err);
void muxq_hook_modify(struct muxq *q, muxq_source source, uint32_t events);
int muxq_hook_control(struct muxq *q, muxq_source source, int op);
bool muxq_notify(struct muxq *q, muxq_source source, uint32_t events,
		 bool claim);
void muxq_destroy_hooks(struct muxq *q);

/* clock.c */
void muxq_clock_catch_up(struct muxq *q);
void muxq_clock_free(struct muxq *q, struct muxq_clock *clock);

/* watcher.c */
int muxq_watcher_add(struct muxq *q, int fd, uint32_t events, uint64_t token,
		     muxq_source *source);
void muxq_watcher_catch_up(struct muxq *q);
void muxq_watcher_free(struct muxq *q, struct muxq_watcher *watcher);

/* thread.c */
int muxq_threads_admit(struct muxq *q);
void muxq_threads_dismiss(struct muxq *q);
void muxq_self_wait_on(struct muxq *q);
void muxq_self_defer_to(struct muxq *q);
void muxq_report_death(muxq_source source, const char *consequence);

/* interrupt.c */
long muxq_wait_mark(void);
bool muxq_handler_ran(long mark);

/* permits.c */
int muxq_permit_wait(struct muxq *q, struct muxq_timeout *timeout);
unsigned int muxq_permits_take(struct muxq *q, unsigned int max);
void muxq_permits_give(struct muxq *q, unsigned int count);
void muxq_permits_stop(struct muxq *q);

/* team.c */
int muxq_team_attach(struct muxq *q, const struct muxq_opts *opts);
void muxq_team_detach(struct muxq *q);
void muxq_team_assist(struct muxq *q);

/* epoll.c */
int muxq_epoll_nest(struct muxq *q, int fd);
void muxq_epoll_report(struct muxq *q, const struct muxq_entry *reports,
		       unsigned int count);

/* engine/ */
void muxq_port_close(struct muxq_port *port);
void muxq_links_free(struct muxq *q);
bool muxq_port_unattended(const struct muxq_port *port);
void muxq_port_tick(struct muxq_port *port);
void muxq_port_serve(struct muxq_port *port, bool all);
int muxq_engine_finish(struct muxq *q, const struct muxq_event *event,
		       unsigned int flags);
bool muxq_engine_is_unfinished(struct muxq *q, const struct muxq_event *event);
bool muxq_link_has_claim(const struct muxq_link *link, uint64_t thread);
bool muxq_read_report(struct muxq *q, struct muxq_event *event);
struct muxq_event *muxq_read_messages(struct muxq *q, struct muxq_event *event,
				      const struct muxq_event *end);
int muxq_cancel(struct muxq *q, muxq_source source);

#pragma GCC visibility pop

#endif /* MUXQ_INTERNAL_H */
