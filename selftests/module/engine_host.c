// SPDX-License-Identifier: MIT
/* What an engine costs its owner, and what it leaves behind. */
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "engine.h"

#define MEMORY_LIMIT "/sys/module/muxq/parameters/max_user_memory"
#define CGROUPS "/sys/fs/cgroup/"
#define KB 1024L
#define MB (1024 * KB)

static long pinned_kb(pid_t pid)
{
	return read_key("VmPin:", "/proc/%d/status", pid);
}

static long calls(struct muxq *q)
{
	return fdinfo(q, "waits") + fdinfo(q, "kicks");
}

TEST(replying_and_waiting_is_at_most_one_call)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1));
	long before = calls(q);

	send_all(pair.peer, random_bytes(50, 1), 50);
	for (int i = 0; i < 50; i++) {
		struct muxq_event event = expect(q, MUXQ_MESSAGE);

		ASSERT_EQ(0, muxq_reply(q, &event, TEXT("x"), 1, MUXQ_MORE, 0));
	}
	/* One wait in 256 also gives each of up to two engines a turn. */
	ASSERT_GE(before + 50 + 2, calls(q));
	ASSERT_EQ(50, fdinfo(q, "engine_messages"));
}

TEST(an_engine_thread_works_with_no_worker_and_then_sleeps)
{
	struct muxq *q = open_engine(.threads = 1);
	struct pair pairs[] = { attach_tcp(q), attach_tcp(q), attach_tcp(q) };
	struct rusage before, after;
	long made;

	/* The first wait gets a lane. */
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	next(q);
	pause_ns(QUIET);
	made = calls(q);
	for (int i = 0; i < 3; i++) {
		say(pairs[i].peer, "x");
		eventually(fdinfo(q, "engine_messages") == i + 1 &&
			   fdinfo(q, "unclaimed"));
		expect(q, MUXQ_MESSAGE);
	}
	/* One of them may be the one wait in 256 that gives the engine a turn. */
	ASSERT_GE(made + 1, calls(q));

	pause_ns(QUIET);
	getrusage(RUSAGE_SELF, &before);
	pause_ns(500 * MS);
	getrusage(RUSAGE_SELF, &after);
	ASSERT_GE(2, after.ru_nvcsw - before.ru_nvcsw);
	ASSERT_GT(50000, after.ru_stime.tv_usec - before.ru_stime.tv_usec);
}

TEST(the_defaults_work_under_a_memlock_limit_of_64_kb)
{
	struct muxq *q = open_engine();
	char *memory = aligned_alloc(64 * KB, 128 * KB);
	struct rlimit limit = { 64 * KB, 64 * KB };
	struct pair pair;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	ASSERT_EQ(0, setuid(NOBODY));
	pair = attach_tcp(q);
	say(pair.peer, "fine");
	ASSERT_TRUE(delivers(q, "fine"));

	ASSERT_EQ(-EDQUOT, muxq_register(q, memory, 64 * KB + 1));
	ASSERT_EQ(0, muxq_register(q, memory, 64 * KB));
	ASSERT_EQ(64, pinned_kb(getpid()));
	ASSERT_EQ(-EDQUOT, muxq_register(q, memory + 64 * KB, 1));
	ASSERT_EQ(0, muxq_unregister(q, memory));
	ASSERT_EQ(0, pinned_kb(getpid()));
	ASSERT_EQ(0, muxq_register(q, memory + 64 * KB, 1));
}

FIXTURE(quota)
{
	long saved;
};

FIXTURE_SETUP(quota)
{
	self->saved = read_key("", MEMORY_LIMIT);
	write_file(MEMORY_LIMIT, "%ld", 8 * MB);
}

FIXTURE_TEARDOWN(quota)
{
	write_file(MEMORY_LIMIT, "%ld", self->saved);
}

