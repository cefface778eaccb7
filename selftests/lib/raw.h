/* SPDX-License-Identifier: MIT */
/* A queue driven by its ioctls, with no library in between. */
#ifndef SELFTEST_RAW_H
#define SELFTEST_RAW_H

#include <muxq_abi.h>
#include <stdint.h>

#define RAW_HANDLE(index) (1ULL << MUXQ_GENERATION_SHIFT | (index))

struct raw {
	int fd;
	struct muxq_setup setup;
	struct muxq_shared *shared;
	uint64_t *words;
};

/* A valid set-up for a small queue, under $MUXQ_POLICY. */
struct muxq_setup raw_setup(void);
/* Sets up and maps a queue with one page of words. */
struct raw raw_open(void);
/* Returns the result or a negative errno. */
int raw_call(int fd, unsigned long request, const void *arg);
int raw_add(struct raw *raw, uint32_t index, int fd);
/* Claims the first entry of event ring @number, or returns NULL. */
struct muxq_entry *raw_claim(struct raw *raw, uint32_t number);

#endif
