// SPDX-License-Identifier: MIT
/* Who runs a lane, who takes over when, and where sources go. */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mman.h>

#include "engine.h"

#define LONGEST_PATIENCE (1000 * MS)
#define POOL 200
#define SOURCES 64

static int fds[POOL];

/* The caller is then the runner of the only lane in use, and @other sleeps there. */
static struct muxq *run_beside(struct waiter *other, int64_t patience_ns)
{
	struct muxq *q = open_queue(.policy = MUXQ_POLICY_AUTO,
				    .patience_ns = patience_ns);

	/* A page that has to be read would make it block. */
	must(!mlockall(MCL_CURRENT));
	pin_to(0);
	add_eventfds(q, fds, 2, false);
	must(!muxq_post(q, 0, 0));
	next(q);
	waiter_start(other, q, -1);
	must(muxq_wait(q, &(struct muxq_event){}, 1, 1) == 0);

	/* An event for a vacant lane wakes the last to have come, so come last. */
	must(!muxq_timer_add(q, QUIET, 0, 0, NULL));
	take(q);
	must(!other->done && fdinfo(q, "running") == 1);
	return q;
}

TEST(an_event_goes_to_the_runner_and_wakes_nobody)
{
	struct waiter other;
	struct muxq *q = run_beside(&other, LONGEST_PATIENCE);
	long wakeups = fdinfo(q, "worker_wakeups"), waits = fdinfo(q, "waits");

	for (int i = 0; i < 100; i++) {
		ring(fds[i % 2]);
		ASSERT_EQ(i % 2, take(q).token);
	}
	ASSERT_EQ(wakeups, fdinfo(q, "worker_wakeups"));
	ASSERT_EQ(waits, fdinfo(q, "waits"));
}

typedef void way_to_block(struct waiter *other);

static void in_a_sleep(struct waiter *other)
{
	eventually(other->done);
}

static void on_a_futex(struct waiter *other)
{
	must(!pthread_join(other->thread, NULL));
}

static void in_a_read(struct waiter *other)
{
	struct timeval briefly = { .tv_usec = 10000 };
	int pair[2];

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	must(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &briefly,
			 sizeof(briefly)));
	while (!other->done)
		must(read(pair[0], &briefly, 1) < 0);
}

static void on_another_queue(struct waiter *other)
{
	struct muxq *second = open_queue();

	while (!other->done)
		must(!muxq_wait(second, &(struct muxq_event){}, 1, MS));
}

TEST(a_runner_that_blocks_is_replaced_at_once)
{
	way_to_block *const ways[] = {
		in_a_sleep,
		on_a_futex,
		in_a_read,
		on_another_queue,
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(ways); i++) {
		struct waiter other;
		struct muxq *q = run_beside(&other, LONGEST_PATIENCE);
		long overdue = fdinfo(q, "overdue");

		/* What waits is an entry in its lane, or a requeue. */
		ring(fds[0]);
		take(q);
		ring(fds[0]);
		if (i % 2)
			ASSERT_EQ(0,
				  muxq_release(q, next(q).source, MUXQ_AGAIN));
		ways[i / 2](&other);
		ASSERT_EQ(1, other.result);
		ASSERT_EQ(overdue, fdinfo(q, "overdue"));
		muxq_stop(q);
	}
}

TEST(a_runner_that_stays_busy_is_replaced_after_its_patience)
{
	const int64_t patience = 200 * MS;

	for (int work = 0; work < 3; work++) {
		struct waiter other;
		struct muxq *q = run_beside(&other, patience);
		int64_t start = now_ns();
		struct muxq_event event;

		ring(fds[0]);
		event = next(q);
		if (work == 0)
			ring(fds[1]);
		else if (work == 1)
			must(!muxq_post(q, 0, 0));
		else
			ASSERT_EQ(0, muxq_finish(q, &event, MUXQ_AGAIN));
		while (!other.done)
			ASSERT_GT(PATIENCE, now_ns() - start);
		ASSERT_LE(patience / 2, now_ns() - start);
		ASSERT_EQ(1, fdinfo(q, "overdue"));
		muxq_stop(q);
	}
}

