// SPDX-License-Identifier: MIT
/* Each kind of wait behaves as libc's does, and holds a core only while it has work. */
#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>

#include "../../libshim/preload/fortified.h"
#include "managed.h"

enum kind {
	EPOLL_WAIT,
	POLL,
	POLL_CHK,
	SELECT,
	/* These take a signal mask. */
	EPOLL_PWAIT,
	EPOLL_PWAIT2,
	PPOLL,
	PPOLL_CHK,
	PSELECT,
};

static enum kind kind;
static int source, epoll_fd;
static atomic_int signals;

/* Waits for the source with no signal blocked, and checks what it is told. */
static int wait_ms(int ms)
{
	struct timespec ts = { ms / 1000, ms % 1000 * MS }, *limit;
	struct timeval tv = { ms / 1000, ms % 1000 * 1000 };
	struct pollfd pfd = { .fd = source, .events = POLLIN };
	struct epoll_event event = {};
	sigset_t none = {};
	fd_set in = {};
	int n = -1, told;

	limit = ms < 0 ? NULL : &ts;
	FD_SET(source, &in);
	errno = KEPT;
	switch (kind) {
	case EPOLL_WAIT:
		n = epoll_wait(epoll_fd, &event, 1, ms);
		break;
	case EPOLL_PWAIT:
		n = epoll_pwait(epoll_fd, &event, 1, ms, &none);
		break;
	case EPOLL_PWAIT2:
		n = epoll_pwait2(epoll_fd, &event, 1, limit, &none);
		break;
	case POLL:
		n = poll(&pfd, 1, ms);
		break;
	case POLL_CHK:
		n = __poll_chk(&pfd, 1, ms, sizeof(pfd));
		break;
	case PPOLL:
		n = ppoll(&pfd, 1, limit, &none);
		break;
	case PPOLL_CHK:
		n = __ppoll_chk(&pfd, 1, limit, &none, sizeof(pfd));
		break;
	case SELECT:
		n = select(source + 1, &in, NULL, NULL, limit ? &tv : NULL);
		break;
	case PSELECT:
		n = pselect(source + 1, &in, NULL, NULL, limit, &none);
		break;
	}
	told = kind == SELECT || kind == PSELECT ?
		       FD_ISSET(source, &in) :
		       (event.events | pfd.revents) == POLLIN;
	must(n < 0 || (errno == KEPT && told == n));
	return n;
}

static void count_signal(int number)
{
	signals++;
}

FIXTURE(wait){};

FIXTURE_VARIANT(wait)
{
	enum kind kind;
};

FIXTURE_VARIANT_ADD(wait, epoll_wait){ EPOLL_WAIT };
FIXTURE_VARIANT_ADD(wait, epoll_pwait){ EPOLL_PWAIT };
FIXTURE_VARIANT_ADD(wait, epoll_pwait2){ EPOLL_PWAIT2 };
FIXTURE_VARIANT_ADD(wait, poll){ POLL };
FIXTURE_VARIANT_ADD(wait, poll_chk){ POLL_CHK };
FIXTURE_VARIANT_ADD(wait, ppoll){ PPOLL };
FIXTURE_VARIANT_ADD(wait, ppoll_chk){ PPOLL_CHK };
FIXTURE_VARIANT_ADD(wait, select){ SELECT };
FIXTURE_VARIANT_ADD(wait, pselect){ PSELECT };

/* With an edge trigger, an event that the probe took and dropped would be lost. */
static void set_up(enum kind chosen)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	kind = chosen;
	source = new_eventfd(0);
	epoll_fd = epoll_create1(0);
	must(!epoll_ctl(epoll_fd, EPOLL_CTL_ADD, source, &event));
	signal(SIGUSR1, count_signal);
}

FIXTURE_SETUP(wait)
{
	set_up(variant->kind);
}

FIXTURE_TEARDOWN(wait)
{
}

