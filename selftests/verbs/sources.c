// SPDX-License-Identifier: MIT
/* Completion queues and CM channels as sources, on soft RoCE. */
#include <kselftest_harness.h>
#include <arpa/inet.h>
#include <muxq_verbs.h>

#include "helpers.h"

#define DEPTH 128

/* A queue pair connected to itself: each empty write is one completion. */
struct loop {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	muxq_source source;
	atomic_int owners, completed;
};

static struct ibv_comp_channel *new_channel(void)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_comp_channel *channel;

	while (device && *device && strcmp((*device)->name, "rxe0"))
		device++;
	must(device && *device);
	channel = ibv_create_comp_channel(ibv_open_device(*device));
	must(channel);
	return channel;
}

static void connect_to_self(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.port_num = 1,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.hop_limit = 1 },
		.timeout = 20,
		.retry_cnt = 7,
	};
	struct ibv_global_route *route = &attr.ah_attr.grh;

	for (;; route->sgid_index++) {
		must(!ibv_query_gid(qp->context, 1, route->sgid_index,
				    &route->dgid));
		if (IN6_IS_ADDR_V4MAPPED(&route->dgid))
			break;
	}
	attr.qp_state = IBV_QPS_INIT;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				    IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
				    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				    IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				    IBV_QP_MAX_QP_RD_ATOMIC));
}

static void loop_create(struct loop *loop, struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq =
		ibv_create_cq(channel->context, DEPTH, NULL, channel, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = IBV_QPT_RC,
		.cap = { DEPTH, 1, 1, 1 },
		.sq_sig_all = 1,
	};

	*loop = (struct loop){ cq, ibv_create_qp(ibv_alloc_pd(cq->context),
						 &init) };
	must(loop->qp);
	connect_to_self(loop->qp);
}

static void loop_add(struct muxq *q, struct loop *loop)
{
	must(muxq_cq_add(q, loop->cq, (uintptr_t)loop, &loop->source) == 0);
}

static void loop_destroy(struct loop *loop)
{
	must(ibv_destroy_qp(loop->qp) == 0);
	must(ibv_destroy_cq(loop->cq) == 0);
}

static void complete(struct loop *loop, int count)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE }, *bad;

	while (count--)
		must(ibv_post_send(loop->qp, &wr, &bad) == 0);
}

/* One poll for up to @max, and a release. */
static void handle(struct muxq *q, const struct muxq_event *event, int max)
{
	struct loop *loop = (void *)event->token;
	struct ibv_wc wc[DEPTH];
	int count;

	must(event->source == loop->source && event->events == POLLIN);
	must(loop->owners++ == 0);
	count = muxq_cq_poll(q, event->source, wc, max);
	must(count >= 0 && count <= max);
	for (int i = 0; i < count; i++)
		must(wc[i].status == IBV_WC_SUCCESS);
	loop->owners--;
	loop->completed += count;
	must(muxq_release(q, event->source, 0) == 0);
}

static void collect(struct muxq *q, struct loop *loop, int total, int max)
{
	while (loop->completed < total) {
		struct muxq_event event = next(q);

		handle(q, &event, max);
	}
}

/* Ends only if the CQs go quiet. */
static void settle(struct muxq *q)
{
	struct muxq_event event;

	for (int turns = 0; muxq_wait(q, &event, 1, QUIET) == 1; turns++) {
		must(turns < 8);
		handle(q, &event, DEPTH);
	}
}

TEST(a_cq_that_is_not_empty_when_added)
{
	struct muxq *q = open_queue();
	struct loop loop;

	loop_create(&loop, new_channel());
	complete(&loop, 3);
	pause_ns(QUIET);
	loop_add(q, &loop);
	collect(q, &loop, 3, 16);
	settle(q);
	ASSERT_EQ(3, loop.completed);
}

TEST(what_is_left_is_delivered_again)
{
	struct muxq *q = open_queue();
	struct loop loop;

	loop_create(&loop, new_channel());
	loop_add(q, &loop);
	settle(q);
	complete(&loop, 64);
	pause_ns(4 * QUIET);
	collect(q, &loop, 64, 16);
	settle(q);
	ASSERT_EQ(64, loop.completed);
}

