// SPDX-License-Identifier: MIT
/* Sending: whole, in order, and with one report each. */
#include <kselftest_harness.h>
#include <sys/un.h>

#include "engine.h"

#define LARGE (1 << 20)

TEST(parts_are_gathered_from_the_pool_the_stack_and_registered_memory)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	char *memory = memcpy(registered(q, 64, 0), "three", 6);
	struct iovec parts[] = { *TEXT("one "), {}, {}, *TEXT(memory) };
	struct muxq_event event;

	say(pair.peer, "two ");
	event = expect(q, MUXQ_MESSAGE);
	parts[1] = *PART(event.data, event.length);
	ASSERT_EQ(0, muxq_reply(q, &event, parts, 4, MUXQ_NOTIFY, 42));
	event = expect_done(q, MUXQ_SENT);
	ASSERT_TRUE(event.value == 42 && event.length == 13 && !event.error);
	ASSERT_EQ(pair.fd, event.token);
	ASSERT_TRUE(hears(pair.peer, "one two three"));
}

TEST(more_leaves_a_send_to_the_next_flush_or_wait)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);

	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("a"), 1, MUXQ_MORE, 0));
	ASSERT_EQ(0, muxq_flush(q));
	ASSERT_TRUE(hears(pair.peer, "a"));
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("b"), 1, MUXQ_MORE, 0));
	ASSERT_EQ(0, muxq_wait(q, &(struct muxq_event){}, 1, MS));
	ASSERT_TRUE(hears(pair.peer, "b"));
}

TEST(a_worker_that_never_runs_dry_still_gets_its_sends_out)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	int fd = new_eventfd(0), waits = 0;

	add(q, fd, POLLIN, 0);
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("a"), 1, MUXQ_MORE, 0));
	while (waits++ < 300) {
		ring(fd);
		take(q);
	}
	ASSERT_TRUE(readable(pair.peer, PATIENCE));
}

TEST(instructions_of_every_size_go_round_the_ring)
{
	enum {
		TOTAL = 900000
	};
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	struct reader reader = { pair.peer, random_bytes(TOTAL, 1), TOTAL };
	pthread_t thread = reader_start(&reader);
	unsigned int seed = test_seed();

	for (size_t done = 0, size; done < TOTAL; done += size) {
		size = rand_r(&seed) % 4097;
		size = size < TOTAL - done ? size : TOTAL - done;
		ASSERT_EQ(0, muxq_send(q, pair.source,
				       PART(reader.data + done, size), 1,
				       MUXQ_MORE, 0));
	}
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	ASSERT_EQ(0, expect(q, MUXQ_CLOSED).error);
	pthread_join(thread, NULL);
}

static void send_large(unsigned int flags)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	char *memory = registered(q, LARGE, 1), *copy = random_bytes(LARGE, 1);
	struct iovec parts[] = { { copy, 3 }, { memory + 3, LARGE - 3 } };
	struct reader reader = { pair.peer, copy, LARGE };
	struct muxq_event event;
	pthread_t thread;

	shrink_buffers(&pair);
	must(!muxq_send(q, pair.source, parts, 2, flags, 1));
	must(!muxq_send(q, pair.source, TEXT("after"), 1, 0, 2));
	must(quiet(q));

	thread = reader_start(&reader);
	event = expect_done(q, MUXQ_SENT);
	must(event.value == 1 && event.length == LARGE && !event.error);
	memset(memory, 0, LARGE);
	must(!muxq_shutdown(q, pair.source));
	expect(q, MUXQ_CLOSED);
	pthread_join(thread, NULL);
	must(hears(pair.peer, "after"));
	if (muxq_backend(q) == MUXQ_BACKEND_KERNEL)
		must(!fdinfo(q, "engine_zerocopy_sends") ==
		     !(flags & MUXQ_ZEROCOPY));
}

TEST(a_partial_send_goes_on_by_itself)
{
	send_large(MUXQ_NOTIFY);
}