TEST_F(wait, joins_at_the_first_that_may_block)
{
	int64_t start;

	ASSERT_EQ(0, wait_ms(0));
	ASSERT_EQ(0, group("workers"));
	ring(source);
	ASSERT_EQ(1, wait_ms(-1));
	ASSERT_EQ(1, group("workers"));
	ASSERT_EQ(MANAGED_CPU, affinity());

	hush(source);
	start = now_ns();
	ASSERT_EQ(0, wait_ms(5));
	ASSERT_GE(now_ns() - start, 5 * MS);
}

static atomic_int sleeper_tid;

static void *sleep_twice(void *arg)
{
	sleeper_tid = gettid();
	must(wait_ms(-1) == -1 && errno == EINTR);
	signals++;
	must(wait_ms(-1) == 1);
	must(affinity() == MANAGED_CPU);
	return NULL;
}

/* The system call that the thread sleeps in, or 0 if it is running. */
static long sleeps_in(int tid)
{
	return read_key("", "/proc/self/task/%d/syscall", tid);
}

/* Whether it is in a system call that sleeps, and that is no ioctl. */
static bool blocked(int tid)
{
	long call = sleeps_in(tid);

	return call > 0 && call != SYS_ioctl && call != SYS_mmap;
}

static void await_sleeper(void)
{
	eventually(sleeper_tid && group("workers") == 1 &&
		   blocked(sleeper_tid));
	must(group("cores") == 0 && group("demand") == 0);
}

TEST_F(wait, sleeps_with_no_core_until_a_signal_or_work)
{
	pthread_t thread = spawn(sleep_twice, NULL);
	long billed;

	await_sleeper();
	pthread_kill(thread, SIGUSR1);
	eventually(signals == 2);
	await_sleeper();
	billed = group("entitled_ns");
	ring(source);
	ASSERT_EQ(0, pthread_join(thread, NULL));
	ASSERT_GT(group("entitled_ns"), billed);
	ASSERT_EQ(0, group("workers"));
}

TEST(a_pending_signal_ends_a_wait_that_unblocks_it)
{
	sigset_t set = {};

	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (enum kind k = EPOLL_PWAIT; k <= PSELECT; k++) {
		set_up(k);
		signals = 0;
		raise(SIGUSR1);
		ASSERT_EQ(-1, wait_ms(PATIENCE / MS));
		ASSERT_EQ(EINTR, errno);
		ASSERT_EQ(1, signals);
	}
	ASSERT_EQ(MANAGED_CPU, affinity());
}

TEST(bad_timeouts_fail_even_with_work)
{
	struct pollfd pfd = { .fd = new_eventfd(1), .events = POLLIN };
	fd_set in = {};

	become_member();
	FD_SET(pfd.fd, &in);
	ASSERT_EQ(-1, ppoll(&pfd, 1, &(struct timespec){ 0, 1000 * MS }, NULL));
	ASSERT_EQ(EINVAL, errno);
	ASSERT_EQ(-1, select(pfd.fd + 1, &in, NULL, NULL,
			     &(struct timeval){ -1, 0 }));
	ASSERT_EQ(EINVAL, errno);
}

TEST(select_leaves_the_time_that_remains)
{
	struct timeval limit = { 0, 100000000 };
	int64_t start = now_ns(), spent;
	fd_set in = {};

	set_up(SELECT);
	signal(SIGALRM, count_signal);
	ualarm(20000, 20000);
	FD_SET(source, &in);
	ASSERT_EQ(-1, select(source + 1, &in, NULL, NULL, &limit));
	ualarm(0, 0);
	spent = 100000 * MS - (limit.tv_sec * 1000 * MS + limit.tv_usec * 1000);
	ASSERT_GT(spent, 0);
	ASSERT_LE(spent, now_ns() - start + 1000);
	ASSERT_LT(limit.tv_usec, 1000000);
	ASSERT_TRUE(FD_ISSET(source, &in));

	limit = (struct timeval){ 0, 2000 };
	ASSERT_EQ(0, select(source + 1, &in, NULL, NULL, &limit));
	ASSERT_FALSE(timerisset(&limit));
	ASSERT_EQ(MANAGED_CPU, affinity());
}

