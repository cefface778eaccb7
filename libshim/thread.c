// SPDX-License-Identifier: MIT
/*
 * What a thread leaves behind when it moves to another queue, or ends: instructions
 * that counted on its next wait, and events that it has not finished.
 */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "engine/port.h"
#include "thread.h"

__thread struct muxq_self muxq_self __attribute__((tls_model("initial-exec")));

/* Protects the list, and so keeps its queues from closing. */
static pthread_rwlock_t queues_lock = PTHREAD_RWLOCK_INITIALIZER;
static LIST_HEAD(, muxq) queues;
static pthread_key_t exit_key;
static int setup_error;

static void flush_deferred(void)
{
	struct muxq *q;

	if (!muxq_self.deferred)
		return;
	pthread_rwlock_rdlock(&queues_lock);
	LIST_FOREACH(q, &queues, open)
		if (q == muxq_self.deferred)
			muxq_self.flush(q);
	pthread_rwlock_unlock(&queues_lock);
	muxq_self.deferred = NULL;
}

void muxq_report_death(muxq_source source, const char *consequence)
{
	int cancel = muxq_cancel_disable();

	fprintf(stderr,
		"muxq: thread %d ended with an unfinished event of source %#" PRIx64
		", which %s\n",
		gettid(), source, consequence);
	muxq_cancel_restore(cancel);
}

/* It may have passed the event on, so nothing can be done in its place. */
static void report_claims(struct muxq *q, uint64_t thread)
{
	for (uint32_t i = 0; i < load_relaxed(&q->nr_handles); i++) {
		const struct muxq_link *link =
			load_acquire(&q->handles[i].link);
		bool claimed = load_relaxed(&q->claims[i]) % CLAIM_STEP ==
			       thread;

		for (uint32_t j = 0; link && !claimed && j <= link->mask; j++)
			claimed = load_relaxed(&link->cells[j]) % CLAIM_STEP ==
				  thread;
		if (claimed)
			muxq_report_death(
				(load_relaxed(&q->words[i]) & WORD_GENERATION) |
					i,
				"waits until another thread finishes that");
	}
}

static void on_thread_exit(void *unused)
{
	struct muxq *q;

	flush_deferred();
	pthread_rwlock_rdlock(&queues_lock);
	LIST_FOREACH(q, &queues, open)
		if (!load_relaxed(&q->stopped))
			report_claims(q, muxq_self.claim % CLAIM_STEP);
	pthread_rwlock_unlock(&queues_lock);
	/* Another destructor may go on to use a queue. */
	muxq_self.queue = NULL;
}

static void before_fork(void)
{
	pthread_rwlock_rdlock(&queues_lock);
}

static void in_parent(void)
{
	pthread_rwlock_unlock(&queues_lock);
}

/* It has only this thread, and none of the queues. */
static void in_child(void)
{
	struct muxq *q;

	LIST_FOREACH(q, &queues, open)
		if (q->backend->let_go)
			q->backend->let_go(q);
	muxq_forks++;
	muxq_self.queue = NULL;
	pthread_rwlock_init(&queues_lock, NULL);
	LIST_INIT(&queues);
}

static void set_up(void)
{
	setup_error = pthread_key_create(&exit_key, on_thread_exit) ?:
			      pthread_atfork(before_fork, in_parent, in_child);
}

int muxq_threads_admit(struct muxq *q)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	if (setup_error)
		return -setup_error;
	pthread_rwlock_wrlock(&queues_lock);
	LIST_INSERT_HEAD(&queues, q, open);
	pthread_rwlock_unlock(&queues_lock);
	return 0;
}

void muxq_threads_dismiss(struct muxq *q)
{
	pthread_rwlock_wrlock(&queues_lock);
	LIST_REMOVE(q, open);
	pthread_rwlock_unlock(&queues_lock);
}

static void move_to(struct muxq *q)
{
	static uint32_t threads;

	/* From the clock, so as not to repeat a thread that had the same number. */
	if (!muxq_self.claim)
		muxq_self.claim = muxq_now() / 8 * CLAIM_STEP + CLAIM_MIN +
				  add_fetch(&threads, 1) % CLAIM_MIN;
	pthread_setspecific(exit_key, &muxq_self);
	if (muxq_self.deferred != q)
		flush_deferred();
}

void muxq_self_wait_on(struct muxq *q)
{
	move_to(q);
	muxq_self.queue = q;
	muxq_self.news = -1;
}

void muxq_self_defer_to(struct muxq *q, int (*flush)(struct muxq *q))
{
	move_to(q);
	muxq_self.deferred = q;
	muxq_self.flush = flush;
	if (muxq_self.queue != q)
		muxq_self.queue = NULL;
}
