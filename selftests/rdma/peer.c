// SPDX-License-Identifier: MIT
/* A peer on plain libibverbs, written from docs/rdma.md, who may break the rules. */
#include <kselftest_harness.h>

#include "rdma.h"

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
	peer_post(&p, frame);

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
			peer_post(&p, frame);
	}
	ASSERT_EQ(END, ntohs(peer_receive(&p, q, PATIENCE, &length)->type));
}

TEST(a_peer_that_breaks_the_rules_loses_only_its_connection)
{
	static const struct {
		int type, credits, size, times;
	} faults[] = {
		{ 9, 0, 4, 1 },	     { DATA, 0, 3, 1 },	   { DATA, 0, 4, 1 },
		{ DATA, 1, 9, 1 },   { GIVE, 0, 4, 1 },	   { END, 0, 5, 1 },
		{ DATA, 0, 9, 17 },  { DATA, 0, 4101, 1 }, { ASK, 0, 4, 1 },
		{ RECALL, 0, 4, 1 }, { RETURN, 0, 4, 1 },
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
		event = expect_done(q, MUXQ_END);
		ASSERT_EQ(source, event.source);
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
