/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The communication machine: a queue's engines, its pool and its regions.
 *
 * The files that are also under the MIT licence hold the logic, and the epoll
 * backend compiles them too. What they need of their host is at the end of this
 * file. The others are that host in the kernel.
 *
 * Path
 * ====
 *
 * An attached socket is a conn, and belongs to one engine. Its wake-ups put it
 * on that engine's ready list. In a turn the engine runs its instructions, and
 * then lets each ready conn send and receive. It collects reports on the way,
 * and gives them to the queue in batches. Only threads of the queue's own
 * process take turns: a donated one, or a worker that is in the kernel anyway.
 *
 * Locks, outermost first
 * ======================
 *
 *   engine->mutex	the engine, its conns and their transfers
 *   a socket's lock	and under it mmap_lock, in the socket's other users
 *   the locks of the queue
 *   pool->lock, zerocopy->lock, or the socket's wait queue lock, and under
 *   any of those the queue's spinlock
 *
 * No thread holds two engines' mutexes. One engine reaches another's conn by
 * mail, which names it by its handle. Since mmap_lock nests inside, the end of
 * the queue's mapping leaves the teardown to a work item.
 *
 * Lifetimes
 * =========
 *
 * A conn can be scheduled from outside by its wait queue or stream, by the
 * pool and by its zero-copy sends. It leaves all three under their locks before
 * it is freed, and if it is on the ready list by then, it is freed from there.
 *
 * A stream may leave its wake-up to a work item. That holds no conn and takes no
 * mutex, and is cancelled when its engine is destroyed.
 *
 * An instruction finds a region under the engine's mutex, and unregistering
 * waits for each mutex. Whatever outlasts the turn holds a reference.
 */
#ifndef _MUXQ_MACHINE_H
#define _MUXQ_MACHINE_H

#include <engine/host.h>
#include "pool.h"

#define MUXQ_REPORT_BATCH 256
/* What one takes while it waits behind a full event ring. */
#define MUXQ_REPORT_SIZE 64
/* A conn's turn at sending ends after this much. */
#define MUXQ_SEND_BYTES (256 << 10)
/* Instructions, or conns' turns, between two chances for the scheduler. */
#define MUXQ_RESCHED_PERIOD 8
#define MUXQ_CONNS_PER_LEAF 512

struct muxq_region {
	u8 *base;
	u64 length;
	refcount_t refs;
};

/* A send or a scatter receive that has to wait, and then its report. */
struct muxq_transfer {
	union {
		struct list_head link; /* in a list of its conn */
		struct llist_node mail; /* on its way to an engine */
	};
	u64 target; /* a relayed message goes to this source, */
	u64 origin; /* and then back to this one, as a receipt */
	u64 cookie;
	struct muxq_block *block; /* held while it is under way */
	struct muxq_zerocopy *zerocopy; /* if a socket has been lent its pages */
	u64 ticket; /* if a stream has */
	struct muxq_region **regions; /* held for each part; NULL if copied */
	struct kvec address;
	u32 size; /* of this allocation */
	u32 length, done;
	int error;
	u8 report; /* an enum muxq_report */
	u8 flags; /* MUXQ_INSTRUCTION_* */
	u8 next, nr_parts;
	struct kvec parts[];
};

/* Among the flags of an order and its transfer. */
#define MUXQ_ORDER_READ BIT(6)
#define MUXQ_ORDER_IN_PLACE BIT(7) /* copy only what has to be */

/*
 * A stream of bytes that is no socket. Its operations are called with the
 * engine locked, never wait for the peer, and see to it that the conn gets a
 * turn after -EAGAIN.
 */
