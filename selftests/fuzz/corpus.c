// SPDX-License-Identifier: MIT
/* The programs that reached something new, and their mutations. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

#define CORPUS_MAX 8192

static struct program corpus[CORPUS_MAX];
static uint32_t count, stored, replayed;
static int corpus_fd = -1, last_fd = -1;

static int open_in(const char *directory, const char *name)
{
	int at = open(directory, O_DIRECTORY);
	int fd = openat(at, name, O_RDWR | O_CREAT, 0644);

	if (at < 0 || fd < 0)
		err(1, "cannot write to %s", directory);
	close(at);
	return fd;
}

uint32_t corpus_open(const char *directory, unsigned int seed)
{
	srandom(seed);
	if (!directory)
		return 0;
	corpus_fd = open_in(directory, "corpus");
	last_fd = open_in(directory, "last");
	while (count < CORPUS_MAX &&
	       read(corpus_fd, &corpus[count], sizeof(*corpus)) ==
		       sizeof(*corpus) &&
	       corpus[count].count <= STEPS_MAX)
		count++;
	stored = count;
	return count;
}

void corpus_keep(const struct program *program)
{
	uint32_t place = count;

	if (replayed <= stored)
		return;
	if (count < CORPUS_MAX)
		count++;
	else
		place = random() % CORPUS_MAX;
	corpus[place] = *program;
	if (corpus_fd >= 0)
		must(pwrite(corpus_fd, program, sizeof(*program),
			    place * sizeof(*program)) == sizeof(*program));
}

static void insert(struct program *program, uint32_t at, struct step step)
{
	if (program->count == STEPS_MAX)
		return;
	memmove(&program->steps[at + 1], &program->steps[at],
		(program->count++ - at) * sizeof(step));
	program->steps[at] = step;
}

static struct step random_step(void)
{
	struct step step;

	for (size_t i = 0; i < sizeof(step); i++)
		((uint8_t *)&step)[i] = random();
	return step;
}

static void mutate(struct program *program)
{
	const struct program *other = &corpus[random() % count];
	uint32_t at = random() % program->count;
	struct step *step = &program->steps[at];

	switch (random() % 8) {
	case 0:
		insert(program, at + 1, random_step());
		break;
	case 1:
		if (program->count > 1)
			memmove(step, step + 1,
				(--program->count - at) * sizeof(*step));
		break;
	case 2:
		insert(program, random() % program->count + 1, *step);
		break;
	case 3:
		for (uint32_t i = random() % other->count, n = 0;
		     i < other->count && n < 8; i++, n++)
			insert(program, at + n, other->steps[i]);
		break;
	case 4:
		step->lane = random();
		break;
	case 5:
		memcpy(step->spoil, random_step().spoil, sizeof(step->spoil));
		step->spoil[0] = 0;
		break;
	default:
		step->bytes[random() % 12] = random();
	}
}

void corpus_next(struct program *program)
{
	if (replayed++ < stored) {
		*program = corpus[replayed - 1];
	} else if (count && random() % 8) {
		*program = corpus[random() % count];
		for (int n = random() % 8; n >= 0; n--)
			mutate(program);
	} else {
		*program = (struct program){};
		for (int n = 8 + random() % 32; n; n--)
			insert(program, 0, random_step());
	}
	/* So that a kernel that dies of it leaves it behind. */
	if (last_fd >= 0)
		must(pwrite(last_fd, program, sizeof(*program), 0) > 0);
}
