// SPDX-License-Identifier: MIT
/* What MUXQ_MORE leaves for later is run, however its thread goes on. */
#include <kselftest_harness.h>

#include "engine.h"

static struct muxq *q;
static struct pair pair;

static void set_up(struct muxq_opts opts)
{
	struct muxq_engine_opts engine = { sizeof(engine), engine_threads(),
					   .spin_ns = MUXQ_NO_SPIN };

	q = queue_with(opts);
	must(!muxq_engine_start(q, &engine));
	pair = attach_tcp(q);
	must(quiet(q));
}

static void *defer(void *unused)
{
	must(!muxq_send(q, pair.source, TEXT("x"), 1, MUXQ_MORE, 0));
	return NULL;
}

TEST(a_wait_that_the_concurrency_limit_holds_back_runs_it)
{
	struct waiter sleeper;

	set_up((struct muxq_opts){ .concurrency = 1 });
	waiter_start(&sleeper, q, -1);
	defer(NULL);
	ASSERT_EQ(0, muxq_wait(q, &(struct muxq_event){}, 1, MS));
	ASSERT_TRUE(readable(pair.peer, PATIENCE));
}

TEST(a_wait_on_a_stopped_queue_runs_it)
{
	for (int limit = 0; limit < 2; limit++) {
		set_up((struct muxq_opts){ .concurrency = limit });
		ASSERT_EQ(0, muxq_stop(q));
		pause_ns(QUIET);
		defer(NULL);
		ASSERT_EQ(-ESHUTDOWN,
			  muxq_wait(q, &(struct muxq_event){}, 1, -1));
		ASSERT_TRUE(readable(pair.peer, PATIENCE));
	}
}

TEST(a_wait_on_another_queue_runs_it)
{
	struct muxq *other = open_queue();

	set_up((struct muxq_opts){});
	for (int i = 0; i < 2; i++) {
		defer(NULL);
		ASSERT_TRUE(quiet(other));
		ASSERT_TRUE(readable(pair.peer, PATIENCE) &&
			    hears(pair.peer, "x"));
	}

	/* Its queue may have closed by then. */
	defer(NULL);
	muxq_close(q);
	ASSERT_TRUE(quiet(other));
	ASSERT_TRUE(hears(pair.peer, "x"));
}

TEST(the_end_of_its_thread_runs_it)
{
	set_up((struct muxq_opts){});
	pthread_join(spawn(defer, NULL), NULL);
	ASSERT_TRUE(readable(pair.peer, PATIENCE));
}

TEST(after_a_stop_a_flush_goes_on_with_a_send_that_did_not_fit)
{
	static char got[1 << 20];
	char *memory;
	size_t done = 0;

	set_up((struct muxq_opts){});
	memory = registered(q, sizeof(got), 1);
	shrink_buffers(&pair);
	ASSERT_EQ(0, muxq_send(q, pair.source, PART(memory, sizeof(got)), 1, 0,
			       0));
	muxq_stop(q);
	for (int64_t start = now_ns(); done < sizeof(got);) {
		ASSERT_GT(PATIENCE, now_ns() - start);
		ASSERT_EQ(0, muxq_flush(q));
		if (readable(pair.peer, MS))
			done += read(pair.peer, got + done, sizeof(got) - done);
	}
	ASSERT_EQ(0, memcmp(got, memory, sizeof(got)));
}

TEST_HARNESS_MAIN
