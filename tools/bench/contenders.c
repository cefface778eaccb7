// SPDX-License-Identifier: MIT
/* muxq and its peers, each with its best known settings. */
#include <errno.h>
#include <liburing.h>
#include <muxq.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "bench.h"

#define URING_ENTRIES 4096

/* A signal is how a waiting worker is told to look at mux->stopping. */
int count_or_interrupted(int ret)
{
	if (ret >= 0)
		return ret;
	errno = -ret;
	must(errno == EINTR);
	return 0;
}

void queue_create(struct mux *mux)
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

static int queue_turn(struct worker *worker)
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

static int epoll_turn(struct worker *worker, int fd, bool rearm)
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

static void oneshot_open(struct mux *mux)
{
	mux->epoll_fd = epoll_create1(0);
	for (int i = 0; i < mux->nr_jobs; i++)
		epoll_set(mux->epoll_fd, EPOLL_CTL_ADD, &mux->jobs[i],
			  EPOLLONESHOT);
}

static void shared_close(struct mux *mux)
{
	close(mux->epoll_fd);
}

static int oneshot_turn(struct worker *worker)
{
	return epoll_turn(worker, worker->mux->epoll_fd, true);
}

static void sharded_attach(struct worker *worker)
{
	struct mux *mux = worker->mux;

	worker->epoll_fd = epoll_create1(0);
	for (int i = worker->number; i < mux->nr_jobs; i += mux->workers)
		epoll_set(worker->epoll_fd, EPOLL_CTL_ADD, &mux->jobs[i],
			  EPOLLET);
}

static void sharded_detach(struct worker *worker)
{
	close(worker->epoll_fd);
}

static int sharded_turn(struct worker *worker)
{
	return epoll_turn(worker, worker->epoll_fd, false);
}

static void uring_arm(struct io_uring *ring, struct job *job)
{
	struct io_uring_sqe *sqe;

	while (!(sqe = io_uring_get_sqe(ring)))
		must(io_uring_submit(ring) > 0);
	io_uring_prep_poll_multishot(sqe, job->fd, POLLIN);
	io_uring_sqe_set_data(sqe, job);
}

void uring_create(struct worker *worker)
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
	for (int i = worker->number; i < mux->nr_jobs; i += mux->workers)
		uring_arm(worker->ring, &mux->jobs[i]);
	must(io_uring_submit(worker->ring) >= 0);
}

void uring_destroy(struct worker *worker)
{
	io_uring_queue_exit(worker->ring);
	free(worker->ring);
}

static int uring_turn(struct worker *worker)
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

#define QUEUE(which, how)                                                      \
	.shared = true, .backend = MUXQ_BACKEND_##which,                       \
	.policy = MUXQ_POLICY_##how, .open = queue_open, .close = queue_close, \
	.turn = queue_turn

#define MESSAGES(which)                                                        \
	.shared = true, .backend = MUXQ_BACKEND_##which,                       \
	.policy = MUXQ_POLICY_AUTO, .open = engine_open, .close = queue_close, \
	.turn = engine_turn, .flush = engine_flush

const struct contender contenders[NR_IDS] = {
	[MUXQ_AUTO] = { "muxq auto", QUEUE(KERNEL, AUTO) },
	[MUXQ_ALWAYS] = { "muxq always", QUEUE(KERNEL, ALWAYS) },
	[MUXQ_EPOLL] = { "epoll backend", QUEUE(EPOLL, AUTO) },
	[EPOLL_ONESHOT] = { "epoll ONESHOT", true, .open = oneshot_open,
			    .close = shared_close, .turn = oneshot_turn },
	[EPOLL_EDGE] = { "epoll edge", true, .open = edge_open,
			 .close = shared_close, .turn = edge_turn },
	[EPOLL_POLLER] = { "epoll and queue", true, .open = poller_open,
			   .close = poller_close, .turn = poller_turn },
	[EPOLL_SHARDED] = { "epoll per thread", .attach = sharded_attach,
			    .detach = sharded_detach, .turn = sharded_turn },
	[IO_URING] = { "io_uring", .attach = uring_attach,
		       .detach = uring_destroy, .turn = uring_turn },

	[ENGINE] = { "engine", MESSAGES(KERNEL) },
	[ENGINE_THREAD] = { "engine, a thread", MESSAGES(KERNEL),
			    .engine_threads = 1 },
	[ENGINE_EPOLL] = { "engine on epoll", MESSAGES(EPOLL) },
	[IO_URING_RECV] = { "io_uring recv", .attach = receiver_attach,
			    .detach = receiver_detach, .turn = receiver_turn,
			    .flush = receiver_flush },
	[USER_QUEUE] = { "reader and queue", true, .open = feeder_open,
			 .close = feeder_close, .turn = feeder_turn },

	[MUXQ_PATIENT] = { "muxq, patient", QUEUE(KERNEL, AUTO),
			   .patience_ns = SECOND },
};
