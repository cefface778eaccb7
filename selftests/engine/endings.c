// SPDX-License-Identifier: MIT
/* Calls that are refused, and sources that end while much is under way. */
#include <kselftest_harness.h>
#include <sched.h>

#include "engine.h"

#define LARGE (1 << 20)

static int try_start(struct muxq *q, struct muxq_engine_opts opts)
{
	opts.size = sizeof(opts);
	return muxq_engine_start(q, &opts);
}

#define START(q, ...) try_start(q, (struct muxq_engine_opts){ __VA_ARGS__ })

TEST(a_bad_start_changes_nothing)
{
	struct muxq *q = open_queue();
	int fds[2];

	unix_pair(fds);
	ASSERT_EQ(-ENXIO, muxq_attach(q, fds[0], NULL, 0, NULL));
	ASSERT_EQ(-ENXIO, muxq_flush(q));
	ASSERT_EQ(-EINVAL, START(q, .threads = 65));
	ASSERT_EQ(-EINVAL, START(q, .buffers = 1));
	ASSERT_EQ(-EINVAL, START(q, .buffer_size = 1000));
	ASSERT_EQ(-EINVAL, START(q, .buffers = 1 << 30));
	ASSERT_EQ(-EINVAL, START(q, .spin_ns = -2));
	ASSERT_EQ(0, START(q, .spin_ns = MUXQ_NO_SPIN));
	ASSERT_EQ(-EBUSY, muxq_engine_start(q, NULL));
	ASSERT_EQ(0, muxq_attach(q, fds[0], NULL, 0, NULL));
}

static int try_attach(struct muxq *q, int fd, struct muxq_attach_opts opts)
{
	muxq_source source = 5;
	int err;

	opts.size = sizeof(opts);
	err = muxq_attach(q, fd, &opts, 0, &source);
	must(!err || source == 5);
	return err;
}

#define ATTACH(q, fd, ...) \
	try_attach(q, fd, (struct muxq_attach_opts){ __VA_ARGS__ })

TEST(a_bad_attach_changes_nothing)
{
	struct muxq *q = open_engine(.buffers = 4);
	struct sockaddr_in address;
	int fds[2], fd;

	tcp_pair(fds);
	fd = fds[0];
	ASSERT_EQ(-EBADF, ATTACH(q, -1));
	ASSERT_EQ(-ENOTSOCK, ATTACH(q, new_eventfd(0)));
	ASSERT_EQ(-EPERM, ATTACH(q, socket(AF_NETLINK, SOCK_RAW, 0)));
	ASSERT_EQ(-EPROTOTYPE, ATTACH(q, fd, .framing = MUXQ_FRAMING_DATAGRAM));
	ASSERT_EQ(-EPROTOTYPE,
		  ATTACH(q, bound_socket(SOCK_DGRAM, &address), PREFIXED));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .framing = 6));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, FIXED(0)));
	ASSERT_EQ(-EMSGSIZE, ATTACH(q, fd, FIXED(8193)));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .framing = MUXQ_FRAMING_PREFIX));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, PREFIXED, .prefix_offset = 125));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .prefix_width = 4));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .framing = MUXQ_FRAMING_DELIMITER));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, LINES, .prefix_adjust = 1));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .delimiter_length = 1));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .idle_timeout_ns = -2));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .send_timeout_ns = INT64_MAX));
	ASSERT_EQ(-EINVAL, ATTACH(q, fd, .window = 2));
	ASSERT_EQ(-EINVAL,
		  ATTACH(q, fd, .sharing = MUXQ_ANY_ORDER, .window = 1025));

	ASSERT_EQ(0, ATTACH(q, fd, FIXED(8192)));
	ASSERT_EQ(-EEXIST, ATTACH(q, fd));
	ASSERT_EQ(-EEXIST, ATTACH(q, dup(fd)));
	ASSERT_EQ(-EEXIST, ATTACH(open_engine(), fd));
	send_all(fds[1], random_bytes(8192, 1), 8192);
	ASSERT_EQ(8192, expect(q, MUXQ_MESSAGE).length);
}

