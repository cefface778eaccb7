// SPDX-License-Identifier: MIT
/* Bad fds, flags, sizes and handles get the right errno and change nothing. */
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/epoll.h>

#include "helpers.h"

static int try_add(struct muxq *q, int fd, uint32_t events)
{
	muxq_source source = 42;
	int err = muxq_add(q, fd, events, 0, &source);

	must(!err || source == 42);
	return err;
}

TEST(bad_fds)
{
	struct muxq *q = open_queue(.max_sources = 2);
	int fd = new_eventfd(0), closed = dup(fd);

	close(closed);
	add(q, fd, POLLIN, 1);
	ASSERT_EQ(-EBADF, try_add(q, closed, POLLIN));
	ASSERT_EQ(-EBADF, try_add(q, -1, POLLIN));
	ASSERT_EQ(-EBADF, try_add(q, INT32_MAX, POLLIN));
	ASSERT_EQ(-EEXIST, try_add(q, fd, POLLOUT));
	ASSERT_EQ(-EPERM, try_add(q, open("/proc/self/exe", O_RDONLY), POLLIN));
	ASSERT_EQ(-EPERM, try_add(q, open("/dev/null", O_RDWR), POLLIN));
	ASSERT_EQ(-EPERM, try_add(q, open("/", O_RDONLY), POLLIN));
	ASSERT_EQ(-EINVAL, try_add(q, muxq_fd(q), POLLIN));

	ASSERT_TRUE(quiet(q));
	ring(fd);
	ASSERT_EQ(1, take(q).token);
	ASSERT_EQ(0, try_add(q, new_eventfd(0), POLLIN));
}

TEST(bad_flags)
{
	struct muxq *q = open_queue();
	int fd = new_eventfd(1);
	struct muxq_event event;
	muxq_source source;

	ASSERT_EQ(-EINVAL, try_add(q, fd, POLLIN | EPOLLET));
	ASSERT_EQ(-EINVAL, try_add(q, fd, POLLIN | EPOLLONESHOT));
	ASSERT_EQ(-EINVAL, try_add(q, fd, POLLNVAL));
	source = add(q, fd, POLLIN, 0);
	ASSERT_EQ(-EINVAL, muxq_modify(q, source, MUXQ_POSTED));
	ASSERT_EQ(-EINVAL, muxq_wait(q, &event, 0, 0));
	ASSERT_EQ(-EINVAL, muxq_wait(q, &event, -1, 0));
	ASSERT_EQ(-EINVAL, muxq_wait(q, NULL, 1, 0));
	ASSERT_EQ(-EINVAL, muxq_wait(NULL, &event, 1, 0));
	ASSERT_EQ(-EINVAL, muxq_release(q, source, 0));

	ASSERT_EQ(POLLIN, next(q).events);
	ASSERT_EQ(-EINVAL, muxq_release(q, source, 2));
	ASSERT_EQ(-EINVAL, muxq_release(NULL, source, 0));
	ASSERT_EQ(0, muxq_release(q, source, 0));
	ASSERT_EQ(-EINVAL, muxq_release(q, source, 0));
	ASSERT_TRUE(quiet(q));
}

TEST(bad_handles)
{
	struct muxq *q = open_queue();
	muxq_source good = add(q, new_eventfd(1), POLLIN, 0);
	const muxq_source bad[] = {
		0,
		1,
		~0ULL,
		good + 1,
		good + 100000,
		good + (1ULL << 32),
		UINT32_MAX,
	};

	next(q);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		ASSERT_EQ(-ENOENT, muxq_release(q, bad[i], 0));
		ASSERT_EQ(-ENOENT, muxq_release(q, bad[i], MUXQ_AGAIN));
		ASSERT_EQ(-ENOENT, muxq_modify(q, bad[i], POLLIN));
		ASSERT_EQ(-ENOENT, muxq_timer_set(q, bad[i], 0, 0));
		ASSERT_EQ(-ENOENT, muxq_remove(q, bad[i]));
	}
	ASSERT_EQ(0, muxq_release(q, good, 0));
}

TEST(bad_options)
{
	struct muxq_opts bad[] = {
		{ .backend = 3 },
		{ .policy = 3 },
		{ .max_sources = (1 << 24) + 1 },
		{ .max_posts = (1 << 24) + 1 },
		{ .ring_entries = 1 },
		{ .ring_entries = 48 },
		{ .patience_ns = 99999 },
		{ .patience_ns = 1000 * MS + 1 },
		{ .ring_entries = 1 << 17 },
		{ .concurrency = -1 },
		{ .spin_ns = -2 },
		{ .spin_ns = 1000001 },
		{ .flags = 2 },
	};
	struct muxq *q = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		bad[i].size = sizeof(bad[i]);
		ASSERT_EQ(-EINVAL, muxq_open(&q, &bad[i]));
	}
	ASSERT_EQ(-EINVAL, muxq_open(NULL, NULL));
	setenv("MUXQ_POLICY", "sometimes", 1);
	ASSERT_EQ(-EINVAL, muxq_open(&q, NULL));
	unsetenv("MUXQ_POLICY");
	setenv("MUXQ_BACKEND", "kqueue", 1);
	ASSERT_EQ(-EINVAL, muxq_open(&q, NULL));
	ASSERT_TRUE(!q);
}

TEST(options_of_older_and_newer_programs)
{
	struct {
		struct muxq_opts opts;
		uint64_t future;
	} newer = { { .size = sizeof(newer) } };
	struct muxq_opts older = { .size = sizeof(size_t), .backend = 99 };
	struct muxq *q;

	ASSERT_EQ(0, muxq_open(&q, &older));
	ASSERT_EQ(0, muxq_open(&q, &newer.opts));
	newer.future = 1;
	ASSERT_EQ(-E2BIG, muxq_open(&q, &newer.opts));
	older.size = 0;
	ASSERT_EQ(-EINVAL, muxq_open(&q, &older));
	older.size = SIZE_MAX;
	ASSERT_EQ(-E2BIG, muxq_open(&q, &older));
}

TEST(the_limit_on_sources)
{
	struct muxq *q = open_queue(.max_sources = 600);
	int fds[599], fd = new_eventfd(0), extra = new_eventfd(0);
	muxq_source last;

	add_eventfds(q, fds, 599, false);
	last = add(q, fd, POLLIN, 0);
	ASSERT_EQ(-ENOSPC, try_add(q, extra, POLLIN));
	ASSERT_EQ(0, muxq_remove(q, last));
	ASSERT_EQ(0, try_add(q, extra, POLLIN));
}

TEST(the_backend_is_the_one_asked_for)
{
	bool epoll = !strcmp(getenv("MUXQ_BACKEND"), "epoll");

	ASSERT_EQ(epoll ? MUXQ_BACKEND_EPOLL : MUXQ_BACKEND_KERNEL,
		  muxq_backend(open_queue()));
	ASSERT_EQ(MUXQ_BACKEND_EPOLL,
		  muxq_backend(open_queue(.backend = MUXQ_BACKEND_EPOLL)));
}

TEST_HARNESS_MAIN