struct muxq_stream_ops {
	/* At the start and at the end of each turn. */
	void (*poll)(struct muxq_conn *conn);
	void (*tend)(struct muxq_conn *conn);
	/* These three return a count or a negative errno. @dry is as for a socket. */
	int (*receive)(struct muxq_conn *conn, const struct kvec *part,
		       bool *dry);
	int (*send)(struct muxq_conn *conn, const struct kvec *parts,
		    u32 length);
	int (*lend)(struct muxq_conn *conn, struct muxq_transfer *transfer);
	/* The whole turn of a plain conn in one call: poll, receive and tend. */
	int (*turn)(struct muxq_conn *conn, const struct kvec *part, bool *dry);
	/* Returns -EAGAIN while the stream still has what was lent. */
	int (*outcome)(struct muxq_conn *conn, u64 ticket);
	/* Nothing more is sent. Returns whether the conn may go. */
	bool (*end)(struct muxq_conn *conn);
	void (*reset)(struct muxq_conn *conn);
	int (*grant)(struct muxq_conn *conn, struct muxq_region *region,
		     const struct kvec *memory, struct muxq_grant *args);
	int (*revoke)(struct muxq_conn *conn, u32 key);
	/* Fills in the inode, the kind and the addresses. */
	void (*describe)(struct muxq_conn *conn, struct muxq_source_info *info);
	void (*detach)(struct muxq_conn *conn);
};

/* Bytes that have been received and not yet delivered. */
struct muxq_input {
	u8 *data; /* in the block, or else in the stash */
	u32 have;
	u32 room; /* from @data to the end of the block; 0 with no block */
	struct muxq_block *block;
	u8 *stash;
	u32 stash_size;
	bool dry; /* this turn has already emptied the socket */

	/* With MUXQ_FRAME_SCANNED. */
	u32 scanned; /* bytes in which the process has found all the cuts */
	u32 *cuts;
	u16 next_cut, nr_cuts;
	bool scanning; /* the data must stay where it is */
};

/* Reasons not to receive. */
#define MUXQ_CONN_PAUSED BIT(0)
#define MUXQ_CONN_ENDED BIT(1) /* the input has */
#define MUXQ_CONN_CLOSING BIT(2)
/* The rest of a conn's state. */
#define MUXQ_CONN_END_REPORTED BIT(3)
#define MUXQ_CONN_DEAD BIT(4) /* only the ready list still has it */

struct muxq_conn {
	struct llist_node ready;
	atomic_t scheduled; /* whoever sets it puts the conn on the ready list */
	u32 state; /* MUXQ_CONN_* */
	struct muxq_engine *engine;
	u64 handle;
	struct muxq_socket socket;
	const struct muxq_stream_ops *stream_ops; /* in place of the socket */
	void *stream;
	bool remote; /* the stream can read, write and grant memory */

	struct muxq_frame frame;
	u32 window;
	u32 in_hand; /* events that are not finished */
	u32 sequence; /* of the next message */
	bool plain; /* it has nothing to think of but a new message */
	bool stalled; /* it needs a turn when an event is finished */
	bool sending; /* it needs a turn when the socket has room */
	struct muxq_input input;
	struct muxq_request request;
	struct muxq_offload *offload;
	u32 relayed; /* copies of its messages that have not gone yet */

	u32 nr_transfers; /* in these four lists */
	struct list_head sends;
	struct list_head lent; /* sent, but the network still has the pages */
	struct list_head scatters;
	struct list_head completed;
	u32 unsent, max_unsent; /* the memory that they take */
	int send_error;
	int end_error;
	u32 end_length; /* of a last message that was cut short */
};

/* An instruction that has been copied and checked. */
struct muxq_order {
	u64 cookie;
	struct muxq_block *block; /* with FINISH, that of the event, if any */
	const struct kvec *address; /* or NULL */
	struct kvec *parts;
	struct muxq_region **regions; /* of the parts */
	u32 nr_parts;
	u32 length; /* of all parts */
	u32 flags;
};

enum muxq_engine_count {
	MUXQ_COUNT_INSTRUCTIONS,
	MUXQ_COUNT_REFUSED,
	MUXQ_COUNT_MESSAGES,
	MUXQ_COUNT_OFFLOADED,
	MUXQ_COUNT_ZEROCOPY,
	MUXQ_COUNT_STARVED,
	MUXQ_NR_COUNTS,
};

struct muxq_engine {
	/* Written from anywhere. */
	struct llist_head ready;
	struct llist_head mail;