TEST(a_bad_send_changes_nothing)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, .max_unsent = 4096);
	muxq_source plain = add(q, new_eventfd(0), POLLIN, 0);
	char *memory = registered(q, 8192, 0), stack[4097] = {};
	struct sockaddr_in address = loopback(1);
	struct iovec many[65] = {};
	struct muxq_event event;

	say(pair.peer, "x");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(-EINVAL, muxq_reply(q, &event, many, 65, 0, 0));
	ASSERT_EQ(-EINVAL, muxq_reply(q, &event, many, 1, 1 << 7, 0));
	ASSERT_EQ(-EMSGSIZE, muxq_reply(q, &event, PART(stack, 4097), 1, 0, 0));
	ASSERT_EQ(-EMSGSIZE,
		  muxq_reply(q, &event, PART(memory, 8193), 1, 0, 0));
	ASSERT_EQ(-EFAULT, muxq_reply(q, &event, PART(NULL, 1), 1, 0, 0));
	ASSERT_EQ(-EMSGSIZE, muxq_reply(q, &event, PART(memory, -1), 1, 0, 0));
	ASSERT_EQ(-EFAULT,
		  muxq_receive(q, pair.source, PART(stack, 1), 1, 0, 0));
	ASSERT_EQ(-EFAULT,
		  muxq_receive(q, pair.source, PART(event.data, 1), 1, 0, 0));
	ASSERT_EQ(-EINVAL, muxq_send(q, plain, many, 1, 0, 0));
	ASSERT_EQ(-ENOENT, muxq_send(q, 0, many, 1, 0, 0));
	ASSERT_EQ(-EINVAL, muxq_finish(q, &(struct muxq_event){}, 0));
	ASSERT_EQ(-EINVAL, muxq_release(q, pair.source, 0));
	ASSERT_EQ(-EINVAL, muxq_modify(q, pair.source, POLLIN));

	/* This only the engine can judge. */
	ASSERT_EQ(0, muxq_send_to(q, pair.source, many, 1, 0, 8,
				  (void *)&address, sizeof(address)));
	ASSERT_EQ(-EISCONN, expect(q, MUXQ_REFUSED).error);
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("once"), 1, 0, 0));
	ASSERT_EQ(-EALREADY, muxq_reply(q, &event, TEXT("twice"), 1, 0, 9));
	ASSERT_TRUE(hears(pair.peer, "once") && !readable(pair.peer, QUIET));
}

TEST(bad_registrations_and_the_limit)
{
	struct muxq *q = open_engine();
	char *memory = malloc(1025), *gone;

	gone = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(gone, 4096);
	ASSERT_EQ(-EFAULT, muxq_register(q, gone, 1));
	ASSERT_EQ(-EINVAL, muxq_register(q, memory, 0));
	ASSERT_EQ(-ENOENT, muxq_unregister(q, memory));
	ASSERT_EQ(0, muxq_register(q, memory + 1, 2));
	ASSERT_EQ(-EEXIST, muxq_register(q, memory, 2));
	ASSERT_EQ(-EEXIST, muxq_register(q, memory + 2, 1));
	ASSERT_EQ(0, muxq_unregister(q, memory + 1));

	for (int i = 0; i < 1024; i++)
		ASSERT_EQ(0, muxq_register(q, memory + i, 1));
	ASSERT_EQ(-ENOSPC, muxq_register(q, memory + 1024, 1));
}

