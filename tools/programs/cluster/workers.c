// SPDX-License-Identifier: MIT
/* Workers alternate between the program's steps and the queue's events. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../args.h"
#include "internal.h"

#define SECOND_NS 1000000000
#define FOREVER (-1)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int sleepers, wakeups_posted;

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

/* The leader goes last, so that no rank sees a link end before its goodbye. */
static void rank_has_left(struct link *link)
{
	int rank;

	link->state = LINK_CLOSING;
	for (rank = 1; rank < cluster.size; rank++)
		if (self.links[rank][LINK_MAIL]->state == LINK_UP)
			return;
	self.phase = OVER;
}

static void ended(struct link *link, int error)
{
	if (link->state == LINK_NEW)
		join_failed(link, error);
	else if (link->state == LINK_UP && self.phase == LEAVING)
		rank_has_left(link);
	else if (link->state == LINK_UP)
		errx(1, "rank %d: lost rank %d: %s", cluster.rank, link->rank,
		     error ? strerror(-error) : "it closed the connection");
}

static bool understand(struct link *link, unsigned int type,
		       struct wire_in *body)
{
	if (link->state == LINK_NEW || type == FRAME_START)
		return join_receive(link, type, body);
	if (type == FRAME_BEAT)
		return wire_done(body);
	if (type == FRAME_VALUE || type == FRAME_MARK)
		return values_receive(link, type, body);
	if (self.phase != RUNNING || link->kind != LINK_MAIL)
		return false;
	if (type == FRAME_BYE && link->rank == LEADER) {
		self.phase = OVER;
		return wire_done(body);
	}
	return type < FRAME_HELLO &&
	       self.program->receive(link->rank, type, body);
}

static void received(struct link *link, const struct muxq_event *event)
{
	struct wire_in frame = { .bytes = event->data, .left = event->length };
	unsigned int type;

	wire_get(&frame, LENGTH_WIDTH);
	type = wire_get(&frame, HEADER_SIZE - LENGTH_WIDTH);
	link->silence = 0;
	if (link->state == LINK_CLOSING || self.phase == LEAVING)
		return;
	if (!understand(link, type, &frame))
		errx(1, "rank %d: bad message of type %u from rank %d",
		     cluster.rank, type, link->rank);
}

static void link_event(const struct muxq_event *event)
{
	struct link *link = (struct link *)(uintptr_t)event->token;

	switch (event->events) {
	case MUXQ_CLOSED:
		close(link->fd);
		link->state = LINK_FREE;
		return;
	case MUXQ_MESSAGE:
		received(link, event);
		break;
	case MUXQ_END:
		ended(link, event->error);
		break;
	}
	must(muxq_finish(self.q, event, MUXQ_MORE), "finish an event");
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

static double run_workers(void)
{
	pthread_t threads[MAX_THREADS];
	double start = seconds_now();
	int i;

	for (i = 1; i < cluster.threads; i++)
		must(-pthread_create(&threads[i], NULL, work, NULL),
		     "start a thread");
	work(NULL);
	for (i = 1; i < cluster.threads; i++)
		pthread_join(threads[i], NULL);
	return seconds_now() - start;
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
