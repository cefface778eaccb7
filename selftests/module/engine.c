// SPDX-License-Identifier: MIT
/* The engine's ioctls and instructions, with no library to check them first. */
#include <kselftest_harness.h>
#include <muxq_engine_abi.h>
#include <signal.h>

#include "engine.h"
#include "raw.h"

#define BUFFERS 8
#define BUFFER_SIZE 256

struct rig {
	struct raw raw;
	struct muxq_engine_setup setup;
	struct muxq_instructions *ring;
	int fds[2];
};

static struct muxq_attach attachment(uint32_t index, int fd)
{
	return (struct muxq_attach){
		RAW_HANDLE(index),
		fd,
		.frame = { MUXQ_FRAME_STREAM, BUFFER_SIZE },
		.window = 4,
		.max_unsent = 1 << 16,
	};
}

static struct rig rig_open(void)
{
	struct rig rig = {
		raw_open(), { 1, BUFFERS, BUFFER_SIZE, .max_waiting = 1 << 20 }
	};
	struct muxq_attach args;

	must(rig.raw.setup.features & MUXQ_FEATURE_ENGINE);
	must(!raw_call(rig.raw.fd, MUXQ_IOC_ENGINE_SETUP, &rig.setup));
	rig.ring = mmap(NULL, rig.setup.map_size, PROT_READ | PROT_WRITE,
			MAP_SHARED, rig.raw.fd, MUXQ_ENGINE_MAP_OFFSET);
	must(rig.ring != MAP_FAILED);
	unix_pair(rig.fds);
	args = attachment(0, rig.fds[0]);
	must(!raw_call(rig.raw.fd, MUXQ_IOC_ATTACH, &args));
	return rig;
}

TEST(ioctls_check_every_field)
{
	struct raw raw = raw_open();
	struct muxq_engine_setup setup = { 1, 2, 256, .max_waiting = 1,
					   .reserved[3] = 1 };
	struct muxq_memory memory = { -4096ULL, 8192 };
	struct muxq_attach bad[6];
	struct rig rig;
	int fds[2];

	ASSERT_EQ(-ENXIO, raw_call(raw.fd, MUXQ_IOC_FLUSH, NULL));
	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_ENGINE_SETUP, &setup));
	ASSERT_EQ(-EFAULT, raw_call(raw.fd, MUXQ_IOC_ENGINE_SETUP, (void *)8));

	rig = rig_open();
	raw = rig.raw;
	ASSERT_EQ(0, raw_call(raw.fd, MUXQ_IOC_ENGINE_SETUP, &rig.setup));
	rig.setup.buffers++;
	ASSERT_EQ(-EBUSY, raw_call(raw.fd, MUXQ_IOC_ENGINE_SETUP, &rig.setup));
	ASSERT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, raw.fd,
				   MUXQ_ENGINE_MAP_OFFSET));
	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_FLUSH, (void *)1));
	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_DONATE, (void *)1));
	ASSERT_EQ(-ENOENT, raw_call(raw.fd, MUXQ_IOC_UNREGISTER, NULL));
	ASSERT_EQ(-ENOENT, raw_call(raw.fd, MUXQ_IOC_UNREGISTER, (void *)1));
	ASSERT_EQ(-EFAULT, raw_call(raw.fd, MUXQ_IOC_REGISTER, &memory));
	memory = (struct muxq_memory){ (uintptr_t) "read-only", 1 };
	ASSERT_EQ(-EFAULT, raw_call(raw.fd, MUXQ_IOC_REGISTER, &memory));
	memory.address = (uintptr_t)rig.ring;
	ASSERT_EQ(-EFAULT, raw_call(raw.fd, MUXQ_IOC_REGISTER, &memory));

	unix_pair(fds);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = attachment(1, fds[0]);
	bad[0].source = 1;
	bad[1].source = RAW_HANDLE(60000);
	bad[2].flags = MUXQ_ATTACH_FLAGS + 1;
	bad[3].window = 0;
	bad[4].frame.kind = MUXQ_FRAME_DELIMITER + 1;
	bad[5].reserved[1] = 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_ATTACH, &bad[i]));
	bad[0] = attachment(0, fds[0]);
	ASSERT_EQ(-EBUSY, raw_call(raw.fd, MUXQ_IOC_ATTACH, &bad[0]));
	bad[0] = attachment(1, dup(rig.fds[0]));
	ASSERT_EQ(-EEXIST, raw_call(raw.fd, MUXQ_IOC_ATTACH, &bad[0]));
}

