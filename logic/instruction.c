// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each field is read once, and only what has been checked reaches an operation. A
 * new operation is a function and a line in the table.
 */
#include "budget.h"
#include "closing.h"
#include "input.h"
#include "instruction.h"
#include "io.h"
#include "offload.h"
#include "pool.h"
#include "pressure.h"
#include "receive.h"
#include "send.h"
#include "tail.h"

#define FINISH MUXQ_INSTRUCTION_FINISH
#define PARTIAL MUXQ_INSTRUCTION_PARTIAL
#define SEND_FLAGS \
	(FINISH | MUXQ_INSTRUCTION_NOTIFY | MUXQ_INSTRUCTION_ZEROCOPY)

static int muxq_op_pause(struct muxq_conn *conn, struct muxq_order *order)
{
	muxq_input_pause(conn, true);
	return 0;
}

static int muxq_op_resume(struct muxq_conn *conn, struct muxq_order *order)
{
	muxq_input_pause(conn, false);
	return 0;
}

static int muxq_op_shutdown(struct muxq_conn *conn, struct muxq_order *order)
{
	muxq_closing_begin(conn);
	return 0;
}

static int muxq_op_cancel(struct muxq_conn *conn, struct muxq_order *order)
{
	muxq_send_cancel(conn);
	muxq_closing_begin(conn);
	return 0;
}

static int muxq_op_detach(struct muxq_conn *conn, struct muxq_order *order)
{
	if (conn->stream_ops)
		return -EOPNOTSUPP;
	muxq_closing_detach(conn);
	return 0;
}

/* What an operation does with its parts. */
enum muxq_use {
	MUXQ_USE_OTHER,
	MUXQ_USE_SEND, /* so they may be in any memory */
	MUXQ_USE_FILL, /* so they must be registered */
};

/*
 * An operation returns 0, or refuses the instruction with a negative errno. If
 * it takes over the finishing of the event, it clears that from the order.
 */
static const struct muxq_operation {
	int (*run)(struct muxq_conn *conn, struct muxq_order *order);
	u8 flags;
	u8 min_parts, max_parts;
	u8 use;
	bool addressed; /* by its first part */
	bool operand; /* it has one */
} muxq_operations[MUXQ_NR_OPS] = {
	[MUXQ_OP_NOTHING] = { .flags = FINISH | PARTIAL },
	[MUXQ_OP_SEND] = { .run = muxq_op_send,
			   .flags = SEND_FLAGS | PARTIAL | MUXQ_TAIL_FLAGS,
			   .max_parts = MUXQ_PARTS_MAX,
			   .use = MUXQ_USE_SEND },
	[MUXQ_OP_SEND_TO] = { muxq_op_send_to, SEND_FLAGS, 1,
			      MUXQ_PARTS_MAX + 1, MUXQ_USE_SEND,
			      .addressed = true },
	[MUXQ_OP_RECEIVE] = { .run = muxq_op_receive,
			      .max_parts = MUXQ_PARTS_MAX,
			      .use = MUXQ_USE_FILL },
	[MUXQ_OP_OFFLOAD] = { .run = muxq_op_offload,
			      .min_parts = 3,
			      .max_parts = 3 },
	[MUXQ_OP_PAUSE] = { .run = muxq_op_pause },
	[MUXQ_OP_RESUME] = { .run = muxq_op_resume },
	[MUXQ_OP_SHUTDOWN] = { .run = muxq_op_shutdown },
	[MUXQ_OP_CANCEL] = { .run = muxq_op_cancel },
	[MUXQ_OP_WRITE] = { muxq_op_remote, 0, 1, MUXQ_PARTS_MAX + 1,
			    MUXQ_USE_SEND, .addressed = true },
	[MUXQ_OP_READ] = { muxq_op_remote, 0, 1, MUXQ_PARTS_MAX + 1,
			   MUXQ_USE_FILL, .addressed = true },
	[MUXQ_OP_REFRAME] = { .run = muxq_op_reframe,
			      .flags = PARTIAL,
			      .max_parts = 1,
			      .operand = true },
	[MUXQ_OP_DRAIN] = { .run = muxq_op_drain },
	[MUXQ_OP_DETACH] = { .run = muxq_op_detach },
	[MUXQ_OP_WROTE] = { .run = muxq_op_wrote, .operand = true },
};

