// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading instructions. Each field is read once, and only what has been checked
 * reaches an operation. A new operation is a function and a line in the table.
 */
#include "io.h"
#include "machine.h"

#define FINISH MUXQ_INSTRUCTION_FINISH
#define SEND_FLAGS \
	(FINISH | MUXQ_INSTRUCTION_NOTIFY | MUXQ_INSTRUCTION_ZEROCOPY)

/*
 * An operation returns 0, or refuses the instruction with a negative errno. If
 * it takes over the finishing of the event, it clears that from the order.
 */
static const struct muxq_operation {
	int (*run)(struct muxq_conn *conn, struct muxq_order *order);
	u8 flags;
	u8 min_parts, max_parts;
} muxq_operations[MUXQ_NR_OPS] = {
	[MUXQ_OP_NOTHING] = { NULL, FINISH, 0, 0 },
	[MUXQ_OP_SEND] = { muxq_op_send, SEND_FLAGS, 0, MUXQ_PARTS_MAX },
	[MUXQ_OP_SEND_TO] = { muxq_op_send_to, SEND_FLAGS, 1,
			      MUXQ_PARTS_MAX + 1 },
	[MUXQ_OP_RECEIVE] = { muxq_op_receive, 0, 0, MUXQ_PARTS_MAX },
	[MUXQ_OP_CUT] = { muxq_op_cut, FINISH, 1, 1 },
	[MUXQ_OP_OFFLOAD] = { muxq_op_offload, 0, 3, 3 },
	[MUXQ_OP_PAUSE] = { muxq_op_pause, 0, 0, 0 },
	[MUXQ_OP_RESUME] = { muxq_op_resume, 0, 0, 0 },
	[MUXQ_OP_SHUTDOWN] = { muxq_op_shutdown, 0, 0, 0 },
	[MUXQ_OP_CANCEL] = { muxq_op_cancel, 0, 0, 0 },
	[MUXQ_OP_WRITE] = { muxq_op_write, 0, 1, MUXQ_PARTS_MAX + 1 },
	[MUXQ_OP_READ] = { muxq_op_read, 0, 1, MUXQ_PARTS_MAX + 1 },
};

static int muxq_read_parts(struct muxq_machine *machine,
			   struct muxq_order *order,
			   const struct muxq_part *parts)
{
	u64 total = 0;
	u32 i;

	for (i = 0; i < order->nr_parts; i++) {
		order->regions[i] =
			muxq_read_part(machine, &parts[i], &order->parts[i]);
		if (!order->regions[i])
			return -EFAULT;
		total += order->parts[i].iov_len;
	}
	order->length = total;
	return total > MUXQ_TRANSFER_MAX ? -EMSGSIZE : 0;
}

/* These checks catch a program's mistakes. The kernel's safety needs none. */
static __always_inline struct muxq_block *
muxq_block_in_hand(struct muxq_machine *machine, struct muxq_conn *conn,
		   u32 data)
{
	struct muxq_block *block =
		muxq_block_at(&machine->pool, data - machine->pool_offset);

	if (!block || !conn->in_hand || atomic_read(&block->refs) <= 0 ||
	    READ_ONCE(block->owner) != lower_32_bits(conn->handle))
		return NULL;
	return block;
}

static int muxq_read_finish(struct muxq_conn *conn, struct muxq_order *order,
			    u32 data)
{
	if (!(order->flags & FINISH))
		return data ? -EINVAL : 0;
	if (!data)
		return conn->in_hand ? 0 : -EALREADY;
	order->block = muxq_block_in_hand(conn->engine->machine, conn, data);
	return order->block ? 0 : -EALREADY;
}

static void muxq_order_finish(struct muxq_conn *conn,
			      const struct muxq_order *order)
{
	if (order->block)
		muxq_block_put(&conn->engine->machine->pool, order->block);
	if (order->flags & FINISH)
		muxq_conn_credit(conn);
}

static void muxq_refuse(struct muxq_engine *engine, u64 cookie, int error)
{
	engine->counts[MUXQ_COUNT_REFUSED]++;
	muxq_report(engine, MUXQ_REPORT_REFUSED, 0, cookie, 0, -error);
}

