// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend.h"
#include "lanes.h"
#include "logic/system.h"
#include "team.h"

struct muxq_team {
	struct muxq_backend_ops ops; /* the module's, with another wait */
	int fd;
	bool in_group;
	bool scheduled; /* it is in a group or a gang */
	bool cosched;
	struct worker *workers;
};

/* Other threads change it only in muxq_close(), which no wait may overlap. */
struct worker {
	struct muxq_team *team;
	struct worker *next, **link;
	const struct muxq_worker_page *page;
	pid_t tid;
	cpu_set_t own[MUXQ_MAX_CPUS / CPU_SETSIZE];
};

static __thread struct worker self;
/* Protects each team's list, and so keeps its workers' threads from ending. */
static pthread_mutex_t workers_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static int setup_error;

/* Gives a thread its own settings back. Any thread of its process may call this. */
static void dismiss(struct worker *worker)
{
	if (!worker->team)
		return;
	if (worker->tid == gettid())
		ioctl(worker->team->fd, MUXQ_IOC_WORKER_LEAVE, 0);
	munmap((void *)worker->page, sizeof(*worker->page));
	if (worker->team->in_group)
		sched_setaffinity(worker->tid, sizeof(worker->own),
				  worker->own);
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

/*
 * The kernel tells only the part of a thread's affinity that its cpuset has and is
 * online. If that is all there is, the thread should also get what comes later.
 */
static int read_own_cpus(struct worker *worker)
{
	cpu_set_t all[MUXQ_MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(worker->own), worker->own))
		return -errno;
	memset(all, 0xff, sizeof(all));
	if (sched_setaffinity(0, sizeof(all), all))
		return 0;
	if (!sched_getaffinity(0, sizeof(all), all) &&
	    CPU_EQUAL_S(sizeof(all), all, worker->own))
		memset(worker->own, 0xff, sizeof(worker->own));
	else
		sched_setaffinity(0, sizeof(worker->own), worker->own);
	return 0;
}

/* The caller starts with no core. */
static MUXQ_OUT_OF_LINE int join(struct muxq_team *team)
{
	const struct muxq_worker_page *page;
	int err, tries = 1000;

	muxq_leave();
	err = -pthread_setspecific(exit_key, &self);
	if (err)
		return err;
	while ((page = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED,
			    team->fd, 0)) == MAP_FAILED) {
		if (errno != EAGAIN || !tries--)
			return -errno;
		sched_yield();
	}
	if (page->flags & MUXQ_WORKER_IN_JOB)
		memset(self.own, 0xff, sizeof(self.own));
	else if (team->in_group)
		err = read_own_cpus(&self);
	if (err) {
		munmap((void *)page, sizeof(*page));
		return err;
	}
	self.tid = gettid();
	self.page = page;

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

/* Returns false if the CPU is closed to this thread. */
static bool pin(unsigned int cpu)
{
	cpu_set_t one[MUXQ_MAX_CPUS / CPU_SETSIZE] = {};

	CPU_SET_S(cpu, sizeof(one), one);
	/* Where a seccomp filter forbids the call, the thread runs unpinned. */
	return !sched_setaffinity(0, sizeof(one), one) || errno != EINVAL;
}

/* MUXQ_IOC_WORKER_WAIT, and then goes to the core that it gives. */
static int wait_for_core(struct worker *worker, const struct muxq_sleep *args)
{
	const struct muxq_worker_page *page = worker->page;
	int err;

	do {
		__u32 flags;

		err = ioctl(worker->team->fd, MUXQ_IOC_WORKER_WAIT, args) ?
			      -errno :
			      0;
		flags = load_relaxed(&page->flags);
		if (flags & MUXQ_WORKER_PIN ? pin(page->cpu) :
					      !(flags & MUXQ_WORKER_UNPIN))
			break;
		sched_setaffinity(0, sizeof(worker->own), worker->own);
		ioctl(worker->team->fd, MUXQ_IOC_WORKER_UNPINNED, 0);
	} while (!err);
	return err;
}

/* Whether it must wait before it takes more work. */
static bool must_yield(const struct worker *worker)
{
	return load_relaxed(&worker->page->flags) & MUXQ_WORKER_YIELD;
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
	if (!q->team->scheduled)
		return muxq_kernel_backend.wait(q, events, max, timeout);
	if (!must_yield(worker))
		count = muxq_claim_shared(q, events, max);

	while (!count && !err) {
		args.deadline_ns = muxq_deadline(timeout);
		err = wait_for_core(worker, &args);
		if (err == -ESHUTDOWN)
			return err;
		/* The kernel counts on this claim, if it has given a core. */
		if (!err || !must_yield(worker))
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
	struct muxq_team_setup setup = { .flags = cosched ? MUXQ_TEAM_COSCHED :
							    0 };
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
	if (strlen(opts->group) >= MUXQ_NAME_SIZE ||
	    strlen(opts->gang) >= MUXQ_NAME_SIZE)
		return -ENAMETOOLONG;
	memcpy(setup.group, opts->group, strlen(opts->group));
	memcpy(setup.gang, opts->gang, strlen(opts->gang));
	if (*opts->gang)
		setup.flags |= muxq_clock_report(&(struct timex){});

	pthread_once(&once, set_up);
	team = setup_error ? NULL : malloc(sizeof(*team));
	if (!team)
		return -ENOMEM;
	fd = muxq_call(q, MUXQ_IOC_TEAM, &setup);
	if (fd < 0) {
		free(team);
		return fd;
	}

	*team = (struct muxq_team){
		.ops = muxq_kernel_backend,
		.fd = fd,
		.in_group = *opts->group,
		.scheduled = *opts->group || *opts->gang,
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
