// SPDX-License-Identifier: MIT
/* cosched: a lock-step job on two machines of one CPU, each with two CPU hogs. */
#include <errno.h>
#include <math.h>
#include <muxq_sched_abi.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"
#include "link.h"
#include "rounds.h"
#include "services.h"

#define ROUNDS 9
#define STEPS 800
#define WORK_NS 400000
#define HOGS 2
/* A peer is fair if it leaves the hogs no less than muxq does, but for this. */
#define SHARE_NOISE 0.03

enum {
	COSCHED,
	SPINNING,
	BLOCKING
};

/* The hogs' cgroup has the weight of two tasks. With a weight, the job has its own. */
static const struct way {
	const char *name;
	bool short_slice;
	int nice;
	const char *weight;
} ways[] = {
	[COSCHED] = { .name = "muxq" },
	[SPINNING] = { .name = "spinning" },
	[BLOCKING] = { .name = "blocking" },
	{ .name = "short slice", .short_slice = true },
	{ .name = "nice -1", .nice = -1 },
	{ .name = "nice -3", .nice = -3 },
	{ .name = "nice -1, short slice", .nice = -1, .short_slice = true },
	{ .name = "nice -3, short slice", .nice = -3, .short_slice = true },
	{ .name = "cpu.weight 150", .weight = "150" },
	{ .name = "the same, short slice",
	  .weight = "150",
	  .short_slice = true },
};

#define NR_WAYS ARRAY_SIZE(ways)

enum {
	STEP_MS,
	HOG_SHARE
};

static struct rounds rounds[NR_WAYS];

static void hog(void *unused)
{
	for (;;)
		;
}

static int64_t hogged_ns(const pid_t *hogs)
{
	int64_t ns = 0;

	for (int i = 0; i < HOGS; i++)
		ns += process_ns(hogs[i]);
	return ns;
}

/* Each way of waiting gets the peer's byte with the same call. */
static void await_peer(int fd, size_t how, struct muxq *q)
{
	int flags = how >= BLOCKING ? 0 : MSG_DONTWAIT;
	struct muxq_event event;
	char byte;

	while (recv(fd, &byte, 1, flags) != 1) {
		must(errno == EAGAIN);
		if (!q)
			continue;
		must(muxq_wait(q, &event, 1, -1) == 1);
		must(!muxq_release(q, event.source, 0));
	}
}

static struct muxq *open_coscheduled(int fd)
{
	struct muxq_opts opts = {
		.size = sizeof(opts),
		.backend = MUXQ_BACKEND_KERNEL,
		.flags = MUXQ_COSCHED,
	};
	struct muxq *q;

	must(!muxq_open(&q, &opts) && !muxq_add(q, fd, POLLIN, 0, NULL));
	return q;
}

static void adopt(const struct way *way)
{
	/* struct sched_attr, whose header clashes with libc's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice, priority;
		uint64_t runtime, deadline, period;
	} attr = {
		.size = sizeof(attr),
		.nice = way->nice,
		.runtime = way->short_slice ? MUXQ_COSCHED_SLICE_NS : 0,
	};

	must(!syscall(SYS_sched_setattr, 0, &attr, 0));
	if (way->weight)
		cgroup_write("job", "cpu.weight", way->weight);
	cgroup_write(way->weight ? "job" : "hogs", "cgroup.procs", "0");
}

static void run(int fd, size_t how, const pid_t *hogs, double *figures)
{
	int64_t elapsed, hogged;
	struct muxq *q;

	adopt(&ways[how]);
	q = how == COSCHED ? open_coscheduled(fd) : NULL;
	link_swap(fd, 0);

	elapsed = now_ns();
	hogged = hogged_ns(hogs);
	for (int step = 0; step < STEPS; step++) {
		work(WORK_NS);
		must(send(fd, "", 1, 0) == 1);
		await_peer(fd, how, q);
	}
	hogged = hogged_ns(hogs) - hogged;
	elapsed = now_ns() - elapsed;

	muxq_close(q);
	figures[STEP_MS] = (double)elapsed / STEPS / MS;
	figures[HOG_SHARE] = (double)hogged * (HOGS + 1) / HOGS / elapsed;
	figures[HOG_SHARE] =
		fmin(figures[HOG_SHARE], link_swap(fd, figures[HOG_SHARE]));
}

static double step_against(size_t peer)
{
	return median_ratio(&rounds[COSCHED], &rounds[peer], STEP_MS);
}

static void report(void)
{
	double share = median(&rounds[COSCHED], HOG_SHARE), to_best = 0;

	table(COLUMNS("ms a step", "hogs' share of fair"),
	      "A lock-step job beside two hogs");
	for (size_t how = 0; how < NR_WAYS; how++) {
		median_row(ways[how].name, &rounds[how]);
		if (how != COSCHED && median(&rounds[how], HOG_SHARE) >=
					      fmin(share, 1) - SHARE_NOISE)
			to_best = fmax(to_best, step_against(how));
	}
	result("step_vs_uncoordinated",
	       fmax(step_against(SPINNING), step_against(BLOCKING)));
	result("hog_share_of_fair", share);
	result("step_vs_best_fair_peer", to_best);
}

void bench_cosched(void)
{
	int fd = link_open(0);
	pid_t hogs[HOGS];

	must(usable_cpus() == 1);
	work_calibrate();
	cgroup_make("job");
	cgroup_make("hogs");
	cgroup_write("hogs", "cpu.weight", "200");
	cgroup_write("hogs", "cgroup.procs", "0");
	for (int i = 0; i < HOGS; i++)
		hogs[i] = start_process(hog, NULL, NULL);

	for (int round = 0; round < ROUNDS; round++) {
		if (link_leads())
			progress("round %d of %d", round + 1, ROUNDS);
		for (size_t how = 0; how < NR_WAYS; how++)
			run(fd, how, hogs, next_round(&rounds[how]));
	}

	for (int i = 0; i < HOGS; i++)
		stop_process(hogs[i]);
	cgroup_write(NULL, "cgroup.procs", "0");
	cgroup_remove("job");
	cgroup_remove("hogs");
	if (link_leads())
		report();
}
