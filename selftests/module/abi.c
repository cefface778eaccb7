// SPDX-License-Identifier: MIT
/* The ioctls and the mapping refuse bad arguments, and change nothing. */
#include <kselftest_harness.h>
#include <signal.h>

#include "helpers.h"
#include "raw.h"

static void *const bad_address = (void *)8;

TEST(setup_checks_every_field)
{
	int fd = open("/dev/muxq", O_RDWR);
	struct muxq_setup bad[11], good = raw_setup();

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].flags = 2;
	bad[1].ring_entries = 0;
	bad[2].ring_entries = 24;
	bad[3].ring_entries = 2 * MUXQ_RING_ENTRIES_MAX;
	bad[4].max_sources = 0;
	bad[5].max_sources = MUXQ_SOURCES_MAX + 1;
	bad[6].max_posts = 0;
	bad[7].max_posts = MUXQ_POSTS_MAX + 1;
	bad[8].reserved[2] = 1;
	bad[9].patience_ns = MUXQ_PATIENCE_MIN_NS - 1;
	bad[10].patience_ns = MUXQ_PATIENCE_MAX_NS + 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ASSERT_EQ(-EINVAL, raw_call(fd, MUXQ_IOC_SETUP, &bad[i]));
	bad[0].version = 0;
	ASSERT_EQ(-EPROTO, raw_call(fd, MUXQ_IOC_SETUP, &bad[0]));
	ASSERT_EQ(-EFAULT, raw_call(fd, MUXQ_IOC_SETUP, bad_address));

	ASSERT_EQ(-EBADFD, raw_call(fd, MUXQ_IOC_KICK, NULL));
	ASSERT_EQ(MAP_FAILED, mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0));
	ASSERT_EQ(0, raw_call(fd, MUXQ_IOC_SETUP, &good));
	ASSERT_EQ(-EBUSY, raw_call(fd, MUXQ_IOC_SETUP, &good));
}

TEST(a_setup_that_cannot_answer_is_undone)
{
	struct muxq_setup *setup = mmap(NULL, 4096, PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("/dev/muxq", O_RDWR);

	*setup = raw_setup();
	mprotect(setup, 4096, PROT_READ);
	ASSERT_EQ(-EFAULT, raw_call(fd, MUXQ_IOC_SETUP, setup));
	ASSERT_EQ(-EBADFD, raw_call(fd, MUXQ_IOC_KICK, NULL));
	eventually(sysfs("queues") == 0);
}

TEST(control_calls_check_every_field)
{
	struct raw raw = raw_open();
	int fd = new_eventfd(0);
	const struct muxq_ctl bad[] = {
		{ .source = 1, .fd = fd },
		{ RAW_HANDLE(60000), .fd = fd },
		{ RAW_HANDLE(UINT32_MAX), .fd = fd },
		{ RAW_HANDLE(1), .fd = fd, .events = POLLNVAL },
		{ RAW_HANDLE(1), .fd = fd, .flags = 2 },
		{ RAW_HANDLE(1), .fd = fd, .flags = MUXQ_CTL_NO_FILE },
		{ RAW_HANDLE(1), .fd = fd, .reserved = 1 },
	};
	struct muxq_ctl ctl = { RAW_HANDLE(0), .token = 1 };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_ADD, &bad[i]));
	ASSERT_EQ(0, raw_add(&raw, 0, fd));
	ASSERT_EQ(-EBUSY, raw_add(&raw, 0, new_eventfd(0)));

	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_MODIFY, &ctl));
	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_REMOVE, &ctl));
	ctl = (struct muxq_ctl){ RAW_HANDLE(0) * 2 };
	ASSERT_EQ(-ENOENT, raw_call(raw.fd, MUXQ_IOC_MODIFY, &ctl));
	ASSERT_EQ(-ENOENT, raw_call(raw.fd, MUXQ_IOC_REMOVE, &ctl));
	ASSERT_EQ(1, read_key("muxq_sources:", "/proc/self/fdinfo/%d", raw.fd));
}

