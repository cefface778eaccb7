// SPDX-License-Identifier: MIT
/* The device and rdma cgroups bind muxq as they bind libibverbs. */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "rdma.h"

#define CGROUP "/sys/fs/cgroup/rdma-test"
#define DEVICES "/tmp/devices"

/* Version 2 takes a BPF program for this, and refuses in the same way. */
TEST(the_device_cgroup_applies)
{
	struct sockaddr_storage address = address_of(getenv("GUEST_ADDR"), 0);
	struct stat node;
	int listener, fd;

	ASSERT_EQ(0, stat("/dev/infiniband/uverbs0", &node));
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	mkdir(DEVICES, 0755);
	ASSERT_EQ(0, mount("cgroup", DEVICES, "cgroup", 0, "devices"));
	ASSERT_EQ(0, mkdir(DEVICES "/closed", 0755));
	write_file(DEVICES "/closed/devices.deny", "c %u:%u rw",
		   major(node.st_rdev), minor(node.st_rdev));

	write_file(DEVICES "/closed/cgroup.procs", "0");
	listener = muxq_rdma_listen(&address);
	fd = muxq_rdma_connect(&address, 1);
	write_file(DEVICES "/cgroup.procs", "0");
	ASSERT_EQ(0, rmdir(DEVICES "/closed"));
	ASSERT_EQ(-EACCES, listener);
	ASSERT_EQ(-EACCES, fd);
	ASSERT_LE(0, muxq_rdma_listen(&address));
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