TEST(a_send_does_not_overtake_one_that_waits)
{
	struct muxq *q = open_engine();
	char *memory = registered(q, LARGE, 1);
	struct reader reader = { .data = memory + 50000, LARGE - 50000 };
	muxq_source source;
	pthread_t thread;
	int fds[2];

	unix_pair(fds);
	source = attach(q, fds[0]);
	ASSERT_EQ(0, muxq_send(q, source, PART(memory, LARGE), 1, 0, 0));
	ASSERT_TRUE(quiet(q));
	/* Now the socket has room, and the first send has not used it yet. */
	ASSERT_TRUE(receives(fds[1], memory, 50000));
	ASSERT_EQ(0, muxq_send(q, source, TEXT("after"), 1, 0, 0));

	reader.fd = fds[1];
	thread = reader_start(&reader);
	ASSERT_EQ(0, muxq_shutdown(q, source));
	expect(q, MUXQ_CLOSED);
	pthread_join(thread, NULL);
	ASSERT_TRUE(hears(fds[1], "after"));
}

TEST(zero_copy_reports_when_the_memory_is_free)
{
	send_large(MUXQ_ZEROCOPY);
}

TEST(zero_copy_is_a_copy_where_the_socket_has_none)
{
	struct muxq *q = open_engine();
	char *memory = registered(q, 50000, 1);
	int fds[2];

	unix_pair(fds);
	ASSERT_EQ(0, muxq_send(q, attach(q, fds[0]), PART(memory, 50000), 1,
			       MUXQ_ZEROCOPY, 0));
	ASSERT_EQ(50000, expect_done(q, MUXQ_SENT).length);
	ASSERT_TRUE(receives(fds[1], memory, 50000));
}

TEST(memory_of_a_cancelled_send_is_not_sent_once_it_is_reported)
{
	enum {
		SIZE = 400000
	};
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	char *memory = memset(registered(q, SIZE, 0), 'a', SIZE);
	char *got = calloc(1, SIZE);
	int room = 2 * SIZE;

	shrink_buffers(&pair);
	ASSERT_EQ(0, setsockopt(pair.fd, SOL_SOCKET, SO_SNDBUF, &room,
				sizeof(room)));
	ASSERT_EQ(0, muxq_send(q, pair.source, PART(memory, SIZE), 1,
			       MUXQ_ZEROCOPY, 0));
	ASSERT_TRUE(readable(pair.peer, PATIENCE));
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pair.source));
	expect_done(q, MUXQ_SENT);
	memset(memory, 'b', SIZE);
	expect(q, MUXQ_CLOSED);
	close(pair.fd);
	while (recv(pair.peer, got, SIZE, 0) > 0)
		ASSERT_EQ(NULL, memchr(got, 'b', SIZE));
}

TEST(a_send_to_a_full_unix_socket_waits_without_spinning)
{
	struct sockaddr_un address = { AF_UNIX, "\0muxq-full" };
	int server = socket(AF_UNIX, SOCK_DGRAM, 0);
	int client = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct muxq *q = open_engine();
	muxq_source source;
	clock_t before;

	ASSERT_EQ(0, bind(server, (void *)&address, sizeof(address)));
	ASSERT_EQ(0, connect(client, (void *)&address, sizeof(address)));
	source = attach(q, client);
	for (int i = 0; i < 600; i++)
		ASSERT_EQ(0, muxq_send(q, source, PART(&i, sizeof(i)), 1,
				       MUXQ_MORE, 0));
	ASSERT_TRUE(quiet(q));
	before = clock();
	ASSERT_EQ(0, muxq_wait(q, &(struct muxq_event){}, 1, 400 * MS));
	ASSERT_GT(CLOCKS_PER_SEC / 10, clock() - before);

	for (int i = 0; i < 600; i++) {
		while (!readable(server, 0))
			ASSERT_EQ(0, drain(q));
		ASSERT_TRUE(receives(server, &i, sizeof(i)));
	}
}

TEST(refusals_crowd_out_no_message)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .flags = MUXQ_PAUSED);
	struct sockaddr_in address = loopback(1);
	struct muxq_event event;

	for (int i = 0; i < 7000; i++)
		ASSERT_EQ(0, muxq_send_to(q, pair.source, NULL, 0, MUXQ_MORE, 0,
					  (void *)&address, sizeof(address)));
	say(pair.peer, "last");
	ASSERT_EQ(0, muxq_resume(q, pair.source));
	while ((event = next(q)).events == MUXQ_REFUSED)
		ASSERT_EQ(-EISCONN, event.error);
	ASSERT_TRUE(holds(&event, "last"));
}