static struct {
	struct muxq *q;
	unsigned int (*handle)(const struct muxq_event *event);
	atomic_long handled;
	pthread_t thread;
	int workers;
} pool;

static unsigned int count_event(struct muxq *q, const struct muxq_event *event,
				void *arg)
{
	unsigned int flags = pool.handle(event);

	pool.handled++;
	return flags;
}

static void *run_pool(void *arg)
{
	struct muxq_run_opts opts = { sizeof(opts), count_event,
				      .workers = pool.workers };

	must(!muxq_run(pool.q, &opts));
	return NULL;
}

static void pool_start(struct muxq *q, int workers,
		       unsigned int (*handle)(const struct muxq_event *event))
{
	must(!mlockall(MCL_CURRENT));
	pool = (typeof(pool)){ q, handle, .workers = workers };
	pool.thread = spawn(run_pool, NULL);
	eventually(fdinfo(q, "waits") >= workers);
}

static void pool_stop(void)
{
	muxq_stop(pool.q);
	pthread_join(pool.thread, NULL);
}

static void await_more(long events)
{
	for (long end = pool.handled + events; pool.handled < end;) {
		long before = pool.handled;

		eventually(pool.handled != before);
	}
}

static pthread_barrier_t all_inside;
static atomic_int nr_users;

/* The first round needs every worker at once. After that, none blocks. */
static unsigned int block_once(const struct muxq_event *event)
{
	static __thread long last_period = -1;
	long period = pool.handled / 5000;

	if (last_period < 0)
		pthread_barrier_wait(&all_inside);
	nr_users += period == 2 && last_period != 2;
	last_period = period;
	return MUXQ_AGAIN;
}

TEST(a_pool_grows_while_handlers_block_and_then_shrinks)
{
	struct muxq *q = open_queue(.patience_ns = LONGEST_PATIENCE);

	pthread_barrier_init(&all_inside, NULL, POOL);
	pool_start(q, POOL, block_once);
	add_eventfds(q, fds, POOL, true);
	await_more(15000);
	pool_stop();
	/* Blocks made it grow. On a slow machine, serving can outlast the patience too. */
	ASSERT_LE(POOL - 1, fdinfo(q, "blocks"));
	ASSERT_GE(POOL / 10, fdinfo(q, "overdue"));
	/* Under the policy always, runners take turns at sleeping until a muxer has run. */
	ASSERT_GE(POOL / 4, nr_users);
}

static unsigned int again(const struct muxq_event *event)
{
	return MUXQ_AGAIN;
}

static unsigned int nothing(const struct muxq_event *event)
{
	return 0;
}

TEST(a_requeue_makes_no_system_call_for_a_sleeper)
{
	for (int level = 0; level < 2; level++) {
		struct muxq *q = open_queue(.policy = MUXQ_POLICY_AUTO,
					    .patience_ns = LONGEST_PATIENCE);
		long kicks;

		pool_start(q, 16, level ? nothing : again);
		for (int i = 0; i < SOURCES; i++)
			add(q, new_eventfd(1),
			    POLLIN | (level ? MUXQ_LEVEL : 0), i);
		await_more(1000);
		kicks = fdinfo(q, "kicks");
		await_more(5000);
		ASSERT_GT(50, fdinfo(q, "kicks") - kicks);
		pool_stop();
	}
}

static atomic_long on_cpu[CPU_SETSIZE];

static unsigned int work_a_little(const struct muxq_event *event)
{
	hush(fds[event->token]);
	for (int64_t end = now_ns() + MS / 10; now_ns() < end;)
		;
	on_cpu[sched_getcpu()]++;
	return 0;
}

static void *work_on(void *cpu)
{
	struct muxq_run_opts opts = { sizeof(opts), count_event, .workers = 1 };

	pin_to((intptr_t)cpu);
	must(!muxq_run(pool.q, &opts));
	return NULL;
}

