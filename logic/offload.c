// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "budget.h"
#include "deadline.h"
#include "forward.h"
#include "frame.h"
#include "offload.h"
#include "pool.h"
#include "pressure.h"
#include "send.h"

/* A relayed message on its way to its target's engine. */
struct muxq_mail {
	struct llist_node node;
	u64 origin, target;
	struct muxq_block *block; /* held */
	struct kvec message;
	bool multicast;
};

struct muxq_offload {
	struct muxq_route route;
	struct muxq_region *region; /* held for the word */
	atomic64_t *word;
	u32 nr_targets;
	u64 targets[];
};

static s64 muxq_reduce_min(s64 old, s64 value)
{
	return min(old, value);
}

static s64 muxq_reduce_max(s64 old, s64 value)
{
	return max(old, value);
}

static s64 muxq_reduce_sum(s64 old, s64 value)
{
	return (u64)old + (u64)value;
}

/* A new reduction is a function and a line here. */
static s64 (*const muxq_reductions[MUXQ_NR_ROUTES])(s64 old, s64 value) = {
	[MUXQ_ROUTE_MIN] = muxq_reduce_min,
	[MUXQ_ROUTE_MAX] = muxq_reduce_max,
	[MUXQ_ROUTE_SUM] = muxq_reduce_sum,
};

/* The process can change the word for ever, and must not keep us that long. */
#define MUXQ_REDUCE_TRIES 4096

/* Returns whether the word changed, or a negative errno. */
static int muxq_reduce(const struct muxq_offload *offload, struct kvec message)
{
	struct muxq_field field = offload->route.value;
	s64 value, old = atomic64_read(offload->word);
	u32 tries;

	if (message.iov_len < muxq_field_end(field))
		return -EBADMSG;
	value = sign_extend64(muxq_field_read(field, message.iov_base),
			      8 * field.width - 1);

	for (tries = 0; tries < MUXQ_REDUCE_TRIES; tries++) {
		s64 new = muxq_reductions[offload->route.op](old, value);

		if (new == old)
			return false;
		if (atomic64_try_cmpxchg(offload->word, &old, new))
			return true;
	}
	return -EBUSY;
}

static int muxq_relay(struct muxq_conn *conn, struct muxq_block *block,
		      struct kvec message)
{
	struct muxq_machine *machine = conn->engine->machine;
	const struct muxq_offload *offload = conn->offload;
	u32 i;

	for (i = 0; i < offload->nr_targets; i++) {
		u64 target = offload->targets[i];
		struct muxq_engine *engine = muxq_engine_of(machine, target);
		struct muxq_mail *mail;

		mail = muxq_budget_alloc(conn->engine, sizeof(*mail));
		if (IS_ERR(mail))
			return PTR_ERR(mail);
		*mail = (struct muxq_mail){
			.origin = conn->handle,
			.target = target,
			.block = block,
			.message = message,
			.multicast = offload->nr_targets > 1,
		};
		atomic_inc(&block->refs);
		muxq_relay_count(machine, conn->handle, 1, 1);
		muxq_engine_push(engine, &mail->node, &engine->mail);
	}
	cond_resched();
	return 0;
}

static void muxq_mail_send(struct muxq_engine *engine, struct muxq_mail *mail)
{
	struct muxq_conn *conn = muxq_conn_find(engine, mail->target);
	struct muxq_region *unregistered = NULL;
	struct muxq_order order = {
		.origin = mail->origin,
		.parts = &mail->message,
		.regions = &unregistered,
		.nr_parts = 1,
		.length = mail->message.iov_len,
		.unregistered = mail->message.iov_len,
		.flags = MUXQ_ORDER_RELAYED,
	};

	if (conn && !conn->closing.begun && !conn->output.error) {
		bool paced = conn->transfers.pacing;

		/*
		 * A target of a multicast may fall behind the others, by as much as other
		 * sends may. After that it sets the pace, for as long as it keeps moving.
		 */
		if (mail->multicast &&
		    conn->holder.held + order.length <=
			    conn->transfers.max_unsent &&
		    muxq_budget_is_ample(engine, order.length))
			order.flags |= MUXQ_ORDER_LAGS;
		else if (mail->multicast)
			order.flags |= MUXQ_ORDER_PACES;
		muxq_op_send(conn, &order);
		if (!paced && conn->transfers.pacing)
			muxq_send_deadline_restart(conn);
	}

	/* Unless a transfer has taken it over. */
	if (order.flags & MUXQ_ORDER_RELAYED)
		muxq_relay_count(engine->machine, mail->origin, -1, -1);
	else if (order.flags & MUXQ_ORDER_LAGS)
		muxq_relay_count(engine->machine, mail->origin, 0, -1);
}

/**
 * muxq_mail_run() - send the messages that have been relayed to an engine's conns
 * @engine: the engine, locked
 *
 * Their origins' windows bound how many there are.
 */
void muxq_mail_run(struct muxq_engine *engine)
{
	struct llist_node *all =
		llist_reverse_order(llist_del_all(&engine->mail));
	struct muxq_machine *machine = engine->machine;
	struct muxq_mail *mail, *next;

	llist_for_each_entry_safe(mail, next, all, node) {
		muxq_mail_send(engine, mail);
		muxq_block_put(&machine->pool, mail->block);
		muxq_budget_free(engine, mail, sizeof(*mail));
		muxq_pressure_check(engine);
		cond_resched();
	}
}