/* Whether the engine ends the output of @fd, when that is attached as closing. */
static bool shuts(int fd, uint8_t framing, uint32_t flags)
{
	struct muxq_attach args = attachment(1, fd);
	struct rig rig = rig_open();

	args.frame = (struct muxq_frame){ framing, BUFFER_SIZE / 2 };
	args.flags = MUXQ_ATTACH_CLOSING | flags;
	must(!raw_call(rig.raw.fd, MUXQ_IOC_ATTACH, &args));
	must(raw_call(rig.raw.fd, MUXQ_IOC_FLUSH, NULL) >= 0);
	return send(fd, "x", 1, MSG_NOSIGNAL) < 0 && errno == EPIPE;
}

TEST(a_close_lingers_neither_on_udp_nor_on_a_pump)
{
	struct sockaddr_in address;
	int fds[2], udp = bound_socket(SOCK_DGRAM, &address);

	unix_pair(fds);
	ASSERT_TRUE(shuts(fds[0], MUXQ_FRAME_STREAM, 0));
	unix_pair(fds);
	EXPECT_FALSE(shuts(fds[0], MUXQ_FRAME_STREAM, MUXQ_ATTACH_PUMPED));
	ASSERT_EQ(0, connect(udp, (void *)&address, sizeof(address)));
	ASSERT_FALSE(shuts(udp, MUXQ_FRAME_DATAGRAM, 0));
}

struct slot {
	struct muxq_instruction head;
	struct muxq_part parts[2];
};

static void put(struct rig *rig, const struct slot *slot)
{
	memcpy(rig->ring->slots[rig->ring->tail++ % MUXQ_INSTRUCTION_RING_SLOTS],
	       slot, sizeof(*slot));
}

static struct muxq_entry next_entry(struct rig *rig)
{
	struct muxq_entry *entry;

	must(raw_call(rig->raw.fd, MUXQ_IOC_SERVE, NULL) >= 0);
	entry = raw_claim(&rig->raw, 0);
	must(entry);
	return *entry;
}

