// SPDX-License-Identifier: GPL-2.0-only
/* A channel's verbs and memory: making them, and destroying them. */
#include "compat/compat.h"
#include "compat/rxe.h"
#include "completion.h"
#include "grant.h"
#include "loan.h"
#include "receive.h"
#include "verbs.h"

/*
 * Its buffers, their slabs' slack, and a guess at the driver's for the queues. A
 * channel in a gang pays the same, so that saving its data cannot pass the limit.
 */
#define MUXQ_CHANNEL_SIZE                                     \
	((MUXQ_BOUNCES + MUXQ_RECEIVES + 3) * MUXQ_FRAGMENT + \
	 3 * PAGE_ALIGN(SZ_16K))

/*
 * Drivers may hold the CQ's lock here, so it can be neither polled nor armed. The
 * CQ goes before the conn, so this needs no lock of its own.
 */
static void muxq_cq_event(struct ib_cq *cq, void *context)
{
	struct muxq_endpoint *endpoint = context;
	/* Pairs with muxq_set_conn(). */
	struct muxq_conn *conn = smp_load_acquire(&endpoint->conn);

	if (!conn)
		return;
	/*
	 * A device in software completes from a work item of normal priority, which
	 * the progress work would preempt at each message of a burst.
	 */
	if (!READ_ONCE(endpoint->async_progress))
		muxq_stream_wake(conn);
	else if (in_task())
		queue_work(system_dfl_wq, &endpoint->soft_progress);
	else
		muxq_work_now(&endpoint->progress);
}

/* A queue that has broken need not complete anything, so only this tells of it. */
static void muxq_async_event(struct ib_event *event, void *context)
{
	struct muxq_endpoint *endpoint = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		/* The side that connects has yet to read the peer's hello. */
		if (endpoint->channel->requested)
			muxq_endpoint_connected(endpoint);
		break;
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		muxq_endpoint_fail(endpoint, -ECONNRESET);
		break;
	default:
		break;
	}
}

static int muxq_mapped_create(struct muxq_channel *channel,
			      struct muxq_mapped *mapped, u32 length)
{
	int err;

	/* A power of two is aligned to its size, and so lies within a page. */
	mapped->data = kzalloc(roundup_pow_of_two(length), MUXQ_GFP);
	if (!mapped->data)
		return -ENOMEM;
	err = muxq_map(channel, mapped->data, length, DMA_TO_DEVICE,
		       &mapped->dma);
	mapped->length = err ? 0 : length;
	return err;
}

static void muxq_mapped_destroy(struct muxq_channel *channel,
				struct muxq_mapped *mapped)
{
	if (mapped->length)
		ib_dma_unmap_page(channel->device, mapped->dma, mapped->length,
				  DMA_TO_DEVICE);
	kfree(mapped->data);
}

static int muxq_buffers_create(struct muxq_channel *channel)
{
	gfp_t gfp = channel->loan ? MUXQ_SHARED_GFP : MUXQ_GFP;
	int err;
	u32 i;

	err = muxq_mapped_create(channel, &channel->headers_out,
				 MUXQ_SENDS * MUXQ_HEADER_SIZE);
	for (i = 0; !err && i < MUXQ_BOUNCES; i++)
		err = muxq_mapped_create(channel, &channel->bounces[i],
					 MUXQ_FRAGMENT);

	channel->granted = channel->loan ? 0 : MUXQ_CREDITS;
	for (i = 0; !err && i < channel->granted + MUXQ_WIRE_SPARE_RECEIVES;
	     i++) {
		struct muxq_receive *receive = &channel->receives[i];

		receive->header = kmem_cache_zalloc(muxq_buffers, gfp);
		if (!receive->header)
			return -ENOMEM;
		err = muxq_receive_map(channel, receive);
	}
	return err;
}

static int muxq_verbs_create(struct muxq_channel *channel,
			     struct rdma_cm_id *id)
{
	struct ib_cq_init_attr cq_attr = {
		.cqe = MUXQ_CQ_ENTRIES,
		.comp_vector = lower_32_bits(channel->conn->handle) %
			       id->device->num_comp_vectors,
	};
	struct ib_qp_init_attr qp_attr = {
		.event_handler = muxq_async_event,
		.qp_context = channel->endpoint,
		.cap = { .max_send_wr = MUXQ_SENDS,
			 .max_recv_wr = MUXQ_RECEIVES,
			 .max_send_sge = max(channel->max_pieces, 2U),
			 .max_recv_sge = 1,
			 .max_inline_data = MUXQ_INLINE_SEND },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct ib_pd *pd;
	struct ib_cq *cq;
	int err;

