// SPDX-License-Identifier: MIT
/*
 * Work comes in short rounds, and a round ends only when all of it is handled.
 * Most workers sleep with no timeout and no source is rung again meanwhile, so
 * a lost wake-up stops the round rather than being covered by the next one.
 */
#include <sched.h>
#include <stdlib.h>

#include "helpers.h"
#include "stress.h"

#define SLOTS 48
#define PRODUCERS 3
#define WORKERS 8
#define STEPS_PER_ROUND 24
#define MAX_BATCH 5

/* A channel of bytes that outlives the sources that watch it in turn. */
struct slot {
	int fds[2];
	atomic_uint_least64_t source;
	atomic_int owners;
	atomic_long generation;
};

/* One source's token. It is never freed, so that a late claim is caught. */
struct token {
	struct slot *slot;
	long generation;
};

static struct {
	struct muxq *q;
	struct slot slots[SLOTS];
	pthread_barrier_t round;
	int rounds;
	unsigned int seed;
	atomic_int threads;
	atomic_long sent, received, events;
} s;

static unsigned int thread_seed(void)
{
	return s.seed * 1000 + s.threads++;
}

static uint32_t random_mask(unsigned int *seed)
{
	/* POLLPRI keeps the kernel from taking a wake-up at its word. */
	return POLLIN | (rand_r(seed) % 4 ? 0 : MUXQ_LEVEL) |
	       (rand_r(seed) % 3 ? 0 : POLLPRI);
}

/* By whoever was told to free the last token. */
static void watch(struct slot *slot, unsigned int *seed)
{
	struct token *token = malloc(sizeof(*token));

	must(token && slot->owners == 0);
	*token = (struct token){ slot, ++slot->generation };
	must(!muxq_add(s.q, slot->fds[0], random_mask(seed), (uintptr_t)token,
		       (muxq_source *)&slot->source));
}

static void handle(const struct muxq_event *event, unsigned int *seed)
{
	struct token *token = (void *)event->token;
	size_t want = 1 + rand_r(seed) % 3;
	char bytes[3];
	ssize_t got;
	int ret;

	s.events++;
	if (!event->source) {
		s.received += event->value;
		return;
	}
	must(token->slot->owners++ == 0);
	must(token->generation == token->slot->generation);
	got = read(token->slot->fds[0], bytes, want);
	if (rand_r(seed) % 8 == 0)
		sched_yield();
	if (got > 0)
		s.received += got;
	must(--token->slot->owners == 0);

	ret = muxq_release(s.q, event->source, got == want ? MUXQ_AGAIN : 0);
	must(ret == 0 || ret == MUXQ_GONE);
	if (ret == MUXQ_GONE)
		watch(token->slot, seed);
}

static void *work(void *arg)
{
	static const int64_t timeouts[] = { 0, 100000, -1, -1, -1, -1 };
	struct muxq_event events[MAX_BATCH];
	unsigned int seed = thread_seed();
	int count;

	while ((count = muxq_wait(s.q, events, 1 + rand_r(&seed) % MAX_BATCH,
				  timeouts[rand_r(&seed) % 6])) >= 0)
		while (count)
			handle(&events[--count], &seed);
	must(count == -ESHUTDOWN);
	return NULL;
}

static void step(unsigned int *seed)
{
	struct slot *slot = &s.slots[rand_r(seed) % SLOTS];
	int ret, size = 1 + rand_r(seed) % 4;

	switch (rand_r(seed) % 12) {
	case 0:
		ret = muxq_remove(s.q, slot->source);
		must(ret == 0 || ret == MUXQ_BUSY || ret == -ENOENT);
		if (!ret)
			watch(slot, seed);
		break;
	case 1:
		ret = muxq_modify(s.q, slot->source, random_mask(seed));
		must(ret == 0 || ret == -ENOENT);
		break;
	case 2:
		s.sent += size;
		must(muxq_post(s.q, 0, size) == 0);
		break;
	default:
		s.sent += size;
		must(write(slot->fds[1], "data", size) == size);
	}
}

static void *produce(void *arg)
{
	unsigned int seed = thread_seed();

	for (int round = 0; round < s.rounds; round++) {
		pthread_barrier_wait(&s.round);
		for (int i = rand_r(&seed) % STEPS_PER_ROUND; i >= 0; i--)
			step(&seed);
		pthread_barrier_wait(&s.round);
	}
	return NULL;
}

long stress(struct muxq *q, int rounds, void (*meanwhile)(int round))
{
	pthread_t threads[PRODUCERS + WORKERS];
	unsigned int seed;

	s.q = q;
	s.rounds = rounds;
	s.seed = test_seed();
	seed = thread_seed();
	pthread_barrier_init(&s.round, NULL, PRODUCERS + 1);
	for (int i = 0; i < SLOTS; i++) {
		int *fds = s.slots[i].fds;

		if (i % 3)
			(i % 3 == 1 ? tcp_pair : unix_pair)(fds);
		else
			must(pipe2(fds, O_NONBLOCK) == 0);
		watch(&s.slots[i], &seed);
	}
	for (int i = 0; i < PRODUCERS + WORKERS; i++)
		threads[i] = spawn(i < PRODUCERS ? produce : work, NULL);

	for (int round = 0; round < rounds; round++) {
		pthread_barrier_wait(&s.round);
		if (meanwhile)
			meanwhile(round);
		pthread_barrier_wait(&s.round);
		eventually(s.received == s.sent);
	}

	muxq_stop(q);
	for (int i = 0; i < PRODUCERS + WORKERS; i++)
		pthread_join(threads[i], NULL);
	must(s.received == s.sent);
	muxq_close(q);
	return s.events;
}
