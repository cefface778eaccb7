// SPDX-License-Identifier: GPL-2.0-only
/* The start and the end of a machine, its quota and alarms, and what the core calls. */
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/vmalloc.h>

#include "core/inspect.h"
#include "core/lifetime.h"
#include "core/quota.h"
#include "host.h"
#include "logic/conn.h"
#include "logic/machine.h"
#include "thread.h"

/* The engine's counts, in the order of enum muxq_engine_count, and then one of the host's. */
const char *const muxq_engine_counters[MUXQ_EXTENSION_STATS] __initconst = {
	"engine_instructions", "engine_refusals",	"engine_messages",
	"engine_offloads",     "engine_zerocopy_sends", "engine_pool_waits",
	"engine_timeouts",     "engine_evictions",	"engine_wakeups",
};

static_assert(MUXQ_NR_COUNTS + 1 == MUXQ_EXTENSION_STATS);

static struct workqueue_struct *muxq_teardowns;

static struct muxq_quota *muxq_quota_of(struct muxq_machine *machine)
{
	return muxq_host_of(machine)->queue->quota;
}

bool muxq_machine_charge(struct muxq_machine *machine, u32 bytes)
{
	return muxq_charge(muxq_quota_of(machine), &muxq_user_memory, bytes);
}
EXPORT_SYMBOL_GPL(muxq_machine_charge);

bool muxq_machine_borrow(struct muxq_machine *machine, u32 bytes, u64 overdraft)
{
	return muxq_borrow(muxq_quota_of(machine), &muxq_user_memory, bytes,
			   overdraft);
}

void muxq_machine_uncharge(struct muxq_machine *machine, u32 bytes)
{
	muxq_uncharge(muxq_quota_of(machine), &muxq_user_memory, bytes);
}
EXPORT_SYMBOL_GPL(muxq_machine_uncharge);

s64 muxq_machine_spare(struct muxq_machine *machine)
{
	return muxq_spare(muxq_quota_of(machine), &muxq_user_memory);
}

/* A conn's alarm is a timer of the wheel, which may come an eighth late. */
static void muxq_alarm_ring(struct timer_list *timer)
{
	muxq_conn_schedule(container_of(timer, struct muxq_conn, alarm.timer));
}

int muxq_alarm_init(struct muxq_conn *conn)
{
	timer_setup(&conn->alarm.timer, muxq_alarm_ring, 0);
	return 0;
}

void muxq_alarm_set(struct muxq_conn *conn, unsigned long when)
{
	timer_reduce(&conn->alarm.timer, when);
}

void muxq_alarm_destroy(struct muxq_conn *conn)
{
	timer_delete_sync(&conn->alarm.timer);
}

static void muxq_machine_free(struct muxq_machine *machine)
{
	muxq_machine_destroy(machine);
	vfree(machine->regions.mapping.base);
	muxq_machine_uncharge(machine, machine->regions.mapping.length);
}

static void muxq_host_put(struct muxq_host *host)
{
	struct muxq_queue *q = host->queue;

	if (!refcount_dec_and_test(&host->refs))
		return;
	kvfree(host);
	muxq_queue_finish(q);
}

static void muxq_host_teardown(struct work_struct *work)
{
	struct muxq_host *host = container_of(work, struct muxq_host, teardown);

	muxq_machine_free(&host->machine);
	complete_all(&host->torn_down);
	muxq_host_put(host);
	/* An unload waits in destroy_workqueue() for this to return. */
	module_put(THIS_MODULE);
}

/**
 * muxq_host_leave() - undo muxq_host_enter()
 * @host: the host, whose file the caller holds
 */
void muxq_host_leave(struct muxq_host *host)
{
	if (!refcount_dec_and_test(&host->users))
		return;
	__module_get(THIS_MODULE);
	queue_work(muxq_teardowns, &host->teardown);
}

static void muxq_host_run(struct muxq_extension *extension,
			  struct muxq_claimer claimer, bool all)
{
	struct muxq_host *host = muxq_host(extension);

	if (!muxq_host_enter(host))
		return;
	muxq_engines_run(&host->machine, claimer, all);
	muxq_host_leave(host);
}

static int muxq_host_describe(struct muxq_extension *extension,
			      struct muxq_source_info *info)
{
	struct muxq_host *host = muxq_host(extension);
	struct muxq_engine *engine;
	struct muxq_conn *conn;
	int err;

	if (!muxq_host_enter(host))
		return 0;
	engine = muxq_engine_of(&host->machine, info->source);
	/* The owner can stall its engine, but must not strand a watcher. */
	err = mutex_lock_killable(&engine->mutex);
	if (err)
		goto leave;
	conn = muxq_conn_find(engine, info->source);
	if (conn) {
		info->flags |= MUXQ_INFO_ATTACHED;
		info->fd = conn->socket.fd;
		info->unfinished = conn->in_hand;
		if (conn->in_hand) {
			info->state = MUXQ_SOURCE_UNFINISHED;
			info->age_ms = muxq_ms_since(conn->active);
		}
		if (conn->stream_ops)
			conn->stream_ops->describe(conn, info);
		else
			muxq_describe_socket(conn->socket.sock, info);
	}
	muxq_engine_unlock(engine);
leave:
	muxq_host_leave(host);
	return err;
}

