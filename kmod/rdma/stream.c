// SPDX-License-Identifier: GPL-2.0-only
/* What the engine calls. */
#include <linux/file.h>

#include "cm.h"
#include "completion.h"
#include "inbound.h"
#include "outbound.h"
#include "progress.h"
#include "stream.h"
#include "verbs.h"

static struct muxq_channel *muxq_enter(struct muxq_conn *conn)
{
	struct muxq_endpoint *endpoint = conn->stream;

	/*
	 * The engine offers the CPU between batches. mutex_lock() would offer it
	 * at each send, to the driver's thread that the last one has woken.
	 */
	if (!mutex_trylock(&endpoint->mutex))
		mutex_lock(&endpoint->mutex);
	return endpoint->channel;
}

static int muxq_leave(struct muxq_conn *conn, int result)
{
	struct muxq_endpoint *endpoint = conn->stream;

	mutex_unlock(&endpoint->mutex);
	return result;
}

static void muxq_rdma_poll_stream(struct muxq_conn *conn)
{
	struct muxq_channel *channel = muxq_enter(conn);

	/*
	 * The progress work will not see what this finds, so do all that it would.
	 * This turn may already have found the stream drained.
	 */
	if (!READ_ONCE(channel->endpoint->async_progress))
		muxq_channel_poll(channel);
	else if (muxq_progress(channel))
		muxq_stream_wake(conn);
	muxq_leave(conn, 0);
}

static void muxq_rdma_flush(struct muxq_conn *conn)
{
	struct muxq_channel *channel = muxq_enter(conn);

	if (conn->input.ended)
		muxq_inbound_discard(channel);
	muxq_progress_flush(channel);
	muxq_leave(conn, 0);
}

static int muxq_rdma_receive(struct muxq_conn *conn, const struct kvec *part,
			     bool *drained)
{
	return muxq_leave(conn,
			  muxq_inbound_copy(muxq_enter(conn), part, drained));
}

static int muxq_rdma_visit(struct muxq_conn *conn, const struct kvec *part,
			   bool *drained)
{
	struct muxq_channel *channel = muxq_enter(conn);
	int ret;

	muxq_channel_poll(channel);
	ret = muxq_inbound_copy(channel, part, drained);
	muxq_progress_flush(channel);
	return muxq_leave(conn, ret);
}

static int muxq_rdma_ended(struct muxq_conn *conn)
{
	struct muxq_channel *channel = muxq_enter(conn);

	return muxq_leave(conn, channel->ended ? 1 : channel->error);
}

static int muxq_rdma_send(struct muxq_conn *conn, const struct kvec *parts,
			  u32 length)
{
	struct muxq_channel *channel = muxq_enter(conn);
	int ret = muxq_outbound_copy(channel, parts, length);

	if (ret != (int)length)
		channel->blocked = true;
	return muxq_leave(conn, ret);
}

static int muxq_rdma_lend(struct muxq_conn *conn,
			  struct muxq_transfer *transfer)
{
	struct muxq_channel *channel = muxq_enter(conn);

	channel->blocked = true;
	return muxq_leave(conn, muxq_outbound_lend(channel, transfer));
}

static int muxq_rdma_outcome(struct muxq_conn *conn, u64 ticket)
{
	struct muxq_channel *channel = muxq_enter(conn);

	if (ticket <= channel->completed)
		return muxq_leave(conn, 0);
	channel->blocked = true;
	/* The peer will acknowledge nothing more, and may not even disconnect. */
	if (channel->ended)
		muxq_channel_check(channel, -EPIPE);
	return muxq_leave(conn, channel->error ?: -EAGAIN);
}

static bool muxq_rdma_end(struct muxq_conn *conn)
{
	struct muxq_channel *channel = muxq_enter(conn);

	channel->blocked = true;
	return muxq_leave(conn, muxq_outbound_end(channel));
}

static void muxq_rdma_reset(struct muxq_conn *conn)
{
	muxq_channel_check(muxq_enter(conn), -ECANCELED);
	muxq_leave(conn, 0);
}

/* Returns the port. */
static u16 muxq_copy_address(u8 *to, const struct sockaddr_storage *address)
{
	const struct sockaddr_in6 *in6 = (const void *)address;
	const struct sockaddr_in *in = (const void *)address;

	if (address->ss_family == AF_INET6) {
		memcpy(to, &in6->sin6_addr, sizeof(in6->sin6_addr));
		return ntohs(in6->sin6_port);
	}
	memcpy(to, &in->sin_addr, sizeof(in->sin_addr));
	return ntohs(in->sin_port);
}

static void muxq_rdma_describe(struct muxq_conn *conn,
			       struct muxq_source_info *info)
{
	struct muxq_endpoint *endpoint = conn->stream;

