// SPDX-License-Identifier: MIT
/* What one echo costs, client and all, on one CPU. */
#include <sched.h>

#include "meter.h"

#define CONNECTIONS 32

const struct echo_case echo_cases[NR_CASES] = {
	[ONE_READY] = { ECHOES, .ready = 1, .batch = MAX_BATCH },
	[MANY_READY] = { ECHOES, .ready = 32, .batch = MAX_BATCH },
	[ONE_A_CALL] = { ECHOES, .ready = 32, .batch = 1 },
	[SLEEPING] = { ECHOES, .ready = 1, .batch = MAX_BATCH,
		       .sleeping = true },
};

struct run {
	enum contender_id id;
	const struct echo_case *c;
	struct job *jobs;
	struct worker worker;
	double each;
	struct echo_cost cost;
};

static void exchange(struct run *run, int requests)
{
	const struct mux *mux = run->worker.mux;
	int ready = run->c->ready;

	for (int done = 0; done < requests; done += ready) {
		struct job *jobs = run->jobs + done % CONNECTIONS;

		for (int i = 0; i < ready; i++)
			request_send(&jobs[i], 0, 0);
		for (int i = 0; !mux && i < ready; i++)
			jobs[i].handle(&jobs[i]);
		for (int i = 0; mux && !run->c->sleeping && i < ready;)
			i += mux->contender->serve(&run->worker);
		if (mux && mux->contender->flush)
			mux->contender->flush(&run->worker);
		for (int i = 0; i < ready; i++)
			reply_receive(&jobs[i]);
	}
}

static void *measure(void *arg)
{
	struct sched_param no_priority = {};
	struct run *run = arg;
	int64_t start;

	/* So the worker runs at once, and sleeps again before the next request. */
	if (run->c->sleeping && run->worker.mux)
		must(!sched_setscheduler(0, SCHED_IDLE, &no_priority));
	settle();
	exchange(run, run->c->requests / 8);
	start = now_ns();
	exchange(run, run->c->requests);
	run->each = (double)(now_ns() - start) / run->c->requests;
	return NULL;
}

/* Connections differ by up to 200 instructions, so each set has its own floor. */
static void *run_pinned(void *arg)
{
	struct run *run = arg;
	struct mux *mux;

	pin_to(0);
	run->jobs = jobs_open(CONNECTIONS, run->c->idle, NULL);
	measure(run);
	run->cost.floor = run->each;

	mux = mux_open(run->id, run->jobs, CONNECTIONS + run->c->idle, 1);
	run->worker = (struct worker){ mux, .batch = run->c->batch };
	if (run->c->sleeping) {
		workers_start(mux, run->c->batch, true);
		pthread_join(spawn(measure, run), NULL);
		workers_stop(mux);
	} else {
		worker_attach(&run->worker);
		measure(run);
		worker_detach(&run->worker);
	}
	run->cost.added = run->each - run->cost.floor;

	mux_shares(mux, run->cost.shares);
	mux_close(mux);
	return NULL;
}

struct echo_cost echo_cost(enum contender_id id, const struct echo_case *c)
{
	struct run run = { .id = id, .c = c };

	pthread_join(spawn(run_pinned, &run), NULL);
	return run.cost;
}
