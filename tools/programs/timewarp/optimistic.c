// SPDX-License-Identifier: MIT
/*
 * What ranks tell each other: events, and global virtual time (GVT), before which
 * nothing can be rolled back any more.
 *
 * The leader announces GVT, and that opens a round. Each rank contributes its
 * floor once, and the engine keeps the least. All mail passes through the leader,
 * so when the round is complete, whatever is still to happen stems from
 *
 *  - what a rank had when it contributed,
 *  - what the leader has now, or
 *  - what the leader has sent, or passed on, since it opened the round.
 *
 * The least of these is the next GVT. Nobody stops for it. A rank contributes
 * only once it is a good way past GVT, which paces the rounds with no timer.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "../cluster/mix.h"
#include "process.h"

#define ROUNDS_PER_WINDOW 4
#define NARROWEST_WINDOW (TICKS / 16)
#define EVENTS_PER_SAMPLE 256

enum {
	MAIL_EVENT,
	MAIL_ANTI,
	MAIL_GVT,
	MAIL_OUTCOME
};

static int64_t gvt, window, widest_window;
static int64_t least_sent;
static uint64_t rounds;
static bool owes_floor;

static struct outcome outcome;
static bool reported[MAX_RANKS];
static int reports;

static void export(const struct event *event, bool anti)
{
	struct wire_out body = {};

	wire_put(&body, event->time, 8);
	wire_put(&body, event->payload, 8);
	wire_put(&body, event->job, 4);
	wire_put(&body, event->process, 4);
	cluster_send(cluster.rank == LEADER ? rank_of(event->process) : LEADER,
		     anti ? MAIL_ANTI : MAIL_EVENT, &body);
	least_sent = MIN(least_sent, event->time);
}

static bool take_event(int from, bool anti, struct wire_in *body)
{
	struct event event;

	event.time = wire_get(body, 8);
	event.payload = wire_get(body, 8);
	event.job = wire_get(body, 4);
	event.process = wire_get(body, 4);
	if (!wire_done(body) || event.time < gvt || event.time >= model.end ||
	    event.job >= model.jobs || event.process >= model.processes)
		return false;
	if (from == LEADER ? rank_of(event.process) != cluster.rank :
			     rank_of(event.process) == from)
		return false;
	processes_deliver(&event, anti);
	return true;
}

static void count_report(void)
{
	if (++reports == cluster.size)
		cluster_finish();
}

static void report(void)
{
	struct wire_out body = {};

	processes_total(&outcome);
	if (cluster.rank == LEADER) {
		count_report();
		return;
	}
	wire_put(&body, outcome.events, 8);
	wire_put(&body, outcome.digest, 8);
	cluster_send(LEADER, MAIL_OUTCOME, &body);
}

static bool take_outcome(int from, struct wire_in *body)
{
	struct outcome theirs;

	theirs.events = wire_get(body, 8);
	theirs.digest = wire_get(body, 8);
	if (!wire_done(body) || gvt != NEVER || reported[from])
		return false;
	reported[from] = true;
	phold_total(&outcome, &theirs);
	count_report();
	return true;
}

static bool can_follow(int64_t time)
{
	return time >= gvt && (time < model.end || time == NEVER);
}

static void advance(int64_t time)
{
	gvt = time;
	rounds++;
	processes_collect(gvt);
	if (gvt == NEVER)
		report();
}

static bool take_gvt(struct wire_in *body)
{
	int64_t time = wire_get(body, 8);

	if (!wire_done(body) || gvt == NEVER || owes_floor ||
	    !can_follow(time) || time > processes_floor())
		return false;
	owes_floor = time != NEVER;
	advance(time);
	return true;
}

static void announce(int64_t time)
{
	struct wire_out body = {};
	int rank;

	if (!can_follow(time))
		errx(1, "rank 0: a rank gave an impossible time");
	cluster_open_round();
	least_sent = NEVER;
	wire_put(&body, time, 8);
	for (rank = 1; rank < cluster.size; rank++)
		cluster_send(rank, MAIL_GVT, &body);
	advance(time);
}

static void keep_time(void)
{
	int64_t floor = processes_floor();

	if (floor < gvt + window / ROUNDS_PER_WINDOW)
		return;
	if (owes_floor) {
		owes_floor = false;
		cluster_contribute(floor);
	} else if (cluster.rank == LEADER && cluster_round_complete()) {
		floor = MIN(floor, least_sent);
		announce(MIN(floor, cluster_least()));
	}
}

/* Otherwise the ranks that are ahead bury the last one in doomed messages. */
static void fit_window(void)
{
	uint64_t executed, undone;
	static struct counts before;

	executed = counts.executed - before.executed;
	undone = counts.undone - before.undone;
	if (executed < EVENTS_PER_SAMPLE)
		return;
	if (undone > executed / 2)
		window = MAX(window / 4, NARROWEST_WINDOW);
	else if (undone < executed / 8)
		window = MIN(window + window / 4, widest_window);
	before = counts;
}

static bool step(void)
{
	fit_window();
	if (cluster.rank == LEADER && !rounds)
		announce(0);
	if (gvt != NEVER)
		keep_time();
	/* The window bounds both memory and the harm that a rollback can do. */
	return gvt != NEVER && processes_step(gvt + window);
}

static bool receive(int from, unsigned int type, struct wire_in *body)
{
	switch (type) {
	case MAIL_EVENT:
	case MAIL_ANTI:
		return take_event(from, type == MAIL_ANTI, body);
	case MAIL_GVT:
		return from == LEADER && take_gvt(body);
	case MAIL_OUTCOME:
		return from != LEADER && take_outcome(from, body);
	default:
		return false;
	}
}

static uint64_t model_digest(void)
{
	uint64_t digest = mix(mix('W', model.processes), model.jobs);

	digest = mix(mix(digest, model.remote), model.work);
	return mix(mix(digest, model.seed), model.end);
}

void run_optimistic(struct outcome *total, int64_t ahead)
{
	struct cluster_program program = {
		.job = model_digest(),
		.step = step,
		.receive = receive,
	};
	double seconds;

	window = ahead;
	widest_window = ahead;
	processes_begin(export);
	seconds = cluster_run(&program);
	*total = outcome;
	if (cluster.stats)
		fprintf(stderr,
			"rank %d seconds %.3f executed %" PRIu64
			" undone %" PRIu64 " antis %" PRIu64 " rounds %" PRIu64
			" kept %" PRIu64 "\n",
			cluster.rank, seconds, counts.executed, counts.undone,
			counts.antis, rounds, counts.most_history);
}
