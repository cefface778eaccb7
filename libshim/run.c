// SPDX-License-Identifier: MIT
/* muxq_run(): the loop that most servers would write. */
#include <muxq_engine.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

#define MAX_WORKERS 4096

struct run {
	struct muxq *q;
	struct muxq_run_opts pool;
	int err; /* the first failure */
};

static void fail(struct run *run, int err)
{
	int none = 0;

	compare_swap(&run->err, &none, err);
	muxq_stop(run->q);
}

static int dispatch(struct run *run, const struct muxq_event *event)
{
	const struct muxq_run_opts *pool = &run->pool;
	unsigned int flags = pool->handle(run->q, event, pool->arg);
	int ret;

	if (!event->source)
		return 0;
	/* The handler finishes an engine's events, now or later. */
	if (event->events & MUXQ_ENGINE_EVENTS)
		ret = event->events & MUXQ_CLOSED ? MUXQ_GONE : 0;
	else
		ret = muxq_release(run->q, event->source, flags);
	if (ret == MUXQ_GONE && pool->gone)
		pool->gone(event->token, pool->arg);
	return ret;
}

/* One event at a time, so that none waits behind a slow handler. */
static void *work(void *arg)
{
	struct run *run = arg;
	struct muxq_event event;
	int ret;

	do {
		ret = muxq_wait(run->q, &event, 1, -1);
		if (ret > 0)
			ret = dispatch(run, &event);
	} while (ret >= 0 || ret == -EINTR);

	if (ret != -ESHUTDOWN)
		fail(run, ret);
	return NULL;
}

static uint32_t usable_cpus(void)
{
	cpu_set_t cpus[MAX_WORKERS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(cpus), cpus))
		return MAX_WORKERS;
	return CPU_COUNT_S(sizeof(cpus), cpus);
}

int muxq_run(struct muxq *q, const struct muxq_run_opts *pool)
{
	struct run run = { .q = q };
	uint32_t workers, started;
	pthread_t *threads;
	int err, cancel;

	err = muxq_check(q) ?:
			      muxq_copy_opts(&run.pool, sizeof(run.pool), pool);
	if (err)
		return err;
	workers = run.pool.workers ?: usable_cpus();
	if (!run.pool.handle || workers > MAX_WORKERS || run.pool.reserved)
		return -EINVAL;
	threads = calloc(workers, sizeof(*threads));
	if (!threads)
		return -ENOMEM;

	muxq_leave();
	cancel = muxq_cancel_disable();
	for (started = 0; started < workers - 1; started++) {
		err = pthread_create(&threads[started], NULL, work, &run);
		if (err) {
			fail(&run, -err);
			break;
		}
	}
	work(&run);
	while (started)
		pthread_join(threads[--started], NULL);
	muxq_cancel_restore(cancel);

	free(threads);
	return run.err;
}