TEST(other_calls_check_their_arguments)
{
	const unsigned long with_pointer[] = { MUXQ_IOC_ADD, MUXQ_IOC_MODIFY,
					       MUXQ_IOC_REMOVE, MUXQ_IOC_WAIT,
					       MUXQ_IOC_POST };
	const unsigned long with_none[] = { MUXQ_IOC_GROW, MUXQ_IOC_KICK,
					    MUXQ_IOC_STOP };
	struct muxq_sleep sleep = { .deadline_ns = -2 };
	struct raw raw = raw_open();

	for (size_t i = 0; i < ARRAY_SIZE(with_pointer); i++)
		ASSERT_EQ(-EFAULT,
			  raw_call(raw.fd, with_pointer[i], bad_address));
	for (size_t i = 0; i < ARRAY_SIZE(with_none); i++)
		ASSERT_EQ(-EINVAL, raw_call(raw.fd, with_none[i], bad_address));
	ASSERT_EQ(-ENOTTY, raw_call(raw.fd, _IO(MUXQ_IOC_TYPE, 0), NULL));
	ASSERT_EQ(-ENOTTY, raw_call(raw.fd, _IO('x', 0), NULL));

	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_WAIT, &sleep));
	sleep = (struct muxq_sleep){ .ticket = UINT32_MAX };
	ASSERT_EQ(-ETIME, raw_call(raw.fd, MUXQ_IOC_WAIT, &sleep));
}

TEST(the_kernel_bounds_posts_by_itself)
{
	struct muxq_posting posting = {};
	struct raw raw = raw_open();

	for (int i = 0; i < raw.setup.ring_entries + raw.setup.max_posts; i++) {
		ASSERT_EQ(0, raw_call(raw.fd, MUXQ_IOC_POST, &posting));
		ASSERT_LE(0, raw_call(raw.fd, MUXQ_IOC_SERVE, NULL));
	}
	ASSERT_EQ(-EAGAIN, raw_call(raw.fd, MUXQ_IOC_POST, &posting));
}

static int map_error(struct raw *raw, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ, flags, raw->fd, offset) ==
			       MAP_FAILED ?
		       errno :
		       0;
}

TEST(the_mapping_has_one_shape)
{
	struct raw raw = raw_open();
	size_t size = raw.setup.map_size;

	ASSERT_EQ(EINVAL, map_error(&raw, size, MAP_PRIVATE, 0));
	ASSERT_EQ(EINVAL, map_error(&raw, size + 4096, MAP_SHARED, 0));
	ASSERT_EQ(EINVAL, map_error(&raw, size, MAP_SHARED, 4096));
	ASSERT_EQ(MAP_FAILED,
		  mremap(raw.shared, size, 2 * size, MREMAP_MAYMOVE));
}

TEST_SIGNAL(words_that_were_never_grown_are_not_there, SIGBUS)
{
	struct raw raw = raw_open();

	atomic_store((_Atomic uint64_t *)&raw.words[raw.setup.max_sources - 1],
		     1);
}

TEST(only_the_last_piece_of_the_mapping_ends_the_queue)
{
	struct muxq_sleep sleep = { .deadline_ns = 0 };
	struct raw raw = raw_open();

	ASSERT_EQ(0, raw_add(&raw, 0, new_eventfd(0)));
	ASSERT_EQ(0, munmap(raw.shared, raw.setup.words_offset));
	ASSERT_EQ(-ETIME, raw_call(raw.fd, MUXQ_IOC_WAIT, &sleep));
	ASSERT_EQ(0, munmap(raw.words,
			    raw.setup.map_size - raw.setup.words_offset));
	ASSERT_EQ(-ESHUTDOWN, raw_call(raw.fd, MUXQ_IOC_WAIT, &sleep));
	ASSERT_EQ(0, read_key("muxq_sources:", "/proc/self/fdinfo/%d", raw.fd));
}

TEST(another_process_cannot_use_the_fd)
{
	struct raw raw = raw_open();
	pid_t child = fork();

	if (!child) {
		must(raw_call(raw.fd, MUXQ_IOC_STOP, NULL) == -EPERM);
		must(map_error(&raw, raw.setup.map_size, MAP_SHARED, 0) ==
		     EPERM);
		must(msync(raw.shared, 4096, MS_ASYNC) && errno == ENOMEM);
		_exit(0);
	}
	ASSERT_EQ(0, reap(child));
}

TEST_HARNESS_MAIN
