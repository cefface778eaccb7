// SPDX-License-Identifier: MIT
/*
 * ring: the library's own claim and release, between real threads. It needs no
 * module: the ring is filled from here, and then the threads race to empty it.
 */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "../../libshim/kernel/rings.h"
#include "bench.h"
#include "jobs.h"

#define ENTRIES MUXQ_RING_ENTRIES_MAX
#define FILLS 200
#define BOUNCES 1000000

static _Alignas(128) struct muxq_ends shared;
static _Alignas(128) struct muxq_entry entries[ENTRIES];
static _Alignas(128) uint64_t words[ENTRIES], claims[ENTRIES];
static const struct muxq_ring ring = { &shared, entries, ENTRIES - 1, 0 };
static struct muxq queue = { .words = words,
			     .claims = claims,
			     .nr_words = ENTRIES };
/* The library keeps its own to itself. */
__thread struct muxq_self muxq_self;

static struct racer {
	_Alignas(128) pthread_t thread;
	uint64_t token_sum;
} racers[CPU_SETSIZE];

static struct {
	int threads;
	unsigned int batch;
	double ns[FILLS];
} race;

static _Alignas(128) atomic_int arrived;

/* Sources become ready in no order, so neighbouring words seldom go together. */
static void fill(void)
{
	for (uint32_t i = 0; i < ENTRIES; i++) {
		uint32_t index = i * 40503 % ENTRIES;
		uint64_t live = 1ULL << MUXQ_GENERATION_SHIFT | MUXQ_WORD_LIVE;

		must(!words[index] || words[index] == live);
		words[index] = live | MUXQ_WORD_QUEUED | POLLIN;
		entries[i].source = (live & WORD_GENERATION) | index;
		entries[i].token = index;
	}
	store_release(&shared.tail, shared.tail + ENTRIES);
}

static void meet(int *meetings)
{
	int target = ++*meetings * race.threads;

	for (arrived++; arrived < target;)
		;
}

static void *empty_ring(void *arg)
{
	struct muxq_event events[MAX_BATCH];
	struct racer *racer = arg;
	unsigned int count;
	int meetings = 0;

	pin_to(racer - racers);
	racer->token_sum = 0;
	for (int n = 0; n < FILLS; n++) {
		int64_t start;

		if (racer == racers)
			fill();
		meet(&meetings);
		start = now_ns();
		while ((count = muxq_claim_many(&queue, &ring, events,
						race.batch))) {
			while (count--) {
				racer->token_sum += events[count].token;
				must(!muxq_release(&queue, events[count].source,
						   0));
			}
		}
		meet(&meetings);
		if (racer == racers)
			race.ns[n] = (double)(now_ns() - start) / ENTRIES;
	}
	return NULL;
}

static void run_racers(void *(*run)(void *arg), int threads)
{
	race.threads = threads;
	arrived = 0;
	for (int i = 0; i < threads; i++)
		racers[i].thread = spawn(run, &racers[i]);
	for (int i = 0; i < threads; i++)
		pthread_join(racers[i].thread, NULL);
}

static double ns_per_event(int threads, unsigned int batch)
{
	uint64_t sum = 0;

	race.batch = batch;
	run_racers(empty_ring, threads);
	for (int i = 0; i < threads; i++)
		sum += racers[i].token_sum;
	must(sum == (uint64_t)FILLS * ENTRIES * (ENTRIES - 1) / 2);
	return quantile(race.ns, FILLS, 0.5);
}

/* Two threads strictly alternate in writing one cache line. */
static void *bounce(void *arg)
{
	int self = (struct racer *)arg - racers;

	pin_to(self * (usable_cpus() - 1));
	for (int n = self; n < BOUNCES; n += 2) {
		while (arrived != n)
			;
		atomic_store_explicit(&arrived, n + 1, memory_order_release);
	}
	return NULL;
}

void bench_ring(void)
{
	double ns[3] = {};
	char name[32];
	int64_t start;

	table(COLUMNS("1 a call", "8 a call", "32 a call"),
	      "Nanoseconds between events, for all threads together");
	for (int threads = 1; threads <= usable_cpus(); threads *= 2) {
		ns[0] = ns_per_event(threads, 1);
		ns[1] = ns_per_event(threads, 8);
		ns[2] = ns_per_event(threads, 32);
		sprintf(name, "threads: %d", threads);
		row(name, ns);
	}
	result("contended_claim_ns", ns[0]);

	if (usable_cpus() > 1) {
		start = now_ns();
		run_racers(bounce, 2);
		result("line_transfer_ns",
		       (double)(now_ns() - start) / BOUNCES);
	}
}
