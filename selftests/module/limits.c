// SPDX-License-Identifier: MIT
/* Limits for each user, memory cgroups, and life without the module. */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "helpers.h"

#define PARAMETERS "/sys/module/muxq/parameters/"

static const char *const limits[] = {
	PARAMETERS "max_user_queues",
	PARAMETERS "max_user_sources",
	PARAMETERS "max_user_posts",
	PARAMETERS "max_user_teams",
};

FIXTURE(user)
{
	long saved[ARRAY_SIZE(limits)];
};

FIXTURE_SETUP(user)
{
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		self->saved[i] = read_key("", "%s", limits[i]);
	ASSERT_EQ(0, chmod("/dev/muxq", 0666));
}

FIXTURE_TEARDOWN(user)
{
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		write_file(limits[i], "%ld", self->saved[i]);
	chmod("/dev/muxq", 0660);
}

/* Runs @test in a child that has given up root. */
static int as_user(uid_t uid, void (*test)(void))
{
	pid_t child = fork();

	if (!child) {
		become_user(uid);
		test();
		_exit(0);
	}
	return reap(child);
}

static void open_two_queues(void)
{
	struct muxq *first = open_queue(), *q;

	open_queue();
	must(muxq_open(&q, NULL) == -EMFILE);
	/* A limit is reported. It is no reason to fall back. */
	unsetenv("MUXQ_BACKEND");
	must(muxq_open(&q, NULL) == -EMFILE);
	muxq_close(first);
	must(muxq_open(&q, NULL) == 0);
	must(muxq_backend(q) == MUXQ_BACKEND_KERNEL);
}

static void reopen_while_a_child_has_the_fd(void)
{
	struct muxq *q = open_queue(.flags = MUXQ_COSCHED);
	int alive[2];
	char byte;

	unix_pair(alive);
	if (!fork())
		_exit(close(alive[0]) || write(alive[1], "", 1) != 1 ||
		      !readable(alive[1], PATIENCE));
	must(readable(alive[0], PATIENCE) && read(alive[0], &byte, 1) == 1);
	muxq_close(q);
	open_queue(.flags = MUXQ_COSCHED);
}

TEST_F(user, a_closed_queue_does_not_count_while_a_child_lives)
{
	write_file(limits[0], "1");
	write_file(limits[3], "1");
	ASSERT_EQ(0, as_user(NOBODY, reopen_while_a_child_has_the_fd));
}

TEST_F(user, queues)
{
	write_file(limits[0], "2");
	open_queue();
	open_queue();
	ASSERT_EQ(0, as_user(NOBODY, open_two_queues));
}

static void fill_two_pages(void)
{
	struct muxq *first = open_queue(), *second = open_queue();
	static int fds[1024];
	int fd = new_eventfd(0);

	add_eventfds(first, fds, 1024, false);
	must(muxq_add(first, fd, POLLIN, 0, NULL) == -EDQUOT);
	must(muxq_add(second, fd, POLLIN, 0, NULL) == -EDQUOT);
	muxq_close(first);
	must(muxq_add(second, fd, POLLIN, 0, NULL) == 0);
}

TEST_F(user, sources)
{
	write_file(limits[1], "1024");
	add(open_queue(), new_eventfd(0), POLLIN, 0);
	ASSERT_EQ(0, as_user(NOBODY, fill_two_pages));
}

static void fill_with_posts(void)
{
	struct muxq *q = open_queue(.ring_entries = 2);
	int count = 0;

	while (muxq_post(q, 0, 0) == 0)
		must(++count <= 12);
	must(count >= 10 && drain(q) == count);
	must(muxq_post(q, 0, 0) == 0);
}

TEST_F(user, posts)
{
	write_file(limits[2], "10");
	ASSERT_EQ(0, as_user(NOBODY, fill_with_posts));
}

static int fdinfo_owner, fdinfo_fd;

static void fail_to_read_fdinfo(void)
{
	char path[64];

	sprintf(path, "/proc/%d/fdinfo/%d", fdinfo_owner, fdinfo_fd);
	must(open(path, O_RDONLY) < 0 && errno == EACCES);
}

TEST_F(user, cannot_read_the_figures_of_another)
{
	fdinfo_owner = getpid();
	fdinfo_fd = muxq_fd(open_queue());
	ASSERT_EQ(0, as_user(NOBODY, fail_to_read_fdinfo));
}

static void fall_back(int why)
{
	struct muxq *q;

	must(muxq_open(&q, NULL) == why);
	unsetenv("MUXQ_BACKEND");
	must(muxq_open(&q, NULL) == 0);
	must(muxq_backend(q) == MUXQ_BACKEND_EPOLL);
	add(q, new_eventfd(1), POLLIN, 3);
	must(take(q).token == 3);
}

static void fall_back_from_eacces(void)
{
	fall_back(-EACCES);
}

TEST(a_closed_or_missing_device_means_epoll_unless_forced)
{
	ASSERT_EQ(0, as_user(NOBODY, fall_back_from_eacces));
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/dev", NULL, MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("empty", "/dev", "tmpfs", 0, NULL));
	fall_back(-ENOENT);
}

TEST(sources_on_one_file)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(0);

	for (int i = 0; i < 1024; i++)
		add(q, dup(fd), POLLIN, i);
	ASSERT_EQ(-EMLINK, muxq_add(q, fd, POLLIN, 0, NULL));
	ring(fd);
	ASSERT_EQ(1024, drain(q));
}

#define CGROUP "/sys/fs/cgroup/job"
#define MANY 8192

static long charged(void)
{
	return read_key("", CGROUP "/memory.current");
}

TEST(memory_is_charged_to_the_cgroup_and_grows_with_use)
{
	const long ring_bytes = 40L << 16, slack = 1 << 20;
	static int fds[MANY];
	struct muxq *q;
	long before;

	for (int i = 0; i < MANY; i++)
		fds[i] = new_eventfd(0);

	before = charged();
	q = open_queue();
	ASSERT_GT(before + slack, charged());

	before = charged();
	for (int i = 0; i < MANY; i++)
		add(q, fds[i], POLLIN, i);
	ASSERT_LT(before + MANY * 100, charged());

	before = charged();
	q = open_queue(.ring_entries = 1 << 16);
	ASSERT_LT(before + ring_bytes - slack, charged());
	muxq_close(q);
	eventually(charged() < before + slack);
}

TEST(deadlines_follow_a_time_namespace)
{
	struct muxq_event event;
	pid_t child;

	ASSERT_EQ(0, unshare(CLONE_NEWTIME));
	write_file("/proc/self/timens_offsets", "monotonic 86400 0");
	child = fork();
	if (!child) {
		int64_t start = now_ns();

		must(muxq_wait(open_queue(), &event, 1, QUIET) == 0);
		_exit(now_ns() - start < QUIET);
	}
	ASSERT_EQ(0, reap(child));
}

TEST_HARNESS_MAIN
