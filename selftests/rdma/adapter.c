// SPDX-License-Identifier: MIT
/* What real adapters do and soft RoCE does not, as mock/main.c plays it. */
#include <kselftest_harness.h>

#include "rdma.h"

#define MOCK "/sys/module/muxq_mock/parameters/"
#define CM_SENT "/sys/class/infiniband/mock/ports/1/cm_tx_msgs/"
#define MOCK_ADDR "198.51.100.1"
#define PAGES 32
#define SIZE (PAGES * 4096)

/* A client and a server, in a queue each. */
FIXTURE(mock)
{
	struct sockaddr_storage address;
	struct muxq *q, *far;
	muxq_source client, server;
	struct muxq_remote remote;
	char *memory;
	int listener, fd;
};

typedef FIXTURE_DATA(mock) mock_t;

static int remove_mock(void)
{
	write_file(MOCK "stall", "none");
	return system("rdma link delete mock && ip link delete mock") ?:
		       system("rmmod muxq_mock");
}

FIXTURE_SETUP(mock)
{
	/* A test that fails in a helper has no teardown. */
	if (!access(MOCK, F_OK))
		remove_mock();
	ASSERT_EQ(0, system("insmod ${MUXQ_MODULE%/*}/mock/muxq_mock.ko"));
	ASSERT_EQ(0, system("ip link add mock up type dummy"));
	ASSERT_EQ(0, system("ip address add " MOCK_ADDR "/24 dev mock"));
	ASSERT_EQ(0, system("rdma link add mock type rxe netdev mock"));
	setenv("GUEST_ADDR", MOCK_ADDR, 1);
	self->listener = rdma_listener(&self->address);
	self->q = open_engine();
	self->far = open_engine();
	self->memory = registered(self->q, SIZE, 1);
}

FIXTURE_TEARDOWN(mock)
{
	EXPECT_EQ(0, remove_mock());
}

static void connect_both(mock_t *m)
{
	m->client = attach(m->q, muxq_rdma_connect(&m->address, 1));
	m->server = attach(m->far, next_request(m->listener));
}

/* Either queue may have no engine thread, so both are waited on. */
static struct muxq_event next_of(struct muxq *q, struct muxq *other)
{
	struct muxq_event event;

	eventually(!muxq_wait(other, &event, 1, 0) &&
		   muxq_wait(q, &event, 1, MS));
	finish(q, &event);
	return event;
}

static bool passes(struct muxq *from, muxq_source source, struct muxq *to)
{
	must(!muxq_send(from, source, TEXT("x"), 1, 0, 0));
	return next_of(to, from).events == MUXQ_MESSAGE;
}

static void connect_and_greet(mock_t *m)
{
	connect_both(m);
	must(passes(m->q, m->client, m->far) &&
	     passes(m->far, m->server, m->q));
}

/* Returns the error of a write by the server to all that was granted. */
static int write_all(mock_t *m, const char *from)
{
	must(!muxq_rdma_write(m->far, m->server, PART(from, SIZE - 2), 1,
			      &m->remote, 0, 0));
	return next_of(m->far, m->q).error;
}

/* No test may end with the mock's DMA changed, so these two only return errors. */
static int grant_through(mock_t *m, const char *dma)
{
	int err;

	write_file(MOCK "dma", "%s", dma);
	err = muxq_rdma_grant(m->q, m->client, m->memory + 1, SIZE - 2,
			      MUXQ_REMOTE_READ | MUXQ_REMOTE_WRITE, &m->remote);
	write_file(MOCK "dma", "virtual");
	return err;
}

static int revoke_through(mock_t *m, const char *dma)
{
	int err;

	write_file(MOCK "dma", "%s", dma);
	err = muxq_rdma_revoke(m->q, m->client, &m->remote);
	write_file(MOCK "dma", "virtual");
	return err;
}