static bool muxq_is_in_pool(const struct muxq_machine *machine,
			    const struct muxq_region *region,
			    const struct kvec *part)
{
	return region == &machine->regions.mapping &&
	       (u8 *)part->iov_base >= machine->pool.base;
}

/*
 * A part in the process's own memory is left with no base, and its address in
 * engine->addresses. Returns how many bytes those have, or a negative errno.
 */
static int muxq_read_parts(struct muxq_engine *engine,
			   const struct muxq_operation *op,
			   struct muxq_order *order,
			   const struct muxq_part *shared)
{
	struct muxq_machine *machine = engine->machine;
	struct muxq_pool *pool = &machine->pool;
	u64 total = 0, unregistered = 0, unfetched = 0;
	u32 i;

	for (i = 0; i < order->nr_parts; i++) {
		struct kvec *part = &order->parts[i];
		struct muxq_region *region =
			muxq_read_part(&machine->regions, &shared[i], part);

		if (!region) {
			if (op->use != MUXQ_USE_SEND ||
			    READ_ONCE(shared[i].region) != MUXQ_REGION_PROCESS)
				return -EFAULT;
			engine->addresses[i] = READ_ONCE(shared[i].offset);
			part->iov_base = NULL;
			part->iov_len = READ_ONCE(shared[i].length);
			unfetched += part->iov_len;
		}
		order->regions[i] =
			region == &machine->regions.mapping ? NULL : region;
		if (i < op->addressed)
			continue;

		total += part->iov_len;
		unregistered += order->regions[i] ? 0 : part->iov_len;
		if (muxq_is_in_pool(machine, region, part) &&
		    !(order->flags & (FINISH | PARTIAL))) {
			struct muxq_block *block = muxq_block_at(
				pool, (u8 *)part->iov_base - pool->base);

			order->origin = block ? READ_ONCE(block->owner) : 0;
		}
	}
	if (op->use == MUXQ_USE_FILL && unregistered)
		return -EFAULT;
	if (total > MUXQ_TRANSFER_MAX || unfetched > MUXQ_TRANSFER_MAX)
		return -EMSGSIZE;
	order->length = total;
	order->unregistered = unregistered;
	return unfetched;
}

/* Copies the parts that have no base. Returns where to, or an error pointer. */
static u8 *muxq_fetch_parts(struct muxq_engine *engine,
			    struct muxq_order *order, u32 size)
{
	u8 *copy = muxq_budget_alloc(engine, size), *to = copy;
	u32 i;

	for (i = 0; !IS_ERR(copy) && i < order->nr_parts; i++) {
		struct kvec *part = &order->parts[i];

		if (part->iov_base)
			continue;
		if (muxq_copy_from_process(to, engine->addresses[i],
					   part->iov_len)) {
			muxq_budget_free(engine, copy, size);
			return ERR_PTR(-EFAULT);
		}
		part->iov_base = to;
		to += part->iov_len;
	}
	return copy;
}

