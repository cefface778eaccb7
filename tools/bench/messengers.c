// SPDX-License-Identifier: MIT
/* Contenders that hand a worker a request, and not the connection that has it. */
#include <errno.h>
#include <liburing.h>
#include <muxq_engine.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "bench.h"

void engine_open(struct mux *mux)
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

int engine_turn(struct worker *worker)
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

void engine_flush(struct worker *worker)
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

void receiver_attach(struct worker *worker)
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

	for (int i = worker->number; i < mux->nr_jobs; i += mux->workers)
		fds[count++] = mux->jobs[i].fd;
	must(!io_uring_register_files(worker->ring, fds, count));
	free(fds);
	while (count--)
		receive_on(worker->ring, count);
	receiver_submit(worker, 0);
}

void receiver_detach(struct worker *worker)
{
	struct receiver *r = worker->state;

	must(!io_uring_unregister_buf_ring(worker->ring, 0));
	uring_destroy(worker);
	free(r->provided);
	free(r);
}

int receiver_turn(struct worker *worker)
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

void receiver_flush(struct worker *worker)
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
	pthread_t thread;
	sem_t waiting;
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
			sem_post(&f->waiting);
		}
	} while (size == sizeof(requests));
}

static void *feed(void *arg)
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

void feeder_open(struct mux *mux)
{
	struct feeder *f = zalloc(1, sizeof(*f));

	mux->state = f;
	mux->epoll_fd = epoll_create1(0);
	for (struct job *job = mux->jobs; job < mux->jobs + mux->nr_jobs;
	     job++) {
		struct epoll_event event = { EPOLLIN | EPOLLET,
					     { .fd = job->fd } };

		job->any_order = true;
		must(!epoll_ctl(mux->epoll_fd, EPOLL_CTL_ADD, job->fd, &event));
	}
	sem_init(&f->waiting, 0, 0);
	f->thread = spawn(feed, mux);
}

void feeder_close(struct mux *mux)
{
	struct feeder *f = mux->state;

	pthread_cancel(f->thread);
	pthread_join(f->thread, NULL);
	close(mux->epoll_fd);
	free(f);
}

/* TCP keeps a send this small in one piece, so it needs no lock. */
int feeder_turn(struct worker *worker)
{
	struct feeder *f = worker->mux->state;
	struct timespec never = { .tv_sec = INT32_MAX };
	struct task task;

	if (sem_trywait(&f->waiting) &&
	    sem_clockwait(&f->waiting, CLOCK_MONOTONIC, &never))
		return 0;
	task = f->tasks[f->head++ % LINE_SIZE];
	request_serve(task.request);
	must(send(task.fd, task.request, REQUEST_SIZE, 0) == REQUEST_SIZE);
	return 1;
}