#define SENDERS 8
#define FRAMES 6
#define FRAME (64 << 10)
#define FRAMES_READ 20

static struct {
	struct muxq *q;
	struct pair pair;
	char *bodies;
} shared;

static void *send_frames(void *arg)
{
	for (uint32_t n = 0; n < FRAMES; n++) {
		uint32_t id = (uintptr_t)arg * FRAMES + n;
		struct iovec parts[] = { { &id, sizeof(id) },
					 { shared.bodies + id, FRAME - 4 } };

		must(!muxq_send(shared.q, shared.pair.source, parts, 2,
				n % 2 ? MUXQ_NOTIFY : MUXQ_ZEROCOPY, id));
	}
	return NULL;
}

static void *read_frames_and_reset(void *arg)
{
	uint32_t id, expected[SENDERS] = {};

	for (int i = 0; i < FRAMES_READ; i++) {
		must(receive_all(shared.pair.peer, &id, 4) == 4);
		must(id < SENDERS * FRAMES);
		must(id % FRAMES == expected[id / FRAMES]++);
		must(receives(shared.pair.peer, shared.bodies + id, FRAME - 4));
	}
	reset(shared.pair.peer);
	return NULL;
}

TEST(frames_from_eight_threads_stay_whole_until_a_reset)
{
	int seen[SENDERS * FRAMES] = {}, whole = 0, partial = 0, unsent = 0;
	struct muxq *q = shared.q = open_engine();

	shared.pair = attach_tcp(q);
	shared.bodies = registered(q, 2 * FRAME, 1);
	shrink_buffers(&shared.pair);
	for (uintptr_t i = 0; i < SENDERS; i++)
		spawn(send_frames, (void *)i);
	spawn(read_frames_and_reset, NULL);

	while (whole + partial + unsent < SENDERS * FRAMES) {
		struct muxq_event event = next(q);

		finish(q, &event);
		if (event.events == MUXQ_END)
			continue;
		ASSERT_EQ(MUXQ_SENT, event.events);
		ASSERT_EQ(0, seen[event.value]++);
		ASSERT_EQ(event.length == FRAME, !event.error);
		whole += event.length == FRAME;
		unsent += !event.length;
		partial += event.length && event.length < FRAME;
	}
	ASSERT_TRUE(whole >= FRAMES_READ && partial <= 1 && unsent > 0);
	ASSERT_EQ(0, muxq_shutdown(q, shared.pair.source));
	for (struct muxq_event event;
	     (event = next(q)).events != MUXQ_CLOSED;) {
		ASSERT_EQ(MUXQ_END, event.events);
		finish(q, &event);
	}
}

TEST(a_peer_that_never_reads_fails_at_the_limit)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .max_unsent = 20000);
	struct muxq_event event;
	char block[4000] = {};
	int sends = 0;

	shrink_buffers(&pair);
	do {
		ASSERT_EQ(0, muxq_send(q, pair.source, PART(block, 4000), 1, 0,
				       sends));
		ASSERT_GT(1000, ++sends);
	} while (!muxq_wait(q, &event, 1, 0));
	ASSERT_TRUE(event.events == MUXQ_REFUSED && event.error == -ENOBUFS);
	ASSERT_EQ(-ENOBUFS, expect_done(q, MUXQ_END).error);
}

TEST(unregistering_leaves_earlier_sends_whole)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	char *memory = registered(q, LARGE, 1);
	struct reader reader = { pair.peer, memory, LARGE };
	pthread_t thread;

	shrink_buffers(&pair);
	ASSERT_EQ(0, muxq_send(q, pair.source, PART(memory, LARGE), 1,
			       MUXQ_MORE | MUXQ_NOTIFY, 0));
	ASSERT_EQ(0, muxq_unregister(q, memory));
	ASSERT_EQ(-EFAULT,
		  muxq_receive(q, pair.source, PART(memory, LARGE), 1, 0, 0));
	thread = reader_start(&reader);
	ASSERT_EQ(LARGE, expect(q, MUXQ_SENT).length);
	pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
