/* SPDX-License-Identifier: MIT */
/*
 * muxq: one queue of ready work that any thread may take from.
 *
 * Failures are negative errno values. Every call but a close is
 * thread-safe, and none is a cancellation point. A queue serves the process
 * that opened it: in a forked child, calls fail with -EPERM.
 */
#ifndef MUXQ_H
#define MUXQ_H

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A version is 0xMMmmpp. muxq_version() gives that of the library in use. */
#define MUXQ_VERSION 0x000200U
unsigned int muxq_version(void);

struct muxq;

/* Never 0, and not used again once its source is gone. */
typedef uint64_t muxq_source;

/**
 * struct muxq_event - what a wait returns
 * @token: as given when the source was added or the event posted
 * @source: the source, whose event the receiver must finish; 0 for a posted event
 * @events: POLLIN and so on, MUXQ_POSTED, or one from <muxq_engine.h>
 * @error: from an engine, a negative errno; else 0
 * @value: a posted value, how often a timer has expired, or as the engine says
 * @data: a message; else NULL
 * @length: from an engine, a count of bytes; else 0
 */
struct muxq_event {
	uint64_t token;
	muxq_source source;
	uint32_t events;
	int32_t error;
	uint64_t value;
	union {
		void *data;
		/* private: */
		uint64_t data_room;
	};
	/* public: */
	uint64_t length;
	/* private: These tell one claim from the next. Copy an event whole. */
	uint64_t claim;
	uint64_t claim_cell;
};

/* With the events of an add or a modify: recheck after each release. */
#define MUXQ_LEVEL (1U << 24)
/* In the events of a posted event. */
#define MUXQ_POSTED (1U << 16)

/*
 * Each flag of a call has a low bit, which has the meaning, and a high bit that no
 * other flag has. By that, a call refuses a flag that was meant for another.
 */

/* For a finish or a release: deliver the source again, behind the others. */
#define MUXQ_AGAIN (1U << 0 | 1U << 31)

/* From a remove: the source is claimed, and its owner will get MUXQ_GONE. */
#define MUXQ_BUSY 1
/* From a finish or a release: the source was removed, and its token is yours to free. */
#define MUXQ_GONE 2

enum muxq_backend {
	MUXQ_BACKEND_ANY,
	MUXQ_BACKEND_KERNEL,
	MUXQ_BACKEND_EPOLL,
};

enum muxq_policy {
	MUXQ_POLICY_DEFAULT,
	MUXQ_POLICY_AUTO,
	MUXQ_POLICY_ALWAYS,
};

#define MUXQ_NO_SPIN (-1)

/* Run a worker as soon as its work arrives, ahead of CPU-bound tasks. */
#define MUXQ_COSCHED (1U << 0 | 1U << 30)

/**
 * struct muxq_opts - how to open a queue; 0 in a field picks its default
 * @size: sizeof(struct muxq_opts)
 * @backend: an enum muxq_backend; by default $MUXQ_BACKEND, else the module if
 *	it can be opened, else epoll
 * @policy: an enum muxq_policy; by default $MUXQ_POLICY, else auto
 * @max_sources: up to 16,777,216; by default 1,048,576
 * @max_posts: unclaimed posted events, up to 16,777,216; by default 65,536
 * @ring_entries: a power of two from 2 to 65,536; by default 1,024
 * @concurrency: how many sources may be claimed at once; by default, all
 * @spin_ns: the longest that a wait spins before it sleeps, up to 1,000,000,
 *	or MUXQ_NO_SPIN; by default 20,000
 * @flags: MUXQ_COSCHED, which $MUXQ_COSCHED=1 also sets
 * @group: the name of the group whose cores the workers run on; by default
 *	$MUXQ_GROUP, else none. "" is none.
 * @gang: the same for the gang whose slots they run in, and $MUXQ_GANG
 * @patience_ns: how long an event may wait for a busy worker while another
 *	sleeps, from 100,000 to 1,000,000,000; by default 1,000,000
 */
