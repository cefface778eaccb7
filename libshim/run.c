// SPDX-License-Identifier: MIT
/* muxq_run(): the loop that most servers would write. */
#include <sched.h>
#include <unistd.h>

#include "engine/instruct.h"
#include "thread.h"

#define MAX_WORKERS 4096

struct run {
	struct muxq *q;
	struct muxq_run_opts opts;
	pthread_mutex_t lock; /* protects the rest */
	pthread_cond_t ended;
	uint32_t threads; /* that were started, and have not ended */
	pthread_t last; /* to have ended, if @unjoined */
	bool unjoined;
	int err; /* the first failure */
};

struct worker {
	struct run *run;
	bool caller; /* of muxq_run(), whose stack has the run */
	bool handling;
	struct muxq_event event;
};

static void note_error(struct run *run, int err)
{
	pthread_mutex_lock(&run->lock);
	run->err = run->err ?: err;
	pthread_mutex_unlock(&run->lock);
}

static void fail(struct run *run, int err)
{
	note_error(run, err);
	muxq_stop(run->q);
}

/* Ends an event after its handler, which finishes those of the engine itself. */
static int conclude(struct run *run, const struct muxq_event *event,
		    unsigned int flags)
{
	int ret = 0;

	if (event->events == MUXQ_CLOSED)
		ret = MUXQ_GONE;
	else if (event->source && !(event->events & MUXQ_ENGINE_EVENTS))
		ret = muxq_finish(run->q, event, flags);
	if (ret == MUXQ_GONE && run->opts.gone)
		run->opts.gone(event->token, run->opts.arg);
	/* It may also finish any other. */
	return ret == -EALREADY ? 0 : ret;
}

static void *work(void *run);

static void start_thread(struct run *run)
{
	pthread_t thread;
	int err;

	pthread_mutex_lock(&run->lock);
	err = pthread_create(&thread, NULL, work, run);
	run->threads += !err;
	pthread_mutex_unlock(&run->lock);
	if (err)
		fail(run, -err);
}

/* Each thread joins the one that left before it, and the caller leaves last. */
static void leave(const struct worker *worker)
{
	struct run *run = worker->run;
	pthread_t last;
	bool unjoined;

	muxq_cancel_disable();
	muxq_leave();
	pthread_mutex_lock(&run->lock);
	if (!worker->caller && !--run->threads)
		pthread_cond_signal(&run->ended);
	while (worker->caller && run->threads)
		pthread_cond_wait(&run->ended, &run->lock);
	last = run->last;
	unjoined = run->unjoined;
	run->last = pthread_self();
	run->unjoined = true;
	pthread_mutex_unlock(&run->lock);
	if (unjoined)
		pthread_join(last, NULL);
}

static bool is_unfinished(struct muxq *q, const struct muxq_event *event)
{
	if (event->events & MUXQ_ENGINE_EVENTS)
		return muxq_engine_is_unfinished(q, event);
	return event->claim &&
	       load_relaxed(&q->claims[muxq_index(event->source)]) ==
		       event->claim;
}

/* Nobody knows what state its connection is in, so that ends. The others go on. */
static void on_death(void *arg)
{
	struct worker *worker = arg;
	const struct muxq_event *event = &worker->event;
	struct run *run = worker->run;

	muxq_cancel_disable();
	note_error(run, -EOWNERDEAD);
	if (worker->handling && is_unfinished(run->q, event)) {
		muxq_report_death(event->source, "has been removed");
		muxq_remove(run->q, event->source);
		if (event->events & MUXQ_ENGINE_EVENTS)
			muxq_finish(run->q, event, 0);
	}
	if (worker->handling)
		conclude(run, event, 0);
	muxq_leave();
	start_thread(run);
	leave(worker);
}

/* One event at a time, so that none waits behind a slow handler. */
static void take_events(struct worker *worker)
{
	struct run *run = worker->run;
	unsigned int flags;
	int ret;

	do {
		ret = muxq_wait(run->q, &worker->event, 1, -1);
		if (ret <= 0)
			continue;
		worker->handling = true;
		flags = run->opts.handle(run->q, &worker->event, run->opts.arg);
		worker->handling = false;
		ret = conclude(run, &worker->event, flags);
	} while (ret >= 0 || ret == -EINTR);

	if (ret != -ESHUTDOWN)
		fail(run, ret);
}

static MUXQ_OUT_OF_LINE void serve(struct worker *worker)
{
	pthread_cleanup_push(on_death, worker);
	take_events(worker);
	pthread_cleanup_pop(false);
	leave(worker);
}

static void *work(void *run)
{
	serve(&(struct worker){ .run = run });
	return NULL;
}

int muxq_run(struct muxq *q, const struct muxq_run_opts *pool)
{
	struct run run = {
		.q = q,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ended = PTHREAD_COND_INITIALIZER,
	};
	cpu_set_t cpus[MAX_WORKERS / CPU_SETSIZE];
	uint32_t workers;
	int err, cancel;

	err = muxq_check(q) ?:
			      muxq_copy_opts(&run.opts, sizeof(run.opts), pool);
	if (err)
		return err;
	workers = run.opts.workers;
	if (!workers && !sched_getaffinity(0, sizeof(cpus), cpus))
		workers = CPU_COUNT_S(sizeof(cpus), cpus);
	workers = workers ?: MAX_WORKERS;
	if (!run.opts.handle || workers > MAX_WORKERS || run.opts.reserved)
		return -EINVAL;

	muxq_leave();
	cancel = muxq_cancel_disable();
	while (--workers && !load_relaxed(&q->stopped))
		start_thread(&run);
	serve(&(struct worker){ .run = &run, .caller = true });
	muxq_cancel_restore(cancel);
	return run.err;
}