/* This says most in a guest that has an IOMMU. */
TEST_F(mock, a_grant_is_mapped_for_a_pci_device)
{
	char *from = registered(self->far, SIZE, 2);

	connect_and_greet(self);
	ASSERT_EQ(0, grant_through(self, "pci"));
	ASSERT_TRUE(passes(self->q, self->client, self->far));
	ASSERT_EQ(0, write_all(self, from));
	ASSERT_EQ(0, revoke_through(self, "pci"));
	ASSERT_EQ(0, memcmp(self->memory + 1, from, SIZE - 2));

	/* An IOMMU gives such a device only a copy of a part of a page. */
	if (!access("/sys/kernel/iommu_groups/0", F_OK))
		ASSERT_GT(0, grant_through(self, "untrusted"));
}

static void *grant(void *m)
{
	must(!grant_through(m, "virtual"));
	return NULL;
}

static void *revoke_grant(void *m)
{
	must(!revoke_through(m, "virtual"));
	return NULL;
}

/* Whether the queue serves a socket while a verb waits. Then lets that go on. */
static bool serves_during_stall(mock_t *m, struct pair tcp)
{
	bool served;

	eventually(quiet(m->q) && read_key("", MOCK "stalled"));
	must(write(tcp.peer, "x", 1) == 1);
	served = delivers(m->q, "x") && read_key("", MOCK "stalled");
	write_file(MOCK "stall", "none");
	eventually(!read_key("", MOCK "stalled"));
	return served;
}

static bool serves_during(mock_t *m, const char *verb, void *(*call)(void *))
{
	struct pair tcp = attach_tcp(m->q);
	pthread_t thread;
	bool served;

	write_file(MOCK "stall", "%s", verb);
	thread = spawn(call, m);
	served = serves_during_stall(m, tcp);
	pthread_join(thread, NULL);
	return served;
}

static void *attach_fd(void *arg)
{
	mock_t *m = arg;

	attach(m->q, m->fd);
	return NULL;
}

TEST_F(mock, a_slow_connect_or_accept_holds_up_no_other_source)
{
	self->fd = muxq_rdma_connect(&self->address, 1);
	EXPECT_TRUE(serves_during(self, "create_qp", attach_fd));
	self->fd = next_request(self->listener);
	EXPECT_TRUE(serves_during(self, "modify_qp", attach_fd));
}

TEST_F(mock, nor_does_a_slow_grant_or_revoke)
{
	connect_and_greet(self);
	EXPECT_TRUE(serves_during(self, "alloc_mr", grant));
	EXPECT_TRUE(serves_during(self, "dereg_mr", revoke_grant));
}

/* Neither event may come while the device can still reach memory. */
TEST_F(mock, nor_does_a_slow_remove_or_failure)
{
	struct pair tcp = attach_tcp(self->q);

	connect_and_greet(self);
	write_file(MOCK "stall", "destroy_qp");
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(self->q, self->client));
	EXPECT_TRUE(serves_during_stall(self, tcp));
	expect(self->q, MUXQ_CLOSED);
	ASSERT_EQ(-ECONNRESET, expect_done(self->far, MUXQ_END).error);

	write_file(MOCK "stall", "destroy_qp");
	attach(self->q, muxq_rdma_connect(&self->address, 1));
	close(next_request(self->listener));
	EXPECT_TRUE(serves_during_stall(self, tcp));
	ASSERT_EQ(-ECONNREFUSED, expect_done(self->q, MUXQ_END).error);
}

TEST_F(mock, data_or_an_event_makes_up_for_a_lost_handshake)
{
	write_file(MOCK "lose_rtu", "1");
	connect_and_greet(self);

	connect_both(self);
	write_file(MOCK "event", "established");
	ASSERT_TRUE(passes(self->far, self->server, self->q));
}

TEST_F(mock, a_connection_with_no_handshake_ends_at_once)
{
	write_file(MOCK "lose_rtu", "1");
	connect_and_greet(self);
	muxq_remove(self->far, self->server);
	expect(self->far, MUXQ_CLOSED);
	ASSERT_EQ(-ECONNRESET, expect_done(self->q, MUXQ_END).error);
}

