// SPDX-License-Identifier: MIT
/* Steps on engines: framing, instructions, offloads and registered memory. */
#include <string.h>
#include <sys/mman.h>

#include "fuzz.h"

#define PARTS 6
#define OPERANDS 256

/* Parts with OPERAND_REGION lie in the operands, which go in the ring too. */
#define OPERAND_REGION (MUXQ_REGION_PROCESS - 1)

struct draft {
	struct muxq_instruction head;
	struct muxq_part parts[PARTS];
	char operands[OPERANDS];
	uint32_t used;
};

static void register_memory(struct queue *q, struct dice *d)
{
	struct muxq_memory memory = { (uintptr_t)q->memory, REGION_SIZE };
	int region = call(d, q->raw.fd, MUXQ_IOC_REGISTER, &memory);

	if (region > 0)
		q->region = region;
}

static void engine_start(struct queue *q, struct dice *d)
{
	struct muxq_engine_setup setup = {
		.engines = 1 + roll(d, 2),
		.buffers = pick(d, 2, 4, 16, 16, 64),
		.buffer_size = pick(d, 256, 1024, 4096),
		.spin_ns = pick(d, 0, 0, 50000),
		.max_waiting = pick(d, 2000, 1 << 16, 1 << 24),
	};
	char *base;

	if (call(d, q->raw.fd, MUXQ_IOC_ENGINE_SETUP, &setup))
		return;
	base = mmap(NULL, setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED,
		    q->raw.fd, MUXQ_ENGINE_MAP_OFFSET);
	q->memory = mmap(NULL, REGION_SIZE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* Another lane may have replaced the queue. */
	if (base == MAP_FAILED)
		return;
	q->setup = setup;
	q->base = base;
	register_memory(q, d);
}

/* Returns NULL if it could not be started. */
struct queue *some_engine(struct dice *d)
{
	struct queue *q = some_queue(d);

	if (!q->base)
		engine_start(q, &(struct dice){ d->step, 22 });
	return q->base ? q : NULL;
}

static struct muxq_field some_field(struct dice *d)
{
	return (struct muxq_field){ pick(d, 0, 0, 1, 4), pick(d, 1, 2, 4, 8),
				    roll(d, 2) };
}

void attach_file(struct queue *q, uint32_t index, struct dice *d)
{
	uint32_t most = q->setup.buffers * q->setup.buffer_size / 2;
	struct muxq_attach args = {
		.source = handle_of(q, index),
		.fd = files[index].fd,
		.flags = roll(d, 4) ? 0 : 1U << roll(d, 8),
		.frame.kind = pick(d, MUXQ_FRAME_STREAM, MUXQ_FRAME_FIXED,
				   MUXQ_FRAME_PREFIX, MUXQ_FRAME_DELIMITER),
		.frame.length = pick(d, 16, 200, 256, most),
		.window = pick(d, 1, 2, 16),
		.max_unsent = pick(d, 4096, 1 << 20, 1 << 20),
		.idle_ms = pick(d, 0, 0, 0, 20),
		.message_ms = pick(d, 0, 5, 60000),
		.send_ms = pick(d, 0, 5, 60000),
	};
	socklen_t size = sizeof(int);
	int type = SOCK_STREAM;

	if (!roll(d, 8)) {
		args.early = (uintptr_t)q->memory;
		args.early_length = pick(d, 1, 16, 5000);
	}
	getsockopt(args.fd, SOL_SOCKET, SO_TYPE, &type, &size);
	if (type != SOCK_STREAM)
		args.frame.kind = MUXQ_FRAME_DATAGRAM;
	if (args.frame.kind == MUXQ_FRAME_PREFIX) {
		args.frame.prefix = some_field(d);
		args.frame.adjust = pick(d, 0, 0, 3, -4);
	}
	if (args.frame.kind == MUXQ_FRAME_DELIMITER)
		args.frame.delimiter_length = pick(d, 1, 2, 8);
	if (!call(d, q->raw.fd, MUXQ_IOC_ATTACH, &args))
		q->attached[index] = true;
	/* As the library does. Only then is it listed. */
	if (roll(d, 2))
		raw_call(q->raw.fd, MUXQ_IOC_ADD,
			 &(struct muxq_ctl){ args.source,
					     .flags = MUXQ_CTL_NO_FILE });
}

void do_attach(struct dice *d)
{
	struct queue *q = some_engine(d);

	if (q)
		attach_file(q, some_file(d), d);
}

static uint64_t some_conn(struct queue *q, struct dice *d)
{
	uint32_t index = some_file(d);

	if (!q->attached[index])
		attach_file(q, index, &(struct dice){ d->step, 14 });
	return handle_of(q, index);
}

static void add_part(struct draft *draft, struct muxq_part part)
{
	draft->parts[draft->head.nr_parts++] = part;
}

static void add_operand(struct draft *draft, const void *data, uint32_t size)
{
	add_part(draft,
		 (struct muxq_part){ OPERAND_REGION, size, draft->used });
	memcpy(draft->operands + draft->used, data, size);
	draft->used += (size + 7) & ~7;
}

static struct muxq_part some_memory(struct queue *q, struct dice *d)
{
	uint32_t length = pick(d, 0, 1, 8, 64, 256, 5000, 30000);

	if (!roll(d, 5))
		return (struct muxq_part){ MUXQ_REGION_PROCESS, length,
					   pick(d, (uintptr_t)q->memory, 0) };
	if (roll(d, 3))
		return (struct muxq_part){ q->region, length,
					   pick(d, 0, 4095,
						REGION_SIZE - length) };
	return (struct muxq_part){ MUXQ_REGION_MAPPING, length % 300,
				   q->setup.pool_offset };
}

static void submit(struct queue *q, struct dice *d, struct draft draft)
{
	uint32_t engine = (uint32_t)draft.head.source % q->setup.engines;
	struct muxq_instructions *ring = (void *)q->base;
	uint32_t nr_parts = draft.head.nr_parts, code, pos;
	size_t size = sizeof(draft.head) + nr_parts * sizeof(*draft.parts);
	char *slot;

	ring += engine;
	draft.head.nr_slots =
		(size + draft.used - 1) / MUXQ_INSTRUCTION_SLOT_SIZE + 1;
	pos = __atomic_fetch_add(&ring->tail, draft.head.nr_slots,
				 __ATOMIC_RELAXED);
	slot = (char *)ring->slots[pos % MUXQ_INSTRUCTION_RING_SLOTS];
	for (uint32_t i = 0; i < nr_parts; i++) {
		if (draft.parts[i].region != OPERAND_REGION)
			continue;
		draft.parts[i].region = MUXQ_REGION_MAPPING;
		draft.parts[i].offset += slot + size - q->base;
	}
	memmove((char *)&draft + size, draft.operands, draft.used);
	size += draft.used;
	spoil(d, &draft, size);
	code = draft.head.code;
	draft.head.code = 0;
	memcpy(slot, &draft, size);
	__atomic_store_n((uint32_t *)slot, code, __ATOMIC_SEQ_CST);
	if (roll(d, 4))
		raw_call(q->raw.fd, MUXQ_IOC_FLUSH, (void *)(long)engine);
}

void do_instruct(struct dice *d)
{
	struct queue *q = some_engine(d);
	struct muxq_sender to = { .length = sizeof(to.address) };
	struct draft draft = {};
	uint32_t op;

	if (!q)
		return;
	draft.head.source = some_conn(q, d);
	op = pick(d, MUXQ_OP_SEND, MUXQ_OP_SEND, MUXQ_OP_SEND, MUXQ_OP_SEND,
		  MUXQ_OP_SEND_TO, MUXQ_OP_RECEIVE, MUXQ_OP_RECEIVE,
		  MUXQ_OP_PAUSE, MUXQ_OP_RESUME, MUXQ_OP_SHUTDOWN,
		  MUXQ_OP_CANCEL, MUXQ_OP_WRITE, MUXQ_OP_READ, MUXQ_OP_REFRAME,
		  MUXQ_OP_REFRAME, MUXQ_OP_DRAIN, MUXQ_OP_DETACH,
		  MUXQ_OP_WROTE);
	draft.head.op = op;
	if (op <= MUXQ_OP_SEND_TO)
		draft.head.flags = pick(d, 0, MUXQ_INSTRUCTION_NOTIFY,
					MUXQ_INSTRUCTION_ZEROCOPY, 0,
					MUXQ_INSTRUCTION_FILE,
					MUXQ_INSTRUCTION_LAST);
	if (op == MUXQ_OP_WROTE)
		draft.head.operand = (uint64_t)pick(d, 0, EAGAIN, EIO) << 32 |
				     pick(d, 0, 100, INT32_MAX);
	if (op == MUXQ_OP_REFRAME) {
		struct muxq_frame frame = { .kind = MUXQ_FRAME_FIXED,
					    .length = pick(d, 1, 300) };

		draft.head.flags = pick(d, 0, MUXQ_INSTRUCTION_PARTIAL);
		draft.head.operand = pick(d, 0, 1, 300, 100000);
		if (roll(d, 2))
			add_operand(&draft, &frame, sizeof(frame));
	}
	if (op == MUXQ_OP_SEND_TO) {
		getsockname(files[roll(d, FILES)].peer, (void *)to.address,
			    &to.length);
		to.local_family = pick(d, 0, AF_INET, AF_INET6);
		add_operand(&draft, &to, sizeof(to));
	}
	if (op == MUXQ_OP_WRITE || op == MUXQ_OP_READ)
		add_operand(&draft, &q->place, sizeof(q->place));
	if (op <= MUXQ_OP_RECEIVE || op == MUXQ_OP_WRITE || op == MUXQ_OP_READ)
		for (int n = pick(d, 1, 1, 2, 4); n; n--)
			add_part(&draft, some_memory(q, d));
	submit(q, d, draft);
}

/* With nothing, with a reply, or after a forward. */
void do_finish(struct dice *d)
{
	struct queue *q = some_engine(d);
	struct draft draft = { .head.flags = MUXQ_INSTRUCTION_FINISH };
	struct held held;

	if (!q)
		return;
	raw_call(q->raw.fd, MUXQ_IOC_SERVE, NULL);
	take_events(q, d);
	/* With none left, it finishes an old one again. */
	held = q->held[(q->nr_held ? --q->nr_held : 0) % 16];
	draft.head.source = handle_of(q, held.index);
	draft.head.data = held.place;
	if (!roll(d, 8))
		draft.head.flags = MUXQ_INSTRUCTION_PARTIAL;
	draft.head.op = pick(d, MUXQ_OP_NOTHING, MUXQ_OP_SEND);
	if (draft.head.op == MUXQ_OP_SEND) {
		draft.head.flags |= pick(d, 0, 0, MUXQ_INSTRUCTION_NOTIFY,
					 MUXQ_INSTRUCTION_ZEROCOPY);
		add_part(&draft, (struct muxq_part){ MUXQ_REGION_MAPPING,
						     held.length, held.place });
	}
	if (draft.head.op == MUXQ_OP_SEND && roll(d, 2)) {
		struct draft forward = draft;

		forward.head.source = some_conn(q, d);
		forward.head.flags &= ~MUXQ_INSTRUCTION_FINISH;
		forward.head.data = 0;
		submit(q, d, forward);
	}
	submit(q, d, draft);
}

void do_offload(struct dice *d)
{
	struct queue *q = some_engine(d);
	struct draft draft = { .head.op = MUXQ_OP_OFFLOAD };
	struct muxq_route route = {};
	struct muxq_part word = {};
	uint64_t targets[2];
	uint32_t count;

	if (!q)
		return;
	draft.head.source = some_conn(q, d);
	route.op = roll(d, MUXQ_NR_ROUTES);
	route.flags = roll(d, 2);
	if (route.op > MUXQ_ROUTE_RELAY) {
		route.value = some_field(d);
		word = (struct muxq_part){ q->region, 8, pick(d, 0, 4088) };
	}
	count = roll(d, 3);
	for (uint32_t i = 0; i < count; i++)
		targets[i] = some_conn(q, d);
	add_operand(&draft, &route, sizeof(route));
	add_operand(&draft, targets, count * sizeof(*targets));
	add_part(&draft, word);
	submit(q, d, draft);
}

static void *donate(void *step)
{
	struct dice d = { step };
	struct queue *q = some_queue(&d);
	uint32_t engine = roll(&d, 2);

	trace_enable(LANES);
	while (!call_with(&d, q->raw.fd, MUXQ_IOC_DONATE, engine))
		;
	return NULL;
}

void do_turn(struct dice *d)
{
	struct queue *q = some_engine(d);
	uint32_t engine = roll(d, 2);

	if (q && roll(d, 2))
		start_thread(donate, (void *)d->step);
	else if (q)
		call_with(d, q->raw.fd, MUXQ_IOC_FLUSH, engine);
}

void do_region(struct dice *d)
{
	struct queue *q = some_engine(d);
	struct muxq_memory memory = { .length = getpagesize() };

	if (!q)
		return;
	switch (roll(d, 4)) {
	case 0:
		call_with(d, q->raw.fd, MUXQ_IOC_UNREGISTER, q->region);
		break;
	case 1:
		memory.address = pick(d, (uintptr_t)q->base,
				      (uintptr_t)q->raw.shared,
				      (uintptr_t)do_region, -4096);
		call(d, q->raw.fd, MUXQ_IOC_REGISTER, &memory);
		break;
	default:
		register_memory(q, d);
	}
}

void do_grant(struct dice *d)
{
	struct queue *q = some_engine(d);
	struct muxq_grant grant = {};

	if (!q)
		return;
	grant.source = some_conn(q, d);
	if (!roll(d, 3)) {
		grant.place.key = q->place.key;
		call(d, q->raw.fd, MUXQ_IOC_REVOKE, &grant);
		return;
	}
	grant.memory = some_memory(q, d);
	grant.access = 1 + roll(d, 3);
	if (!call(d, q->raw.fd, MUXQ_IOC_GRANT, &grant))
		q->place = grant.place;
}
