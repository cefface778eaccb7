// SPDX-License-Identifier: GPL-2.0-only
/* A channel's verbs and memory, and its completions. */
#include "compat/compat.h"
#include "compat/rxe.h"
#include "rdma.h"

/* A peer can keep the CQ busy, so a turn takes at most a CQ's worth. */
#define MUXQ_CQ_ENTRIES (MUXQ_SENDS + MUXQ_RECEIVES)
/*
 * Its buffers, their slabs' slack, and a guess at the driver's for the queues. A
 * pooled channel pays the same, so that saving its data cannot pass the limit.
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
	 * the attendant's own would preempt at each message of a burst.
	 */
	if (!READ_ONCE(endpoint->attended))
		muxq_stream_wake(conn);
	else if (in_task())
		queue_work(system_dfl_wq, &endpoint->follower);
	else
		muxq_hasten(&endpoint->attendant);
}

/* A queue that has broken need not complete anything, so only this tells of it. */
static void muxq_async_event(struct ib_event *event, void *context)
{
	struct muxq_endpoint *endpoint = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		/* The side that connects has yet to read the peer's hello. */
		if (endpoint->channel->requested)
			muxq_endpoint_heard(endpoint);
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

static int muxq_channel_map(struct muxq_channel *channel)
{
	int i, err;

	err = muxq_mapped_create(channel, &channel->headers_out,
				 MUXQ_SENDS * MUXQ_HEADER_SIZE);
	for (i = 0; !err && i < MUXQ_BOUNCES; i++)
		err = muxq_mapped_create(channel, &channel->bounces[i],
					 MUXQ_FRAGMENT);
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
		err = muxq_loan_create(channel) ?: muxq_channel_map(channel);
	if (!err)
		err = muxq_inbound_create(channel);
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
	err = channel->stopping ?: muxq_inbound_start(channel);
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
	muxq_outbound_retire(channel, channel->posted);
	channel->completed = completed;
	muxq_inbound_unmap(channel);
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

	muxq_inbound_free(channel);
	muxq_machine_uncharge(channel->conn->engine->machine,
			      MUXQ_CHANNEL_SIZE);
	kfree(channel);
	endpoint->channel = NULL;
}

/**
 * muxq_channel_check() - stop a channel, and have it shut, if something has failed
 * @channel: the channel, with its endpoint's mutex held
 * @err: 0 or a negative errno
 *
 * Return: @err.
 */
int muxq_channel_check(struct muxq_channel *channel, int err)
{
	if (err && !channel->stopping) {
		channel->stopping = err;
		queue_work(muxq_slow_work, &channel->endpoint->teardown);
	}
	return err;
}

static int muxq_status_error(enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_REM_ACCESS_ERR:
		return -EACCES;
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return -ETIMEDOUT;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_RNR_RETRY_EXC_ERR:
		return -EPROTO;
	default:
		return -ECONNRESET;
	}
}

static int muxq_complete(struct muxq_channel *channel, const struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		return muxq_status_error(wc->status);
	if (!(wc->wr_id & MUXQ_WR_RECEIVE)) {
		muxq_outbound_retire(channel, wc->wr_id);
		return 0;
	}
	/* Not every device raises IB_EVENT_COMM_EST. */
	if (unlikely(!channel->up))
		muxq_endpoint_heard(channel->endpoint);
	return muxq_inbound_complete(channel, wc);
}

/* Returns the most telling error, and goes on after one: data may lie behind it. */
static int muxq_drain_cq(struct muxq_channel *channel)
{
	struct ib_wc *wc = channel->completions;
	int i, count, seen = 0, error = 0;

	do {
		count = ib_poll_cq(channel->cq, MUXQ_POLL_BATCH, wc);
		for (i = 0; i < count && error != -EPROTO; i++) {
			int err = muxq_complete(channel, &wc[i]);

			if (err && (!error || error == -ECONNRESET))
				error = err;
		}
		if (count < 0)
			return -EIO;
		seen += count;
		if (seen > MUXQ_CQ_ENTRIES) {
			muxq_endpoint_wake(channel->endpoint);
			break;
		}
	} while (count == MUXQ_POLL_BATCH ||
		 ib_req_notify_cq(channel->cq,
				  IB_CQ_NEXT_COMP |
					  IB_CQ_REPORT_MISSED_EVENTS) > 0);
	return error;
}

/**
 * muxq_channel_poll() - take note of what has happened, and ask to hear of more
 * @channel: the channel, with its endpoint locked
 */
void muxq_channel_poll(struct muxq_channel *channel)
{
	struct muxq_endpoint *endpoint = channel->endpoint;
	int error, err;

	lockdep_assert_held(&endpoint->mutex);
	if (!channel->open || channel->stopping)
		return;

	/*
	 * First, so that the CQ then shows all that came before a disconnect.
	 * Pairs with muxq_endpoint_fail().
	 */
	error = smp_load_acquire(&endpoint->error);

	/* Pairs with muxq_note_established(), for the peer's hello. */
	if (!channel->up && smp_load_acquire(&endpoint->connected)) {
		channel->up = true;
		if (!channel->requested)
			channel->credits = endpoint->peer_credits;
	}
	/* A header can be checked once the peer's hello has come. */
	if (channel->up || channel->requested) {
		err = muxq_drain_cq(channel);
		if (err && (!error || error == -ECONNRESET))
			error = err;
	}
	/* On iWARP, only this tells the peer that all has arrived. */
	if (channel->iwarp && channel->ended)
		error = -EPIPE;
	muxq_channel_check(channel, error);
}

/**
 * muxq_channel_broken() - end a connection that has refused a work request
 * @channel: the channel, whose CQ may say why, and may still hold data
 */
void muxq_channel_broken(struct muxq_channel *channel)
{
	muxq_channel_poll(channel);
	muxq_channel_check(channel, -ECONNRESET);
}