TEST(a_shutdown_waits_for_the_events_in_hand)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1));
	struct muxq_event event;

	say(pair.peer, "ab");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(0, muxq_shutdown(q, pair.source));
	ASSERT_TRUE(quiet(q));
	ASSERT_EQ(0, muxq_reply(q, &event, TEXT("bye"), 1, 0, 0));
	event = expect(q, MUXQ_CLOSED);
	ASSERT_TRUE(event.token == pair.fd && !event.error);
	ASSERT_TRUE(hears(pair.peer, "bye"));
	ASSERT_EQ(-ENOENT, muxq_send(q, pair.source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(-ENOENT, muxq_remove(q, pair.source));

	/* The peer has been told, and the socket is the application's again. */
	ASSERT_EQ(0, receive_all(pair.peer, &(char){ 0 }, 1));
	pair.source = attach(q, pair.fd);
	say(pair.peer, "again");
	ASSERT_TRUE(delivers(q, "again"));
}

TEST(a_remove_cancels_each_transfer_once_and_frees_the_pool)
{
	struct muxq *q = open_engine(.buffers = 2);
	char *memory = registered(q, LARGE, 1);
	struct pair pair;

	for (int round = 0; round < 3; round++) {
		unsigned int cookies = 0;
		struct muxq_event event;

		pair = attach_tcp(q, FIXED(2), .sharing = MUXQ_IN_ORDER,
				  .window = 1);
		shrink_buffers(&pair);
		say(pair.peer, "aabbc");
		event = expect(q, MUXQ_MESSAGE);
		ASSERT_EQ(0, muxq_reply(q, &event, PART(memory, LARGE), 1,
					MUXQ_ZEROCOPY, 1));
		ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1,
				       MUXQ_NOTIFY, 2));
		ASSERT_EQ(0, muxq_receive(q, pair.source, PART(memory, 9), 1, 0,
					  4));
		ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pair.source));
		ASSERT_EQ(-ENOENT, muxq_remove(q, pair.source));

		while ((event = next(q)).events != MUXQ_CLOSED) {
			ASSERT_NE(MUXQ_MESSAGE, event.events);
			ASSERT_EQ(-ECANCELED, event.error);
			cookies += event.value;
			finish(q, &event);
		}
		ASSERT_EQ(7, cookies);
		close(pair.fd);
	}
	ASSERT_TRUE(quiet(q));
}

TEST(closing_an_attached_socket_closes_it)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);

	ASSERT_TRUE(quiet(q));
	close(pair.fd);
	ASSERT_EQ(0, receive_all(pair.peer, &(char){ 0 }, 1));
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1, 0, 0));
	ASSERT_EQ(-EBADF, expect_done(q, MUXQ_END).error);
}

TEST(a_forked_child_leaves_the_engines_alone)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q);
	pid_t child = fork();

	if (!child) {
		must(muxq_send(q, pair.source, TEXT("x"), 1, 0, 0) == -EPERM);
		muxq_close(q);
		_exit(0);
	}
	ASSERT_EQ(0, reap(child));
	say(pair.peer, "still here");
	ASSERT_TRUE(delivers(q, "still here"));
}

struct churn {
	atomic_int closed;
	atomic_char in_hand[1024];
};

static unsigned int churn_handle(struct muxq *q, const struct muxq_event *event,
				 void *arg)
{
	struct churn *churn = arg;

	if (event->events == MUXQ_CLOSED) {
		must(!churn->in_hand[event->token]);
		close(event->token);
		churn->closed++;
		return 0;
	}
	churn->in_hand[event->token]++;
	sched_yield();
	churn->in_hand[event->token]--;
	must(!muxq_reply(q, event,
			 PART(event->data, event->data ? event->length : 0), 1,
			 MUXQ_MORE, 0));
	return 0;
}

TEST(sources_are_removed_under_load_and_each_closes_once)
{
	enum {
		ROUNDS = 150
	};
	struct muxq *q = open_engine(.buffers = 8, .buffer_size = 256);
	unsigned int seed = test_seed();
	static struct churn churn;
	struct crew crew;
	char text[800];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = "abc\r\n"[i % 5];
	crew_start(&crew, q, 4, churn_handle, &churn);
	for (int i = 0; i < ROUNDS; i++) {
		struct pair pair =
			i % 2 ? attach_tcp(q, LINES, .sharing = i % 3) :
				attach_tcp(q, FIXED(10 + i * 3),
					   .sharing = i % 3);

		send_all(pair.peer, text, sizeof(text));
		pause_ns(rand_r(&seed) % (2 * MS));
		if (rand_r(&seed) % 2)
			must(muxq_shutdown(q, pair.source) == 0);
		else
			must(muxq_remove(q, pair.source) == MUXQ_BUSY);
		reset(pair.peer);
	}
	eventually(churn.closed == ROUNDS);
	crew_stop(&crew);
	muxq_close(q);
}

TEST_HARNESS_MAIN