TEST(events_that_all_arrive_on_one_cpu_spread)
{
	struct muxq *q = open_queue(.patience_ns = LONGEST_PATIENCE);

	pool = (typeof(pool)){ q, work_a_little };
	pin_to(0);
	add_eventfds(q, fds, SOURCES, true);
	spawn(work_on, (void *)0);
	eventually(pool.handled == SOURCES);
	spawn(work_on, (void *)1);
	pause_ns(QUIET);

	for (int round = 2; round <= 40; round++) {
		for (int i = 0; i < SOURCES; i++)
			ring(fds[i]);
		eventually(pool.handled == round * SOURCES);
	}
	ASSERT_LT(4 * SOURCES, on_cpu[1]);
	ASSERT_EQ(0, fdinfo(q, "overdue"));
}

static atomic_int nr_ready;

/* Its source is always woken from the other CPU, while it runs. */
static void *keep_lane(void *cpu)
{
	int own = (intptr_t)cpu;

	pin_to(own);
	while (nr_ready != own)
		pause_ns(MS);
	add(pool.q, fds[own], POLLIN, own);
	ring(fds[own]);
	must(take(pool.q).token == own);
	for (nr_ready++; nr_ready < 2;)
		;

	for (int turn = 0; turn < 100; turn++) {
		bool woken = turn % 2 == own;

		while (pool.handled < 2 * turn + woken)
			;
		if (woken)
			must(take(pool.q).token == own);
		else
			ring(fds[!own]);
		pool.handled++;
	}
	return NULL;
}

TEST(a_source_stays_with_its_lane_wherever_it_is_woken)
{
	pthread_t threads[2];

	pool.q = open_queue(.policy = MUXQ_POLICY_AUTO,
			    .patience_ns = LONGEST_PATIENCE);
	/* With a second worker known, the first keeps its lane when that comes. */
	ASSERT_EQ(0, muxq_wait(pool.q, &(struct muxq_event){}, 1, 1));
	must(!mlockall(MCL_CURRENT));
	for (intptr_t cpu = 0; cpu < 2; cpu++)
		fds[cpu] = new_eventfd(0);
	for (intptr_t cpu = 0; cpu < 2; cpu++)
		threads[cpu] = spawn(keep_lane, (void *)cpu);
	for (int cpu = 0; cpu < 2; cpu++)
		pthread_join(threads[cpu], NULL);
	ASSERT_EQ(0, fdinfo(pool.q, "offers"));
	ASSERT_EQ(0, fdinfo(pool.q, "overdue"));
}

TEST(a_zero_timeout_sees_a_lane_that_another_runs)
{
	struct waiter other, poller;
	struct muxq *q = run_beside(&other, LONGEST_PATIENCE);

	ring(fds[0]);
	take(q);
	ring(fds[0]);
	poller = (struct waiter){ .q = q };
	spawn(waiter_run, &poller);
	while (!poller.done)
		;
	ASSERT_EQ(1, poller.result);
}

TEST(a_lane_that_never_runs_dry_starves_nothing)
{
	struct muxq *q = open_queue();
	int pair[2], seen = 0;

	add_eventfds(q, fds, 2, true);
	add(q, new_eventfd(1), POLLIN | MUXQ_LEVEL, 2);
	ASSERT_EQ(0, pipe(pair));
	add(q, pair[0], POLLIN, 3);
	for (int i = 0; i < 100 || seen != 0x1f; i++) {
		struct muxq_event event = next(q);

		ASSERT_GT(10000, i);
		ASSERT_EQ(0, muxq_finish(q, &event, 0));
		seen |= 1 << event.token;
		if (event.token < 2)
			ring(fds[event.token]);
		if (i == 50) {
			seen = 0;
			close(pair[1]);
			ASSERT_EQ(0, muxq_post(q, 4, 0));
		}
	}
}

TEST(messages_keep_their_order_from_ring_to_ring)
{
	struct muxq *q = open_queue(.ring_entries = 4);
	struct muxq_event events[6];
	struct pair pair;

	ASSERT_EQ(0, muxq_engine_start(q, NULL));
	pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
	for (int round = 0; round < 20; round++) {
		/* Two stay in the lane, and the next three do not fit behind them. */
		say(pair.peer, "abc");
		events[0] = next(q);
		say(pair.peer, "def");
		ASSERT_EQ(1, muxq_wait(q, &events[1], 1, 0));
		pin_to(round % 2);
		for (int i = 2; i < 6; i++)
			events[i] = next(q);
		for (int i = 0; i < 6; i++) {
			ASSERT_EQ('a' + i, *(char *)events[i].data);
			ASSERT_EQ(0, muxq_finish(q, &events[i], 0));
		}
	}
}

