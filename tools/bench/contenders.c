// SPDX-License-Identifier: MIT
/* muxq and its peers, each with its best known settings. */
#include <errno.h>
#include <liburing.h>
#include <muxq_engine.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "contenders.h"

#define URING_ENTRIES 4096

/* A signal is how a waiting worker is told to check mux->stopping. */
static int count_or_interrupted(int ret)
{
	if (ret >= 0)
		return ret;
	errno = -ret;
	must(errno == EINTR);
	return 0;
}

static void queue_create(struct mux *mux)
{
	struct muxq_opts opts = {
		.size = sizeof(opts),
		.backend = mux->contender->backend,
		.policy = mux->contender->policy,
		.patience_ns = mux->contender->patience_ns,
	};

	errno = -muxq_open(&mux->queue, &opts);
	must(!errno);
}

static void queue_open(struct mux *mux)
{
	queue_create(mux);
	for (int i = 0; !errno && i < mux->nr_jobs; i++)
		errno = -muxq_add(mux->queue, mux->jobs[i].fd, POLLIN,
				  (uintptr_t)&mux->jobs[i], NULL);
	must(!errno);
}

static void queue_close(struct mux *mux)
{
	muxq_close(mux->queue);
}

static int queue_serve(struct worker *worker)
{
	struct muxq *q = worker->mux->queue;
	struct muxq_event events[MAX_BATCH];
	int count =
		count_or_interrupted(muxq_wait(q, events, worker->batch, -1));

	for (int i = 0; i < count; i++) {
		struct job *job = (void *)(uintptr_t)events[i].token;

		job->handle(job);
		must(!muxq_release(q, events[i].source, 0));
	}
	return count;
}

static void epoll_set(int fd, int op, struct job *job, uint32_t flags)
{
	struct epoll_event event = { EPOLLIN | flags, { .ptr = job } };

	must(!epoll_ctl(fd, op, job->fd, &event));
}

static int epoll_serve(struct worker *worker, int fd, bool rearm)
{
	struct epoll_event events[MAX_BATCH];
	int count = epoll_wait(fd, events, worker->batch, -1);

	count = count_or_interrupted(count < 0 ? -errno : count);
	for (int i = 0; i < count; i++) {
		struct job *job = events[i].data.ptr;

		job->handle(job);
		if (rearm)
			epoll_set(fd, EPOLL_CTL_MOD, job, EPOLLONESHOT);
	}
	return count;
}

static void shared_open(struct mux *mux, uint32_t flags)
{
	mux->epoll_fd = epoll_create1(0);
	for (int i = 0; i < mux->nr_jobs; i++)
		epoll_set(mux->epoll_fd, EPOLL_CTL_ADD, &mux->jobs[i], flags);
}

static void oneshot_open(struct mux *mux)
{
	shared_open(mux, EPOLLONESHOT);
}

static void shared_close(struct mux *mux)
{
	close(mux->epoll_fd);
}

static int oneshot_serve(struct worker *worker)
{
	return epoll_serve(worker, worker->mux->epoll_fd, true);
}

static void sharded_attach(struct worker *worker)
{
	struct mux *mux = worker->mux;

	worker->epoll_fd = epoll_create1(0);
	for (int i = worker->number; i < mux->nr_jobs; i += mux->nr_workers)
		epoll_set(worker->epoll_fd, EPOLL_CTL_ADD, &mux->jobs[i],
			  EPOLLET);
}

static void sharded_detach(struct worker *worker)
{
	close(worker->epoll_fd);
}

static int sharded_serve(struct worker *worker)
{
	return epoll_serve(worker, worker->epoll_fd, false);
}

static void uring_arm(struct io_uring *ring, struct job *job)
{
	struct io_uring_sqe *sqe;

	while (!(sqe = io_uring_get_sqe(ring)))
		must(io_uring_submit(ring) > 0);
	io_uring_prep_poll_multishot(sqe, job->fd, POLLIN);
	io_uring_sqe_set_data(sqe, job);
}

static void uring_create(struct worker *worker)
{
	worker->ring = zalloc(1, sizeof(*worker->ring));
	errno = -io_uring_queue_init(URING_ENTRIES, worker->ring,
				     IORING_SETUP_SINGLE_ISSUER |
					     IORING_SETUP_DEFER_TASKRUN);
	must(!errno && io_uring_register_ring_fd(worker->ring) == 1);
}

static void uring_attach(struct worker *worker)
{
	struct mux *mux = worker->mux;

	uring_create(worker);
	for (int i = worker->number; i < mux->nr_jobs; i += mux->nr_workers)
		uring_arm(worker->ring, &mux->jobs[i]);
	must(io_uring_submit(worker->ring) >= 0);
}

