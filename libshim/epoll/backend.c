// SPDX-License-Identifier: MIT
/*
 * The backend for machines without the module: one edge-triggered epoll
 * instance that all workers share, with ownership kept in user space.
 *
 * What epoll cannot deliver (posted events, and MUXQ_AGAIN for a source that
 * may not be ready) waits in a line of its own. To alternate with epoll's
 * ready list, the line sends a marker through it: an eventfd that is always
 * readable, armed for one shot. Those who joined the line before the marker
 * left are due when it comes back. The marker also wakes a sleeper, and keeps
 * the epoll fd readable, for as long as the line is not empty.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/time_types.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend.h"
#include "engine/port.h"
#include "fds.h"
#include "interrupt.h"
#include "source.h"
#include "thread.h"

#define EPOLL_BATCH 128

/* No handle is this small. */
#define DATA_MARKER 1
#define DATA_STOP 2
#define DATA_ENGINE 3

/* A source, a posted event or a report. */
struct item {
	TAILQ_ENTRY(item) link;
	uint64_t ticket; /* its place in the line, or 0 */
	muxq_source source;
	uint64_t token;
	union {
		uint64_t value;
		struct {
			int fd;
			int held; /* a duplicate of a pipe's, or -1 */
			uint32_t mask;
		};
	};
};

/* The queue's lock protects all that changes here. */
struct epoll_queue {
	struct muxq q;
	struct item *sources;
	int marker_fd;
	int stop_fd;
	bool due; /* the first in line is; also read without the lock */

	struct muxq_fds fds;

	TAILQ_HEAD(, item) line;
	uint64_t last_ticket;
	uint64_t marked_ticket; /* 0 while no marker is out */
	uint64_t due_ticket;
};

static struct epoll_queue *epoll_queue(struct muxq *q)
{
	return (struct epoll_queue *)q;
}

static int control(struct epoll_queue *e, int op, int fd, uint32_t events,
		   uint64_t data)
{
	struct epoll_event event = { .events = events, .data.u64 = data };

	return muxq_result(epoll_ctl(e->q.fd, op, fd, &event));
}

static void let_go(struct item *src)
{
	int fd = src->held;

	src->held = -1;
	if (src->source && fd >= 0)
		syscall(SYS_close, fd);
}

static void epoll_let_go(struct muxq *q)
{
	for (uint32_t i = 0; i < q->nr_handles; i++)
		let_go(&epoll_queue(q)->sources[i]);
}

static void epoll_close(struct muxq *q)
{
	struct epoll_queue *e = epoll_queue(q);
	struct item *item;

	/* In a forked child, the fork may have caught these half changed. */
	if (!muxq_check(q)) {
		epoll_let_go(q);
		while ((item = TAILQ_FIRST(&e->line))) {
			TAILQ_REMOVE(&e->line, item, link);
			if (!muxq_is_handle(item->source))
				free(item);
		}
		free(e->fds.owners);
	}
	muxq_table_free(q->words, q->max_sources * sizeof(*q->words));
	muxq_table_free(e->sources, q->max_sources * sizeof(*e->sources));
	close(e->marker_fd);
	close(e->stop_fd);
	close(q->fd);
	free(e);
}

static int epoll_open(struct muxq **out, const struct muxq_opts *opts)
{
	struct epoll_queue *e = muxq_queue_alloc(sizeof(*e));
	struct muxq *q;
	int err;

	if (!e)
		return -ENOMEM;
	q = &e->q;
	q->backend = &muxq_epoll_backend;
	q->max_sources = opts->max_sources;
	TAILQ_INIT(&e->line);
	q->fd = epoll_create1(EPOLL_CLOEXEC);
	e->fds.epoll_fd = q->fd;
	e->marker_fd = eventfd(1, EFD_CLOEXEC);
	e->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = q->fd < 0 || e->marker_fd < 0 || e->stop_fd < 0 ? -errno : 0;

	q->words = muxq_table_alloc(q->max_sources * sizeof(*q->words));
	e->sources = muxq_table_alloc(q->max_sources * sizeof(*e->sources));
	if (!err && (!q->words || !e->sources))
		err = -ENOMEM;
	err = err ?: control(e, EPOLL_CTL_ADD, e->marker_fd, 0, DATA_MARKER);
	err = err ?: control(e, EPOLL_CTL_ADD, e->stop_fd, EPOLLIN, DATA_STOP);
	if (err)
		epoll_close(q);
	else
		*out = q;
	return err;
}

