// SPDX-License-Identifier: MIT
/* CPUs that come and go, and loading and unloading. */
#include <kselftest_harness.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "ctl.h"
#include "helpers.h"
#include "raw.h"
#include "stress.h"

#define CPU1 "/sys/devices/system/cpu/cpu1/online"

static void toggle_cpu(int round)
{
	write_file(CPU1, "%d", round % 2);
}

TEST(no_event_is_lost_with_its_cpu)
{
	ASSERT_LT(0, stress(open_queue(), 16, toggle_cpu));
}

static int node_of(const void *address)
{
	int node;

	must(!syscall(SYS_get_mempolicy, &node, NULL, 0, address,
		      MPOL_F_NODE | MPOL_F_ADDR));
	return node;
}

/* selftests/vm/guests.sh also runs this with two nodes. */
TEST(memory_comes_from_the_node_of_the_caller)
{
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		unsigned int node;
		struct raw raw;

		pin_to(cpu);
		ASSERT_EQ(0, getcpu(NULL, &node));
		raw = raw_open();
		ASSERT_EQ(node, node_of(raw.shared));
		ASSERT_EQ(node, node_of(raw.words));
	}
}

static int unload(void)
{
	return syscall(SYS_delete_module, "muxq", O_NONBLOCK) ? errno : 0;
}

static int load(void)
{
	int fd = open(getenv("MUXQ_MODULE"), O_RDONLY);

	return syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
}

TEST(an_fd_or_a_mapping_keeps_the_module)
{
	struct raw raw = raw_open();

	ASSERT_EQ(EAGAIN, unload());
	ASSERT_TRUE(says(muxqctl("doctor"), "Process %d .* has fd %d open",
			 getpid(), raw.fd));
	close(raw.fd);
	ASSERT_EQ(EAGAIN, unload());
	ASSERT_TRUE(says(muxqctl("doctor"), "Process %d .* has only a mapping",
			 getpid()));
	munmap(raw.shared, raw.setup.map_size);
	eventually(unload() == 0);
	ASSERT_EQ(-1, access("/sys/kernel/muxq", F_OK));
	ASSERT_EQ(0, load());
}

TEST(a_cpu_that_was_offline_at_load_gets_a_muxer)
{
	struct muxq *q;

	eventually(unload() == 0);
	toggle_cpu(0);
	EXPECT_EQ(0, load());
	toggle_cpu(1);

	pin_to(1);
	q = open_queue(.policy = MUXQ_POLICY_ALWAYS);
	add(q, new_eventfd(1), POLLIN, 0);
	take(q);
	eventually(sysfs("muxers/1/events") == 1);
}

static atomic_int stranded;

/* It gets a lane, and then spins, blocks for good or ends, as its event says. */
static void *strand(void *q)
{
	uint64_t fate = next(q).token;

	stranded++;
	while (fate == 0)
		;
	while (fate == 1)
		pause();
	return NULL;
}

TEST(the_module_unloads_whatever_its_last_workers_do)
{
	struct muxq *q = open_queue();

	ASSERT_EQ(0, muxq_wait(q, &(struct muxq_event){}, 1, 1));
	for (int fate = 2; fate >= 0; fate--) {
		spawn(strand, q);
		ASSERT_EQ(0, muxq_post(q, fate, 0));
		eventually(stranded == 3 - fate);
	}
	muxq_close(q);
	eventually(unload() == 0);
	/* The spinner is switched in and out, with no module. */
	pause_ns(10 * QUIET);
	ASSERT_EQ(0, load());
}

TEST_HARNESS_MAIN