static int muxq_operate(struct muxq_conn *conn, struct muxq_order *order,
			const struct muxq_instruction *head,
			const struct muxq_instruction *shared)
{
	struct muxq_engine *engine = conn->engine;
	const struct muxq_operation *op;
	u8 *fetched = NULL;
	int size, err;

	if (!head->op || head->op >= MUXQ_NR_OPS)
		return -EOPNOTSUPP;
	op = &muxq_operations[array_index_nospec(head->op, MUXQ_NR_OPS)];
	if (head->flags & ~op->flags || head->nr_parts < op->min_parts ||
	    head->nr_parts > op->max_parts ||
	    (order->operand && !op->operand &&
	     !(head->flags & MUXQ_INSTRUCTION_FILE)) ||
	    struct_size(shared, parts, head->nr_parts) >
		    (size_t)head->nr_slots * MUXQ_INSTRUCTION_SLOT_SIZE)
		return -EINVAL;

	order->nr_parts = head->nr_parts;
	size = muxq_read_parts(engine, op, order, shared->parts);
	if (size < 0 || !op->run)
		return min(size, 0);
	if (size)
		fetched = muxq_fetch_parts(engine, order, size);
	if (IS_ERR(fetched)) {
		muxq_send_refuse(conn, PTR_ERR(fetched));
		return PTR_ERR(fetched);
	}

	if (op->use == MUXQ_USE_FILL)
		order->flags |= MUXQ_ORDER_FILLS;
	if (op->addressed) {
		order->address = order->parts++;
		order->regions++;
		order->nr_parts--;
	}
	err = op->run(conn, order);
	muxq_budget_free(engine, fetched, size);
	return err;
}

static void muxq_refuse(struct muxq_engine *engine, u64 cookie, int error)
{
	engine->counts[MUXQ_COUNT_REFUSED]++;
	muxq_report(engine, MUXQ_REPORT_REFUSED, 0, cookie, 0, -error);
}

/* Even a refused reply finishes its event, or the source would stall. */
static void muxq_order_end(struct muxq_conn *conn,
			   const struct muxq_order *order,
			   struct muxq_block *block, int error)
{
	struct muxq_engine *engine = conn->engine;

	if (block)
		muxq_block_put(&engine->machine->pool, block);
	if (order->flags & FINISH)
		muxq_conn_credit(conn);
	if (error)
		muxq_refuse(engine, order->cookie, error);
	muxq_pressure_check(engine);
}

/*
 * The library lets each event be finished once. A process that gets round that can
 * have its own messages overwritten, and do no other harm.
 */
static __always_inline struct muxq_block *
muxq_block_to_finish(struct muxq_machine *machine, u32 data)
{
	return muxq_block_at(&machine->pool, data - machine->pool_offset);
}

static void muxq_execute(struct muxq_engine *engine,
			 const struct muxq_instruction *head,
			 const struct muxq_instruction *shared)
{
	struct muxq_conn *conn =
		muxq_conn_find(engine, READ_ONCE(shared->source));
	struct muxq_order order = {
		.cookie = READ_ONCE(shared->cookie),
		.operand = READ_ONCE(shared->operand),
		.parts = engine->parts,
		.regions = engine->regions,
		.flags = head->flags,
	};
	u32 data = READ_ONCE(shared->data);
	struct muxq_block *block = NULL;

	if (data && head->flags & (FINISH | PARTIAL))
		block = muxq_block_to_finish(engine->machine, data);
	if (!conn)
		muxq_refuse(engine, order.cookie, -ENOENT);
	else if (data && !block)
		muxq_refuse(engine, order.cookie, -EINVAL);
	else if (head->flags & FINISH && !conn->in_hand)
		muxq_refuse(engine, order.cookie, -EALREADY);
	else
		muxq_order_end(conn, &order, block,
			       muxq_operate(conn, &order, head, shared));
}

/* The socket has taken only @result of a short instruction's part. */
static noinline void muxq_send_rest(struct muxq_conn *conn, u64 cookie,
				    struct muxq_block *block,
				    struct muxq_region *region, int result)
{
	struct muxq_engine *engine = conn->engine;
	struct muxq_order order = {
		.cookie = cookie,
		.parts = engine->parts,
		.regions = &region,
		.nr_parts = 1,
		.length = engine->parts->iov_len,
		.flags = block ? FINISH : 0,
	};

	if (region == &engine->machine->regions.mapping)
		region = NULL;
	muxq_order_end(conn, &order, block,
		       muxq_send_later(conn, &order, result));
}

/* A short instruction sends one part, or finishes a message, or does both. */
static bool muxq_is_short(const struct muxq_instruction *head)
{
	if (head->op == MUXQ_OP_SEND)
		return head->nr_parts == 1 && !(head->flags & ~FINISH);
	return head->op == MUXQ_OP_NOTHING && !head->nr_parts &&
	       head->flags == FINISH;
}