static int muxq_operate(struct muxq_conn *conn, struct muxq_order *order,
			const struct muxq_instruction *head,
			const struct muxq_instruction *shared)
{
	const struct muxq_operation *op;
	int err;

	if (!head->op || head->op >= MUXQ_NR_OPS)
		return -EOPNOTSUPP;
	op = &muxq_operations[array_index_nospec(head->op, MUXQ_NR_OPS)];
	if (head->flags & ~op->flags || head->nr_parts < op->min_parts ||
	    head->nr_parts > op->max_parts || READ_ONCE(shared->reserved) ||
	    struct_size(shared, parts, head->nr_parts) >
		    (size_t)head->nr_slots * MUXQ_INSTRUCTION_SLOT_SIZE)
		return -EINVAL;

	order->nr_parts = head->nr_parts;
	err = muxq_read_parts(conn->engine->machine, order, shared->parts);
	if (err || !op->run)
		return err;
	return op->run(conn, order);
}

static noinline int muxq_execute(struct muxq_engine *engine, u64 cookie,
				 u32 code,
				 const struct muxq_instruction *shared)
{
	struct muxq_instruction head = { .code = code };
	struct muxq_order order = {
		.cookie = cookie,
		.parts = engine->parts,
		.regions = engine->regions,
		.flags = head.flags,
	};
	struct muxq_conn *conn;
	int err;

	conn = muxq_conn_find(engine, READ_ONCE(shared->source));
	if (!conn)
		return -ENOENT;
	err = muxq_read_finish(conn, &order, READ_ONCE(shared->data));
	if (err)
		return err;

	conn->plain = conn->plain && head.op <= MUXQ_OP_SEND;
	err = muxq_operate(conn, &order, &head, shared);
	/* Even a refused reply finishes its event, or the source would stall. */
	muxq_order_finish(conn, &order);
	return err;
}

/* The socket has taken only @result of a short instruction's part. */
static noinline void muxq_send_rest(struct muxq_conn *conn, u64 cookie,
				    struct muxq_block *block,
				    struct muxq_region *region, int result)
{
	struct muxq_order order = {
		.cookie = cookie,
		.block = block,
		.parts = conn->engine->parts,
		.regions = &region,
		.nr_parts = 1,
		.length = conn->engine->parts->iov_len,
		.flags = block ? FINISH : 0,
	};
	int err = muxq_send_later(conn, &order, result);

	muxq_order_finish(conn, &order);
	if (err)
		muxq_refuse(conn->engine, cookie, err);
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

	if (unlikely(!conn || READ_ONCE(shared->reserved)))
		return false;
	data = READ_ONCE(shared->data);
	if (finishes)
		block = muxq_block_in_hand(machine, conn, data);
	if (unlikely(finishes ? !block : data))
		return false;

	if (sends) {
		struct muxq_region *region =
			muxq_read_part(machine, shared->parts, part);
		int ret;

		if (unlikely(!region ||
			     !muxq_can_send_now(conn, part->iov_len)))
			return false;
		ret = muxq_send_parts(conn, part, 1, part->iov_len, NULL);
		if (unlikely(ret != (int)part->iov_len)) {
			muxq_send_rest(conn, READ_ONCE(shared->cookie), block,
				       region, ret);
			return true;
		}
	}
	if (finishes) {
		muxq_block_put(&machine->pool, block);
		muxq_conn_credit(conn);
	}
	return true;
}

/* Returns how many slots the instruction took. */
static noinline u32 muxq_run_one(struct muxq_engine *engine,
				 struct muxq_instruction *shared, u32 code)
{
	struct muxq_instruction head = { .code = code };
	u64 cookie = READ_ONCE(shared->cookie);
	u32 i, nr_slots = head.nr_slots;
	int err = 0;

	if (unlikely(!nr_slots || nr_slots > MUXQ_INSTRUCTION_SLOTS_MAX)) {
		err = -EINVAL;
		nr_slots = 1;
	} else if (!muxq_is_short(&head) ||
		   !muxq_run_short(engine, shared, head.nr_parts, head.flags)) {
		err = muxq_execute(engine, cookie, code, shared);
	}
	if (err)
		muxq_refuse(engine, cookie, err);

	for (i = 0; i < nr_slots; i++) {
		u32 *slot = (void *)shared + i * MUXQ_INSTRUCTION_SLOT_SIZE;

		WRITE_ONCE(*slot, 0);
	}
	return nr_slots;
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
		struct muxq_instruction *shared = muxq_slot_at(engine, pos);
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