TEST(a_bad_instruction_fails_alone_with_its_reason)
{
	static const int reasons[] = {
		EOPNOTSUPP, EINVAL, EINVAL, EINVAL, EINVAL, EINVAL,
		ENOENT,	    EFAULT, EFAULT, EFAULT, EFAULT, EALREADY,
		EINVAL,	    EINVAL, EFAULT, EFAULT,
	};
	struct rig rig = rig_open();
	struct slot bad[ARRAY_SIZE(reasons)], good = {
		{ .op = MUXQ_OP_SEND,
		  .nr_slots = 1,
		  .nr_parts = 1,
		  .source = RAW_HANDLE(0) },
		{ { MUXQ_REGION_MAPPING, 1, rig.setup.map_size - 1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		bad[i] = good;
		bad[i].head.cookie = i;
	}
	bad[0].head.op = MUXQ_NR_OPS;
	bad[1].head.flags = 1 << 7;
	bad[2].head.nr_slots = 0;
	bad[3].head.nr_slots = MUXQ_INSTRUCTION_SLOTS_MAX + 1;
	bad[4].head.nr_parts = 3;
	bad[5].head.operand = 1;
	bad[6].head.source = RAW_HANDLE(UINT32_MAX);
	bad[7].parts[0].region = 1;
	bad[8].parts[0].region = MUXQ_REGIONS_MAX + 1;
	bad[9].parts[0].length = 2;
	bad[10].parts[0].offset = -1;
	bad[11].head.flags = MUXQ_INSTRUCTION_FINISH;
	bad[12].head.op = MUXQ_OP_PAUSE;
	bad[13].head.op = MUXQ_OP_OFFLOAD;
	/* The engine writes only to registered memory. */
	bad[14].head.op = MUXQ_OP_RECEIVE;
	bad[15].head.op = MUXQ_OP_RECEIVE;
	bad[15].parts[0] =
		(struct muxq_part){ MUXQ_REGION_PROCESS, 1, (uintptr_t)&rig };

	((char *)rig.ring)[rig.setup.map_size - 1] = '!';
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct muxq_entry entry;

		put(&rig, &bad[i]);
		put(&rig, &good);
		entry = next_entry(&rig);
		ASSERT_EQ(MUXQ_REPORT_REFUSED << MUXQ_REPORT_SHIFT,
			  entry.source);
		ASSERT_EQ(i, entry.token);
		ASSERT_EQ(reasons[i], entry.value);
		ASSERT_TRUE(hears(rig.fds[1], "!"));
	}
	ASSERT_FALSE(readable(rig.fds[1], 0));
}

TEST(memory_that_cannot_be_copied_fails_the_stream)
{
	struct rig rig = rig_open();
	struct slot slot = {
		{ .op = MUXQ_OP_SEND,
		  .nr_slots = 1,
		  .nr_parts = 2,
		  .source = RAW_HANDLE(0) },
		{ { MUXQ_REGION_PROCESS, 2, (uintptr_t) "by" },
		  { MUXQ_REGION_PROCESS, 3, (uintptr_t) "tes" } },
	};
	const uint64_t addresses[] = { 8, 0xffffffff81000000 };

	put(&rig, &slot);
	ASSERT_EQ(0, raw_call(rig.raw.fd, MUXQ_IOC_FLUSH, NULL));
	ASSERT_TRUE(hears(rig.fds[1], "bytes"));
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		slot.parts[1].offset = addresses[i];
		put(&rig, &slot);
	}
	for (int i = 0; i < 3; i++) {
		struct muxq_entry entry = next_entry(&rig);

		ASSERT_EQ(i < 2 ? MUXQ_REPORT_REFUSED : MUXQ_REPORT_END,
			  entry.source >> MUXQ_REPORT_SHIFT);
		ASSERT_EQ(EFAULT, entry.value);
	}
	ASSERT_FALSE(readable(rig.fds[1], 0));
}

TEST(refusals_that_nobody_claims_are_bounded)
{
	struct rig rig = rig_open();

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < MUXQ_INSTRUCTION_RING_SLOTS; i++)
			put(&rig, &(struct slot){ { .op = 1, .nr_slots = 1 } });
		ASSERT_EQ(0, raw_call(rig.raw.fd, MUXQ_IOC_FLUSH, NULL));
	}
	ASSERT_EQ(rig.ring->tail, rig.ring->head);
	ASSERT_GT(2 * MUXQ_INSTRUCTION_RING_SLOTS, sysfs("depth"));
}

#define SOCKETS 6

static struct rig victim;
static unsigned int first_seed;

/* Mostly sound, so that it gets past the first checks. */
static void put_plausible(unsigned int *seed)
{
	uint32_t pool = victim.setup.pool_offset;
	struct slot slot = { {
		.op = rand_r(seed) % MUXQ_NR_OPS,
		.flags = rand_r(seed) % 2 ? 0 : rand_r(seed) % 8,
		.nr_slots = 1,
		.nr_parts = rand_r(seed) % 3,
		.source = RAW_HANDLE(rand_r(seed) % SOCKETS),
	} };

	if (slot.head.op >= MUXQ_OP_SHUTDOWN && rand_r(seed) % 8)
		slot.head.op = MUXQ_OP_NOTHING;
	if (slot.head.flags & MUXQ_INSTRUCTION_FINISH)
		slot.head.data = pool + rand_r(seed) % (BUFFERS * BUFFER_SIZE);
	for (int i = 0; i < 2; i++)
		slot.parts[i] = (struct muxq_part){
			rand_r(seed) % 2,
			rand_r(seed) % (rand_r(seed) % 2 ? 9 : 30000),
			rand_r(seed) % 2 * pool + rand_r(seed) % 2048,
		};
	put(&victim, &slot);
}