static bool timer_runs(void)
{
	return !system("grep -q muxq_patience_tick /proc/timer_list");
}

TEST(the_timer_runs_only_while_work_waits)
{
	struct muxq *q = open_queue(.patience_ns = LONGEST_PATIENCE);
	muxq_source source;

	pool_start(q, 4, nothing);
	eventually(!timer_runs());
	source = add(q, new_eventfd(1), POLLIN | MUXQ_LEVEL, 0);
	add_eventfds(q, fds, SOURCES, true);
	eventually(timer_runs());
	ASSERT_LE(0, muxq_remove(q, source));
	eventually(!timer_runs());
}

static atomic_bool go;

static void *requeue_until_another_comes(void *q)
{
	struct muxq_event event;

	pin_to(1);
	must(!muxq_wait(q, &event, 1, 1));
	for (pool.handled++; !go;)
		;
	add(q, new_eventfd(1), POLLIN, 1);
	while ((event = next(q)).token == 1) {
		must(!muxq_finish(q, &event, MUXQ_AGAIN));
		pool.handled++;
	}
	return NULL;
}

TEST(a_source_that_is_always_requeued_starves_no_offer)
{
	struct muxq *q = open_queue(.policy = MUXQ_POLICY_AUTO,
				    .patience_ns = LONGEST_PATIENCE);
	struct timespec end = { time(NULL) + PATIENCE / MS / 1000 };
	pthread_t thread;

	must(!mlockall(MCL_CURRENT | MCL_FUTURE));
	thread = spawn(requeue_until_another_comes, q);
	pin_to(0);
	eventually(pool.handled);
	add_eventfds(q, fds, 1, true);
	take(q);
	for (go = true; pool.handled < 100;)
		;
	/* It blocks with an entry in its lane, and nobody sleeps. */
	ring(fds[0]);
	ASSERT_EQ(0, pthread_timedjoin_np(thread, NULL, &end));
	ASSERT_LT(0, fdinfo(q, "offers"));
}

TEST(a_backlog_of_posts_starves_no_lane)
{
	struct muxq *q = open_queue(.ring_entries = 2);
	struct muxq_event event;

	add_eventfds(q, fds, 1, true);
	event = next(q);
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	ASSERT_EQ(0, muxq_finish(q, &event, MUXQ_AGAIN));
	for (int i = 0; !(event = next(q)).source; i++) {
		ASSERT_GT(100, i);
		for (int n = i ? 1 : 4; n; n--)
			ASSERT_EQ(0, muxq_post(q, 0, 0));
	}
}

TEST(a_deferred_reply_does_not_wait_for_the_next_handler)
{
	for (int blocks = 0; blocks < 2; blocks++) {
		struct waiter other;
		struct muxq *q = run_beside(&other, 100 * MS);
		int64_t start = now_ns();
		struct muxq_event event;
		struct pair pair;

		ASSERT_EQ(0, muxq_engine_start(q, NULL));
		pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
		muxq_timer_add(q, QUIET, 0, 0, NULL);
		take(q);
		say(pair.peer, "ab");
		event = expect(q, MUXQ_MESSAGE);
		ASSERT_EQ(0, muxq_reply(q, &event, TEXT("x"), 1, MUXQ_MORE, 0));
		expect(q, MUXQ_MESSAGE);
		while (!readable(pair.peer, blocks ? PATIENCE : 0))
			ASSERT_GT(PATIENCE, now_ns() - start);
		muxq_stop(q);
	}
}

TEST(a_wait_on_another_queue_leaves_no_lane_behind)
{
	struct waiter other;
	struct muxq *q = run_beside(&other, LONGEST_PATIENCE),
		    *second = open_queue();

	ring(fds[0]);
	take(q);
	ASSERT_EQ(0, muxq_post(second, 0, 0));
	next(second);
	ASSERT_EQ(0, muxq_wait(q, &(struct muxq_event){}, 1, MS));
	ASSERT_EQ(0, fdinfo(q, "running"));
}

TEST_HARNESS_MAIN
