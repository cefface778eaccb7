// SPDX-License-Identifier: MIT
/* A user gets no adapter that /dev/infiniband would not give. */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "rdma.h"

#define CM "/dev/infiniband/rdma_cm"
#define UVERBS "/dev/infiniband/uverbs0"
#define ALLOCATIONS TRACING "events/kmem/kmem_cache_alloc/"

static dev_t number_of(const char *path)
{
	struct stat node;

	must(!stat(path, &node));
	return node.st_rdev;
}

static void make_node(const char *path, mode_t mode, dev_t number)
{
	unlink(path);
	must(!mknod(path, S_IFCHR, number) && !chmod(path, mode));
}

/* The caller gets a /dev of its own, with these nodes open to all. */
static void own_dev(void)
{
	static const char *const paths[] = { "/dev/muxq", "/dev/muxq_rdma", CM,
					     UVERBS };
	dev_t numbers[4];

	for (int i = 0; i < 4; i++)
		numbers[i] = number_of(paths[i]);
	must(!unshare(CLONE_NEWNS) &&
	     !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	     !mount("dev", "/dev", "tmpfs", 0, NULL) &&
	     !mkdir("/dev/infiniband", 0755));
	for (int i = 0; i < 4; i++)
		make_node(paths[i], 0666, numbers[i]);
}

/* Returns 0, or the error that both a listen and a connect give to this user. */
static int outcome_for(uid_t user)
{
	struct sockaddr_storage address = address_of(getenv("GUEST_ADDR"), 0);
	int listener, fd;

	must(!seteuid(user));
	listener = muxq_rdma_listen(&address);
	fd = muxq_rdma_connect(&address, 1);
	must(!seteuid(0));
	close(listener);
	close(fd);
	must(listener == fd || (listener >= 0 && fd >= 0));
	return fd < 0 ? fd : 0;
}

TEST(both_nodes_must_be_there_and_open_to_the_user)
{
	static const char *const paths[] = { CM, UVERBS };

	own_dev();
	for (int i = 0; i < 2; i++) {
		dev_t number = number_of(paths[i]);

		ASSERT_EQ(0, outcome_for(NOBODY));
		ASSERT_EQ(0, chmod(paths[i], 0644));
		ASSERT_EQ(-EACCES, outcome_for(NOBODY));
		ASSERT_EQ(0, outcome_for(0));
		make_node(paths[i], 0666, number_of("/dev/muxq_rdma"));
		ASSERT_EQ(-EACCES, outcome_for(0));
		ASSERT_EQ(0, unlink(paths[i]));
		ASSERT_EQ(-EACCES, outcome_for(0));
		make_node(paths[i], 0666, number);
	}
}

TEST(a_node_is_found_under_any_number_even_with_no_right_to_list)
{
	own_dev();
	ASSERT_EQ(0, rename(UVERBS, "/dev/infiniband/uverbs37"));
	ASSERT_EQ(0, outcome_for(NOBODY));
	ASSERT_EQ(0, chmod("/dev/infiniband", 0711));
	ASSERT_EQ(0, outcome_for(NOBODY));
}

FIXTURE(traced){};

FIXTURE_SETUP(traced)
{
	write_file(TRACING "trace", "\n");
	write_file(TRACING "set_event_pid", "%d", getpid());
}

FIXTURE_TEARDOWN_PARENT(traced)
{
	write_file(ALLOCATIONS "enable", "0");
	write_file(TRACING "set_event_pid", "\n");
}

/* A peer can cause any number of them. Each attempt to open a path allocates. */
TEST_F(traced, a_refusal_does_not_try_every_number)
{
	static const char *const missing[] = { UVERBS, "/dev/infiniband" };
	struct sockaddr_storage address;
	int listener = rdma_listener(&address);
	struct muxq *q = open_engine();

	own_dev();
	for (int i = 0; i < 2; i++) {
		attach(q, muxq_rdma_connect(&address, 1));
		ASSERT_TRUE(readable(listener, PATIENCE));
		ASSERT_EQ(0, rename(missing[i], "/dev/away"));
		write_file(ALLOCATIONS "enable", "1");
		ASSERT_EQ(-EAGAIN, muxq_rdma_accept(listener, NULL));
		write_file(ALLOCATIONS "enable", "0");
		ASSERT_EQ(-ECONNREFUSED, expect_done(q, MUXQ_END).error);
		ASSERT_EQ(0, rename("/dev/away", missing[i]));
	}
	ASSERT_LT(0, traced_events());
	ASSERT_GT(1000, traced_events());
}

FIXTURE(second){};

FIXTURE_SETUP(second)
{
	ASSERT_EQ(0, system("ip link add second up type dummy"));
	ASSERT_EQ(0, system("ip address add 198.51.100.1/24 dev second"));
	ASSERT_EQ(0, system("rdma link add second type rxe netdev second"));
}

FIXTURE_TEARDOWN(second)
{
	EXPECT_EQ(0,
		  system("rdma link delete second && ip link delete second"));
}

TEST_F(second, a_wildcard_listener_takes_requests_only_on_open_devices)
{
	struct sockaddr_storage any = address_of("0.0.0.0", 0), address;
	int listener = muxq_rdma_listen(&any);
	int port = ntohs(((struct sockaddr_in *)&any)->sin_port);
	struct muxq *q = open_engine();

	address = address_of("198.51.100.1", port);
	attach(q, muxq_rdma_connect(&address, 1));
	ASSERT_TRUE(readable(listener, PATIENCE));

	own_dev();
	ASSERT_EQ(-EACCES, muxq_rdma_connect(&address, 1));
	ASSERT_EQ(-EAGAIN, muxq_rdma_accept(listener, NULL));
	ASSERT_EQ(-ECONNREFUSED, expect_done(q, MUXQ_END).error);

	address = address_of(getenv("GUEST_ADDR"), port);
	attach(q, muxq_rdma_connect(&address, 1));
	next_request(listener);
}

TEST_HARNESS_MAIN