	/* The rest is under the mutex. */
	struct mutex mutex ____cacheline_aligned_in_smp;
	bool busy; /* it is held, so its holder will look for new work */
	struct muxq_machine *machine;
	struct muxq_instructions *ring;
	u32 head;
	struct llist_node *due; /* taken from the ready list, oldest first */
	struct muxq_conn ***conns; /* leaves, by the index over nr_engines */
	u32 counts[MUXQ_NR_COUNTS];
	struct muxq_thread thread;

	struct kvec parts[MUXQ_PARTS_MAX + 1];
	struct muxq_region *regions[MUXQ_PARTS_MAX + 1];
	u32 nr_reports;
	struct muxq_entry reports[MUXQ_REPORT_BATCH];
};

struct muxq_machine {
	struct muxq_engine **engines;
	u32 nr_engines;
	u32 nr_leaves; /* for each engine */
	u32 pool_offset;
	struct muxq_region mapping;
	struct muxq_pool pool;
	/* The sum of the conns' windows, which bounds the reports in flight. */
	atomic_long_t windows;
	struct muxq_region *regions[MUXQ_REGIONS_MAX + 1];
};

/* machine.c */
int muxq_machine_layout(struct muxq_engine_setup *setup);
int muxq_machine_init(struct muxq_machine *machine, void *mapping,
		      const struct muxq_engine_setup *setup, u32 max_sources);
void muxq_machine_clear(struct muxq_machine *machine);
void muxq_machine_destroy(struct muxq_machine *machine);
void muxq_region_put(struct muxq_region *region);
int muxq_region_insert(struct muxq_machine *machine,
		       struct muxq_region *region);
int muxq_region_remove(struct muxq_machine *machine, unsigned long number);

/* engine.c */
void muxq_engine_lock(struct muxq_engine *engine);
bool muxq_engine_trylock(struct muxq_engine *engine);
void muxq_engine_unlock(struct muxq_engine *engine);
bool muxq_engine_pending(struct muxq_engine *engine);
void muxq_engine_turn(struct muxq_engine *engine);
void muxq_engine_mail(struct muxq_machine *machine, u64 handle,
		      struct muxq_transfer *transfer);

/* instruction.c */
void muxq_run_instructions(struct muxq_engine *engine);

/* conn.c */
int muxq_conn_attach(struct muxq_machine *machine,
		     const struct muxq_attach *args);
