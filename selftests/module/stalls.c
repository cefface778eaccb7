// SPDX-License-Identifier: MIT
/* A send that waits for a page keeps its socket locked. Who else must wait? */
#include <kselftest_harness.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "engine.h"

#define UNSENT (128 * 1024)

struct stall {
	int socket, faults;
	void *page;
	pthread_t thread;
};

/* Once it can go on, it finishes before any other thread of its CPU. */
static void *send_page(void *arg)
{
	struct stall *stall = arg;

	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	must(send(stall->socket, stall->page, 1, MSG_NOSIGNAL) == 1);
	return NULL;
}

static void stall_start(struct stall *stall, int socket)
{
	struct uffdio_register missing = {
		.range.len = getpagesize(), .mode = UFFDIO_REGISTER_MODE_MISSING
	};

	stall->socket = socket;
	stall->page = mmap(NULL, missing.range.len, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	missing.range.start = (uintptr_t)stall->page;
	stall->faults = syscall(SYS_userfaultfd, O_NONBLOCK);
	must(!ioctl(stall->faults, UFFDIO_API,
		    &(struct uffdio_api){ UFFD_API }));
	must(!ioctl(stall->faults, UFFDIO_REGISTER, &missing));
	stall->thread = spawn(send_page, stall);
	must(readable(stall->faults, PATIENCE));
}

static void stall_end(struct stall *stall)
{
	close(stall->faults);
	pthread_join(stall->thread, NULL);
}

/* A connection that takes UNSENT bytes, whose peer has no room for them. */
static struct pair clogged(struct muxq *q)
{
	struct pair pair = attach_tcp(q);

	must(!setsockopt(pair.peer, SOL_SOCKET, SO_RCVBUF, &(int){ 4096 },
			 sizeof(int)));
	must(!setsockopt(pair.fd, SOL_SOCKET, SO_SNDBUFFORCE,
			 &(int){ 8 * UNSENT }, sizeof(int)));
	return pair;
}

TEST(another_process_does_not_wait_for_the_owners_teardown)
{
	struct muxq *q = open_engine();
	struct pair pair = clogged(q);
	struct stall stall;
	pid_t holder;

	ASSERT_EQ(0, muxq_send(q, pair.source,
			       PART(registered(q, UNSENT, 1), UNSENT), 1,
			       MUXQ_ZEROCOPY, 0));
	ASSERT_TRUE(quiet(q));
	holder = fork();
	if (!holder)
		pause();
	stall_start(&stall, pair.fd);
	muxq_close(q);

	kill(holder, SIGKILL);
	eventually(waitpid(holder, NULL, WNOHANG) == holder);
	/* The teardown still waits, and keeps the module loaded. */
	pause_ns(QUIET);
	EXPECT_EQ(1, sysfs("queues"));
	EXPECT_LT(0, read_key("", "/sys/module/muxq/refcnt"));
	stall_end(&stall);
	eventually(!sysfs("queues") &&
		   !read_key("", "/sys/module/muxq/refcnt"));
}

struct sender {
	struct muxq *q;
	muxq_source source;
	atomic_bool done;
};

static void *send_by_engine(void *arg)
{
	struct sender *sender = arg;

	must(!muxq_send(sender->q, sender->source, TEXT("x"), 1, 0, 0));
	must(muxq_wait(sender->q, &(struct muxq_event){}, 1, QUIET) >= 0);
	sender->done = true;
	return NULL;
}

TEST(a_worker_does_not_linger_for_a_socket_that_closed_under_it)
{
	struct linger an_hour = { .l_onoff = 1, .l_linger = 3600 };
	struct muxq *q = open_engine();
	struct pair pair = clogged(q);
	struct sender sender = { q, pair.source };
	struct stall stall;
	cpu_set_t one = {};

	CPU_SET(0, &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	ASSERT_EQ(0, setsockopt(pair.fd, SOL_SOCKET, SO_LINGER, &an_hour,
				sizeof(an_hour)));
	send_all(pair.fd, random_bytes(UNSENT, 1), UNSENT);
	stall_start(&stall, pair.fd);
	spawn(send_by_engine, &sender);
	pause_ns(10 * QUIET);
	ASSERT_FALSE(sender.done);

	close(pair.fd);
	stall_end(&stall);
	eventually(sender.done);
	/* The close is an orderly one all the same. */
	ASSERT_TRUE(receives(pair.peer, random_bytes(UNSENT, 1), UNSENT));
}

TEST_HARNESS_MAIN
