// SPDX-License-Identifier: GPL-2.0-only
/* All of the engine that another module may call, and the way to its streams. */
#include <linux/export.h>
#include <linux/file.h>
#include <linux/fs.h>

#include "compat/compat.h"
#include "core/watch.h"
#include "host.h"
#include "transport.h"

static DEFINE_SPINLOCK(muxq_transport_lock);
static const struct muxq_transport *muxq_transport;

MUXQ_DEFINE_RESOURCE(endpoints, 4096,
		     "RDMA connections and listeners of one user");
EXPORT_SYMBOL_GPL(muxq_user_endpoints);
MUXQ_DEFINE_RESOURCE(grants, 4096,
		     "Pieces of memory that one user opens to RDMA peers");
EXPORT_SYMBOL_GPL(muxq_user_grants);

/**
 * muxq_transport_register() - let a kind of file be attached, or be a source
 * @transport: the kind
 *
 * Return: 0 or -EBUSY.
 */
int muxq_transport_register(const struct muxq_transport *transport)
{
	int err;

	spin_lock(&muxq_transport_lock);
	err = muxq_transport ? -EBUSY : 0;
	if (!err) {
		muxq_transport = transport;
		muxq_watch_allow(transport->fops);
	}
	spin_unlock(&muxq_transport_lock);
	return err;
}
EXPORT_SYMBOL_GPL(muxq_transport_register);

/**
 * muxq_transport_unregister() - undo muxq_transport_register()
 */
void muxq_transport_unregister(void)
{
	spin_lock(&muxq_transport_lock);
	muxq_transport = NULL;
	muxq_watch_allow(NULL);
	spin_unlock(&muxq_transport_lock);
}
EXPORT_SYMBOL_GPL(muxq_transport_unregister);

/**
 * muxq_transport_attach() - muxq_socket_attach() for a file that is no socket
 * @conn: the conn
 * @file: any file
 *
 * Return: 0 or a negative errno.
 */
int muxq_transport_attach(struct muxq_conn *conn, struct file *file)
{
	const struct muxq_transport *transport;

	spin_lock(&muxq_transport_lock);
	transport = muxq_transport;
	if (transport && transport->fops != file->f_op)
		transport = NULL;
	spin_unlock(&muxq_transport_lock);

	if (!transport)
		return -ENOTSOCK;
	return muxq_conn_is_datagram(conn) ? -EPROTOTYPE :
					     transport->attach(conn, file);
}

/**
 * muxq_stream_get_file() - hold a stream, and with it the transport
 * @engine: its engine, locked
 * @handle: of a conn that is there
 *
 * Return: the stream's file, or NULL if the conn is a socket.
 */
struct file *muxq_stream_get_file(struct muxq_engine *engine, u64 handle)
{
	struct muxq_conn *conn = muxq_conn_find(engine, handle);

	return conn->stream_ops ? muxq_transport->get_file(conn) : NULL;
}

/**
 * muxq_stream_start() - do the slow part of an attach, with no engine locked
 * @file: from muxq_stream_get_file(); this puts it
 */
void muxq_stream_start(struct file *file)
{
	muxq_transport->start(file);
	fput(file);
}

/**
 * muxq_stream_wake() - give a conn a visit
 * @conn: a conn whose stream has not been detached
 *
 * This is muxq_conn_wake(), with moderation for devices in software. They
 * complete from unbound work items, one for each connection. A worker that the
 * first of a burst wakes would preempt the others, and take one message at a
 * time. So after a burst, the next wake-up takes its place behind those items.
 * Whatever becomes ready meanwhile waits for it too.
 *
 * Context: any.
 */
void muxq_stream_wake(struct muxq_conn *conn)
{
	struct muxq_engine *engine = conn->engine;
	struct muxq_thread *thread = &engine->thread;
	bool burst = READ_ONCE(thread->burst);

	if (!in_task() || atomic_read(&thread->donated)) {
		muxq_conn_wake(conn);
		return;
	}
	/* The barriers are those of muxq_conn_wake() and muxq_engine_push(). */
	if (test_and_set_bit(MUXQ_CONN_READY, &conn->scheduled))
		return;
	if (!llist_add(&conn->ready, &engine->ready)) {
		WRITE_ONCE(thread->burst, true);
	} else if (!READ_ONCE(engine->busy)) {
		WRITE_ONCE(thread->burst, false);
		if (burst)
			queue_work(system_dfl_wq, &thread->call);
		else
			muxq_engine_wake(engine);
	}
}
EXPORT_SYMBOL_GPL(muxq_stream_wake);

struct muxq_queue *muxq_stream_queue(struct muxq_conn *conn)
{
	return muxq_host_of(conn->engine->machine)->queue;
}
EXPORT_SYMBOL_GPL(muxq_stream_queue);

/**
 * muxq_stream_put_region() - drop a reference that a grant has taken
 * @region: the region
 */
void muxq_stream_put_region(struct muxq_region *region)
{
	muxq_region_put(region);
}
EXPORT_SYMBOL_GPL(muxq_stream_put_region);

/* The stream reads its completions outside a visit, so it gets one after. */
static struct file *muxq_stream_find(struct muxq_engine *engine, u64 handle)
{
	struct muxq_conn *conn = muxq_conn_find(engine, handle);

	if (!conn || !conn->remote)
		return ERR_PTR(conn ? -EOPNOTSUPP : -ENOENT);
	muxq_conn_schedule(conn);
	conn->stream_ops->poll(conn);
	return muxq_transport->get_file(conn);
}

/**
 * muxq_stream_grant() - MUXQ_IOC_GRANT
 * @engine: the source's engine, not locked
 * @grant: the user's arguments, which get the result
 *
 * Return: 0 or a negative errno.
 */
int muxq_stream_grant(struct muxq_engine *engine, struct muxq_grant *grant)
{
	struct muxq_regions *regions = &engine->machine->regions;
	const u32 known = MUXQ_GRANT_READ | MUXQ_GRANT_WRITE;
	struct muxq_region *region;
	struct kvec memory;
	struct file *file;
	int err;

	muxq_engine_lock(engine);
	file = muxq_stream_find(engine, grant->source);
	region = muxq_read_part(regions, &grant->memory, &memory);
	if (region == &regions->mapping)
		region = NULL;
	if (region)
		refcount_inc(&region->refs);
	muxq_engine_unlock(engine);

	if (IS_ERR(file)) {
		muxq_region_put(region);
		return PTR_ERR(file);
	}
	if (!grant->access || grant->access & ~known || !grant->memory.length)
		err = -EINVAL;
	else if (!region)
		err = -EFAULT;
	else
		err = muxq_transport->grant(file, region, &memory, grant);
	muxq_region_put(region);
	fput(file);
	return err;
}

/**
 * muxq_stream_revoke() - MUXQ_IOC_REVOKE
 * @engine: the source's engine, not locked
 * @grant: the user's arguments
 *
 * Return: 0 or a negative errno.
 */
int muxq_stream_revoke(struct muxq_engine *engine, struct muxq_grant *grant)
{
	struct file *file;
	int err;

	muxq_engine_lock(engine);
	file = muxq_stream_find(engine, grant->source);
	muxq_engine_unlock(engine);
	if (IS_ERR(file))
		return PTR_ERR(file);
	err = muxq_transport->revoke(file, grant->place.key);
	fput(file);
	return err;
}