static void uring_destroy(struct worker *worker)
{
	io_uring_queue_exit(worker->ring);
	free(worker->ring);
}

static int uring_serve(struct worker *worker)
{
	struct io_uring *ring = worker->ring;
	unsigned int head, count = 0;
	struct io_uring_cqe *cqe;

	if (!io_uring_cq_ready(ring))
		count_or_interrupted(io_uring_submit_and_wait(ring, 1));
	io_uring_for_each_cqe(ring, head, cqe) {
		struct job *job = io_uring_cqe_get_data(cqe);

		must(cqe->res > 0);
		if (!(cqe->flags & IORING_CQE_F_MORE))
			uring_arm(ring, job);
		job->handle(job);
		if (++count == worker->batch)
			break;
	}
	io_uring_cq_advance(ring, count);
	return count;
}

/*
 * One shared edge-triggered epoll needs no call to re-arm a source. A count of its
 * wake-ups gives each one owner: whoever raises that from 0.
 */
static void handle_all(struct job *job)
{
	int seen;

	do {
		seen = job->wakeups;
		job->handle(job);
	} while (atomic_fetch_sub(&job->wakeups, seen) != seen);
}

static void edge_open(struct mux *mux)
{
	shared_open(mux, EPOLLET);
}

static int edge_serve(struct worker *worker)
{
	struct epoll_event events[MAX_BATCH];
	int count =
		epoll_wait(worker->mux->epoll_fd, events, worker->batch, -1);

	count = count_or_interrupted(count < 0 ? -errno : count);
	for (int i = 0; i < count; i++) {
		struct job *job = events[i].data.ptr;

		if (!job->wakeups++)
			handle_all(job);
	}
	return count;
}

/* The start of the state of a contender in which one thread feeds the workers. */
struct feed {
	pthread_t thread;
	sem_t waiting;
};

static void feed_start(struct mux *mux, void *(*run)(void *mux))
{
	struct feed *feed = mux->state;

	sem_init(&feed->waiting, 0, 0);
	feed->thread = spawn(run, mux);
}

static void feed_close(struct mux *mux)
{
	struct feed *feed = mux->state;

	pthread_cancel(feed->thread);
	pthread_join(feed->thread, NULL);
	close(mux->epoll_fd);
	free(feed);
}

/* Returns false if a signal came first. */
static bool feed_wait(struct feed *feed)
{
	struct timespec never = { .tv_sec = INT32_MAX };

	return !sem_trywait(&feed->waiting) ||
	       !sem_clockwait(&feed->waiting, CLOCK_MONOTONIC, &never);
}

/* One thread waits, and feeds the workers through a queue that has room for every job. */
struct poller {
	struct feed feed;
	atomic_ulong head;
	unsigned long tail, size;
	struct job *line[];
};

static void *poll_all(void *arg)
{
	struct epoll_event events[MAX_BATCH];
	struct mux *mux = arg;
	struct poller *p = mux->state;

	for (;;) {
		int count = epoll_wait(mux->epoll_fd, events, MAX_BATCH, -1);

		for (int i = 0; i < count; i++) {
			struct job *job = events[i].data.ptr;

			if (job->wakeups++)
				continue;
			p->line[p->tail++ % p->size] = job;
			sem_post(&p->feed.waiting);
		}
	}
	return NULL;
}

static void poller_open(struct mux *mux)
{
	struct poller *p =
		zalloc(1, sizeof(*p) + mux->nr_jobs * sizeof(*p->line));

	mux->state = p;
	p->size = mux->nr_jobs;
	edge_open(mux);
	feed_start(mux, poll_all);
}

static int poller_serve(struct worker *worker)
{
	struct poller *p = worker->mux->state;
	unsigned long head = p->head;
	struct job *job;

	if (!feed_wait(&p->feed))
		return 0;
	do {
		job = p->line[head % p->size];
	} while (!atomic_compare_exchange_weak(&p->head, &head, head + 1));
	handle_all(job);
	return 1;
}

/* From here on, a worker is handed a request, and not the connection that has it. */
static void engine_open(struct mux *mux)
{
	struct muxq_engine_opts engine = {
		sizeof(engine),
		.threads = mux->contender->engine_threads,
	};
	struct muxq_attach_opts opts = {
		.size = sizeof(opts),
		.framing = MUXQ_FRAMING_FIXED,
		.length = REQUEST_SIZE,
		.sharing = MUXQ_ANY_ORDER,
	};

	queue_create(mux);
	errno = -muxq_engine_start(mux->queue, &engine);
	for (int i = 0; !errno && i < mux->nr_jobs; i++) {
		mux->jobs[i].any_order = true;
		errno = -muxq_attach(mux->queue, mux->jobs[i].fd, &opts, 0,
				     NULL);
	}
	must(!errno);
}

