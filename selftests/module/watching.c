// SPDX-License-Identifier: MIT
/* What the module shows to whoever watches: delays, claims and sources. */
#include <kselftest_harness.h>

#include "ctl.h"
#include "helpers.h"
#include "raw.h"

static struct muxq_source_info infos[MUXQ_LIST_MAX];

static int list(int fd, uint32_t first, uint32_t max)
{
	return raw_call(fd, MUXQ_IOC_LIST,
			&(struct muxq_listing){ (uintptr_t)infos, first, max });
}

static long samples_between(struct muxq *q, long from_us, long to_us)
{
	char name[32];
	long sum = 0;

	for (long us = from_us; us <= to_us; us *= 2) {
		sprintf(name, "delays_%ld", us);
		sum += fdinfo(q, name);
	}
	return sum;
}

TEST(a_delay_is_counted_in_the_bucket_that_ends_after_it)
{
	for (int64_t pause = 0; pause < 100 * MS; pause = 3 * pause + MS) {
		struct muxq *q = open_queue();
		char name[32];
		long us = 1;

		ASSERT_EQ(0, muxq_post(q, 0, 0));
		pause_ns(pause);
		next(q);
		eventually(fdinfo(q, "delay_samples") == 1);
		while (us * 1000 < fdinfo(q, "delay_ns"))
			us *= 2;
		ASSERT_EQ(1, samples_between(q, us, us));
		ASSERT_EQ(1, samples_between(q, 1, 2 * us));
		sprintf(name, "delays/%ld", us);
		ASSERT_LT(0, sysfs(name));
		muxq_close(q);
	}
}

/* The indices are on three pages of words, and leave gaps. */
TEST(a_listing_goes_on_where_it_ended)
{
	static const uint32_t indices[] = { 0, 7, 511, 512, 1500 };
	struct raw raw = raw_open();
	uint32_t first = 0;

	ASSERT_LT(0, raw_call(raw.fd, MUXQ_IOC_GROW, NULL));
	ASSERT_LT(1500, raw_call(raw.fd, MUXQ_IOC_GROW, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(indices); i++) {
		ASSERT_EQ(0, raw_add(&raw, indices[i], new_eventfd(0)));
		raw.words[indices[i]] |= MUXQ_WORD_CLAIMED;
	}
	for (size_t i = 0; i < ARRAY_SIZE(indices); i++) {
		ASSERT_EQ(1, list(raw.fd, first, 1));
		ASSERT_EQ(RAW_HANDLE(indices[i]), infos[0].source);
		first = indices[i] + 1;
	}
	ASSERT_EQ(0, list(raw.fd, first, 1));
	ASSERT_EQ(0, list(raw.fd, UINT32_MAX, 1));
	ASSERT_EQ(ARRAY_SIZE(indices), list(raw.fd, 0, MUXQ_LIST_MAX));

	/* A word with no source is no claim. */
	raw.words[8] = ~0ULL;
	ASSERT_EQ(ARRAY_SIZE(indices),
		  read_key("muxq_claimed:", "/proc/self/fdinfo/%d", raw.fd));
}

TEST(a_listing_checks_its_arguments)
{
	struct muxq_listing listing = { .infos = 1, .max = 1 };
	struct raw raw = raw_open();

	ASSERT_EQ(0, raw_add(&raw, 0, new_eventfd(0)));
	ASSERT_EQ(-EBADFD, list(open("/dev/muxq", O_RDWR), 0, 1));
	ASSERT_EQ(-EINVAL, list(raw.fd, 0, 0));
	ASSERT_EQ(-EINVAL, list(raw.fd, 0, MUXQ_LIST_MAX + 1));
	ASSERT_EQ(-EFAULT, raw_call(raw.fd, MUXQ_IOC_LIST, NULL));
	ASSERT_EQ(-EFAULT, raw_call(raw.fd, MUXQ_IOC_LIST, &listing));
	listing.reserved[3] = 1;
	ASSERT_EQ(-EINVAL, raw_call(raw.fd, MUXQ_IOC_LIST, &listing));
}

TEST(a_child_that_becomes_another_user_cannot_list)
{
	struct raw raw = raw_open();
	pid_t child;

	ASSERT_EQ(0, raw_add(&raw, 0, new_eventfd(0)));
	child = fork();
	if (!child) {
		must(list(raw.fd, 0, 1) == 1);
		become_user(NOBODY);
		must(list(raw.fd, 0, 1) == -EPERM);
		_exit(0);
	}
	ASSERT_EQ(0, reap(child));
}

static atomic_bool churned;

static void *churn(void *q)
{
	for (int round = 0; round < 200; round++) {
		muxq_source source;
		int pair[2];

		tcp_pair(pair);
		source = add(q, pair[0], POLLIN, 0);
		close(pair[0]);
		close(pair[1]);
		must(muxq_remove(q, source) == 0);
	}
	churned = true;
	return NULL;
}

TEST(sockets_may_close_and_go_during_a_listing)
{
	struct muxq *q = open_queue();
	int fd = muxq_fd(q), count;
	pthread_t thread = spawn(churn, q);

	while (!churned) {
		count = list(fd, 0, MUXQ_LIST_MAX);
		ASSERT_LE(0, count);
		for (int i = 0; i < count; i++)
			ASSERT_STREQ(infos[i].flags & MUXQ_INFO_CLOSED ? "" :
									 "TCP",
				     infos[i].kind);
	}
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