/* Leaves sends of each kind, a scatter, a relay and half a message under way. */
static void get_busy(struct muxq *q)
{
	struct pair stuck = attach_tcp(q, PREFIXED), from = attach_tcp(q);
	struct muxq_offload_opts relay = { sizeof(relay), &stuck.source,
					   .op = MUXQ_OFFLOAD_RELAY,
					   .nr_targets = 1 };
	char *memory = registered(q, MB, 1);

	shrink_buffers(&stuck);
	must(!muxq_send(q, stuck.source, PART(memory, MB), 1, MUXQ_ZEROCOPY,
			0));
	for (int i = 0; i < 100; i++)
		must(!muxq_send(q, stuck.source, PART(memory, 4096), 1, 0, 0));
	must(!muxq_receive(q, attach_tcp(q).source, PART(memory, 9), 1, 0, 0));
	must(!muxq_offload(q, from.source, &relay));
	must(quiet(q));
	say(from.peer, "relayed");
	send_all(stuck.peer, "\0\0\0\x09half", 8);
	must(quiet(q));
}

/* The limit leaves room for one pool, so a leak of its charge would show. */
TEST_F(quota, a_process_that_dies_in_mid_flight_leaves_nothing)
{
	struct muxq *q;

	for (int round = 0; round < 3; round++) {
		pid_t child = fork();

		if (!child) {
			q = open_engine();
			must(muxq_engine_start(open_queue(), NULL) == -EDQUOT);
			get_busy(q);
			raise(SIGKILL);
		}
		ASSERT_EQ(128 + SIGKILL, reap(child));
		eventually(!sysfs("queues"));
	}
	eventually(!read_key("", "/sys/module/muxq/refcnt"));

	/* To the byte: the pool, and its ring in 320 KB. */
	write_file(MEMORY_LIMIT, "%ld", 4 * MB + 320 * KB);
	q = open_engine(.threads = 1);
	ASSERT_EQ(-EDQUOT, muxq_attach(q, socket(AF_INET, SOCK_DGRAM, 0), NULL,
				       0, NULL));
}

TEST_F(quota, a_closed_pool_is_free_at_once_while_a_child_lives)
{
	int alive[2];

	ASSERT_EQ(0, pipe(alive));
	for (int round = 0; round < 3; round++) {
		struct muxq *q = open_engine();

		get_busy(q);
		if (!fork())
			_exit(close(alive[1]) || read(alive[0], alive, 1));
		muxq_close(q);
	}
}

/* The socket itself holds next to nothing. */
static muxq_source deaf_peer(struct muxq *q)
{
	int fds[2];

	unix_pair(fds);
	must(!setsockopt(fds[0], SOL_SOCKET, SO_SNDBUF, &(int){ 1 },
			 sizeof(int)));
	return attach(q, fds[0]);
}

TEST_F(quota, peers_that_do_not_read_leave_room_for_others)
{
	struct muxq *q = open_engine(.buffers = 64);
	char *reply = calloc(1, 256 * KB);

	for (int i = 0; i < 64; i++)
		ASSERT_EQ(0, muxq_send(q, deaf_peer(q), PART(reply, 256 * KB),
				       1, 0, 0));
	ASSERT_EQ(-ENOBUFS, expect(q, MUXQ_END).error);

	q = open_engine(.buffers = 256);
	say(attach_tcp(q).peer, "fine");
	ASSERT_TRUE(delivers(q, "fine"));
}

TEST(closing_unpins_even_while_a_child_has_the_fd)
{
	struct muxq *q = open_engine();
	pid_t child;

	get_busy(q);
	child = fork();
	if (!child)
		pause();
	EXPECT_LE(1024, pinned_kb(getpid()));
	muxq_close(q);
	for (int i = 0; i < 1500 && pinned_kb(getpid()); i++)
		pause_ns(10 * MS);
	EXPECT_EQ(0, pinned_kb(getpid()));
	kill(child, SIGKILL);
	reap(child);
}

FIXTURE(cgroup)
{
	pid_t child;
};

FIXTURE_SETUP(cgroup)
{
	write_file(CGROUPS "cgroup.subtree_control", "+cpu +cpuset");
	ASSERT_EQ(0, mkdir(CGROUPS "small", 0755));
}

FIXTURE_TEARDOWN(cgroup)
{
	kill(self->child, SIGKILL);
	reap(self->child);
	eventually(!rmdir(CGROUPS "small"));
	write_file(CGROUPS "cgroup.subtree_control", "-cpu -cpuset");
}

