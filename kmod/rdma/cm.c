// SPDX-License-Identifier: GPL-2.0-only
/* Connection management. The event handler only takes note, and wakes somebody. */
#include <linux/nsproxy.h>
#include <linux/poll.h>

#include "cm.h"
#include "compat/compat.h"
#include "completion.h"
#include "progress.h"
#include "verbs.h"

#define MUXQ_BACKLOG 1024
#define MUXQ_READS 16
#define MUXQ_RESOLVE_MS 2000
/* After a failover, an address takes a moment to reach its new device. */
#define MUXQ_REBINDS 20
#define MUXQ_REBIND_DELAY (HZ / 2)
/* 4.096 us times 2 to this, about a second. */
#define MUXQ_ACK_TIMEOUT 18
/* To soft RoCE, 7 means for ever. */
#define MUXQ_RETRIES 6
/* The reason "consumer reject" of InfiniBand's CM. */
#define MUXQ_REJECT 28

/* Returns whether the peer has sent a hello that this side understands. */
static bool muxq_read_hello(const struct rdma_conn_param *param,
			    struct muxq_wire_hello *hello)
{
	if (!param->private_data || param->private_data_len < sizeof(*hello))
		return false;
	memcpy(hello, param->private_data, sizeof(*hello));
	return be32_to_cpu(hello->magic) == MUXQ_WIRE_MAGIC &&
	       be16_to_cpu(hello->version) == MUXQ_WIRE_VERSION &&
	       (!hello->credits ||
		be16_to_cpu(hello->credits) >= MUXQ_WIRE_CREDITS_MIN) &&
	       be32_to_cpu(hello->fragment) >= MUXQ_WIRE_FRAGMENT_MIN;
}

static void muxq_note_hello(struct muxq_endpoint *endpoint,
			    const struct muxq_wire_hello *hello)
{
	endpoint->peer_credits = be16_to_cpu(hello->credits);
	endpoint->peer_fragment = be32_to_cpu(hello->fragment);
	if (muxq_peer_in_gang(endpoint))
		WRITE_ONCE(endpoint->async_progress, true);
}

static void muxq_note_device(struct muxq_endpoint *endpoint)
{
	if (endpoint->id->device)
		strscpy(endpoint->device_name,
			dev_name(&endpoint->id->device->dev),
			sizeof(endpoint->device_name));
}

/* Returns whether the listener has taken @id. */
static bool muxq_take_request(struct muxq_endpoint *listener,
			      struct rdma_cm_id *id,
			      const struct rdma_conn_param *param)
{
	struct muxq_endpoint *endpoint;
	struct muxq_wire_hello hello;

	if (READ_ONCE(listener->nr_requests) >= MUXQ_BACKLOG ||
	    !muxq_read_hello(param, &hello))
		return false;
	endpoint = muxq_endpoint_create(listener->payer);
	if (IS_ERR(endpoint))
		return false;
	muxq_note_hello(endpoint, &hello);
	endpoint->id = id;
	muxq_note_device(endpoint);
	endpoint->role = MUXQ_ROLE_REQUESTED;
	endpoint->address = id->route.addr.dst_addr;
	endpoint->peer_reads = param->responder_resources;
	endpoint->own_reads = param->initiator_depth;
	id->context = endpoint;

	spin_lock_irq(&listener->lock);
	list_add_tail(&endpoint->requests, &listener->requests);
	WRITE_ONCE(listener->nr_requests, listener->nr_requests + 1);
	spin_unlock_irq(&listener->lock);
	wake_up_poll(&listener->wait, EPOLLIN | EPOLLRDNORM);
	return true;
}

static void muxq_note_established(struct muxq_endpoint *endpoint,
				  const struct rdma_conn_param *param)
{
	struct muxq_wire_hello hello;

	/* One that was requested has had the peer's hello already. */
	if (!endpoint->peer_fragment) {
		if (!muxq_read_hello(param, &hello)) {
			muxq_endpoint_fail(endpoint, -EPROTO);
			return;
		}
		muxq_note_hello(endpoint, &hello);
	}
	WRITE_ONCE(endpoint->established, true);
	muxq_endpoint_connected(endpoint);
}