static struct loop *racing_loop;
static int (*real_arm)(struct ibv_cq *cq, int solicited_only);

static int complete_then_arm(struct ibv_cq *cq, int solicited_only)
{
	cq->context->ops.req_notify_cq = real_arm;
	complete(racing_loop, 1);
	pause_ns(4 * QUIET);
	return real_arm(cq, solicited_only);
}

TEST(a_completion_between_the_last_poll_and_the_arming)
{
	struct muxq *q = open_queue();
	struct loop loop;

	loop_create(&loop, new_channel());
	racing_loop = &loop;
	real_arm = loop.cq->context->ops.req_notify_cq;
	loop.cq->context->ops.req_notify_cq = complete_then_arm;
	loop_add(q, &loop);
	collect(q, &loop, 1, 16);
	ASSERT_EQ(1, loop.completed);
}

TEST(a_completion_between_the_last_poll_and_the_release)
{
	struct muxq *q = open_queue();
	struct ibv_wc wc;
	struct loop loop;

	loop_create(&loop, new_channel());
	loop_add(q, &loop);
	ASSERT_EQ(0, muxq_cq_poll(q, next(q).source, &wc, 1));
	complete(&loop, 1);
	pause_ns(QUIET);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_release(q, loop.source, 0));
	collect(q, &loop, 1, 16);
}

/* A missing acknowledgement would hang the destroy, and time the test out. */
TEST(cqs_share_a_channel_and_each_is_destroyed)
{
	struct ibv_comp_channel *channel = new_channel();
	struct muxq *q = open_queue();
	struct loop a, b;

	loop_create(&a, channel);
	loop_create(&b, channel);
	loop_add(q, &a);
	loop_add(q, &b);
	for (int i = 1; i <= 5; i++) {
		complete(&a, 1);
		complete(&b, 1);
		collect(q, &a, i, 16);
		collect(q, &b, i, 16);
	}
	settle(q);

	/* The first goes with an event still unread in the channel. */
	complete(&a, 1);
	pause_ns(QUIET);
	ASSERT_EQ(0, muxq_remove(q, a.source));
	loop_destroy(&a);

	complete(&b, 1);
	ASSERT_EQ(b.source, next(q).source);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, b.source));
	ASSERT_EQ(MUXQ_GONE, muxq_release(q, b.source, 0));
	loop_destroy(&b);
	ASSERT_EQ(0, ibv_destroy_comp_channel(channel));
	ASSERT_TRUE(quiet(q));
}

static void *work(void *q)
{
	struct muxq_event event;

	while (muxq_wait(q, &event, 1, -1) == 1)
		handle(q, &event, 2);
	return NULL;
}

TEST(many_workers_and_many_cqs)
{
	struct ibv_comp_channel *channels[] = { new_channel(), new_channel() };
	struct muxq *q = open_queue(.concurrency = 3);
	unsigned int seed = test_seed();
	int posted[6] = {};
	struct loop loops[6];
	pthread_t workers[4];

	for (int i = 0; i < 6; i++) {
		loop_create(&loops[i], channels[i % 2]);
		loop_add(q, &loops[i]);
	}
	for (int i = 0; i < 4; i++)
		workers[i] = spawn(work, q);
	for (int round = 0; round < 80; round++) {
		for (int i = 0; i < 6; i++) {
			int count = rand_r(&seed) % 4;

			posted[i] += count;
			complete(&loops[i], count);
		}
		for (int i = 0; i < 6; i++)
			eventually(loops[i].completed == posted[i]);
	}
	muxq_stop(q);
	for (int i = 0; i < 4; i++)
		pthread_join(workers[i], NULL);
	muxq_close(q);
	for (int i = 0; i < 6; i++)
		loop_destroy(&loops[i]);
	ASSERT_EQ(0, ibv_destroy_comp_channel(channels[0]));
}

