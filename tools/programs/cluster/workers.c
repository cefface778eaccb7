// SPDX-License-Identifier: MIT
/* Workers take turns at the program's steps and at the queue's events. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "internal.h"

#define SECOND_NS 1000000000
#define FOREVER (-1)

struct rank self;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int sleepers, wakeups_posted;

void must(int ret, const char *what)
{
	if (ret < 0)
		errx(1, "rank %d: cannot %s: %s", cluster.rank, what,
		     strerror(-ret));
}

void *must_alloc(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size);

	must(memory ? 0 : -ENOMEM, "go on");
	return memory;
}

void cluster_lock(void)
{
	pthread_mutex_lock(&lock);
}

void cluster_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void cluster_wake(void)
{
	if (sleepers <= wakeups_posted)
		return;
	wakeups_posted++;
	must(muxq_post(self.q, 0, 0), "wake a worker");
}

void cluster_finish(void)
{
	int rank;

	for (rank = 1; rank < cluster.size; rank++)
		cluster_send(rank, FRAME_BYE, NULL);
	self.phase = cluster.size > 1 ? LEAVING : OVER;
}

static void source_event(const struct muxq_event *event)
{
	if (event->token == TOKEN_LISTENER) {
		join_accept();
	} else if (event->token == TOKEN_REDIAL) {
		join_dial();
	} else {
		if (self.phase == JOINING)
			join_tick();
		links_tick();
	}
	must(muxq_release(self.q, event->source, 0), "release a source");
}

static void dispatch(const struct muxq_event *event)
{
	if (event->events == MUXQ_POSTED)
		wakeups_posted--;
	else if (event->events == MUXQ_REFUSED)
		must(event->error, "instruct the engine");
	else if (event->events & MUXQ_ENGINE_EVENTS)
		link_event(event);
	else
		source_event(event);
}

/* Returns whether there was an event. */
static bool serve_one(int64_t timeout_ns)
{
	struct muxq_event event;
	int ret;

	sleepers += !!timeout_ns;
	cluster_unlock();
	ret = muxq_wait(self.q, &event, 1, timeout_ns);
	cluster_lock();
	sleepers -= !!timeout_ns;

	if (self.phase == OVER || !ret || ret == -EINTR)
		return false;
	must(ret, "wait");
	dispatch(&event);
	return self.phase != OVER;
}

static void *work(void *unused)
{
	cluster_lock();
	while (self.phase != OVER) {
		bool busy = self.phase == RUNNING && self.program->step();

		/* Alone, the queue has nothing for a worker that is awake. */
		if (self.phase == OVER || (busy && cluster.size == 1))
			continue;
		if (serve_one(busy ? 0 : FOREVER))
			while (serve_one(0))
				;
	}
	cluster_unlock();
	muxq_stop(self.q);
	return NULL;
}

static void meet(void)
{
	struct muxq_engine_opts engine = {
		.size = sizeof(engine),
		.threads = cluster.engine_threads,
		/* Ranks trust one another, and each link has its max_unsent. */
		.max_waiting = UINT64_MAX,
	};

	if (cluster.rdma && muxq_backend(self.q) != MUXQ_BACKEND_KERNEL)
		errx(1, "--transport rdma needs the muxq module");
	must(muxq_engine_start(self.q, &engine), "start the engine");
	must(muxq_timer_add(self.q, SECOND_NS, SECOND_NS, TOKEN_SECOND, NULL),
	     "add a timer");
	values_begin();
	join_begin();
	cluster_lock();
	while (self.phase == JOINING)
		serve_one(FOREVER);
	cluster_unlock();
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static double run_workers(void)
{
	pthread_t threads[MAX_THREADS];
	double start = now();
	int i;

	for (i = 1; i < cluster.threads; i++)
		must(-pthread_create(&threads[i], NULL, work, NULL),
		     "start a thread");
	work(NULL);
	for (i = 1; i < cluster.threads; i++)
		pthread_join(threads[i], NULL);
	return now() - start;
}

double cluster_run(const struct cluster_program *program)
{
	double seconds;

	self.program = program;
	must(muxq_open(&self.q, NULL), "open a queue");
	if (cluster.size > 1) {
		meet();
	} else {
		values_begin();
		self.phase = RUNNING;
	}
	seconds = run_workers();
	muxq_close(self.q);
	links_free();
	return seconds;
}
