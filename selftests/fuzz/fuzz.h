/* SPDX-License-Identifier: MIT */
/*
 * A coverage-guided fuzzer of the modules. A program is a list of steps, which a
 * child with no privilege takes on several threads. Each step makes what it lacks,
 * and is valid unless its bytes say otherwise, so that most get past the checks.
 */
#ifndef SELFTEST_FUZZ_H
#define SELFTEST_FUZZ_H

#include <muxq_engine_abi.h>
#include <stddef.h>

#include "raw.h"
#include "service.h"

#define STEPS_MAX 64
/* Threads that take steps. One more is traced: the first that is donated. */
#define LANES 3
#define TRACES (LANES + 1)
#define QUEUES 2
#define FILES 6
#define REGION_SIZE (64 << 10)
/* Only the neighbour sends this. */
#define SECRET "Not for other users."
/* How a child ends that has read it. */
#define EXIT_SECRET 77

struct step {
	uint8_t action, lane;
	uint8_t spoil[4]; /* whether, where and how to spoil its argument */
	uint8_t bytes[26];
};

struct program {
	uint32_t count;
	struct step steps[STEPS_MAX];
};

/* A step's bytes, taken one by one. */
struct dice {
	const struct step *step;
	uint32_t used;
};

static inline uint32_t roll(struct dice *d, uint32_t sides)
{
	return d->step->bytes[d->used++ % sizeof(d->step->bytes)] % sides;
}

#define pick(d, ...)                                                 \
	({                                                           \
		const int64_t choices[] = { __VA_ARGS__ };           \
		choices[roll(d, sizeof(choices) / sizeof(int64_t))]; \
	})

/* What an engine has reported, and may want finished. */
struct held {
	uint32_t index, place, length;
};

struct queue {
	struct raw raw;
	struct muxq_engine_setup setup;
	char *base; /* the engines' mapping */
	char *memory; /* REGION_SIZE bytes to register */
	uint32_t region;
	uint32_t generations[FILES];
	bool attached[FILES];
	struct held held[16];
	uint32_t nr_held;
	struct muxq_place place; /* the last grant */
	int team;
};

/* A source's index is the number of its file. */
struct file {
	int fd, peer;
};

/* The lanes share all this with no lock: their races are part of the input. */
extern struct queue queues[QUEUES];
extern struct file files[FILES];
/* An fd of a cgroup with nobody in it. */
extern int cgroup;

typedef void action_t(struct dice *d);

/* child.c */
void child_run(const struct program *program) __attribute__((noreturn));
uint64_t rubbish(struct dice *d);
void spoil(struct dice *d, void *memory, size_t size);
/* An ioctl whose argument is first spoiled, if the step says so. */
int call(struct dice *d, int fd, unsigned long request, void *arg);
int call_with(struct dice *d, int fd, unsigned long request, uint64_t value);
int64_t deadline(struct dice *d);
void start_thread(void *(*run)(void *arg), void *arg);

/* queues.c */
struct queue *some_queue(struct dice *d);
uint32_t some_file(struct dice *d);
uint64_t handle_of(struct queue *q, uint32_t index);
void take_events(struct queue *q, struct dice *d);
action_t do_open, do_close, do_file, do_traffic, do_control, do_wait, do_nudge,
	do_observe, do_scribble;

/* engines.c */
struct queue *some_engine(struct dice *d);
void attach_file(struct queue *q, uint32_t index, struct dice *d);
action_t do_attach, do_instruct, do_finish, do_offload, do_turn, do_region,
	do_grant;

/* wire.c */
void wire_prepare(void);
action_t do_endpoint, do_connect, do_peer, do_peer_send, do_peer_access;

/* teams.c */
action_t do_team, do_worker, do_follow, do_administer;

/* trace.c */
void traces_open(void);
/* In the thread that is to be traced. */
void trace_enable(int number);
/* Returns how many edges the traces have shown for the first time. */
uint32_t traces_harvest(void);

/* corpus.c */
/* @directory may be NULL. Returns how many programs it had. */
uint32_t corpus_open(const char *directory, unsigned int seed);
/* Those that were stored come first, and then mutations. */
void corpus_next(struct program *program);
void corpus_keep(const struct program *program);

/* neighbour.c */
void neighbour_start(void);
/* Fails unless another user's messages get through now. */
void neighbour_check(void);
void neighbour_stop(void);

#endif
