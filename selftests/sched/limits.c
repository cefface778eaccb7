// SPDX-License-Identifier: MIT
/* A queue whose owner is under the cpu controller gets no work out of the muxers. */
#include <kselftest_harness.h>
#include <sys/epoll.h>

#include "helpers.h"
#include "tenant.h"

#define ROUNDS 100

FIXTURE(limits)
{
	struct muxq *q;
};

FIXTURE_VARIANT(limits)
{
	int policy;
};

FIXTURE_VARIANT_ADD(limits, automatic){ MUXQ_POLICY_AUTO };
FIXTURE_VARIANT_ADD(limits, always){ MUXQ_POLICY_ALWAYS };

/* Causes a wake-up that names no event, so that somebody has to poll. */
static void hang_up(struct muxq *q, uint64_t token)
{
	int ends[2];

	must(!pipe(ends));
	add(q, ends[0], POLLIN, token);
	must(!close(ends[1]));
}

FIXTURE_SETUP(limits)
{
	tenant_make("one");
	self->q = open_queue(.policy = variant->policy);
	tenant_write("one", "cgroup.procs", "0");
	/* A muxer finds out at its next turn. */
	ASSERT_FALSE(readable(muxq_fd(self->q), QUIET));
	hang_up(self->q, 0);
	eventually(fdinfo(self->q, "served_by_muxer") == 1);
	take(self->q);
}

FIXTURE_TEARDOWN_PARENT(limits)
{
	tenant_remove("one");
	tenants_end();
}

TEST_F(limits, a_poller_is_told_and_serves_for_itself)
{
	struct epoll_event event = { EPOLLIN | EPOLLET };
	int loop = epoll_create1(0), ends[2];

	ASSERT_EQ(0, epoll_ctl(loop, EPOLL_CTL_ADD, muxq_fd(self->q), &event));
	for (int i = 0; i < ROUNDS; i++) {
		ASSERT_EQ(0, pipe(ends));
		add(self->q, ends[0], POLLIN, 0);
		ASSERT_EQ(0, epoll_wait(loop, &event, 1, 0));
		close(ends[1]);
		ASSERT_EQ(1, epoll_wait(loop, &event, 1, PATIENCE / MS));
		ASSERT_EQ(1, drain(self->q));
	}
	ASSERT_EQ(1, fdinfo(self->q, "served_by_muxer"));
}

TEST_F(limits, a_runner_that_always_has_work_serves_the_rest)
{
	int fds[2], ends[2], seen = 0;

	add_eventfds(self->q, fds, 2, true);
	ASSERT_EQ(0, pipe(ends));
	add(self->q, ends[0], POLLIN, 2);
	for (int i = 0; i < ROUNDS; i++) {
		struct muxq_event event = take(self->q);

		if (i == ROUNDS / 2)
			close(ends[1]);
		if (event.token < 2)
			ring(fds[event.token]);
		seen += event.token == 2;
	}
	ASSERT_EQ(1, seen);
	ASSERT_EQ(1, fdinfo(self->q, "served_by_muxer"));
}

TEST_HARNESS_MAIN
