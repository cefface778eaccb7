// SPDX-License-Identifier: MIT
/* A peer on plain libibverbs, written from docs/rdma.md, who may break the rules. */
#include <kselftest_harness.h>
#include <rdma/rdma_verbs.h>

#include "rdma.h"

#define CREDITS 4
#define RECEIVES (CREDITS + 3)
#define FRAGMENT 256
#define HELLO "MUXQ\0\1\0\4\0\0\1\0"

enum {
	DATA = 1,
	GIVE,
	END
};

struct frame {
	uint16_t type, credits;
	char data[5000];
};

struct peer {
	struct sockaddr_storage address;
	const char *hello;
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct frame frames[RECEIVES + 1];
	uint8_t answer[12];
	bool connected;
};

static void post(struct peer *p, struct frame *frame)
{
	must(!rdma_post_recv(p->id, frame, frame, 4 + FRAGMENT, p->mr));
}

static void *peer_connect(void *arg)
{
	struct peer *p = arg;
	struct ibv_qp_init_attr attr = { .cap = { 8, RECEIVES, 1, 1 },
					 .qp_type = IBV_QPT_RC };
	struct rdma_conn_param param = { p->hello, 12, .retry_count = 7 };

	must(!rdma_create_id(NULL, &p->id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(p->id, NULL, (void *)&p->address, 2000));
	must(!rdma_resolve_route(p->id, 2000) &&
	     !rdma_create_qp(p->id, NULL, &attr));
	p->mr = rdma_reg_msgs(p->id, p->frames, sizeof(p->frames));
	for (int i = 0; i < RECEIVES; i++)
		post(p, &p->frames[i]);
	p->connected = !rdma_connect(p->id, &param);
	if (p->connected)
		memcpy(p->answer, p->id->event->param.conn.private_data, 12);
	return NULL;
}

static muxq_source peer_start(struct peer *p, struct muxq *q, uint32_t flags)
{
	int listener = rdma_listener(&p->address);
	muxq_source source;
	pthread_t thread;

	p->hello = HELLO;
	thread = spawn(peer_connect, p);
	source = attach(q, next_request(listener), .flags = flags);
	pthread_join(thread, NULL);
	close(listener);
	must(p->connected);
	return source;
}

/* @size counts the header. */
static void peer_send(struct peer *p, int type, int credits, size_t size)
{
	struct frame *frame = &p->frames[RECEIVES];
	struct ibv_wc wc;

	*frame = (struct frame){ htons(type), htons(credits), "hello" };
	must(!rdma_post_send(p->id, NULL, frame, size, p->mr,
			     IBV_SEND_SIGNALED));
	/* A connection that is ended for this may never acknowledge it. */
	for (int i = 0; i < 1000 && !ibv_poll_cq(p->id->send_cq, 1, &wc); i++)
		pause_ns(MS);
}

/* Waits on the queue meanwhile, since it may have no engine thread. */
static struct frame *peer_receive(struct peer *p, struct muxq *q,
				  int64_t patience, size_t *length)
{
	struct muxq_event event;
	struct ibv_wc wc;

	for (int64_t end = now_ns() + patience;
	     !ibv_poll_cq(p->id->recv_cq, 1, &wc);) {
		if (now_ns() > end)
			return NULL;
		must(!muxq_wait(q, &event, 1, MS) ||
		     event.events == MUXQ_CLOSED);
	}
	must(wc.status == IBV_WC_SUCCESS && wc.byte_len >= 4);
	*length = wc.byte_len - 4;
	return (struct frame *)(uintptr_t)wc.wr_id;
}

TEST(the_module_keeps_to_the_wire_format_and_to_its_credits)
{
	enum {
		TOTAL = (CREDITS + 2) * FRAGMENT
	};
	struct muxq *q = open_engine();
	char *data = random_bytes(TOTAL, 1);
	static struct peer p;
	muxq_source source = peer_start(&p, q, 0);
	struct frame *frame;
	size_t length;

	ASSERT_EQ(0, memcmp(p.answer, "MUXQ\0\1\0\x10\0\0\x10\0", 12));
	for (int i = 0; i < 8; i++) {
		peer_send(&p, DATA, 0, 9);
		ASSERT_TRUE(delivers(q, "hello"));
	}
	frame = peer_receive(&p, q, PATIENCE, &length);
	ASSERT_TRUE(ntohs(frame->type) == GIVE && ntohs(frame->credits) == 8);
	post(&p, frame);

	ASSERT_EQ(0, muxq_send(q, source, PART(data, TOTAL), 1, 0, 0));
	ASSERT_EQ(0, muxq_shutdown(q, source));
	for (int i = 0; i < CREDITS + 2; i++) {
		if (i == CREDITS) {
			ASSERT_EQ(NULL,
				  peer_receive(&p, q, 4 * QUIET, &length));
			peer_send(&p, GIVE, 2, 4);
		}
		frame = peer_receive(&p, q, PATIENCE, &length);
		ASSERT_TRUE(ntohs(frame->type) == DATA && length == FRAGMENT);
		ASSERT_EQ(0,
			  memcmp(frame->data, data + i * FRAGMENT, FRAGMENT));
		if (i < 2)
			post(&p, frame);
	}
	ASSERT_EQ(END, ntohs(peer_receive(&p, q, PATIENCE, &length)->type));
}

TEST(a_peer_that_breaks_the_rules_loses_only_its_connection)
{
	static const struct {
		int type, credits, size, times;
	} faults[] = {
		{ 9, 0, 4, 1 },	    { DATA, 0, 3, 1 },	  { DATA, 0, 4, 1 },
		{ DATA, 1, 9, 1 },  { GIVE, 0, 4, 1 },	  { END, 0, 5, 1 },
		{ DATA, 0, 9, 17 }, { DATA, 0, 4101, 1 },
	};
	static struct peer peers[ARRAY_SIZE(faults)];
	struct muxq *q = open_engine();
	struct ends good = connect_ends(q);

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		muxq_source source = peer_start(&peers[i], q, MUXQ_PAUSED);
		struct muxq_event event;

		for (int n = 0; n < faults[i].times; n++)
			peer_send(&peers[i], faults[i].type, faults[i].credits,
				  faults[i].size);
		ASSERT_TRUE(quiet(q));
		ASSERT_EQ(0, muxq_resume(q, source));
		do
			finish(q, (event = next(q), &event));
		while (event.events == MUXQ_MESSAGE && faults[i].times > 1);
		ASSERT_TRUE(event.events == MUXQ_END && event.source == source);
		/* One that is too long is the device's to judge. */
		ASSERT_TRUE(event.error == -EPROTO ||
			    (event.error && faults[i].size > 4100));
	}
	ASSERT_EQ(0, muxq_send(q, good.client, TEXT("fine"), 1, 0, 0));
	ASSERT_TRUE(delivers(q, "fine"));
}

TEST(a_request_of_another_version_is_refused)
{
	static struct peer p = { .hello = "MUXQ\0\2\0\4\0\0\1\0" };
	int listener = rdma_listener(&p.address);

	peer_connect(&p);
	ASSERT_FALSE(p.connected);
	ASSERT_EQ(-EAGAIN, muxq_rdma_accept(listener, NULL));
}

TEST_HARNESS_MAIN
