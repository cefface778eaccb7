// SPDX-License-Identifier: MIT
/* cosched: a lock-step job on two machines of one CPU, each with two CPU hogs. */
#include <errno.h>
#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

#include "services.h"

#define ROUNDS 9
#define STEPS 1500
#define WORK_NS 400000
#define HOGS 2

enum waiting {
	COSCHED,
	SPINNING,
	BLOCKING,
	UNPRIVILEGED,
	REALTIME,
	NR_WAITINGS,
};

enum {
	STEP_MS,
	HOG_SHARE,
	NR_COSCHED_FIGURES
};

static void *hog(void *arg)
{
	for (;;)
		;
	return NULL;
}

/* Each way of waiting gets the peer's byte with the same call. */
static void await_peer(int fd, enum waiting how, struct muxq *q)
{
	int flags = how == BLOCKING || how == REALTIME ? 0 : MSG_DONTWAIT;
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

static struct muxq *open_coscheduled(int fd, bool privileged)
{
	struct muxq_opts opts = {
		.size = sizeof(opts),
		.backend = MUXQ_BACKEND_KERNEL,
		.flags = MUXQ_COSCHED,
	};
	struct muxq *q;

	must(!muxq_open(&q, &opts) && !muxq_add(q, fd, POLLIN, 0, NULL));
	must(privileged || !seteuid(65534));
	return q;
}

static void run(int fd, enum waiting how, const pthread_t *hogs,
		double figures[NR_COSCHED_FIGURES])
{
	struct muxq *q = NULL;
	int64_t elapsed, hogged = 0;

	if (how == COSCHED || how == UNPRIVILEGED)
		q = open_coscheduled(fd, how == COSCHED);
	set_realtime(how == REALTIME);
	link_swap(fd, 0);

	elapsed = now_ns();
	for (int i = 0; i < HOGS; i++)
		hogged -= cpu_time_ns(hogs[i]);
	for (int step = 0; step < STEPS; step++) {
		work(WORK_NS);
		must(send(fd, "", 1, 0) == 1);
		await_peer(fd, how, q);
	}
	for (int i = 0; i < HOGS; i++)
		hogged += cpu_time_ns(hogs[i]);
	elapsed = now_ns() - elapsed;

	muxq_close(q);
	must(!seteuid(getuid()));
	figures[STEP_MS] = (double)elapsed / STEPS / MS;
	figures[HOG_SHARE] = (double)hogged * (HOGS + 1) / HOGS / elapsed;
	figures[HOG_SHARE] =
		fmin(figures[HOG_SHARE], link_swap(fd, figures[HOG_SHARE]));
}

static double median_of(double samples[ROUNDS][NR_COSCHED_FIGURES], int figure)
{
	double values[ROUNDS];

	for (int round = 0; round < ROUNDS; round++)
		values[round] = samples[round][figure];
	return quantile(values, ROUNDS, 0.5);
}

void bench_cosched(void)
{
	static const char *const columns[] = { "ms a step",
					       "hogs' share of fair", NULL };
	static const char *const names[] = { "muxq", "spinning", "blocking",
					     "muxq, no rlimit", "SCHED_FIFO" };
	double samples[NR_WAITINGS][ROUNDS][NR_COSCHED_FIGURES];
	double to_spinning[ROUNDS], to_blocking[ROUNDS];
	int fd = link_open(0);
	pthread_t hogs[HOGS];

	must(usable_cpus() == 1);
	work_calibrate();
	for (int i = 0; i < HOGS; i++)
		hogs[i] = spawn(hog, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		if (link_leads())
			progress("round %d of %d", round + 1, ROUNDS);
		for (int how = 0; how < NR_WAITINGS; how++)
			run(fd, how, hogs, samples[how][round]);
		to_spinning[round] = samples[COSCHED][round][STEP_MS] /
				     samples[SPINNING][round][STEP_MS];
		to_blocking[round] = samples[COSCHED][round][STEP_MS] /
				     samples[BLOCKING][round][STEP_MS];
	}
	if (!link_leads())
		return;

	table("A lock-step job beside two hogs", columns);
	for (int how = 0; how < NR_WAITINGS; how++)
		row(names[how],
		    (double[]){ median_of(samples[how], STEP_MS),
				median_of(samples[how], HOG_SHARE) });
	result("step_vs_uncoordinated",
	       fmax(quantile(to_spinning, ROUNDS, 0.5),
		    quantile(to_blocking, ROUNDS, 0.5)));
	result("hog_share_of_fair", median_of(samples[COSCHED], HOG_SHARE));
}
