// SPDX-License-Identifier: MIT
/* Contract 9: a process that scribbles on its mapping harms only itself. */
#include <kselftest_harness.h>
#include <signal.h>

#include "helpers.h"
#include "raw.h"
#include "stress.h"

#define SOURCES 16

static struct raw raw;
static unsigned int first_seed;

/* Near misses reach more of the kernel's checks than noise does. */
static uint64_t rubbish(unsigned int *seed)
{
	uint64_t noise = (uint64_t)rand_r(seed) << 33 ^ rand_r(seed);

	switch (rand_r(seed) % 5) {
	case 0:
		return RAW_HANDLE(noise % (2 * SOURCES));
	case 1:
		return RAW_HANDLE(noise & 0x1fffff);
	case 2:
		return raw.shared->ends[noise / 32 % (1 + raw.setup.lanes)]
			       .tail +
		       noise % 32 - 16;
	case 3:
		return -(noise & 1);
	default:
		return noise;
	}
}

static void *scribble(void *arg)
{
	size_t ring_words =
		raw.setup.returns_offset / 8 + raw.setup.ring_entries;
	uint64_t *rings = (void *)raw.shared;
	unsigned int seed = first_seed;

	for (;;) {
		rings[rand_r(&seed) % ring_words] = rubbish(&seed);
		raw.words[rand_r(&seed) % SOURCES] = rubbish(&seed);
		raw.shared->ends[rand_r(&seed) % (1 + raw.setup.lanes)].head =
			rubbish(&seed);
	}
	return NULL;
}

/* With a second worker, lanes change hands and the patience timer runs. */
static void *keep_waiting(void *arg)
{
	struct muxq_sleep sleep = { .max = 1 };

	for (;;) {
		sleep.deadline_ns = now_ns() + MS;
		sleep.ticket = raw_call(raw.fd, MUXQ_IOC_WAIT, &sleep);
	}
	return NULL;
}

static void misbehave(atomic_int *steps)
{
	struct muxq_posting posting = {};
	unsigned int seed = first_seed;
	int fds[SOURCES];

	raw = raw_open();
	for (int i = 0; i < SOURCES; i++) {
		fds[i] = new_eventfd(1);
		must(raw_add(&raw, i, fds[i]) == 0);
	}
	spawn(scribble, NULL);
	spawn(keep_waiting, NULL);

	for (;; ++*steps) {
		struct muxq_sleep sleep = { now_ns() + 50000,
					    rand_r(&seed) % 3 };
		int i = rand_r(&seed) % SOURCES;
		struct muxq_ctl ctl = { RAW_HANDLE(i) };

		ring(fds[rand_r(&seed) % SOURCES]);
		raw_call(raw.fd, MUXQ_IOC_WAIT, &sleep);
		raw_call(raw.fd, i % 2 ? MUXQ_IOC_KICK : MUXQ_IOC_SERVE, NULL);
		raw_call(raw.fd, MUXQ_IOC_POST, &posting);
		must(raw_call(raw.fd, MUXQ_IOC_REMOVE, &ctl) == 0);
		must(raw_add(&raw, i, fds[i]) == 0);
		if (*steps % 256 == 255)
			must(read_key("muxq_sources:", "/proc/self/fdinfo/%d",
				      raw.fd) == SOURCES);
	}
}

TEST(a_neighbour_is_served_and_the_scribbler_can_be_killed)
{
	atomic_int *steps = mmap(NULL, sizeof(*steps), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	first_seed = test_seed();
	child = fork();
	if (!child)
		misbehave(steps);

	ASSERT_LT(0, stress(open_queue(), 40, NULL));
	eventually(*steps > 600);
	kill(child, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, reap(child));
	eventually(!sysfs("queues") && !sysfs("sources") && !sysfs("depth"));
}

TEST_HARNESS_MAIN