static int engine_serve(struct worker *worker)
{
	struct muxq *q = worker->mux->queue;
	struct muxq_event events[MAX_BATCH];
	int count =
		count_or_interrupted(muxq_wait(q, events, worker->batch, -1));

	for (struct muxq_event *event = events; event < events + count;
	     event++) {
		struct iovec reply = { event->data, event->length };

		must(event->events == MUXQ_MESSAGE);
		request_serve(event->data);
		must(!muxq_reply(q, event, &reply, 1, MUXQ_MORE, 0));
	}
	return count;
}

static void engine_flush(struct worker *worker)
{
	must(!muxq_flush(worker->mux->queue));
}

/*
 * Multishot receives into provided buffers, on registered files. A send cannot
 * wait, so it needs no completion, and its buffer is free once it is submitted.
 */
#define URING_BUFFERS 1024
#define URING_BUFFER_SIZE 1024

struct receiver {
	struct io_uring_buf_ring *provided;
	char buffers[URING_BUFFERS][URING_BUFFER_SIZE];
	int nr_returned;
};

static void provide(struct receiver *r, int id)
{
	io_uring_buf_ring_add(r->provided, r->buffers[id], URING_BUFFER_SIZE,
			      id, URING_BUFFERS - 1, r->nr_returned++);
}

static void receive_on(struct io_uring *ring, int file)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(ring);

	io_uring_prep_recv_multishot(sqe, file, NULL, 0, 0);
	sqe->flags = IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT;
	sqe->buf_group = 0;
	sqe->user_data = file;
}

static void receiver_submit(struct worker *worker, unsigned int wait_for)
{
	struct receiver *r = worker->state;

	/* The sends run first, before any receive can take their buffers. */
	io_uring_buf_ring_advance(r->provided, r->nr_returned);
	r->nr_returned = 0;
	count_or_interrupted(io_uring_submit_and_wait(worker->ring, wait_for));
}

static void receiver_attach(struct worker *worker)
{
	size_t size = URING_BUFFERS * sizeof(struct io_uring_buf);
	struct io_uring_buf_reg reg = { .ring_entries = URING_BUFFERS };
	struct receiver *r = zalloc(1, sizeof(*r));
	struct mux *mux = worker->mux;
	int *fds = zalloc(mux->nr_jobs, sizeof(*fds)), count = 0;

	uring_create(worker);
	worker->state = r;
	r->provided = memset(aligned_alloc(getpagesize(), size), 0, size);
	reg.ring_addr = (uintptr_t)r->provided;
	must(!io_uring_register_buf_ring(worker->ring, &reg, 0));
	for (int id = 0; id < URING_BUFFERS; id++)
		provide(r, id);

	for (int i = worker->number; i < mux->nr_jobs; i += mux->nr_workers)
		fds[count++] = mux->jobs[i].fd;
	must(!io_uring_register_files(worker->ring, fds, count));
	free(fds);
	while (count--)
		receive_on(worker->ring, count);
	receiver_submit(worker, 0);
}

static void receiver_detach(struct worker *worker)
{
	struct receiver *r = worker->state;

	must(!io_uring_unregister_buf_ring(worker->ring, 0));
	uring_destroy(worker);
	free(r->provided);
	free(r);
}

static int receiver_serve(struct worker *worker)
{
	struct io_uring *ring = worker->ring;
	struct receiver *r = worker->state;
	unsigned int head, seen = 0;
	struct io_uring_cqe *cqe;
	int count = 0;

	if (!io_uring_cq_ready(ring))
		receiver_submit(worker, 1);
	io_uring_for_each_cqe(ring, head, cqe) {
		struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
		int id = cqe->flags >> IORING_CQE_BUFFER_SHIFT;

		must(cqe->flags & IORING_CQE_F_BUFFER &&
		     cqe->res % REQUEST_SIZE == 0);
		for (int at = 0; at < cqe->res; at += REQUEST_SIZE, count++)
			request_serve(r->buffers[id] + at);
		io_uring_prep_send(sqe, cqe->user_data, r->buffers[id],
				   cqe->res, MSG_DONTWAIT);
		sqe->flags = IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS;
		provide(r, id);
		if (!(cqe->flags & IORING_CQE_F_MORE))
			receive_on(ring, cqe->user_data);
		seen++;
	}
	io_uring_cq_advance(ring, seen);
	return count;
}

static void receiver_flush(struct worker *worker)
{
	receiver_submit(worker, 0);
}

/* One thread reads requests, and feeds the workers through a queue. */
#define LINE_SIZE 8192

