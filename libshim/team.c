// SPDX-License-Identifier: MIT
/*
 * Scheduled queues. A thread joins the queue's team at its first wait that may
 * block. It leaves when it ends, forks, or waits on another such queue, and when
 * the queue is stopped or closed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lanes.h"
#include "member.h"

struct muxq_team {
	struct muxq_backend_ops ops; /* the module's, with another wait */
	int fd;
	bool in_group;
	bool takes_turns; /* it is in a group or a gang */
	bool cosched;
	struct worker *workers;
};

/* Other threads change it only in muxq_close(), which no wait may overlap. */
struct worker {
	struct muxq_team *team;
	struct worker *next, **link;
	struct muxq_member member;
};

static __thread struct worker self;
/* Protects each team's list, and so keeps its workers' threads from ending. */
static pthread_mutex_t workers_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static int setup_error;

static void dismiss(struct worker *worker)
{
	if (!worker->team)
		return;
	muxq_member_leave(&worker->member);
	*worker->link = worker->next;
	if (worker->next)
		worker->next->link = worker->link;
	/* Pairs with muxq_leave(), after which the thread may end. */
	store_release(&worker->team, NULL);
}

void muxq_leave(void)
{
	int saved_errno = errno;

	if (!load_acquire(&self.team))
		return;
	pthread_mutex_lock(&workers_lock);
	dismiss(&self);
	pthread_mutex_unlock(&workers_lock);
	errno = saved_errno;
}

static void on_thread_exit(void *unused)
{
	muxq_leave();
}

/* A child would inherit the worker's CPU, and perhaps an idle priority. */
static void before_fork(void)
{
	muxq_leave();
	pthread_mutex_lock(&workers_lock);
}

static void after_fork(void)
{
	pthread_mutex_unlock(&workers_lock);
}

static void set_up(void)
{
	setup_error =
		pthread_key_create(&exit_key, on_thread_exit) ?:
			pthread_atfork(before_fork, after_fork, after_fork);
}

static MUXQ_OUT_OF_LINE int join(struct muxq_team *team)
{
	int err;

	muxq_leave();
	err = -pthread_setspecific(exit_key, &self) ?:
		      muxq_member_join(&self.member, team->fd, team->in_group);
	if (err)
		return err;

	pthread_mutex_lock(&workers_lock);
	self.team = team;
	self.link = &team->workers;
	self.next = team->workers;
	if (self.next)
		self.next->link = &self.next;
	team->workers = &self;
	pthread_mutex_unlock(&workers_lock);
	return 0;
}

/* It does not spin: that would keep a core from a group that has work for it. */
static int team_wait(struct muxq *q, struct muxq_event *events,
		     unsigned int max, struct muxq_timeout *timeout)
{
	struct muxq_sleep args = { .max = max };
	struct worker *worker = &self;
	unsigned int count = 0;
	int err = 0;

	if (!timeout->ns)
		return muxq_kernel_backend.wait(q, events, max, timeout);
	if (unlikely(load_relaxed(&worker->team) != q->team))
		err = join(q->team);
	if (err)
		return err;
	if (!q->team->takes_turns)
		return muxq_kernel_backend.wait(q, events, max, timeout);
	if (!muxq_member_yields(&worker->member))
		count = muxq_claim_shared(q, events, max);

	while (!count && !err) {
		args.deadline_ns = muxq_deadline(timeout);
		err = muxq_member_wait(&worker->member, &args);
		if (err == -ESHUTDOWN)
			return err;
		/* The kernel counts on this claim, if it has given a core. */
		if (!err || !muxq_member_yields(&worker->member))
			count = muxq_claim_shared(q, events, max);
	}

	timeout->interrupted = err == -EINTR;
	if (count)
		return count;
	return err == -ETIME ? 0 : err;
}

static void team_let_go(struct muxq *q)
{
	close(q->team->fd);
	q->team->fd = -1;
}

/* An engine's thread needs no core, but must not keep coscheduled workers waiting. */
void muxq_team_assist(struct muxq *q)
{
	if (q->team && q->team->cosched)
		join(q->team);
}

/* Called with cancellation disabled. */
int muxq_team_attach(struct muxq *q, const struct muxq_opts *opts)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool cosched = FLAG_BITS(opts->flags & MUXQ_COSCHED);
	struct muxq_team *team;
	int fd;

	if (q->backend != &muxq_kernel_backend) {
		/* Without the module there is no scheduling, and the service runs all the same. */
		if (*opts->group || *opts->gang)
			fprintf(stderr,
				"muxq: a queue on the epoll backend runs outside its %s; 'muxqctl doctor' says why the module is not used\n",
				*opts->group ? "group" : "gang");
		return 0;
	}
	if (!*opts->group && !*opts->gang && !cosched)
		return 0;
	pthread_once(&once, set_up);
	team = setup_error ? NULL : malloc(sizeof(*team));
	if (!team)
		return -ENOMEM;
	fd = muxq_team_open(
		q->fd, opts->group, opts->gang,
		(cosched ? MUXQ_TEAM_COSCHED : 0) |
			(*opts->gang ? muxq_clock_report(&(struct timex){}) :
				       0));
	if (fd < 0) {
		free(team);
		return fd;
	}

	*team = (struct muxq_team){
		.ops = muxq_kernel_backend,
		.fd = fd,
		.in_group = *opts->group,
		.takes_turns = *opts->group || *opts->gang,
		.cosched = cosched,
	};
	team->ops.wait = team_wait;
	team->ops.let_go = team_let_go;
	q->backend = &team->ops;
	q->team = team;
	return 0;
}

void muxq_team_detach(struct muxq *q)
{
	struct muxq_team *team = q->team;

	/* A forked child has none of the workers. */
	if (!muxq_check(q)) {
		pthread_mutex_lock(&workers_lock);
		while (team->workers)
			dismiss(team->workers);
		pthread_mutex_unlock(&workers_lock);
	}
	q->backend = &muxq_kernel_backend;
	close(team->fd);
	free(team);
}