TEST(bad_arguments)
{
	struct ibv_comp_channel *channel = new_channel();
	struct muxq *q = open_queue(), *other = open_queue();
	struct ibv_cq *silent =
		ibv_create_cq(channel->context, 1, NULL, NULL, 0);
	struct ibv_wc wc;
	struct loop a, b;

	loop_create(&a, channel);
	loop_create(&b, channel);
	ASSERT_EQ(-EINVAL, muxq_cq_add(q, silent, 0, NULL));
	loop_add(q, &a);
	ASSERT_EQ(-EEXIST, muxq_cq_add(q, a.cq, 0, NULL));
	ASSERT_EQ(-EBUSY, muxq_cq_add(other, b.cq, 0, NULL));
	ASSERT_EQ(-EINVAL, muxq_cq_poll(q, a.source, &wc, 1));
	ASSERT_EQ(-ENOENT, muxq_cq_poll(q, 0, &wc, 1));
	ASSERT_EQ(-EINVAL, muxq_modify(q, a.source, POLLOUT));

	add(other, new_eventfd(1), POLLIN, 0);
	ASSERT_EQ(-EINVAL, muxq_cq_poll(other, next(other).source, &wc, 1));
	ASSERT_EQ(0, muxq_remove(q, a.source));
	loop_add(other, &b);
}

static struct mixed {
	struct rdma_event_channel *channel;
	struct loop loop;
	int tcp[2];
	atomic_int requests, rejections, bytes;
} mixed;

static void handle_cm(struct mixed *m)
{
	struct muxq_cm_event cm;

	if (!muxq_cm_poll(m->channel, &cm))
		return;
	if (cm.event.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		must(!strcmp(cm.event.param.conn.private_data, "knock"));
		must(rdma_reject(cm.event.id, "no", 3) == 0);
		must(rdma_destroy_id(cm.event.id) == 0);
		m->requests++;
	} else {
		must(cm.event.event == RDMA_CM_EVENT_REJECTED);
		must(!strcmp(cm.event.param.conn.private_data, "no"));
		must(rdma_destroy_id(cm.event.id) == 0);
		m->rejections++;
	}
}

static void *work_mixed(void *q)
{
	struct muxq_event event;
	char byte;

	while (muxq_wait(q, &event, 1, -1) == 1) {
		if (event.token == (uintptr_t)&mixed.loop) {
			handle(q, &event, 16);
			continue;
		}
		if (event.token == 1)
			handle_cm(&mixed);
		else
			mixed.bytes += read(mixed.tcp[0], &byte, 1) == 1;
		must(muxq_release(q, event.source, 0) == 0);
	}
	return NULL;
}

TEST(a_cm_channel_a_cq_and_tcp_share_a_queue)
{
	struct rdma_conn_param knock = { "knock", 6, .qp_num = 1 };
	struct sockaddr_in address = loopback(0);
	struct rdma_cm_id *listener, *client;
	struct muxq *q = open_queue();

	inet_pton(AF_INET, getenv("GUEST_ADDR"), &address.sin_addr);
	mixed.channel = rdma_create_event_channel();
	ASSERT_EQ(0,
		  rdma_create_id(mixed.channel, &listener, NULL, RDMA_PS_TCP));
	ASSERT_EQ(0, rdma_bind_addr(listener, (void *)&address));
	ASSERT_EQ(0, rdma_listen(listener, 1));
	address.sin_port = rdma_get_src_port(listener);

	ASSERT_EQ(0, rdma_create_id(NULL, &client, NULL, RDMA_PS_TCP));
	ASSERT_EQ(0, rdma_resolve_addr(client, NULL, (void *)&address, 5000));
	ASSERT_EQ(0, rdma_resolve_route(client, 5000));
	ASSERT_EQ(0, rdma_migrate_id(client, mixed.channel));

	ASSERT_EQ(0, muxq_cm_add(q, mixed.channel, 1, NULL));
	tcp_pair(mixed.tcp);
	add(q, mixed.tcp[0], POLLIN, 2);
	loop_create(&mixed.loop, new_channel());
	loop_add(q, &mixed.loop);
	for (int i = 0; i < 3; i++)
		spawn(work_mixed, q);

	ASSERT_EQ(1, write(mixed.tcp[1], "x", 1));
	complete(&mixed.loop, 1);
	ASSERT_EQ(0, rdma_connect(client, &knock));
	eventually(mixed.rejections && mixed.bytes && mixed.loop.completed);
	pause_ns(QUIET);
	ASSERT_EQ(1, mixed.requests);
	ASSERT_EQ(1, mixed.rejections);
	ASSERT_EQ(0, rdma_destroy_id(listener));
}

TEST_HARNESS_MAIN