struct muxq_opts {
	size_t size;
	uint32_t backend;
	uint32_t policy;
	uint32_t max_sources;
	uint32_t max_posts;
	uint32_t ring_entries;
	uint32_t concurrency;
	int32_t spin_ns;
	uint32_t flags;
	const char *group;
	const char *gang;
	uint64_t patience_ns;
};

/* Opens a queue. @opts may be NULL. */
int muxq_open(struct muxq **q, const struct muxq_opts *opts);

/* Frees a queue that no other thread uses. The sources' fds stay open. */
void muxq_close(struct muxq *q);

/* The same, and passes the token of each source that is left to @gone. */
void muxq_close_with(struct muxq *q, void (*gone)(uint64_t token, void *arg),
		     void *arg);

/* Returns MUXQ_BACKEND_KERNEL or MUXQ_BACKEND_EPOLL. */
int muxq_backend(const struct muxq *q);

/*
 * Watches @fd for @events. *@source, if not NULL, is set before the first event
 * can be claimed, so it may point into memory that @token leads to.
 */
int muxq_add(struct muxq *q, int fd, uint32_t events, uint64_t token,
	     muxq_source *source);

/* Replaces the events of a source, which is then delivered if it is ready. */
int muxq_modify(struct muxq *q, muxq_source source, uint32_t events);

/* Returns 0, and then the token is yours to free, or MUXQ_BUSY. */
int muxq_remove(struct muxq *q, muxq_source source);

/*
 * Claims up to @max events and returns how many, or 0 on a timeout. A negative
 * @timeout_ns means no limit. Fails with -EINTR or -ESHUTDOWN.
 */
int muxq_wait(struct muxq *q, struct muxq_event *events, unsigned int max,
	      int64_t timeout_ns);

/*
 * Until its next wait, the caller is no scheduled queue's worker, and has its own
 * CPUs and priority back. Call this before starting a thread or a program.
 */
void muxq_leave(void);

/*
 * Ends any event, from any thread. Returns 0 or MUXQ_GONE. A repeat changes
 * nothing, and gives -EALREADY if the event needed a finish.
 */
int muxq_finish(struct muxq *q, const struct muxq_event *event,
		unsigned int flags);

/* The same for whatever claim a source has now, unless it is attached. */
int muxq_release(struct muxq *q, muxq_source source, unsigned int flags);

/* Queues an event that needs no release. A full queue answers -EAGAIN. */
int muxq_post(struct muxq *q, uint64_t token, uint64_t value);

/* Ends every wait, now and later, with -ESHUTDOWN. Safe in a signal handler. */
int muxq_stop(struct muxq *q);

/* Returns an fd, owned by the queue, that is readable when there is work. */
int muxq_fd(struct muxq *q);

/*
 * Adds a timer: a source that is delivered after @after_ns, and then every
 * @interval_ns unless that is 0. A negative @after_ns leaves it disarmed.
 */
int muxq_timer_add(struct muxq *q, int64_t after_ns, int64_t interval_ns,
		   uint64_t token, muxq_source *source);

/* Sets a timer anew. Expirations that have not been claimed are dropped. */
int muxq_timer_set(struct muxq *q, muxq_source source, int64_t after_ns,
		   int64_t interval_ns);

/**
 * struct muxq_run_opts - what muxq_run() does
 * @size: sizeof(struct muxq_run_opts)
 * @handle: handles an event, and returns 0 or MUXQ_AGAIN to finish it with
 * @gone: if not NULL, frees the token after MUXQ_GONE or MUXQ_CLOSED
 * @arg: passed to both
 * @workers: up to 4,096; by default, as many as the CPUs the caller may use
 * @reserved: must be 0
 */
struct muxq_run_opts {
	size_t size;
	unsigned int (*handle)(struct muxq *q, const struct muxq_event *event,
			       void *arg);
	void (*gone)(uint64_t token, void *arg);
	void *arg;
	uint32_t workers;
	uint32_t reserved;
};

/*
 * Runs workers, the caller among them, until muxq_stop(). Then returns 0, or
 * -EOWNERDEAD if a handler has ended its thread.
 */
int muxq_run(struct muxq *q, const struct muxq_run_opts *opts);

#ifdef __cplusplus
}
#endif

#endif /* MUXQ_H */