static int epoll_grow(struct muxq *q)
{
	return q->nr_words ? -ENOSPC : (int)q->max_sources;
}

static int epoll_add(struct muxq *q, muxq_source source, int fd,
		     uint32_t events, uint64_t token)
{
	struct epoll_queue *e = epoll_queue(q);
	struct item *src = &e->sources[muxq_index(source)];
	struct stat st;
	int err;

	src->held = -1;
	src->source = source;
	src->token = token;
	src->fd = fd;
	store_relaxed(&src->mask, events | POLLERR | POLLHUP);
	if (fd == MUXQ_NO_FD)
		return 0;

	if (fstat(fd, &st))
		return -errno;
	/* The module has to keep a pipe open, and a program must not count on less. */
	if (S_ISFIFO(st.st_mode)) {
		src->held = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		if (src->held < 0)
			return -errno;
	}
	err = muxq_fds_add(&e->fds, fd, src->mask, source);
	if (err)
		let_go(src);
	return err;
}

static void recheck(struct epoll_queue *e, const struct item *src)
{
	muxq_fds_modify(&e->fds, src->fd, src->mask, src->source);
}

static int epoll_modify(struct muxq *q, muxq_source source, uint32_t events)
{
	struct epoll_queue *e = epoll_queue(q);
	struct item *src = &e->sources[muxq_index(source)];

	store_relaxed(&src->mask, events | POLLERR | POLLHUP);
	recheck(e, src);
	return 0;
}

static void line_leave(struct epoll_queue *e, struct item *item)
{
	if (item->ticket)
		TAILQ_REMOVE(&e->line, item, link);
	item->ticket = 0;
}

static void line_join(struct epoll_queue *e, struct item *item)
{
	line_leave(e, item);
	item->ticket = ++e->last_ticket;
	TAILQ_INSERT_TAIL(&e->line, item, link);
}

/* Brings the marker and the due flag into step with the line. */
static void line_changed(struct epoll_queue *e)
{
	const struct item *first = TAILQ_FIRST(&e->line);

	store_relaxed(&e->due, first && first->ticket <= e->due_ticket);
	if (!first == !e->marked_ticket)
		return;
	e->marked_ticket = first ? e->last_ticket : 0;
	control(e, EPOLL_CTL_MOD, e->marker_fd,
		first ? EPOLLIN | EPOLLONESHOT : 0, DATA_MARKER);
}

static void epoll_remove(struct muxq *q, muxq_source source)
{
	struct epoll_queue *e = epoll_queue(q);
	struct item *src = &e->sources[muxq_index(source)];

	muxq_fds_remove(&e->fds, src->fd, source);
	let_go(src);
	line_leave(e, src);
	line_changed(e);
}

static void epoll_requeue(struct muxq *q, muxq_source source, uint64_t why)
{
	struct epoll_queue *e = epoll_queue(q);
	struct item *src = &e->sources[muxq_index(source)];

	/* The source has no owner now, so only the lock keeps it from going. */
	pthread_mutex_lock(&q->lock);
	if (muxq_word_live(load_relaxed(muxq_word(q, source)), source)) {
		if (why & ~MUXQ_WORD_AGAIN)
			recheck(e, src);
		if (why & MUXQ_WORD_AGAIN) {
			line_join(e, src);
			line_changed(e);
		}
	}
	pthread_mutex_unlock(&q->lock);
}

static int epoll_post(struct muxq *q, uint64_t token, uint64_t value)
{
	struct item *item = calloc(1, sizeof(*item));

	if (!item)
		return -ENOMEM;
	item->token = token;
	item->value = value;

	pthread_mutex_lock(&q->lock);
	line_join(epoll_queue(q), item);
	line_changed(epoll_queue(q));
	pthread_mutex_unlock(&q->lock);
	return 0;
}