	pd = ib_alloc_pd(id->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	channel->pd = pd;
	cq = ib_create_cq(id->device, muxq_cq_event, muxq_async_event,
			  channel->endpoint, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	channel->cq = cq;

	qp_attr.send_cq = cq;
	qp_attr.recv_cq = cq;
	err = rdma_create_qp(id, pd, &qp_attr);
	/* No attribute says how much a device can take inline. */
	if (err) {
		qp_attr.cap.max_inline_data = 0;
		err = rdma_create_qp(id, pd, &qp_attr);
	}
	if (err)
		return err;
	channel->qp = id->qp;
	channel->max_inline =
		min_t(u32, qp_attr.cap.max_inline_data, MUXQ_INLINE_SEND);
	return 0;
}

static int muxq_post_receives(struct muxq_channel *channel)
{
	struct ib_recv_wr *wr = NULL;
	int i;

	for (i = 0; i < MUXQ_RECEIVES; i++) {
		struct muxq_receive *receive = &channel->receives[i];

		receive->sge.lkey = channel->pd->local_dma_lkey;
		if (receive->header)
			wr = muxq_receive_chain(channel, receive, wr);
	}
	return ib_post_recv(channel->qp, wr, NULL);
}

/**
 * muxq_channel_create() - give an endpoint a channel that has no verbs yet
 * @endpoint: with both mutexes held, and bound to a device
 * @conn: its conn, with the engine locked
 *
 * Return: 0 or a negative errno.
 */
int muxq_channel_create(struct muxq_endpoint *endpoint, struct muxq_conn *conn)
{
	struct muxq_machine *machine = conn->engine->machine;
	struct rdma_cm_id *id = endpoint->id;
	struct muxq_channel *channel;
	int err;

	if (!muxq_machine_charge(machine, MUXQ_CHANNEL_SIZE))
		return -EDQUOT;
	channel = kzalloc(sizeof(*channel), MUXQ_GFP);
	/* The verbs outlast the cm_id, so they need their own hold on the device. */
	if (!channel || !ib_device_try_get(id->device)) {
		muxq_machine_uncharge(machine, MUXQ_CHANNEL_SIZE);
		kfree(channel);
		return channel ? -ENODEV : -ENOMEM;
	}
	endpoint->channel = channel;
	channel->endpoint = endpoint;
	channel->conn = conn;
	channel->device = id->device;
	channel->iwarp = rdma_protocol_iwarp(id->device, id->port_num);
	channel->requested = endpoint->role == MUXQ_ROLE_REQUESTED;
	channel->unopened = channel->iwarp;
	if (channel->requested)
		channel->credits = endpoint->peer_credits;
	channel->max_pieces = clamp(min(id->device->attrs.max_send_sge,
					id->device->attrs.max_sge_rd),
				    1, MUXQ_BATCH);
	INIT_LIST_HEAD(&channel->grants);

	err = muxq_charges_take(&channel->charges, channel->device);
	if (!err)
		err = muxq_loan_create(channel) ?: muxq_buffers_create(channel);
	if (err) {
		muxq_channel_release(channel);
		muxq_channel_destroy(endpoint);
	}
	return err;
}

/**
 * muxq_channel_open() - give a channel its verbs, and post its receives
 * @channel: a new one, with its endpoint's control held
 *
 * Return: 0 or a negative errno.
 */
int muxq_channel_open(struct muxq_channel *channel)
{
	struct muxq_endpoint *endpoint = channel->endpoint;
	int err = muxq_verbs_create(channel, endpoint->id);

	if (err)
		return err;
	mutex_lock(&endpoint->mutex);
	err = channel->stopping ?: muxq_post_receives(channel);
	channel->open = !err;
	mutex_unlock(&endpoint->mutex);
	return err;
}

/**
 * muxq_channel_close() - destroy a channel's verbs, which ends all its DMA
 * @channel: a stopping channel whose cm_id has just gone
 */
void muxq_channel_close(struct muxq_channel *channel)
{
	lockdep_assert_held(&channel->endpoint->control);
	if (channel->qp)
		ib_destroy_qp(channel->qp);
	muxq_grants_destroy(channel);
	if (channel->cq) {
		muxq_await_cq_handler(channel->device);
		ib_destroy_cq(channel->cq);
	}
	if (channel->pd)
		ib_dealloc_pd(channel->pd);
}

/**
 * muxq_channel_release() - let go of the device, and let the engine see the error
 * @channel: a channel that has no verbs
 */
void muxq_channel_release(struct muxq_channel *channel)
{
	u64 completed = channel->completed;
	int i;

	lockdep_assert_held(&channel->endpoint->mutex);
	/* The rest have not succeeded. */
	muxq_channel_retire(channel, channel->posted);
	channel->completed = completed;
	for (i = 0; i < MUXQ_RECEIVES; i++)
		muxq_receive_unmap(channel, &channel->receives[i]);
	muxq_mapped_destroy(channel, &channel->headers_out);
	for (i = 0; i < MUXQ_BOUNCES; i++)
		muxq_mapped_destroy(channel, &channel->bounces[i]);

	muxq_charges_drop(&channel->charges, channel->device);
	ib_device_put(channel->device);
	channel->device = NULL;
	channel->error = channel->stopping;
}

/**
 * muxq_channel_destroy() - undo muxq_channel_create()
 * @endpoint: with both mutexes held, and its channel released
 */
void muxq_channel_destroy(struct muxq_endpoint *endpoint)
{
	struct muxq_channel *channel = endpoint->channel;
	int i;

	if (channel->loan)
		muxq_loan_destroy(channel);
	for (i = 0; i < MUXQ_RECEIVES; i++)
		if (channel->receives[i].header)
			kmem_cache_free(muxq_buffers,
					channel->receives[i].header);
	muxq_machine_uncharge(channel->conn->engine->machine,
			      MUXQ_CHANNEL_SIZE);
	kfree(channel);
	endpoint->channel = NULL;
}
