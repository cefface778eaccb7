// SPDX-License-Identifier: MIT
/*
 * Each cycle loads the modules, uses them and unloads them. A full one keeps
 * numbered messages going over TCP and RDMA while everything else is upset.
 * There is one, or with MUXQ_TEST_LONG ten among 100.
 */
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "rdma.h"
#include "service.h"
#include "stress.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 7200

#define CGROUP "/sys/fs/cgroup/soak"
#define DEVICE_ADDR "198.51.100.9"
#define STREAMS 3
#define IN_FLIGHT 4
#define SIZE 3000
#define EXIT_BROKEN 2
/* For whatever competes with all the players for two CPUs. */
#define LOADED_PATIENCE (8 * PATIENCE)

enum role {
	CORE,
	TCP,
	RDMA,
	ROLES
};

/* In memory that the processes share. */
static struct {
	atomic_long rounds[ROLES], broken;
	atomic_bool stop;
} * shared;

/* Numbered messages go out of one end, and must come out of the other in order. */
struct stream {
	muxq_source from, to;
	int fds[2];
	uint64_t sent, received;
};

static void send_next(struct muxq *q, struct stream *s)
{
	uint64_t message[SIZE / 8];

	for (int i = 0; i < ARRAY_SIZE(message); i++)
		message[i] = s->sent * SIZE + i;
	s->sent++;
	must(!muxq_send(q, s->from, PART(message, SIZE), 1, 0, 0));
}

static void check(struct stream *s, const struct muxq_event *event)
{
	const uint64_t *message = event->data;

	must(event->source == s->to && event->length == SIZE);
	for (int i = 0; i < SIZE / 8; i++)
		must(message[i] == s->received * SIZE + i);
	s->received++;
}

/* Each of these may find that the link or the device has gone. */
static bool stream_open(struct muxq *q, struct stream *s, enum role role)
{
	struct muxq_attach_opts opts = { sizeof(opts), FIXED(SIZE) };
	struct sockaddr_storage address = address_of(DEVICE_ADDR, 0);
	int listener = -1;

	if (role == TCP) {
		tcp_pair(s->fds);
	} else {
		listener = muxq_rdma_listen(&address);
		s->fds[0] = listener < 0 ? -1 : muxq_rdma_connect(&address, 1);
	}
	if (muxq_attach(q, s->fds[0], &opts, (uintptr_t)s, &s->from))
		return false;
	if (role == RDMA)
		s->fds[1] = readable(listener, PATIENCE / 3) ?
				    muxq_rdma_accept(listener, NULL) :
				    -1;
	return !muxq_attach(q, s->fds[1], &opts, (uintptr_t)s, &s->to);
}

/* Returns false if a stream has ended, which only RDMA may. */
static bool exchange(struct muxq *q, enum role role)
{
	struct stream streams[STREAMS] = {};
	struct muxq_event event;
	sigset_t signals = {};

	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int i = 0; i < STREAMS; i++) {
		if (!stream_open(q, &streams[i], role))
			return false;
		for (int n = 0; n < IN_FLIGHT; n++)
			send_next(q, &streams[i]);
	}
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	for (int due = STREAMS * 5 * IN_FLIGHT; due;) {
		int count = muxq_wait(q, &event, 1, 4 * PATIENCE);
		struct stream *s = (void *)event.token;

		if (count == -EINTR)
			continue;
		must(count == 1);
		if (event.events != MUXQ_MESSAGE || event.error)
			return false;
		check(s, &event);
		finish(q, &event);
		due--;
		if (s->sent < 5 * IN_FLIGHT)
			send_next(q, s);
		/* A child that leaves must leave its parent whole. */
		if (due == STREAMS * IN_FLIGHT && !fork()) {
			muxq_close(q);
			_exit(0);
		}
	}
	return true;
}

static void ignore(int number)
{
}

static void play_round(enum role role, unsigned int round)
{
	static const char *const gangs[] = { "", "", "a", "b" };
	struct muxq *q;

	if (role == CORE) {
		stress(open_queue(.policy = 1 + round % 2), 4, NULL);
		return;
	}
	q = open_queue(.policy = 1 + round % 2, .gang = gangs[round / 2 % 4],
		       .group = round / 2 % 4 == 1 ? "a" : "",
		       .flags = round % 3 ? 0 : MUXQ_COSCHED);
	must(!muxq_engine_start(
		q, &(struct muxq_engine_opts){ sizeof(struct muxq_engine_opts),
					       round % 3, .buffers = 8 }));
	if (exchange(q, role))
		return;
	must(role == RDMA);
	shared->broken++;
	_exit(EXIT_BROKEN);
}