/* Has waits serve the engine whenever its own epoll instance gets an event. */
int muxq_epoll_nest(struct muxq *q, int fd)
{
	return control(epoll_queue(q), EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLET,
		       DATA_ENGINE);
}

void muxq_epoll_report(struct muxq *q, const struct muxq_entry *reports,
		       unsigned int count)
{
	pthread_mutex_lock(&q->lock);
	for (; count--; reports++) {
		struct item *item;

		/* The data has left its socket, so there is no way back. */
		while (!(item = calloc(1, sizeof(*item))))
			sched_yield();
		item->source = reports->source;
		item->token = reports->token;
		item->value = reports->value;
		line_join(epoll_queue(q), item);
	}
	line_changed(epoll_queue(q));
	pthread_mutex_unlock(&q->lock);
}

/* With no @events, claims the source only if it is waiting for MUXQ_AGAIN. */
static inline bool claim_source(struct epoll_queue *e, muxq_source source,
				uint32_t events, struct muxq_event *event)
{
	const struct item *src = &e->sources[muxq_index(source)];
	uint64_t *word = &e->q.words[muxq_index(source)];
	uint64_t old = load_acquire(word);
	uint64_t new;

	events &= load_relaxed(&src->mask);
	do {
		if (!muxq_word_live(old, source))
			return false;
		if (old & MUXQ_WORD_CLAIMED)
			new = old | (events ? MUXQ_WORD_RECHECK : 0);
		else if (events || old & MUXQ_WORD_AGAIN)
			new = muxq_word_claimed(old | events);
		else
			return false;
	} while (!compare_swap(word, &old, new));

	if (old & MUXQ_WORD_CLAIMED)
		return false;
	*event = (struct muxq_event){
		.token = src->token,
		.source = source,
		.events = muxq_word_events(new),
	};
	muxq_note_claim(&e->q, event);
	return true;
}

enum line_reach {
	LINE_DUE, /* take only those that are due already */
	LINE_MARKED, /* the marker has come back */
	LINE_ALL, /* epoll has nothing, so there is nobody to wait behind */
};

static unsigned int claim_line(struct epoll_queue *e, struct muxq_event *events,
			       unsigned int max, enum line_reach reach)
{
	unsigned int count = 0;
	struct item *item;

	pthread_mutex_lock(&e->q.lock);
	if (reach == LINE_ALL) {
		e->due_ticket = e->last_ticket;
	} else if (reach == LINE_MARKED) {
		if (e->marked_ticket > e->due_ticket)
			e->due_ticket = e->marked_ticket;
		e->marked_ticket = 0;
	}

	while (count < max && (item = TAILQ_FIRST(&e->line)) &&
	       item->ticket <= e->due_ticket) {
		line_leave(e, item);
		if (muxq_is_handle(item->source)) {
			count += claim_source(e, item->source, 0,
					      &events[count]);
			continue;
		}
		events[count++] = (struct muxq_event){
			.token = item->token,
			.source = item->source,
			.events = item->source ? EVENT_REPORT : MUXQ_POSTED,
			.value = item->value,
			.claim = item->source ? muxq_self.claim : 0,
		};
		if (!item->source)
			add_fetch(&e->q.nr_posts, -1);
		free(item);
	}
	line_changed(e);
	pthread_mutex_unlock(&e->q.lock);
	return count;
}

/*
 * The raw calls are no cancellation points. A negative @ns means no limit. Each
 * gets @mark in an argument that it ignores.
 */