/* Otherwise it would give up after a minute. Until it knows, it ends by rejecting. */
TEST_F(mock, the_connection_manager_hears_of_it_at_the_first_probe)
{
	write_file(MOCK "lose_rtu", "1");
	connect_and_greet(self);
	pause_ns(7000 * MS);
	muxq_remove(self->far, self->server);
	expect(self->far, MUXQ_CLOSED);
	ASSERT_EQ(0, read_key("", CM_SENT "rej"));
	ASSERT_LT(0, read_key("", CM_SENT "dreq"));
}

TEST_F(mock, a_fatal_event_ends_the_connection)
{
	connect_and_greet(self);
	write_file(MOCK "event", "fatal");
	ASSERT_EQ(-ECONNRESET, expect_done(self->far, MUXQ_END).error);
}

/* The kernel's number for the cm_id that listens, or 0. */
static int listener_number(void)
{
	FILE *list =
		popen("rdma resource show cm_id link mock/1 state LISTEN", "r");
	int number = 0;

	if (fscanf(list, "link %*s cm-idn %d", &number) == 1)
		number++;
	pclose(list);
	return number;
}

TEST_F(mock, a_failover_ends_connections_and_moves_the_listener)
{
	int before = listener_number(), after;

	connect_and_greet(self);
	ASSERT_EQ(0, system("ip link set mock address 02:00:00:00:00:01"));
	write_file(MOCK "failover", "1");
	ASSERT_EQ(-ENETRESET, expect_done(self->q, MUXQ_END).error);
	/* It may hear of the other's end first. */
	ASSERT_NE(0, expect_done(self->far, MUXQ_END).error);
	eventually((after = listener_number()) && after != before);
	connect_and_greet(self);
}

TEST_F(mock, pages_share_work_requests_and_doorbells)
{
	char *from = registered(self->far, SIZE, 2);

	connect_and_greet(self);
	grant(self);
	ASSERT_TRUE(passes(self->q, self->client, self->far));
	write_file(MOCK "requests", "0");
	ASSERT_EQ(0, write_all(self, from));
	EXPECT_GT(PAGES / 2, read_key("", MOCK "requests"));
	ASSERT_EQ(0, memcmp(self->memory + 1, from, SIZE - 2));

	ASSERT_EQ(0, muxq_pause(self->q, self->client));
	ASSERT_TRUE(quiet(self->q));
	write_file(MOCK "doorbells", "0");
	ASSERT_EQ(0, muxq_send(self->far, self->server, PART(from, 8 * 4096), 1,
			       MUXQ_ZEROCOPY, 0));
	ASSERT_EQ(0, expect_done(self->far, MUXQ_SENT).error);
	EXPECT_GT(8, read_key("", MOCK "doorbells"));
	ASSERT_EQ(0, muxq_resume(self->q, self->client));
	expect_bytes(self->q, from, 8 * 4096);
}

TEST_F(mock, a_send_waits_for_the_reads_before_it)
{
	char *to = registered(self->far, SIZE, 2);

	connect_and_greet(self);
	grant(self);
	ASSERT_TRUE(passes(self->q, self->client, self->far));
	/* An engine thread may see the read end before it gets the send. */
	eventually(({
		must(!muxq_rdma_read(self->far, self->server,
				     PART(to, SIZE - 2), 1, &self->remote, 0,
				     0));
		must(!muxq_send(self->far, self->server, TEXT("x"), 1, 0, 0));
		must(!expect_done(self->far, MUXQ_RECEIVED).error);
		must(delivers(self->q, "x"));
		read_key("", MOCK "fences");
	}));
	ASSERT_EQ(0, memcmp(self->memory + 1, to, SIZE - 2));
}

TEST_F(mock, no_send_is_too_long_to_go_inline)
{
	connect_and_greet(self);
	for (int length = 90; length < 130; length += 3) {
		ASSERT_EQ(0, muxq_send(self->q, self->client,
				       PART(self->memory, length), 1, 0, 0));
		ASSERT_EQ(length, next_of(self->far, self->q).length);
	}
}

TEST_HARNESS_MAIN
