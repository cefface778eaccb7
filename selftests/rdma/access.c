// SPDX-License-Identifier: MIT
/* A user gets no device, and no more of one, than libibverbs would give. */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "rdma.h"

#define CM "/dev/infiniband/rdma_cm"
#define UVERBS "/dev/infiniband/uverbs0"
#define CGROUP "/sys/fs/cgroup/rdma-test"
#define DEVICES "/tmp/devices"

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
	const char *paths[] = { "/dev/muxq", "/dev/muxq_rdma", CM, UVERBS };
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
	const char *paths[] = { CM, UVERBS };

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

FIXTURE(second){};

FIXTURE_SETUP(second)
{
	ASSERT_EQ(0, system("ip link add second up type dummy && "
			    "ip address add 198.51.100.1/24 dev second && "
			    "rdma link add second type rxe netdev second"));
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

/* The debug kernels have neither controller. */
static bool has_controllers(void)
{
	return !system("grep -qw rdma /sys/fs/cgroup/cgroup.controllers");
}

/* Version 2 takes a BPF program for this, and refuses in the same way. */
TEST(the_device_cgroup_applies)
{
	dev_t number = number_of(UVERBS);
	int outcome;

	if (!has_controllers())
		return;
	own_dev();
	mkdir(DEVICES, 0755);
	ASSERT_EQ(0, mount("cgroup", DEVICES, "cgroup", 0, "devices"));
	ASSERT_EQ(0, mkdir(DEVICES "/closed", 0755));
	write_file(DEVICES "/closed/devices.deny", "c %u:%u rw", major(number),
		   minor(number));
	write_file(DEVICES "/closed/cgroup.procs", "0");
	outcome = outcome_for(0);
	write_file(DEVICES "/cgroup.procs", "0");
	ASSERT_EQ(0, rmdir(DEVICES "/closed"));
	ASSERT_EQ(-EACCES, outcome);
	ASSERT_EQ(0, outcome_for(0));
}

static bool in_use(int handles, int objects)
{
	FILE *file = fopen(CGROUP "/rdma.current", "r");
	int has[2] = { -1, -1 };

	must(fscanf(file, "rxe0 hca_handle=%d hca_object=%d", has, has + 1));
	fclose(file);
	return has[0] == handles && has[1] == objects;
}

static int try_attach(struct muxq *q, struct sockaddr_storage *address)
{
	muxq_source source;

	return muxq_attach(q, muxq_rdma_connect(address, 1), NULL, 0, &source);
}

TEST(the_rdma_cgroup_counts_and_limits)
{
	struct sockaddr_storage address;
	struct muxq *q = open_engine();
	char *memory = registered(q, 8, 0);
	struct muxq_remote remote;
	struct ends ends;

	if (!has_controllers())
		return;
	rdma_listener(&address);
	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+rdma");
	mkdir(CGROUP, 0755);
	write_file(CGROUP "/cgroup.procs", "0");

	write_file(CGROUP "/rdma.max", "rxe0 hca_handle=0 hca_object=7");
	ASSERT_EQ(-EDQUOT, try_attach(q, &address));
	write_file(CGROUP "/rdma.max", "rxe0 hca_handle=1");
	ends = connect_ends(q);
	ASSERT_TRUE(in_use(1, 6));
	ASSERT_EQ(-EDQUOT, try_attach(q, &address));
	eventually(in_use(1, 6));

	ASSERT_EQ(0, muxq_rdma_grant(q, ends.client, memory, 8, 1, &remote));
	ASSERT_EQ(-EDQUOT,
		  muxq_rdma_grant(q, ends.server, memory, 8, 1, &remote));
	ASSERT_EQ(0, muxq_rdma_revoke(q, ends.client, &remote));
	ASSERT_EQ(0, muxq_rdma_grant(q, ends.server, memory, 8, 1, &remote));

	muxq_close(q);
	eventually(in_use(0, 0));
	write_file("/sys/fs/cgroup/job/cgroup.procs", "0");
	ASSERT_EQ(0, rmdir(CGROUP));
}

TEST_HARNESS_MAIN