/* With an offload, all of the child's work is the engine's. */
static void sum_for_ever(int fd, int64_t *sum)
{
	struct muxq_offload_opts opts = { sizeof(opts), .word = sum,
					  .op = MUXQ_OFFLOAD_SUM,
					  .value_width = 1 };
	muxq_source source;
	struct muxq *q;

	write_file(CGROUPS "small/cgroup.procs", "0");
	q = open_engine();
	source = attach(q, fd, FIXED(1), .flags = MUXQ_PAUSED);
	must(!muxq_register(q, sum, sizeof(*sum)));
	must(!muxq_offload(q, source, &opts) && !muxq_resume(q, source));
	muxq_wait(q, &(struct muxq_event){}, 1, -1);
	_exit(1);
}

static long cpu_ticks(const char *cpu)
{
	FILE *file = fopen("/proc/stat", "re");
	long user, nice, system;
	char name[16];

	do
		must(fscanf(file, "%15s %ld %ld %ld%*[^\n]", name, &user, &nice,
			    &system) == 4);
	while (strcmp(name, cpu));
	fclose(file);
	return user + nice + system;
}

static void send_to_deaf_peers(void)
{
	char *reply = calloc(1, MB);
	struct muxq *q;

	write_file(CGROUPS "small/cgroup.procs", "0");
	q = open_engine();
	for (int i = 0; i < 100; i++)
		must(!muxq_send(q, deaf_peer(q), PART(reply, MB), 1, 0, 0));
	must(expect(q, MUXQ_END).error == -ENOBUFS);
}

/* A relay makes all its copies of a message in one go. */
static void relay_to_deaf_peers(void)
{
	struct muxq *q = open_engine(.threads = 1);
	muxq_source targets[100];
	struct muxq_offload_opts relay = { sizeof(relay), targets,
					   .op = MUXQ_OFFLOAD_RELAY,
					   .nr_targets = ARRAY_SIZE(targets) };
	struct pair pair;

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		targets[i] = deaf_peer(q);
	pair = attach_tcp(q, FIXED(MB));
	must(!muxq_offload(q, pair.source, &relay));
	send_all(pair.peer, calloc(1, MB), MB);
	must(expect(q, MUXQ_END).error == -ENOBUFS);
}

TEST_F(cgroup, by_default_what_waits_on_peers_stays_within_its_memory)
{
	int done[2];

	write_file(CGROUPS "small/memory.max", "%ld", 64 * MB);
	ASSERT_EQ(0, pipe(done));
	self->child = fork();
	if (!self->child) {
		send_to_deaf_peers();
		relay_to_deaf_peers();
		must(write(done[1], "", 1) == 1);
		pause();
	}
	close(done[1]);
	EXPECT_EQ(1, read(done[0], done, 1));
	EXPECT_EQ(0, read_key("max ", CGROUPS "small/memory.events"));
}

TEST_F(cgroup, a_flood_stays_within_half_a_cpu_a_cpuset_and_16_mb)
{
	_Atomic int64_t *sum = mmap(NULL, 8, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct writer writer = { .data = memset(malloc(64 * MB), 1, 64 * MB),
				 .length = 64 * MB };
	long used, ticks[2];
	int64_t start;
	int fds[2];

	write_file(CGROUPS "small/cpu.max", "50000 100000");
	write_file(CGROUPS "small/cpuset.cpus", "1");
	write_file(CGROUPS "small/memory.max", "%ld", 16 * MB);
	tcp_pair(fds);
	self->child = fork();
	if (!self->child)
		sum_for_ever(fds[0], (int64_t *)sum);
	writer.fd = fds[1];
	writer_start(&writer);
	eventually(*sum > 0);
	ASSERT_LT(4 * MB, read_key("", CGROUPS "small/memory.current"));

	start = now_ns();
	used = read_key("usage_usec ", CGROUPS "small/cpu.stat");
	ticks[0] = cpu_ticks("cpu0");
	ticks[1] = cpu_ticks("cpu1");
	pause_ns(1500 * MS);
	used = read_key("usage_usec ", CGROUPS "small/cpu.stat") - used;
	ASSERT_GT((now_ns() - start) / 1000 * 6 / 10, used);
	ASSERT_LT(0, read_key("nr_throttled ", CGROUPS "small/cpu.stat"));
	ASSERT_LT(cpu_ticks("cpu0") - ticks[0], cpu_ticks("cpu1") - ticks[1]);
}

TEST_HARNESS_MAIN
