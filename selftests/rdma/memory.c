// SPDX-License-Identifier: MIT
/* Grants, reads and writes, and the limits for each user. */
#include <kselftest_harness.h>

#include "rdma.h"

#define PARAMETERS "/sys/module/muxq/parameters/"
#define LARGE (1 << 20)

TEST(memory_is_written_and_read_while_it_is_granted)
{
	enum {
		SIZE = 300000
	};
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q);
	char *theirs = registered(q, SIZE + 2, 1),
	     *ours = registered(q, SIZE, 2);
	char *back = registered(q, SIZE, 3),
	     edges[] = { theirs[0], theirs[SIZE + 1] };
	struct iovec parts[] = { { "head", 4 }, { ours + 4, SIZE - 4 } };
	struct muxq_remote remote;
	struct muxq_event event;

	memcpy(ours, "head", 4);
	ASSERT_EQ(0, muxq_rdma_grant(q, ends.server, theirs + 1, SIZE,
				     MUXQ_REMOTE_READ | MUXQ_REMOTE_WRITE,
				     &remote));
	ASSERT_GT(4096, remote.address);
	ASSERT_EQ(0, muxq_send(q, ends.server, TEXT("go"), 1, 0, 0));
	ASSERT_TRUE(delivers(q, "go"));

	ASSERT_EQ(0, muxq_rdma_write(q, ends.client, parts, 2, &remote, 0, 1));
	event = expect_done(q, MUXQ_SENT);
	ASSERT_TRUE(event.value == 1 && event.length == SIZE && !event.error);
	ASSERT_EQ(0, muxq_rdma_read(q, ends.client, PART(back, SIZE), 1,
				    &remote, 0, 2));
	event = expect_done(q, MUXQ_RECEIVED);
	ASSERT_TRUE(event.value == 2 && event.length == SIZE && !event.error);
	ASSERT_TRUE(!memcmp(theirs + 1, ours, SIZE) &&
		    !memcmp(back, ours, SIZE));
	ASSERT_TRUE(theirs[0] == edges[0] && theirs[SIZE + 1] == edges[1]);

	ASSERT_EQ(0, muxq_rdma_revoke(q, ends.server, &remote));
	ASSERT_EQ(-ENOENT, muxq_rdma_revoke(q, ends.server, &remote));
	ASSERT_EQ(0, muxq_rdma_write(q, ends.client, TEXT("late"), 1, &remote,
				     0, 3));
	do
		finish(q, (event = next(q), &event));
	while (event.events != MUXQ_END);
	ASSERT_NE(0, event.error);
	ASSERT_EQ(0, memcmp(theirs + 1, "head", 4));
}

/* Whether a write with this key and offset changes memory that was granted so. */
static bool write_lands(unsigned int access, size_t offset, bool other_peer)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q), other = connect_ends(q);
	muxq_source writer = other_peer ? other.client : ends.client;
	char *memory = memset(registered(q, 200, 0), 0, 200);
	struct muxq_remote remote;
	struct muxq_event event;

	must(!muxq_rdma_grant(q, ends.server, memory, 100, access, &remote));
	must(!muxq_send(q, ends.server, TEXT("go"), 1, 0, 0) &&
	     delivers(q, "go"));
	remote.address += offset;
	must(!muxq_rdma_write(q, writer, TEXT("x"), 1, &remote, 0, 0));
	must(!muxq_send(q, writer, TEXT("done"), 1, 0, 0));
	do
		finish(q, (event = next(q), &event));
	while (event.events == MUXQ_SENT);
	muxq_close(q);
	must((event.events == MUXQ_MESSAGE) == !!memory[offset]);
	return memory[offset];
}

TEST(a_grant_opens_only_its_bytes_its_way_to_its_peer)
{
	ASSERT_TRUE(write_lands(MUXQ_REMOTE_WRITE, 99, false));
	ASSERT_FALSE(write_lands(MUXQ_REMOTE_WRITE, 100, false));
	ASSERT_FALSE(write_lands(MUXQ_REMOTE_READ, 0, false));
	ASSERT_FALSE(write_lands(MUXQ_REMOTE_WRITE, 0, true));
}

TEST(bad_calls_are_refused)
{
	struct muxq *q = open_engine();
	struct ends ends = connect_ends(q);
	muxq_source tcp = attach_tcp(q).source;
	char *memory = registered(q, 8, 0);
	struct muxq_remote remote = {};

	ASSERT_EQ(-EOPNOTSUPP, muxq_rdma_grant(q, tcp, memory, 8, 1, &remote));
	ASSERT_EQ(-EINVAL,
		  muxq_rdma_grant(q, ends.client, memory, 8, 4, &remote));
	ASSERT_EQ(-EFAULT,
		  muxq_rdma_grant(q, ends.client, memory, 9, 1, &remote));
	ASSERT_EQ(-EFAULT,
		  muxq_rdma_read(q, ends.client, TEXT("x"), 1, &remote, 0, 0));
	ASSERT_EQ(0, muxq_rdma_write(q, tcp, TEXT("x"), 1, &remote, 0, 0));
	ASSERT_EQ(-EOPNOTSUPP, expect(q, MUXQ_REFUSED).error);
}

FIXTURE(limit){};

FIXTURE_SETUP(limit)
{
	write_file(PARAMETERS "max_user_endpoints", "3");
	write_file(PARAMETERS "max_user_grants", "1");
}

FIXTURE_TEARDOWN(limit)
{
	write_file(PARAMETERS "max_user_endpoints", "4096");
	write_file(PARAMETERS "max_user_grants", "4096");
}

TEST_F(limit, on_endpoints_and_grants)
{
	struct muxq *q = open_engine();
	char *memory = registered(q, 17 * LARGE, 0);
	struct sockaddr_storage address;
	struct muxq_remote remote;
	struct ends ends;

	eventually(!read_key("", "/sys/module/muxq_rdma/refcnt"));
	ends = connect_ends(q);
	rdma_listener(&address);
	ASSERT_EQ(-EMFILE, muxq_rdma_connect(&address, 1));

	ASSERT_EQ(-E2BIG, muxq_rdma_grant(q, ends.client, memory, 17 * LARGE, 1,
					  &remote));
	ASSERT_EQ(0, muxq_rdma_grant(q, ends.client, memory, 1, 1, &remote));
	ASSERT_EQ(-EDQUOT,
		  muxq_rdma_grant(q, ends.server, memory, 1, 1, &remote));
	ASSERT_EQ(0, muxq_rdma_revoke(q, ends.client, &remote));
	ASSERT_EQ(0, muxq_rdma_grant(q, ends.server, memory, 1, 1, &remote));
}

TEST_HARNESS_MAIN