struct task {
	char request[REQUEST_SIZE];
	int fd;
};

struct feeder {
	struct feed feed;
	atomic_uint head;
	unsigned int tail;
	struct task tasks[LINE_SIZE];
};

static void feed_from(struct feeder *f, int fd)
{
	char requests[MAX_BATCH][REQUEST_SIZE];
	ssize_t size;

	do {
		size = recv(fd, requests, sizeof(requests), 0);
		must(size < 0 ? errno == EAGAIN : size % REQUEST_SIZE == 0);
		for (int i = 0; i < size / REQUEST_SIZE; i++) {
			struct task *task = &f->tasks[f->tail++ % LINE_SIZE];

			must(f->tail - f->head < LINE_SIZE / 2);
			memcpy(task->request, requests[i], REQUEST_SIZE);
			task->fd = fd;
			sem_post(&f->feed.waiting);
		}
	} while (size == sizeof(requests));
}

static void *read_all(void *arg)
{
	struct epoll_event events[MAX_BATCH];
	struct mux *mux = arg;

	for (;;) {
		int count = epoll_wait(mux->epoll_fd, events, MAX_BATCH, -1);

		for (int i = 0; i < count; i++)
			feed_from(mux->state, events[i].data.fd);
	}
	return NULL;
}

static void feeder_open(struct mux *mux)
{
	mux->state = zalloc(1, sizeof(struct feeder));
	mux->epoll_fd = epoll_create1(0);
	for (struct job *job = mux->jobs; job < mux->jobs + mux->nr_jobs;
	     job++) {
		struct epoll_event event = { EPOLLIN | EPOLLET,
					     { .fd = job->fd } };

		job->any_order = true;
		must(!epoll_ctl(mux->epoll_fd, EPOLL_CTL_ADD, job->fd, &event));
	}
	feed_start(mux, read_all);
}

/* TCP keeps a send this small in one piece, so it needs no lock. */
static int feeder_serve(struct worker *worker)
{
	struct feeder *f = worker->mux->state;
	struct task task;

	if (!feed_wait(&f->feed))
		return 0;
	task = f->tasks[f->head++ % LINE_SIZE];
	request_serve(task.request);
	must(send(task.fd, task.request, REQUEST_SIZE, 0) == REQUEST_SIZE);
	return 1;
}

#define QUEUE(which, how)                                                      \
	.shared = true, .backend = MUXQ_BACKEND_##which,                       \
	.policy = MUXQ_POLICY_##how, .open = queue_open, .close = queue_close, \
	.serve = queue_serve

#define MESSAGES(which)                                                        \
	.shared = true, .backend = MUXQ_BACKEND_##which,                       \
	.policy = MUXQ_POLICY_AUTO, .open = engine_open, .close = queue_close, \
	.serve = engine_serve, .flush = engine_flush

const struct contender contenders[NR_IDS] = {
	[MUXQ_AUTO] = { "muxq auto", QUEUE(KERNEL, AUTO) },
	[MUXQ_ALWAYS] = { "muxq always", QUEUE(KERNEL, ALWAYS) },
	[MUXQ_EPOLL] = { "epoll backend", QUEUE(EPOLL, AUTO) },
	[EPOLL_ONESHOT] = { "epoll ONESHOT", true, .open = oneshot_open,
			    .close = shared_close, .serve = oneshot_serve },
	[EPOLL_EDGE] = { "epoll edge", true, .open = edge_open,
			 .close = shared_close, .serve = edge_serve },
	[EPOLL_POLLER] = { "epoll and queue", true, .open = poller_open,
			   .close = feed_close, .serve = poller_serve },
	[EPOLL_SHARDED] = { "epoll per thread", .attach = sharded_attach,
			    .detach = sharded_detach, .serve = sharded_serve },
	[IO_URING] = { "io_uring", .attach = uring_attach,
		       .detach = uring_destroy, .serve = uring_serve },

	[ENGINE] = { "engine", MESSAGES(KERNEL) },
	[ENGINE_THREAD] = { "engine, a thread", MESSAGES(KERNEL),
			    .engine_threads = 1 },
	[ENGINE_EPOLL] = { "engine on epoll", MESSAGES(EPOLL) },
	[IO_URING_RECV] = { "io_uring recv", .attach = receiver_attach,
			    .detach = receiver_detach, .serve = receiver_serve,
			    .flush = receiver_flush },
	[USER_QUEUE] = { "reader and queue", true, .open = feeder_open,
			 .close = feed_close, .serve = feeder_serve },

	[MUXQ_PATIENT] = { "muxq, patient", QUEUE(KERNEL, AUTO),
			   .patience_ns = SECOND },
};