void muxq_conn_turn(struct muxq_conn *conn);
void muxq_conn_free(struct muxq_conn *conn);
void muxq_conn_clear(struct muxq_conn *conn);
int muxq_op_pause(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_resume(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_shutdown(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_cancel(struct muxq_conn *conn, struct muxq_order *order);

/* input.c */
bool muxq_input_place(struct muxq_conn *conn, u32 size);
void muxq_input_stash(struct muxq_conn *conn);
void muxq_input_drop(struct muxq_conn *conn);
void muxq_input_forget_cuts(struct muxq_input *input);
void muxq_input_end(struct muxq_conn *conn, int error);
int muxq_input_next_cut(struct muxq_conn *conn);
int muxq_op_cut(struct muxq_conn *conn, struct muxq_order *order);

/* receive.c */
void muxq_receive_steps(struct muxq_conn *conn);
bool muxq_receive_plainly(struct muxq_conn *conn);
int muxq_op_receive(struct muxq_conn *conn, struct muxq_order *order);

/* transfer.c */
struct muxq_transfer *muxq_transfer_create(struct muxq_machine *machine,
					   const struct muxq_order *order,
					   bool is_send);
bool muxq_transfer_add(struct muxq_conn *conn, struct muxq_transfer *transfer,
		       struct list_head *list);
void muxq_transfer_advance(struct muxq_transfer *transfer, u32 length);
void muxq_transfer_complete(struct muxq_conn *conn,
			    struct muxq_transfer *transfer);
void muxq_transfers_fail(struct muxq_conn *conn, struct list_head *list,
			 int error);
void muxq_transfers_report(struct muxq_conn *conn);
void muxq_transfer_return(struct muxq_machine *machine,
			  struct muxq_transfer *transfer);
void muxq_transfer_free(struct muxq_machine *machine,
			struct muxq_transfer *transfer);

/* send.c */
void muxq_send_queue(struct muxq_conn *conn, struct muxq_transfer *transfer);
void muxq_send_continue(struct muxq_conn *conn);
void muxq_send_abort(struct muxq_conn *conn, int error);
int muxq_send_later(struct muxq_conn *conn, struct muxq_order *order,
		    int result);
int muxq_op_send(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_write(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_read(struct muxq_conn *conn, struct muxq_order *order);
int muxq_op_send_to(struct muxq_conn *conn, struct muxq_order *order);

/* offload.c */
bool muxq_offload_message(struct muxq_conn *conn, struct muxq_block *block,
			  struct kvec message, int *error);
bool muxq_offload_full(const struct muxq_conn *conn);
void muxq_offload_free(struct muxq_conn *conn);
int muxq_op_offload(struct muxq_conn *conn, struct muxq_order *order);

/*
 * The host. Socket calls never block, and return a count or a negative errno.
 */

/* Finds a thread to give the engine a turn. Called in any context. */
void muxq_engine_wake(struct muxq_engine *engine);
/* Puts the engine's reports in the queue, and sets nr_reports to 0. */
void muxq_engine_publish(struct muxq_engine *engine);
/* For memory that grows with the traffic. */
bool muxq_machine_charge(struct muxq_machine *machine, u32 bytes);
void muxq_machine_uncharge(struct muxq_machine *machine, u32 bytes);
void muxq_region_free(struct muxq_region *region);

/* From here until the detach, wake-ups schedule the conn. */
int muxq_socket_attach(struct muxq_conn *conn, int fd);
void muxq_socket_detach(struct muxq_conn *conn);
/* Drops what TCP has yet to send, if the socket is still open. */
void muxq_socket_reset(struct muxq_conn *conn);
/*
 * <engine/socket.h> has two more. muxq_socket_receive() sets *@dry if it knows
 * that another call would find nothing. muxq_socket_send() takes an address or
 * NULL, and on a stream may send more than @length, if the parts hold more.
 */
/* Returns the whole length, even if it was more; or -ESHUTDOWN at the end. */
int muxq_socket_receive_from(struct muxq_conn *conn, struct kvec *buffer,
			     struct muxq_sender *sender);

/* Sends some more of a transfer, and may set its zerocopy. */
int muxq_zerocopy_send(struct muxq_conn *conn, struct muxq_transfer *transfer);
/* Nothing more will be sent. The conn gets a turn when the pages are back. */
bool muxq_zerocopy_done(struct muxq_zerocopy *zerocopy);
void muxq_zerocopy_release(struct muxq_zerocopy *zerocopy);

static inline struct muxq_engine *muxq_engine_of(struct muxq_machine *machine,
						 u64 handle)
{
	return machine->engines[lower_32_bits(handle) % machine->nr_engines];
}

/* Returns the conn of this engine that has this handle, or NULL. */
static __always_inline struct muxq_conn *
muxq_conn_find(struct muxq_engine *engine, u64 handle)
{
	const struct muxq_machine *machine = engine->machine;
	u32 index = lower_32_bits(handle) / machine->nr_engines;
	u32 number = index / MUXQ_CONNS_PER_LEAF;
	struct muxq_conn **leaf, *conn;

	lockdep_assert_held(&engine->mutex);
	if (unlikely(number >= machine->nr_leaves))
		return NULL;
	leaf = engine->conns[array_index_nospec(number, machine->nr_leaves)];
	conn = leaf ? leaf[index % MUXQ_CONNS_PER_LEAF] : NULL;
	return conn && conn->handle == handle ? conn : NULL;
}

/* The barrier of llist_add() pairs with the one in muxq_engine_unlock(). */
static inline void muxq_engine_push(struct muxq_engine *engine,
				    struct llist_node *node,
				    struct llist_head *list)
{
	if (llist_add(node, list) && !READ_ONCE(engine->busy))
		muxq_engine_wake(engine);
}

/* Gives a conn a turn that starts after this call. Context: any. */
static inline void muxq_conn_schedule(struct muxq_conn *conn)
{
	/* Pairs with the exchange in muxq_run_conns(), also when it fails. */
	if (!atomic_xchg(&conn->scheduled, 1))
		muxq_engine_push(conn->engine, &conn->ready,
				 &conn->engine->ready);
}

/* Returns one buffer for a conn that asks for nothing, if nobody is waiting. */
static __always_inline struct muxq_block *
muxq_pool_take_now(struct muxq_pool *pool, struct muxq_conn *conn)
{
	struct muxq_block *block = NULL;

	if (likely(!READ_ONCE(pool->wanted)))
		block = muxq_find_buffer(pool, pool->nr_buffers);
	if (likely(block))
		WRITE_ONCE(block->owner, lower_32_bits(conn->handle));
	return block;
}

static __always_inline void muxq_report(struct muxq_engine *engine, u32 report,
					u32 index, u64 token, u32 length,
					u32 low)
{
	struct muxq_entry *entry = &engine->reports[engine->nr_reports];

	entry->token = token;
	entry->source = report << MUXQ_REPORT_SHIFT | index;
	entry->value = (u64)length << 32 | low;
	if (unlikely(++engine->nr_reports == MUXQ_REPORT_BATCH))
		muxq_engine_publish(engine);
}

/* Reports an event that the process has to finish. */
static __always_inline void muxq_conn_report(struct muxq_conn *conn, u32 report,
					     u64 token, u32 length, u32 low)
{
	conn->in_hand++;
	muxq_socket_note_report(&conn->socket);
	muxq_report(conn->engine, report, lower_32_bits(conn->handle), token,
		    length, low);
}

/* Makes room in the window. */
static inline void muxq_conn_credit(struct muxq_conn *conn)
{
	conn->in_hand -= !!conn->in_hand;
	if (conn->stalled)
		muxq_conn_schedule(conn);
}

static inline bool muxq_can_send_now(const struct muxq_conn *conn,
				     size_t length)
{
	return !conn->sending && !conn->send_error && length <= MUXQ_SEND_BYTES;
}

static inline bool muxq_transfer_is_lent(const struct muxq_transfer *transfer)
{
	return transfer->zerocopy || transfer->ticket;
}

static inline bool muxq_conn_is_datagram(const struct muxq_conn *conn)
{
	return conn->frame.kind == MUXQ_FRAME_DATAGRAM;
}

static inline struct muxq_instruction *muxq_slot_at(struct muxq_engine *engine,
						    u32 pos)
{
	return (void *)engine->ring->slots[pos % MUXQ_INSTRUCTION_RING_SLOTS];
}

/* Returns the region that holds the part, or NULL. */
static __always_inline struct muxq_region *
muxq_read_part(struct muxq_machine *machine, const struct muxq_part *shared,
	       struct kvec *part)
{
	u32 number = READ_ONCE(shared->region);
	u32 length = READ_ONCE(shared->length);
	u64 offset = READ_ONCE(shared->offset);
	struct muxq_region *region = &machine->mapping;

	if (number != MUXQ_REGION_MAPPING) {
		if (number > MUXQ_REGIONS_MAX)
			return NULL;
		number = array_index_nospec(number, MUXQ_REGIONS_MAX + 1);
		/* Pairs with the cmpxchg() in muxq_region_insert(). */
		region = smp_load_acquire(&machine->regions[number]);
		if (!region)
			return NULL;
	}
	if (offset > region->length || length > region->length - offset)
		return NULL;

	part->iov_base =
		region->base + array_index_nospec(offset, region->length + 1);
	part->iov_len = length;
	return region;
}

/* Whether memory is in an instruction ring, and so is soon written over. */
static inline bool muxq_is_inline(const struct muxq_machine *machine,
				  const struct muxq_region *region,
				  const struct kvec *part)
{
	return region == &machine->mapping &&
	       (u8 *)part->iov_base < machine->pool.base;
}

#endif /* _MUXQ_MACHINE_H */