static __always_inline int call_epoll(struct muxq *q, struct epoll_event *ready,
				      int max, int64_t ns, long mark)
{
	int64_t ms = ns <= 0 ? -!!ns : (ns - 1) / 1000000 + 1;
	int ret;

	if (ns > 0) {
		struct __kernel_timespec timeout = { ns / NSEC_PER_SEC,
						     ns % NSEC_PER_SEC };

		ret = muxq_result(syscall(SYS_epoll_pwait2, q->fd, ready, max,
					  &timeout, NULL, mark));
		/* Before Linux 5.11, or under a seccomp filter of that age. */
		if (ret != -ENOSYS && ret != -EPERM)
			return ret;
	}
	ms = ms < INT_MAX ? ms : INT_MAX;
#ifdef SYS_epoll_wait
	return muxq_result(
		syscall(SYS_epoll_wait, q->fd, ready, max, ms, NULL, mark));
#else
	return muxq_result(
		syscall(SYS_epoll_pwait, q->fd, ready, max, ms, NULL, mark));
#endif
}

/* What one wait has come to. */
struct harvest {
	struct muxq_event *events;
	unsigned int count, max;
	unsigned int turns; /* that it has given the engine */
};

/*
 * Asks epoll once, and claims what it can. Returns 1 if epoll may have more, 0 if
 * it has not, or a negative errno.
 */
static int claim_ready(struct epoll_queue *e, struct harvest *h, int64_t ns)
{
	int room = MIN(h->max - h->count, EPOLL_BATCH);
	long mark = ns ? muxq_wait_mark() : 0;
	struct epoll_event ready[EPOLL_BATCH];
	int i, got = call_epoll(&e->q, ready, room, ns, mark);
	int ret = got == room;

	if (unlikely(got < 0))
		return got == -EINTR && !muxq_handler_ran(mark) ? 1 : got;

	for (i = 0; i < got; i++) {
		uint64_t data = ready[i].data.u64;
		struct muxq_event *next = &h->events[h->count];

		if (likely(muxq_is_handle(data))) {
			h->count +=
				claim_source(e, data, ready[i].events, next);
		} else if (data == DATA_MARKER) {
			/* Leave room for the rest of this harvest. */
			h->count += claim_line(
				e, next, h->max - h->count - (got - 1 - i),
				LINE_MARKED);
		} else if (data == DATA_ENGINE) {
			struct muxq_port *port = load_acquire(&e->q.port);

			port->ops->serve(port, false);
			h->turns += !ns;
		} else {
			ret = -ESHUTDOWN;
		}
	}
	return ret;
}

static int epoll_claim(struct muxq *q, struct muxq_event *events,
		       unsigned int max, struct muxq_timeout *timeout)
{
	struct harvest h = { .events = events, .max = max };
	struct epoll_queue *e = epoll_queue(q);

	if (unlikely(load_relaxed(&e->due)))
		h.count = claim_line(e, events, max, LINE_DUE);
	if (!timeout->ns && h.count < max && load_acquire(&q->port))
		q->port->ops->serve(q->port, true);

	while (h.count < max) {
		int64_t ns = h.count ? 0 : timeout->ns;
		int more;

		if (ns > 0) {
			ns = muxq_deadline(timeout) - muxq_now();
			ns = MAX(ns, 0);
		}
		more = claim_ready(e, &h, ns);
		if (more < 0)
			return h.count ? (int)h.count : more;
		/* When a busy engine comes round again, all others have been served. */
		if ((more && h.turns < 2) || (ns && !h.count))
			continue;
		/* The marker may be behind these, or in another's hands. */
		if ((!timeout->ns || h.turns) && h.count < max)
			h.count += claim_line(e, events + h.count,
					      max - h.count, LINE_ALL);
		break;
	}
	return h.count;
}

/* Level-triggered, so that each woken waiter wakes the next. */
static int epoll_stop(struct muxq *q)
{
	uint64_t one = 1;
	int ret = muxq_result(
		syscall(SYS_write, epoll_queue(q)->stop_fd, &one, sizeof(one)));

	return ret < 0 ? ret : 0;
}

const struct muxq_backend_ops muxq_epoll_backend = {
	.id = MUXQ_BACKEND_EPOLL,
	.open = epoll_open,
	.close = epoll_close,
	.let_go = epoll_let_go,
	.grow = epoll_grow,
	.add = epoll_add,
	.modify = epoll_modify,
	.remove = epoll_remove,
	.requeue = epoll_requeue,
	.wait = epoll_claim,
	.post = epoll_post,
	.stop = epoll_stop,
};