static void *scribble(void *arg)
{
	uint8_t *pool = (uint8_t *)victim.ring + victim.setup.pool_offset;
	unsigned int seed = first_seed;

	for (;;) {
		uint8_t *next = victim.ring->slots[victim.ring->head %
						   MUXQ_INSTRUCTION_RING_SLOTS];

		pool[rand_r(&seed) % (BUFFERS * BUFFER_SIZE)] =
			rand_r(&seed) % 4;
		if (rand_r(&seed) % 4096 == 0)
			next[4 + rand_r(&seed) % 60] = rand_r(&seed);
	}
	return NULL;
}

static void *donate(void *arg)
{
	for (;;)
		raw_call(victim.raw.fd, MUXQ_IOC_DONATE, NULL);
	return NULL;
}

static void misbehave(atomic_int *steps)
{
	struct muxq_memory memory = { (uintptr_t)calloc(1, 1 << 19), 1 << 19 };
	unsigned int seed = first_seed;
	int fds[SOCKETS][2];
	char bytes[600] = {};

	victim = rig_open();
	for (int i = 0; i < SOCKETS; i++)
		tcp_pair(fds[i]);
	spawn(scribble, NULL);
	if (engine_threads())
		spawn(donate, NULL);

	for (;; ++*steps) {
		int i = rand_r(&seed) % SOCKETS, fd = victim.raw.fd;
		struct muxq_attach args = attachment(i, fds[i][0]);

		args.frame =
			(struct muxq_frame){ MUXQ_FRAME_FIXED + i % 3, 700 };
		if (args.frame.kind == MUXQ_FRAME_PREFIX)
			args.frame.prefix.width = 1 + i / 3;
		if (args.frame.kind == MUXQ_FRAME_DELIMITER)
			args.frame.delimiter_length = 1 + i / 3;
		raw_call(fd, MUXQ_IOC_ATTACH, &args);
		send(fds[i][1], bytes, rand_r(&seed) % sizeof(bytes),
		     MSG_DONTWAIT);
		recv(fds[i][1], NULL, 20000, MSG_DONTWAIT | MSG_TRUNC);
		for (int n = 0; n < 8; n++)
			put_plausible(&seed);
		raw_call(fd, MUXQ_IOC_SERVE, NULL);
		victim.ring->tail = victim.ring->head;
		victim.raw.shared->ends->head = victim.raw.shared->ends->tail;
		if (*steps % 64 == 0) {
			raw_call(fd, MUXQ_IOC_UNREGISTER, (void *)1);
			must(raw_call(fd, MUXQ_IOC_REGISTER, &memory) == 1);
		}
	}
}

TEST(a_neighbour_is_served_beside_nonsense_and_its_author_can_be_killed)
{
	atomic_int *steps = mmap(NULL, sizeof(*steps), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	long messages = sysfs("engine_messages");
	struct pair pair;
	struct muxq *q;
	pid_t child;

	first_seed = test_seed();
	child = fork();
	if (!child)
		misbehave(steps);

	q = open_engine();
	pair = attach_tcp(q);
	for (int done = 0; done < 600; done += 20, messages++) {
		eventually(*steps > done);
		say(pair.peer, "fine");
		ASSERT_TRUE(delivers(q, "fine"));
	}
	kill(child, SIGKILL);
	ASSERT_EQ(128 + SIGKILL, reap(child));
	muxq_close(q);
	ASSERT_LT(messages, sysfs("engine_messages"));
	eventually(!sysfs("queues") && !sysfs("depth"));
}

TEST_HARNESS_MAIN