/**
 * muxq_mail_drop() - free an engine's mail
 * @engine: of a machine that is being destroyed
 */
void muxq_mail_drop(struct muxq_engine *engine)
{
	struct llist_node *all = llist_del_all(&engine->mail);
	struct muxq_mail *mail, *next;

	llist_for_each_entry_safe(mail, next, all, node)
		muxq_budget_free(engine, mail, sizeof(*mail));
}

/**
 * muxq_offload_message() - reduce a message, and pass it on if that changed the word
 * @conn: a conn with an offload
 * @block: where the message is
 * @message: the message
 * @error: set if the offload failed
 *
 * Return: whether a worker is to get the message.
 */
bool muxq_offload_message(struct muxq_conn *conn, struct muxq_block *block,
			  struct kvec message, int *error)
{
	const struct muxq_offload *offload = conn->offload;
	int ret = offload->word ? muxq_reduce(offload, message) : 1;

	if (!ret)
		return false;
	*error = ret < 0 ? ret : muxq_relay(conn, block, message);
	return *error || offload->route.flags & MUXQ_ROUTE_DELIVER;
}

/**
 * muxq_offload_window() - how many relayed messages hold a conn back
 * @conn: the conn
 *
 * Return: enough that targets who keep up always have a message on its way.
 */
u32 muxq_offload_window(const struct muxq_conn *conn)
{
	return conn->offload ? conn->window + conn->offload->nr_targets :
			       U32_MAX;
}

/**
 * muxq_offload_free() - remove a conn's offload, if it has one
 * @conn: the conn
 */
void muxq_offload_free(struct muxq_conn *conn)
{
	struct muxq_offload *offload = conn->offload;

	if (!offload)
		return;
	muxq_machine_uncharge(conn->engine->machine,
			      struct_size(offload, targets,
					  offload->nr_targets));
	muxq_region_put(offload->region);
	kvfree(offload);
	conn->offload = NULL;
}

static int muxq_check_route(const struct muxq_route *route,
			    const struct kvec *word)
{
	if (route->op >= MUXQ_NR_ROUTES || route->flags & ~MUXQ_ROUTE_DELIVER)
		return -EINVAL;
	if (route->op <= MUXQ_ROUTE_RELAY)
		return muxq_field_unused(route->value) && !word->iov_len ?
			       0 :
			       -EINVAL;
	if (!muxq_field_valid(route->value) || word->iov_len != sizeof(s64) ||
	    (unsigned long)word->iov_base % sizeof(s64))
		return -EINVAL;
	return 0;
}

static struct muxq_offload *muxq_offload_create(struct muxq_machine *machine,
						const struct muxq_route *route,
						const struct muxq_order *order)
{
	const struct kvec *targets = &order->parts[1], *word = &order->parts[2];
	u32 i, count = targets->iov_len / sizeof(u64);
	struct muxq_offload *offload;

	if (targets->iov_len % sizeof(u64) || count > MUXQ_TARGETS_MAX)
		return ERR_PTR(-EINVAL);
	offload = kvcalloc(1, struct_size(offload, targets, count), MUXQ_GFP);
	if (!offload)
		return ERR_PTR(-ENOMEM);

	offload->route = *route;
	offload->nr_targets = count;
	memcpy(offload->targets, targets->iov_base, targets->iov_len);
	for (i = 0; i < count; i++) {
		if (!(offload->targets[i] >> MUXQ_GENERATION_SHIFT)) {
			kvfree(offload);
			return ERR_PTR(-EINVAL);
		}
	}
	if (!muxq_machine_charge(machine,
				 struct_size(offload, targets, count))) {
		kvfree(offload);
		return ERR_PTR(-EDQUOT);
	}
	if (word->iov_len) {
		offload->word = word->iov_base;
		offload->region = order->regions[2];
		refcount_inc(&offload->region->refs);
	}
	return offload;
}

/**
 * muxq_op_offload() - MUXQ_OP_OFFLOAD: replace a source's offload
 * @conn: the source
 * @order: the route, the targets and the word
 *
 * Return: 0 or a negative errno.
 */
int muxq_op_offload(struct muxq_conn *conn, struct muxq_order *order)
{
	struct muxq_offload *offload = NULL;
	struct muxq_route route;
	int err;

	if (order->parts[0].iov_len != sizeof(route))
		return -EINVAL;
	memcpy(&route, order->parts[0].iov_base, sizeof(route));
	/* Or the compiler may go back to the shared memory. */
	barrier();
	err = muxq_check_route(&route, &order->parts[2]);
	if (err)
		return err;
	if (order->parts[2].iov_len && !order->regions[2])
		return -EFAULT;

	if (route.op != MUXQ_ROUTE_NONE)
		offload = muxq_offload_create(conn->engine->machine, &route,
					      order);
	if (IS_ERR(offload))
		return PTR_ERR(offload);
	muxq_offload_free(conn);
	conn->offload = offload;
	muxq_conn_schedule(conn);
	return 0;
}