	strscpy(info->kind, "RDMA", sizeof(info->kind));
	info->inode = file_inode(endpoint->file)->i_ino;
	spin_lock_irq(&endpoint->lock);
	if (endpoint->id) {
		const struct rdma_addr *addr = &endpoint->id->route.addr;

		info->family = READ_ONCE(addr->dst_addr.ss_family);
		/* On iWARP, the reply to a connect rewrites this. */
		info->local_port = data_race(
			muxq_copy_address(info->local, &addr->src_addr));
		/* And this. A torn address is only shown. */
		info->peer_port = data_race(
			muxq_copy_address(info->peer, &addr->dst_addr));
	}
	spin_unlock_irq(&endpoint->lock);
}

static void muxq_set_conn(struct muxq_endpoint *endpoint,
			  struct muxq_conn *conn)
{
	spin_lock_irq(&endpoint->lock);
	/* Pairs with muxq_cq_event(). */
	smp_store_release(&endpoint->conn, conn);
	spin_unlock_irq(&endpoint->lock);
}

static void muxq_rdma_detach(struct muxq_conn *conn)
{
	struct muxq_endpoint *endpoint = conn->stream;

	muxq_set_conn(endpoint, NULL);
	cancel_delayed_work_sync(&endpoint->keepalive);
	mutex_lock(&endpoint->control);
	muxq_endpoint_shut(endpoint, -ECANCELED);
	mutex_lock(&endpoint->mutex);
	muxq_channel_destroy(endpoint);
	mutex_unlock(&endpoint->mutex);
	mutex_unlock(&endpoint->control);
	fput(endpoint->file);
}

static const struct muxq_stream_ops muxq_rdma_ops = {
	.poll = muxq_rdma_poll_stream,
	.flush = muxq_rdma_flush,
	.receive = muxq_rdma_receive,
	.send = muxq_rdma_send,
	.lend = muxq_rdma_lend,
	.visit = muxq_rdma_visit,
	.ended = muxq_rdma_ended,
	.outcome = muxq_rdma_outcome,
	.end = muxq_rdma_end,
	.reset = muxq_rdma_reset,
	.describe = muxq_rdma_describe,
	.detach = muxq_rdma_detach,
};

static int muxq_check_role(struct muxq_endpoint *endpoint)
{
	enum muxq_role role = READ_ONCE(endpoint->role);

	if (role == MUXQ_ROLE_ROUTED || role == MUXQ_ROLE_REQUESTED)
		return 0;
	/* This only chooses between two errors. */
	return data_race(endpoint->channel) ? -EEXIST : -EINVAL;
}

/**
 * muxq_stream_attach() - make an endpoint a conn's stream
 * @conn: the conn, which gets a turn afterwards
 * @file: the endpoint's
 *
 * Return: 0 or a negative errno.
 */
int muxq_stream_attach(struct muxq_conn *conn, struct file *file)
{
	struct muxq_endpoint *endpoint = file->private_data;
	/* First without the control, which in other roles is held for long. */
	int err = muxq_check_role(endpoint);

	if (err)
		return err;
	if (mutex_lock_killable(&endpoint->control))
		return -EINTR;
	err = muxq_check_role(endpoint);
	if (!err && !endpoint->id) {
		err = endpoint->error;
	} else if (!err) {
		mutex_lock(&endpoint->mutex);
		err = muxq_channel_create(endpoint, conn);
		mutex_unlock(&endpoint->mutex);
		if (!err)
			WRITE_ONCE(endpoint->role, MUXQ_ROLE_USED);
	}
	mutex_unlock(&endpoint->control);
	if (err)
		return err;

	conn->stream = endpoint;
	conn->stream_ops = &muxq_rdma_ops;
	/*
	 * iWARP completes reads out of order, needs a memory region to read
	 * into, and in siw goes on using one that has been deregistered.
	 */
	conn->remote = !endpoint->channel->iwarp;
	endpoint->file = get_file(file);
	muxq_set_conn(endpoint, conn);
	schedule_delayed_work(&endpoint->keepalive, MUXQ_KEEPALIVE);
	return 0;
}

/**
 * muxq_stream_file() - the transport's get_file operation
 * @conn: an attached endpoint's
 *
 * Return: the endpoint's file, with a reference.
 */
struct file *muxq_stream_file(struct muxq_conn *conn)
{
	struct muxq_endpoint *endpoint = conn->stream;

	return get_file(endpoint->file);
}

/**
 * muxq_stream_connect() - make the verbs, and send the request or accept it
 * @file: an endpoint that this thread has just attached
 *
 * A failure comes as the end of the stream.
 */
void muxq_stream_connect(struct file *file)
{
	struct muxq_endpoint *endpoint = file->private_data;
	int err = READ_ONCE(endpoint->error);

	mutex_lock(&endpoint->control);
	if (endpoint->id && !err)
		err = muxq_channel_open(endpoint->channel) ?:
			      muxq_endpoint_connect(endpoint);
	if (err)
		muxq_endpoint_shut(endpoint, err);
	mutex_unlock(&endpoint->control);
	/* The first poll arms the CQ. */
	muxq_endpoint_wake(endpoint);
}
