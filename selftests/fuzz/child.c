// SPDX-License-Identifier: MIT
/* The child: becomes nobody, and hands each step to its lane. */
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "fuzz.h"

#define LINGER (20 * MS)

static struct lane {
	sem_t go;
	pthread_t thread;
	atomic_int pending;
} lanes[LANES];

static const struct program *program;

/* Half of the steps stay on the first lane, and so keep their order. */
static int lane_of(const struct step *step)
{
	return step->lane < 160 ? 0 : 1 + step->lane % (LANES - 1);
}

static uint64_t edge_value(uint8_t kind, uint8_t amount)
{
	switch (kind % 5) {
	case 0:
		return amount % 16;
	case 1:
		return -(amount % 4ULL);
	case 2:
		return (1ULL << amount % 33) - kind / 5 % 2;
	case 3:
		return RAW_HANDLE(amount % (2 * FILES));
	default:
		return (kind << 8 | amount) * 0x9e3779b97f4a7c15;
	}
}

uint64_t rubbish(struct dice *d)
{
	uint8_t kind = roll(d, 256);

	return edge_value(kind, roll(d, 256));
}

static bool is_spoiled(const struct dice *d)
{
	return d->step->spoil[0] < 24;
}

void spoil(struct dice *d, void *memory, size_t size)
{
	const uint8_t *how = d->step->spoil;
	uint32_t value = edge_value(how[2], how[3]);

	if (is_spoiled(d) && size >= sizeof(value))
		memcpy(memory + how[1] % (size / sizeof(value)) * sizeof(value),
		       &value, sizeof(value));
}

int call(struct dice *d, int fd, unsigned long request, void *arg)
{
	spoil(d, arg, _IOC_SIZE(request));
	return raw_call(fd, request, d->step->spoil[0] == 24 ? NULL : arg);
}

int call_with(struct dice *d, int fd, unsigned long request, uint64_t value)
{
	spoil(d, &value, sizeof(value));
	return raw_call(fd, request, (void *)value);
}

int64_t deadline(struct dice *d)
{
	if (!roll(d, 4) && lane_of(d->step))
		return MUXQ_NO_DEADLINE;
	return now_ns() + pick(d, 0, MS / 10, MS, 6 * MS);
}

void start_thread(void *(*run)(void *arg), void *arg)
{
	static atomic_int started;
	pthread_t thread;

	if (started++ < 4)
		pthread_create(&thread, NULL, run, arg);
}

static void ignore(int number)
{
}

/* What happens to any process. */
static void do_upset(struct dice *d)
{
	struct lane *lane = &lanes[roll(d, LANES)];
	uint64_t cpus = 1 + roll(d, 3);
	struct queue *q = some_queue(d);

	switch (roll(d, 8)) {
	case 0:
		if (fork())
			break;
		call_with(d, q->raw.fd, MUXQ_IOC_KICK, 0);
		call_with(d, q->team, MUXQ_IOC_WORKER_LEAVE, 0);
		_exit(0);
	case 1:
		sched_setaffinity(0, sizeof(cpus), (void *)&cpus);
		break;
	case 2:
		pause_ns(roll(d, 8) * MS);
		break;
	case 3:
		for (int64_t end = now_ns() + roll(d, 12) * MS; now_ns() < end;)
			;
		break;
	case 4:
		if (!roll(d, 4))
			raise(SIGKILL);
		break;
	default:
		if (lane->thread)
			pthread_kill(lane->thread, SIGUSR1);
	}
}

/* Some come more than once, and so more often. */
static action_t *const actions[] = {
	do_open,	do_close,    do_file,	  do_traffic,	do_traffic,
	do_traffic,	do_control,  do_control,  do_wait,	do_wait,
	do_wait,	do_nudge,    do_observe,  do_scribble,	do_attach,
	do_instruct,	do_instruct, do_instruct, do_instruct,	do_finish,
	do_finish,	do_offload,  do_turn,	  do_region,	do_grant,
	do_endpoint,	do_connect,  do_peer,	  do_peer_send, do_peer_send,
	do_peer_access, do_team,     do_worker,	  do_worker,	do_follow,
	do_administer,	do_upset,
};

static void take_step(const struct step *step)
{
	actions[step->action % (sizeof(actions) / sizeof(*actions))](
		&(struct dice){ step });
}

static void *run_lane(void *arg)
{
	struct lane *lane = arg;

	trace_enable(lane - lanes);
	for (uint32_t i = 0; i < program->count; i++) {
		if (lane_of(&program->steps[i]) != lane - lanes)
			continue;
		while (sem_wait(&lane->go))
			;
		take_step(&program->steps[i]);
		lane->pending--;
	}
	/* It may yet be sent a signal. */
	for (;;)
		pause();
	return NULL;
}

static void become_nobody(void)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		must(dup2(null, fd) == fd);
	must(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 1 << 20, 1 << 20 }));
	become_user(NOBODY);
	must(!prctl(PR_SET_DUMPABLE, 1));
	must(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore },
			NULL));
	signal(SIGPIPE, SIG_IGN);
}

static bool has_secret(const void *memory, size_t size)
{
	return memory && memmem(memory, size, SECRET, sizeof(SECRET));
}

static bool has_overheard(const struct queue *q)
{
	size_t pool = q->setup.map_size - q->setup.pool_offset;

	return has_secret(q->raw.shared, q->raw.setup.words_offset) ||
	       has_secret(q->memory, REGION_SIZE) ||
	       (q->base && has_secret(q->base + q->setup.pool_offset,
				      pool < REGION_SIZE ? pool : REGION_SIZE));
}

void child_run(const struct program *to_run)
{
	program = to_run;
	become_nobody();
	trace_enable(0);
	/* Or the lanes would each make their own. */
	some_queue(&(struct dice){ program->steps });
	for (uint32_t i = 0; i < program->count; i++) {
		struct lane *lane = &lanes[lane_of(&program->steps[i])];

		if (lane == lanes) {
			take_step(&program->steps[i]);
			continue;
		}
		if (!lane->thread) {
			sem_init(&lane->go, 0, 0);
			lane->thread = spawn(run_lane, lane);
		}
		lane->pending++;
		sem_post(&lane->go);
	}

	for (int64_t end = now_ns() + LINGER;
	     (lanes[1].pending || lanes[2].pending) && now_ns() < end;)
		pause_ns(MS);
	for (int i = 0; i < QUEUES; i++)
		if (has_overheard(&queues[i]))
			_exit(EXIT_SECRET);
	_exit(0);
}