/* Returns false, having done nothing, if there is anything to refuse or queue. */
static __always_inline bool
muxq_run_short(struct muxq_engine *engine,
	       const struct muxq_instruction *shared, bool sends, bool finishes)
{
	struct muxq_conn *conn =
		muxq_conn_find(engine, READ_ONCE(shared->source));
	struct muxq_machine *machine = engine->machine;
	struct kvec *part = engine->parts;
	struct muxq_block *block = NULL;
	u32 data;

	if (unlikely(!conn || READ_ONCE(shared->operand)))
		return false;
	data = READ_ONCE(shared->data);
	if (finishes)
		block = muxq_block_to_finish(machine, data);
	if (unlikely(finishes ? !block : data))
		return false;

	if (sends) {
		struct muxq_region *region =
			muxq_read_part(&machine->regions, shared->parts, part);
		int ret;

		if (unlikely(!region || part->iov_len > MUXQ_SEND_BYTES ||
			     !muxq_can_send_now(&conn->output) ||
			     (!finishes &&
			      muxq_is_in_pool(machine, region, part))))
			return false;
		ret = muxq_io_send(conn, part, 1, part->iov_len, NULL);
		if (unlikely(ret != (int)part->iov_len)) {
			muxq_send_rest(conn, READ_ONCE(shared->cookie), block,
				       region, ret);
			return true;
		}
	}
	if (finishes) {
		muxq_block_put(&machine->pool, block);
		muxq_conn_credit(conn);
	} else {
		muxq_conn_touch(conn);
	}
	return true;
}

/* Returns how many entries the instruction took. */
static noinline u32 muxq_run_one(struct muxq_engine *engine,
				 struct muxq_instruction *shared, u32 code)
{
	struct muxq_instruction head = { .code = code };
	u32 i, nr_entries = head.nr_slots;

	if (unlikely(!nr_entries || nr_entries > MUXQ_INSTRUCTION_SLOTS_MAX)) {
		muxq_refuse(engine, READ_ONCE(shared->cookie), -EINVAL);
		nr_entries = 1;
	} else if (!muxq_is_short(&head) ||
		   !muxq_run_short(engine, shared, head.nr_parts, head.flags)) {
		muxq_execute(engine, &head, shared);
	}

	for (i = 0; i < nr_entries; i++) {
		u32 *entry = (void *)shared + i * MUXQ_INSTRUCTION_SLOT_SIZE;

		WRITE_ONCE(*entry, 0);
	}
	return nr_entries;
}

/* The usual instruction: one part of the pool answers a message. */
static const struct muxq_instruction muxq_short_reply = {
	.op = MUXQ_OP_SEND,
	.flags = FINISH,
	.nr_slots = 1,
	.nr_parts = 1,
};

/**
 * muxq_run_instructions() - run those that are ready, up to a ring of them
 * @engine: the engine, locked
 */
void muxq_run_instructions(struct muxq_engine *engine)
{
	u32 start = engine->head, pos = start;

	while (pos - start < MUXQ_INSTRUCTION_RING_SLOTS) {
		struct muxq_instruction *shared =
			muxq_instruction_at(engine, pos);
		/* Rule G: pairs with the writer's exchange. */
		u32 code = smp_load_acquire(&shared->code);

		if (likely(code == muxq_short_reply.code &&
			   muxq_run_short(engine, shared, true, true))) {
			WRITE_ONCE(shared->code, 0);
			pos++;
		} else if (code) {
			pos += muxq_run_one(engine, shared, code);
		} else {
			break;
		}
		if (++engine->counts[MUXQ_COUNT_INSTRUCTIONS] %
			    MUXQ_RESCHED_PERIOD ==
		    0)
			cond_resched();
	}
	if (pos == start)
		return;
	WRITE_ONCE(engine->head, pos);
	/* Rule G: pairs with the writer's load of the head. */
	smp_store_release(&engine->ring->head, pos);
}