/* Only a request that is refused returns non-zero, which destroys its cm_id. */
static int muxq_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct muxq_endpoint *endpoint = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (muxq_take_request(endpoint, id, &event->param.conn))
			break;
		rdma_reject(id, NULL, 0, MUXQ_REJECT);
		return -ECONNREFUSED;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		WRITE_ONCE(endpoint->steps, endpoint->steps + 1);
		wake_up_all(&endpoint->wait);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		muxq_note_established(endpoint, &event->param.conn);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
		muxq_endpoint_fail(endpoint, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		/* A peer that has missed the last message can only end so. */
		muxq_endpoint_fail(endpoint, READ_ONCE(endpoint->connected) ?
						     -ECONNRESET :
						     -ECONNREFUSED);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		muxq_endpoint_fail(endpoint, -ECONNRESET);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		/* A bond has failed over, and the cm_id is tied to the old port. */
		if (READ_ONCE(endpoint->role) == MUXQ_ROLE_LISTENER)
			mod_delayed_work(muxq_slow_work, &endpoint->rebinding,
					 0);
		else
			muxq_endpoint_fail(endpoint, -ENETRESET);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		muxq_endpoint_fail(endpoint, -ENODEV);
		/* The device waits for this, and must not wait for a process. */
		queue_work(muxq_slow_work, &endpoint->teardown);
		break;
	default:
		break;
	}
	return 0;
}

/**
 * muxq_endpoint_shut() - disconnect, and let go of the device
 * @endpoint: with its control held; only the first call counts
 * @error: what its stream is to fail with, unless that is stopping already
 */
void muxq_endpoint_shut(struct muxq_endpoint *endpoint, int error)
{
	struct muxq_channel *channel = endpoint->channel;
	struct rdma_cm_id *id = endpoint->id;

	lockdep_assert_held(&endpoint->control);
	if (!id) {
		/* A listener has none between two tries at binding. */
		muxq_endpoint_fail(endpoint, error);
		return;
	}
	if (channel) {
		mutex_lock(&endpoint->mutex);
		channel->stopping = channel->stopping ?: error;
		mutex_unlock(&endpoint->mutex);
	}
	spin_lock_irq(&endpoint->lock);
	endpoint->id = NULL;
	spin_unlock_irq(&endpoint->lock);

	if (id->qp)
		rdma_disconnect(id);
	else if (endpoint->role == MUXQ_ROLE_REQUESTED)
		rdma_reject(id, NULL, 0, MUXQ_REJECT);
	/* First, because iWARP's CM holds the queue pair. */
	rdma_destroy_id(id);
	if (channel) {
		muxq_channel_close(channel);
		mutex_lock(&endpoint->mutex);
		muxq_channel_release(channel);
		mutex_unlock(&endpoint->mutex);
	}
	muxq_endpoint_fail(endpoint, error);
}

/* The channel has stopped, or else the device is being removed. */
static void muxq_teardown(struct work_struct *work)
{
	struct muxq_endpoint *endpoint =
		container_of(work, struct muxq_endpoint, teardown);

	mutex_lock(&endpoint->control);
	/* What has arrived is still to be delivered. */
	mutex_lock(&endpoint->mutex);
	if (endpoint->channel)
		muxq_channel_poll(endpoint->channel);
	mutex_unlock(&endpoint->mutex);
	muxq_endpoint_shut(endpoint, -ENODEV);
	mutex_unlock(&endpoint->control);
}

static int muxq_create_id(struct muxq_endpoint *endpoint, struct net *net)
{
	struct rdma_cm_id *id = rdma_create_id(net, muxq_cm_event, endpoint,
					       RDMA_PS_TCP, IB_QPT_RC);

	if (IS_ERR(id))
		return PTR_ERR(id);
	endpoint->id = id;
	return 0;
}

static int muxq_bind_and_listen(struct rdma_cm_id *id,
				struct sockaddr_storage *address)
{
	return rdma_bind_addr(id, (struct sockaddr *)address) ?:
		       rdma_listen(id, MUXQ_BACKLOG);
}

