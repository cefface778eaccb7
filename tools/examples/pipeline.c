// SPDX-License-Identifier: MIT
/*
 * muxq-pipeline: three stages, each a queue that posts to the next, in one group.
 *
 * Every stage has a worker for each CPU, and nothing here says which should run.
 * One stage at a time is made slow, and the cores go to it.
 */
#include <err.h>
#include <muxq.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STAGES 3
#define ITEMS 256
#define FAST_NS 100000
#define SLOW_NS 4000000

struct stage {
	struct muxq *queue;
	pthread_t thread;
	atomic_long backlog, busy_ns;
};

static struct stage stages[STAGES];
static atomic_int slow_stage;

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

static long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void pass_to(int number)
{
	stages[number].backlog++;
	check(muxq_post(stages[number].queue, number, 0), "muxq_post");
}

/* The last stage feeds the first, as a client with a window of requests would. */
static unsigned int work(struct muxq *q, const struct muxq_event *event,
			 void *arg)
{
	int number = event->token;
	long cost = number == slow_stage ? SLOW_NS : FAST_NS;
	long start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	stages[number].backlog--;
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start < cost)
		;
	stages[number].busy_ns += cost;
	pass_to((number + 1) % STAGES);
	return 0;
}

static void *run_stage(void *queue)
{
	struct muxq_run_opts opts = { .size = sizeof(opts), .handle = work };

	check(muxq_run(queue, &opts), "muxq_run");
	return NULL;
}

/* The backlog gets half of the time to move, and the other half is measured. */
static void show_phase(int slow, long ms)
{
	long start;

	slow_stage = slow;
	usleep(ms * 500);
	start = clock_ns(CLOCK_MONOTONIC);
	for (int i = 0; i < STAGES; i++)
		stages[i].busy_ns = 0;
	usleep(ms * 500);

	printf("%10d", slow + 1);
	for (int i = 0; i < STAGES; i++)
		printf("  %9ld  %7.2f", stages[i].backlog,
		       (double)stages[i].busy_ns /
			       (clock_ns(CLOCK_MONOTONIC) - start));
	putchar('\n');
	fflush(stdout);
}

int main(int argc, char **argv)
{
	struct muxq_opts opts = { .size = sizeof(opts), .group = argv[1] };
	char *rest = "";
	long ms = argc == 3 ? strtol(argv[2], &rest, 10) : 2000;

	if (argc < 2 || argc > 3 || argv[1][0] == '-') {
		fputs("Usage: muxq-pipeline GROUP [MILLISECONDS-A-PHASE]\n",
		      stderr);
		return 2;
	}
	if (*rest || ms < 1 || ms > 600000)
		errx(2, "MILLISECONDS-A-PHASE takes a number from 1 to 600000");

	for (int i = 0; i < STAGES; i++)
		check(muxq_open(&stages[i].queue, &opts),
		      "cannot join the group");
	if (muxq_backend(stages[0].queue) != MUXQ_BACKEND_KERNEL)
		warnx("without the module, the stages share the CPUs as any threads do");
	for (int i = 0; i < STAGES; i++)
		check(-pthread_create(&stages[i].thread, NULL, run_stage,
				      stages[i].queue),
		      "pthread_create");
	for (int i = 0; i < ITEMS; i++)
		pass_to(0);

	printf("slow stage");
	for (int i = 1; i <= STAGES; i++)
		printf("  backlog %d  cores %d", i, i);
	putchar('\n');
	for (int i = 0; i < STAGES; i++)
		show_phase(i, ms);

	for (int i = 0; i < STAGES; i++)
		muxq_stop(stages[i].queue);
	for (int i = 0; i < STAGES; i++)
		pthread_join(stages[i].thread, NULL);
	for (int i = 0; i < STAGES; i++)
		muxq_close(stages[i].queue);
	return 0;
}