/* Old programs pass their limit on open files, and the kernel makes do. */
TEST(select_with_a_count_beyond_its_set)
{
	struct {
		fd_set in;
		char after[sizeof(fd_set)];
	} memory = {};
	int fd = new_eventfd(1);

	memset(memory.after, 0xff, sizeof(memory.after));
	FD_SET(fd, &memory.in);
	ASSERT_GT(getdtablesize(), FD_SETSIZE);
	ASSERT_EQ(1, select(getdtablesize(), &memory.in, NULL, NULL, NULL));
	ASSERT_TRUE(FD_ISSET(fd, &memory.in));
	ASSERT_EQ(MANAGED_CPU, affinity());
}

TEST(a_zero_timeout_obeys_the_kernel)
{
	/* Started beforehand, since a member that starts a process leaves. */
	FILE *mover = popen("read go; " MUXQCTL " group cpus 0", "w");

	become_member();
	fputs("go\n", mover);
	ASSERT_EQ(0, pclose(mover));
	eventually(!poll(NULL, 0, 0) &&
		   affinity() == (OWN_CPUS & ~MANAGED_CPU));
	ASSERT_EQ(0, system(MUXQCTL " group cpus 1"));
}

static void *work_in_turns(void *arg)
{
	static atomic_int turns, last;

	for (int64_t start = now_ns(); turns < 6;) {
		wait_once();
		turns += atomic_exchange(&last, gettid()) != gettid();
		must(now_ns() - start < PATIENCE);
	}
	must(affinity() == MANAGED_CPU);
	return NULL;
}

TEST(busy_threads_take_turns)
{
	pthread_t threads[] = { spawn(work_in_turns, NULL),
				spawn(work_in_turns, NULL) };

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
}

TEST(a_cancelled_thread_leaves)
{
	pthread_t thread;
	void *result;

	set_up(EPOLL_WAIT);
	thread = spawn(sleep_twice, NULL);
	await_sleeper();
	pthread_cancel(thread);
	ASSERT_EQ(0, pthread_join(thread, &result));
	ASSERT_EQ(PTHREAD_CANCELED, result);
	ASSERT_EQ(0, group("workers"));
}

static sigjmp_buf escape;

static void jump_out(int number)
{
	siglongjmp(escape, 1);
}

TEST(a_jump_out_of_a_wait)
{
	long billed;

	become_member();
	signal(SIGALRM, jump_out);
	if (!sigsetjmp(escape, 1)) {
		ualarm(20000, 0);
		poll(NULL, 0, -1);
	}
	billed = group("entitled_ns");
	wait_once();
	ASSERT_GT(group("entitled_ns"), billed);
}

#define PESTERINGS 20

static void meddle(int number)
{
	int saved = errno;

	/* In turn, it only leaves the team, and leaves it and joins again. */
	sched_getscheduler(0);
	if (signals % 2)
		nap();
	signals++;
	errno = saved;
}

static void *pester(void *victim)
{
	for (int sent = 0; sent < PESTERINGS; sent++) {
		eventually(sleeps_in(getpid()) == SYS_ioctl);
		pthread_kill(*(pthread_t *)victim, SIGUSR1);
		eventually(signals > sent);
	}
	return NULL;
}

static void *hog(void *arg)
{
	while (signals < PESTERINGS)
		wait_once();
	return NULL;
}

/* Beside a hog, the thread has to wait for a core. */
TEST(handlers_leave_and_join_in_the_middle_of_a_wait)
{
	pthread_t me = pthread_self(), threads[2];

	signal(SIGUSR1, meddle);
	threads[0] = spawn(hog, NULL);
	threads[1] = spawn(pester, &me);
	while (signals < PESTERINGS)
		must(poll(NULL, 0, 1) == 0 || errno == EINTR);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
	become_member();
	ASSERT_EQ(1, group("workers"));
}

TEST(a_worker_of_a_queue_is_left_to_libmuxq)
{
	struct muxq *q = open_queue();

	become_member();
	add(q, new_eventfd(1), POLLIN, 0);
	take(q);
	nap();
	ASSERT_EQ(1, group("workers"));
	muxq_close(q);
	nap();
	ASSERT_EQ(0, group("workers"));
	ASSERT_EQ(OWN_CPUS, affinity());
}

int main(int argc, char **argv)
{
	return run_managed(argc, argv);
}
