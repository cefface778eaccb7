// SPDX-License-Identifier: MIT
#include "../cluster/mix.h"
#include "phold.h"

struct model model = {
	.processes = 256,
	.remote = 10,
	.work = 1000,
	.seed = 1,
};

/*
 * Nearly exponential: minus the logarithm of a uniform number, by straight lines
 * between the powers of two. That has a mean of 1.5. A delay is never 0, so an
 * event always comes after its cause.
 */
static int64_t delay(uint64_t random)
{
	int zeros = __builtin_clzll(random | 1);
	int64_t fraction = (random << zeros << 1) / (UINT64_MAX / TICKS + 1);

	return 1 + ((zeros + 1) * TICKS - fraction) * 2 / 3;
}

struct event phold_first(uint32_t job)
{
	uint64_t random = mix(model.seed, job);

	return (struct event){
		.time = delay(random),
		.payload = random,
		.job = job,
		.process = job % model.processes,
	};
}

static uint32_t destination(uint32_t from, uint64_t random)
{
	if (model.processes == 1 || random % 100 >= model.remote)
		return from;
	return (from + 1 + random / 100 % (model.processes - 1)) %
	       model.processes;
}

/* The state holds the whole past, so one event out of order changes all after. */
struct event phold_execute(const struct event *event, uint64_t *state)
{
	uint64_t i, digest = mix(*state, event->payload);

	for (i = 0; i < model.work; i++)
		digest = mix(digest, i);
	*state = digest;
	return (struct event){
		.time = event->time + delay(mix(digest, 0)),
		.payload = mix(digest, 1),
		.job = event->job,
		.process = destination(event->process, mix(digest, 2)),
	};
}

void phold_commit(struct outcome *record, const struct event *event)
{
	record->events++;
	record->digest = mix(record->digest, event->time);
	record->digest = mix(record->digest, event->payload);
	record->digest = mix(record->digest, event->job);
	record->digest = mix(record->digest, event->process);
}

void phold_total(struct outcome *total, const struct outcome *record)
{
	total->events += record->events;
	total->digest += record->digest;
}