/* The machine stays until the queue is cleared, which is after its stop. */
static bool muxq_host_has_deferred(struct muxq_extension *extension)
{
	return muxq_engines_unattended(&muxq_host(extension)->machine);
}

static void muxq_host_stop(struct muxq_extension *extension)
{
	struct muxq_host *host = muxq_host(extension);

	/* Even after a clear, which may have come between a stop and a donation. */
	if (!refcount_inc_not_zero(&host->users))
		return;
	muxq_engines_stop(&host->machine);
	muxq_host_leave(host);
}

static void muxq_host_clear(struct muxq_extension *extension)
{
	struct muxq_host *host = muxq_host(extension);

	if (!atomic_xchg(&host->cleared, 1))
		muxq_host_leave(host);
}

/* So that the owner can use its quota again at once, unless it stalls a socket. */
static void muxq_host_settle(struct muxq_extension *extension)
{
	struct muxq_host *host = muxq_host(extension);

	if (!refcount_read(&host->users))
		wait_for_completion_timeout(&host->torn_down, HZ);
}

/* Only the owner waits for a teardown: the last close may be a watcher's. */
static void muxq_host_close(struct muxq_extension *extension)
{
	struct muxq_host *host = muxq_host(extension);

	if (task_tgid(current) == host->queue->owner)
		flush_work(&host->teardown);
	muxq_host_put(host);
}

static const struct muxq_extension_ops muxq_host_ops = {
	.run = muxq_host_run,
	.describe = muxq_host_describe,
	.has_deferred = muxq_host_has_deferred,
	.stop = muxq_host_stop,
	.clear = muxq_host_clear,
	.settle = muxq_host_settle,
	.close = muxq_host_close,
};

/**
 * muxq_host_create() - make a machine that a queue can be extended with
 * @q: the queue
 * @setup: has passed muxq_machine_layout()
 *
 * Return: the host or an error pointer.
 */
struct muxq_host *muxq_host_create(struct muxq_queue *q,
				   const struct muxq_engine_setup *setup)
{
	struct muxq_host *host = kvzalloc(sizeof(*host), MUXQ_GFP);
	void *mapping;
	int err;
	u32 i;

	if (!host)
		return ERR_PTR(-ENOMEM);
	host->extension.ops = &muxq_host_ops;
	host->extension.notice = MUXQ_REPORT_REFUSED << MUXQ_REPORT_SHIFT;
	host->queue = q;
	host->max_waiting = setup->max_waiting;
	refcount_set(&host->users, 1);
	INIT_WORK(&host->teardown, muxq_host_teardown);
	init_completion(&host->torn_down);
	refcount_set(&host->refs, 2);

	if (!muxq_machine_charge(&host->machine, setup->map_size)) {
		kvfree(host);
		return ERR_PTR(-EDQUOT);
	}
	mapping = __vmalloc(setup->map_size, MUXQ_GFP | __GFP_ZERO);
	if (!mapping) {
		muxq_machine_uncharge(&host->machine, setup->map_size);
		kvfree(host);
		return ERR_PTR(-ENOMEM);
	}
	err = muxq_machine_init(&host->machine, mapping, setup, q->max_sources);
	if (err) {
		muxq_host_destroy(host);
		return ERR_PTR(err);
	}
	for (i = 0; i < setup->engines; i++) {
		struct muxq_thread *thread = &host->machine.engines[i]->thread;

		thread->queue = q;
		thread->outlet = &host->outlets[i];
		thread->spin_ns = setup->spin_ns;
	}
	return host;
}

/**
 * muxq_host_destroy() - undo muxq_host_create()
 * @host: one that no queue has been extended with
 */
void muxq_host_destroy(struct muxq_host *host)
{
	muxq_machine_free(&host->machine);
	kvfree(host);
}

/**
 * muxq_engine_module_init() - make what all machines share
 *
 * Return: 0 or -ENOMEM.
 */
int __init muxq_engine_module_init(void)
{
	muxq_teardowns = alloc_workqueue("muxq", WQ_UNBOUND, 0);
	return muxq_teardowns ? 0 : -ENOMEM;
}

/**
 * muxq_engine_module_exit() - undo muxq_engine_module_init()
 */
void muxq_engine_module_exit(void)
{
	destroy_workqueue(muxq_teardowns);
	/* A zero-copy completion may still be on its way out of this code. */
	synchronize_rcu_tasks();
}