static void muxq_unbind(struct muxq_endpoint *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

/* Moves a listener to the device that has its address now. Its requests stay. */
static void muxq_rebind(struct work_struct *work)
{
	struct muxq_endpoint *listener =
		container_of(work, struct muxq_endpoint, rebinding.work);
	int err;

	mutex_lock(&listener->control);
	if (READ_ONCE(listener->error))
		goto unlock;
	muxq_unbind(listener);
	err = muxq_create_id(listener, listener->net);
	if (!err)
		err = muxq_bind_and_listen(listener->id, &listener->address);
	if (!err) {
		listener->failed_rebinds = 0;
		goto unlock;
	}
	muxq_unbind(listener);
	if (++listener->failed_rebinds < MUXQ_REBINDS)
		queue_delayed_work(muxq_slow_work, &listener->rebinding,
				   MUXQ_REBIND_DELAY);
	else
		muxq_endpoint_fail(listener, -ENETRESET);
unlock:
	mutex_unlock(&listener->control);
}

/**
 * muxq_endpoint_create() - make an endpoint with no cm_id
 * @payer: whose limit applies
 *
 * Return: the endpoint or an error pointer.
 */
struct muxq_endpoint *muxq_endpoint_create(kuid_t payer)
{
	struct muxq_quota *quota = muxq_quota_get(payer, &muxq_user_endpoints);
	struct muxq_endpoint *endpoint;

	if (IS_ERR(quota))
		return ERR_CAST(quota);
	endpoint = kzalloc(sizeof(*endpoint), MUXQ_GFP);
	if (!endpoint) {
		muxq_quota_put(quota, &muxq_user_endpoints);
		return ERR_PTR(-ENOMEM);
	}
	endpoint->quota = quota;
	endpoint->payer = payer;
	mutex_init(&endpoint->control);
	mutex_init(&endpoint->mutex);
	spin_lock_init(&endpoint->lock);
	init_waitqueue_head(&endpoint->wait);
	INIT_LIST_HEAD(&endpoint->requests);
	INIT_WORK(&endpoint->teardown, muxq_teardown);
	INIT_DELAYED_WORK(&endpoint->rebinding, muxq_rebind);
	muxq_progress_init(endpoint);
	return endpoint;
}

static struct muxq_endpoint *muxq_next_request(struct muxq_endpoint *listener)
{
	struct muxq_endpoint *endpoint;

	spin_lock_irq(&listener->lock);
	if (listener->nr_requests) {
		endpoint = list_first_entry(&listener->requests,
					    struct muxq_endpoint, requests);
		list_del_init(&endpoint->requests);
		WRITE_ONCE(listener->nr_requests, listener->nr_requests - 1);
	} else {
		endpoint = ERR_PTR(listener->error ?: -EAGAIN);
	}
	spin_unlock_irq(&listener->lock);
	return endpoint;
}

/**
 * muxq_endpoint_destroy() - free an endpoint, and refuse the requests that it has
 * @endpoint: one that is not attached
 */
void muxq_endpoint_destroy(struct muxq_endpoint *endpoint)
{
	struct muxq_endpoint *request;

	mutex_lock(&endpoint->control);
	muxq_endpoint_shut(endpoint, -ECONNABORTED);
	mutex_unlock(&endpoint->control);
	cancel_work_sync(&endpoint->teardown);
	cancel_delayed_work_sync(&endpoint->rebinding);
	cancel_work_sync(&endpoint->soft_progress);
	cancel_delayed_work_sync(&endpoint->progress);

	while (!IS_ERR(request = muxq_next_request(endpoint)))
		muxq_endpoint_destroy(request);
	if (endpoint->net)
		put_net(endpoint->net);
	muxq_quota_put(endpoint->quota, &muxq_user_endpoints);
	kfree(endpoint);
}

/* Runs @step on a new cm_id, in the caller's namespaces and with its rights. */
static int muxq_endpoint_start(struct muxq_endpoint *endpoint,
			       struct sockaddr_storage *address,
			       enum muxq_role role,
			       int (*step)(struct muxq_endpoint *endpoint,
					   struct sockaddr_storage *address))
{
	int err = muxq_access_cm();

	if (err)
		return err;
	if (mutex_lock_killable(&endpoint->control))
		return -EINTR;
	err = -EBUSY;
	if (endpoint->role != MUXQ_ROLE_FRESH)
		goto unlock;
	err = muxq_create_id(endpoint, current->nsproxy->net_ns);
	if (err)
		goto unlock;

	WRITE_ONCE(endpoint->role, MUXQ_ROLE_USED);
	err = step(endpoint, address);
	if (!err && endpoint->id->device) {
		muxq_note_device(endpoint);
		/* A removal of the device must not wait for the caller's paths. */
		mutex_unlock(&endpoint->control);
		err = muxq_access_device(endpoint->device_name);
		mutex_lock(&endpoint->control);
	}
	if (err)
		muxq_endpoint_shut(endpoint, err);
	else
		WRITE_ONCE(endpoint->role, role);
unlock:
	mutex_unlock(&endpoint->control);
	return err;
}

static int muxq_listen(struct muxq_endpoint *endpoint,
		       struct sockaddr_storage *address)
{
	int err = muxq_bind_and_listen(endpoint->id, address);

	*address = endpoint->id->route.addr.src_addr;
	endpoint->address = *address;
	endpoint->net = get_net(current->nsproxy->net_ns);
	return err;
}

/**
 * muxq_endpoint_listen() - MUXQ_IOC_RDMA_LISTEN
 * @endpoint: the endpoint
 * @address: where, which gets the port
 *
 * Return: 0 or a negative errno.
 */
int muxq_endpoint_listen(struct muxq_endpoint *endpoint,
			 struct sockaddr_storage *address)
{
	return muxq_endpoint_start(endpoint, address, MUXQ_ROLE_LISTENER,
				   muxq_listen);
}

/**
 * muxq_endpoint_accept() - take the oldest request from a listener
 * @listener: any endpoint
 *
 * A request on a device that is closed to the caller is refused, and counts as none.
 *
 * Return: an endpoint, or an error pointer: -EAGAIN if there is none yet.
 */
struct muxq_endpoint *muxq_endpoint_accept(struct muxq_endpoint *listener)
{
	struct muxq_endpoint *endpoint;
	int err = 0;

	if (READ_ONCE(listener->role) != MUXQ_ROLE_LISTENER)
		return ERR_PTR(-EINVAL);
	endpoint = muxq_next_request(listener);
	if (IS_ERR(endpoint))
		return endpoint;

	/* The listener may have come from another namespace. */
	mutex_lock(&endpoint->control);
	if (endpoint->id && !rdma_dev_access_netns(endpoint->id->device,
						   current->nsproxy->net_ns))
		err = -EACCES;
	mutex_unlock(&endpoint->control);
	err = err ?: muxq_access_device(endpoint->device_name);
	if (!err)
		return endpoint;
	muxq_endpoint_destroy(endpoint);
	/* For those behind it. What the check has opened closes when this call returns. */
	wake_up(&listener->wait);
	return ERR_PTR(err == -EACCES ? -EAGAIN : err);
}

static int muxq_await_step(struct muxq_endpoint *endpoint, u32 step)
{
	if (wait_event_killable(endpoint->wait,
				READ_ONCE(endpoint->steps) == step ||
					READ_ONCE(endpoint->error)))
		return -EINTR;
	return READ_ONCE(endpoint->error);
}

static int muxq_resolve(struct muxq_endpoint *endpoint,
			struct sockaddr_storage *address)
{
	int err;

	err = rdma_resolve_addr(endpoint->id, NULL, (struct sockaddr *)address,
				MUXQ_RESOLVE_MS);
	err = err ?: muxq_await_step(endpoint, 1);
	if (!err)
		err = rdma_resolve_route(endpoint->id, MUXQ_RESOLVE_MS);
	return err ?: muxq_await_step(endpoint, 2);
}

/**
 * muxq_endpoint_resolve() - MUXQ_IOC_RDMA_RESOLVE
 * @endpoint: the endpoint
 * @address: of the peer
 *
 * Return: 0 or a negative errno.
 */
int muxq_endpoint_resolve(struct muxq_endpoint *endpoint,
			  struct sockaddr_storage *address)
{
	return muxq_endpoint_start(endpoint, address, MUXQ_ROLE_ROUTED,
				   muxq_resolve);
}

/**
 * muxq_endpoint_connect() - send the request, or accept the peer's
 * @endpoint: with its control held, and an open channel
 *
 * Return: 0 or a negative errno.
 */
int muxq_endpoint_connect(struct muxq_endpoint *endpoint)
{
	struct rdma_cm_id *id = endpoint->id;
	const struct ib_device_attr *attrs = &id->device->attrs;
	struct muxq_wire_hello hello = {
		.magic = cpu_to_be32(MUXQ_WIRE_MAGIC),
		.version = cpu_to_be16(MUXQ_WIRE_VERSION),
		.credits = cpu_to_be16(endpoint->channel->granted),
		.fragment = cpu_to_be32(MUXQ_FRAGMENT),
	};
	/* Credits make sure of a receive, so a SEND is never tried again for one. */
	struct rdma_conn_param param = {
		.private_data = &hello,
		.private_data_len = sizeof(hello),
		.responder_resources = min(attrs->max_qp_rd_atom, MUXQ_READS),
		.initiator_depth = min(attrs->max_qp_init_rd_atom, MUXQ_READS),
		.retry_count = MUXQ_RETRIES,
		.rnr_retry_count = 0,
	};
	int err;

	rdma_set_ack_timeout(id, MUXQ_ACK_TIMEOUT);
	if (!endpoint->channel->requested)
		return rdma_connect(id, &param);

	param.responder_resources =
		min(param.responder_resources, endpoint->peer_reads);
	param.initiator_depth = min(param.initiator_depth, endpoint->own_reads);
	rdma_lock_handler(id);
	err = rdma_accept(id, &param);
	rdma_unlock_handler(id);
	return err;
}