/* Plays rounds, each in a new process. A victim's is killed at any moment. */
static pid_t start_player(enum role role, bool victim)
{
	unsigned int seed = random();
	pid_t pid = fork();

	if (pid)
		return pid;
	write_file(CGROUP "/cgroup.procs", "0");
	must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	signal(SIGUSR1, ignore);
	while (!shared->stop) {
		unsigned int round = rand_r(&seed);
		int pidfd, status;

		if (victim)
			role = round / 24 % ROLES;
		pid = fork();
		if (!pid) {
			play_round(role, round);
			_exit(0);
		}
		pidfd = syscall(SYS_pidfd_open, pid, 0);
		while (!readable(pidfd, rand_r(&seed) % 100 * MS))
			if (victim && rand_r(&seed) % 4 == 0)
				kill(pid, SIGKILL);
			else if (role != CORE)
				kill(pid, SIGUSR1);
		close(pidfd);
		status = reap(pid);
		must(!status || status == EXIT_BROKEN ||
		     (victim && status == 128 + SIGKILL));
		shared->rounds[role] += !status && !victim;
	}
	_exit(0);
}

static void shell(const char *command)
{
	must(!system(command));
}

static void add_device(void)
{
	shell("ip link add soak up type dummy && ip address add " DEVICE_ADDR
	      "/24 dev soak && rdma link add rxe9 type rxe netdev soak");
}

static void toggle_cpu(void)
{
	write_file("/sys/devices/system/cpu/cpu1/online", "0");
	pause_ns(random() % 200 * MS);
	write_file("/sys/devices/system/cpu/cpu1/online", "1");
}

static void replace_device(void)
{
	shell(random() % 2 ? "rdma link delete rxe9 && ip link delete soak" :
			     "ip link delete soak");
	within(LOADED_PATIENCE, access("/sys/class/infiniband/rxe9", F_OK));
	add_device();
}

/* A soft RoCE device makes no more connections once its link has been down. */
static void lose_link(void)
{
	shell("ip link set soak down; sleep 0.1; ip link set soak up");
	pause_ns(random() % 500 * MS);
	replace_device();
}

/* Above memory.high, each allocation of the players must reclaim first. */
static void press_memory(void)
{
	write_file(CGROUP "/memory.high", "%ld",
		   read_key("", CGROUP "/memory.current") * 3 / 4);
	pause_ns(300 * MS);
	write_file("/proc/sys/vm/drop_caches", "2");
	write_file(CGROUP "/memory.high", "max");
}

static void load(void)
{
	shell("insmod $MUXQ_MODULE && insmod ${MUXQ_MODULE%.ko}_rdma.ko pool_buffers=4");
	must(!set_cores(3, 0) && !set_group("a", 1, 0));
	make_two_gangs(20000, 0);
}

static void unload(void)
{
	eventually(!syscall(SYS_delete_module, "muxq_rdma", O_NONBLOCK) ||
		   errno == ENOENT);
	eventually(!syscall(SYS_delete_module, "muxq", O_NONBLOCK));
}

static void await_round(enum role role, long before)
{
	within(LOADED_PATIENCE, shared->rounds[role] != before);
}

static void stop_players(const pid_t *players, int count)
{
	shared->stop = true;
	for (int i = 0; i < count; i++)
		must(reap(players[i]) == 0);
	shared->stop = false;
	eventually(!sysfs("queues") && !sysfs("sources") && !sysfs("depth"));
}

static void play_briefly(enum role role)
{
	long before = shared->rounds[role];
	pid_t players[] = { start_player(role, false), start_player(0, true) };

	await_round(role, before);
	stop_players(players, ARRAY_SIZE(players));
}

static void play_in_full(void)
{
	static void (*const upsets[])(void) = { toggle_cpu, lose_link,
						replace_device, press_memory };
	pid_t players[ROLES + 1];
	int first = random() % 4;

	for (int i = 0; i <= ROLES; i++)
		players[i] = start_player(i % ROLES, i == ROLES);
	for (int i = 0; i < 4; i++) {
		pause_ns(random() % 500 * MS);
		upsets[(first + i) % 4]();
	}
	/* Each kind of traffic gets through afterwards. */
	for (int role = 0; role < ROLES; role++)
		await_round(role, shared->rounds[role]);
	stop_players(players, ARRAY_SIZE(players));
}

TEST(no_message_is_lost_or_doubled_and_the_modules_unload)
{
	int cycles = getenv("MUXQ_TEST_LONG") ? 100 : 1;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	srandom(test_seed());
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	add_device();
	unload();
	for (int i = 1; i <= cycles; i++) {
		load();
		if (i % 10 == 1)
			play_in_full();
		else
			play_briefly(i % ROLES);
		unload();
		printf("# cycle %d: %ld, %ld and %ld rounds; %ld of RDMA broken\n",
		       i, shared->rounds[CORE], shared->rounds[TCP],
		       shared->rounds[RDMA], shared->broken);
		fflush(stdout);
	}
	shell("ip link delete soak && insmod $MUXQ_MODULE");
}

TEST_HARNESS_MAIN
