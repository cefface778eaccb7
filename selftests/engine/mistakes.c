// SPDX-License-Identifier: MIT
/* One life cycle for every event, in which a mistake harms no other connection. */
#include <kselftest_harness.h>
#include <muxq_rdma.h>

#include "engine.h"

TEST(a_second_finish_frees_no_other_message)
{
	struct muxq *q = open_engine(.buffers = 2);
	struct pair alice = attach_tcp(q, FIXED(4), .sharing = MUXQ_ANY_ORDER),
		    bob = attach_tcp(q);
	struct muxq_event first, second;

	say(alice.peer, "aaaaAAAA");
	first = expect(q, MUXQ_MESSAGE);
	second = expect(q, MUXQ_MESSAGE);
	finish(q, &first);
	ASSERT_EQ(-EALREADY, muxq_finish(q, &first, 0));
	ASSERT_EQ(-EALREADY,
		  muxq_reply(q, &first, PART(first.data, 4), 1, 0, 0));
	say(bob.peer, "bbbbBBBB");
	ASSERT_TRUE(delivers(q, "bbbbBBBB"));
	ASSERT_TRUE(holds(&second, "AAAA"));
	ASSERT_FALSE(readable(alice.peer, 0));
}

TEST(a_second_finish_does_not_end_the_next_event)
{
	struct muxq *q = open_queue(.concurrency = 1);
	struct muxq_event old, event;
	struct pair pair;

	ASSERT_EQ(0, muxq_engine_start(q, NULL));
	pair = attach_tcp(q, FIXED(1));
	ASSERT_EQ(0, muxq_send(q, pair.source, TEXT("x"), 1, MUXQ_NOTIFY, 0));
	old = expect_done(q, MUXQ_SENT);
	say(pair.peer, "ab");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(-EALREADY, muxq_finish(q, &old, 0));
	/* Nor has it given a place under the limit. */
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	ASSERT_TRUE(quiet(q));
	finish(q, &event);
	expect_done(q, MUXQ_POSTED);
	old = expect_done(q, MUXQ_MESSAGE);

	/* Or one of the source that has its place later, with more cells. */
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pair.source));
	expect_done(q, MUXQ_CLOSED);
	for (int i = 0; i < 2; i++) {
		pair = attach_tcp(q, .sharing = i);
		say(pair.peer, "c");
		event = expect(q, MUXQ_MESSAGE);
		ASSERT_EQ(-EALREADY,
			  muxq_reply(q, &old, PART(old.data, 1), 1, 0, 0));
		finish(q, &event);
		ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pair.source));
		expect(q, MUXQ_CLOSED);
	}
}

TEST(a_message_may_be_held_while_many_others_pass)
{
	struct muxq *q = open_engine();
	struct pair pair =
		attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER, .window = 3);
	struct muxq_event held;

	say(pair.peer, "habcdefghijk");
	held = expect(q, MUXQ_MESSAGE);
	for (int i = 0; i < 11; i++)
		ASSERT_EQ(i + 1, expect_done(q, MUXQ_MESSAGE).value);
	finish(q, &held);
}

TEST(a_flag_of_one_call_is_refused_by_the_others)
{
	static const unsigned int flags[] = {
		MUXQ_AGAIN,	    MUXQ_COSCHED,  MUXQ_MORE,
		MUXQ_NOTIFY,	    MUXQ_ZEROCOPY, MUXQ_PAUSED,
		MUXQ_LITTLE_ENDIAN, MUXQ_DELIVER,  MUXQ_REMOTE_READ,
		MUXQ_REMOTE_WRITE,  MUXQ_LEVEL,	   1 << 7,
	};
	struct muxq *other, *q = open_engine();
	struct pair pair = attach_tcp(q);
	struct muxq_event plain, message;
	int fds[2];

	unix_pair(fds);
	add(q, new_eventfd(1), POLLIN, 0);
	plain = next(q);
	say(pair.peer, "x");
	message = expect(q, MUXQ_MESSAGE);

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		const unsigned int flag = flags[i], sends = MUXQ_MORE |
							    MUXQ_NOTIFY |
							    MUXQ_ZEROCOPY;
		struct muxq_opts open = { sizeof(open), .flags = flag };
		struct muxq_attach_opts attach = { sizeof(attach),
						   .flags = flag };
		struct muxq_offload_opts offload = { sizeof(offload),
						     .flags = flag };
		int refused[] = {
			flag == MUXQ_COSCHED ? -EINVAL :
					       muxq_open(&other, &open),
			flag == MUXQ_LEVEL || flag == 1 << 7 ?
				-EINVAL :
				muxq_modify(q, plain.source, flag),
			flag == MUXQ_AGAIN ?
				-EINVAL :
				muxq_release(q, plain.source, flag),
			flag == MUXQ_AGAIN || flag == MUXQ_MORE ?
				-EINVAL :
				muxq_finish(q, &plain, flag),
			flag == MUXQ_MORE ? -EINVAL :
					    muxq_finish(q, &message, flag),
			(flag & sends) == flag ?
				-EINVAL :
				muxq_reply(q, &message, PART(message.data, 1),
					   1, flag, 0),
			(flag & sends) == flag ?
				-EINVAL :
				muxq_send(q, pair.source, TEXT("x"), 1, flag,
					  0),
			flag == MUXQ_PAUSED || flag == MUXQ_LITTLE_ENDIAN ?
				-EINVAL :
				muxq_attach(q, fds[0], &attach, 0, NULL),
			flag == MUXQ_DELIVER || flag == MUXQ_LITTLE_ENDIAN ?
				-EINVAL :
				muxq_offload(q, pair.source, &offload),
		};

		for (size_t call = 0; call < ARRAY_SIZE(refused); call++) {
			ASSERT_EQ(-EINVAL, refused[call])
			{
				TH_LOG("flag %#x, call %zu", flag, call);
			}
		}
	}

	/* Any event may be finished with this one, and it does not come again. */
	ASSERT_EQ(0, muxq_finish(q, &plain, MUXQ_MORE));
	ASSERT_EQ(0, muxq_finish(q, &message, MUXQ_MORE));
	ASSERT_TRUE(quiet(q));
}

static bool body_arrives(struct muxq_attach_opts opts, const char *header,
			 size_t length)
{
	struct muxq *q = open_engine();
	struct pair pair = pair_with(q, opts);
	char *into = registered(q, 2000, 0), wire[2100];
	struct muxq_event event;

	memset(wire, 0xff, sizeof(wire));
	memcpy(wire, header, length);
	send_all(pair.peer, wire, length + 2000);
	event = expect(q, MUXQ_MESSAGE);
	must(quiet(q) &&
	     !muxq_receive(q, pair.source, PART(into, 2000), 1, 0, 0));
	finish(q, &event);
	event = expect_done(q, MUXQ_RECEIVED);
	return !event.error && !memcmp(into, wire + length, 2000) && quiet(q);
}

TEST(a_body_in_the_read_of_its_header_is_not_judged_as_a_frame)
{
	ASSERT_TRUE(body_arrives((struct muxq_attach_opts){ PREFIXED },
				 "\0\0\0\3put", 7));
	ASSERT_TRUE(
		body_arrives((struct muxq_attach_opts){ LINES, .length = 100 },
			     "put\r\n", 5));
}

TEST(a_body_cannot_be_asked_for_once_it_may_have_become_messages)
{
	struct muxq *q = open_engine();
	char *into = registered(q, 4, 0);

	for (int sharing = MUXQ_ANY_ORDER; sharing <= MUXQ_IN_ORDER;
	     sharing++) {
		struct pair pair = attach_tcp(q, FIXED(4), .sharing = sharing,
					      .flags = MUXQ_PAUSED);

		ASSERT_EQ(0,
			  muxq_receive(q, pair.source, PART(into, 4), 1, 0, 0));
		ASSERT_EQ(0, muxq_resume(q, pair.source));
		ASSERT_EQ(0, muxq_pause(q, pair.source));
		ASSERT_EQ(-EOPNOTSUPP,
			  muxq_receive(q, pair.source, PART(into, 4), 1, 0, 0));
		pair = attach_tcp(q, FIXED(4), .sharing = sharing);
		ASSERT_EQ(-EOPNOTSUPP,
			  muxq_receive(q, pair.source, PART(into, 4), 1, 0, 0));
	}
}

TEST(a_receive_that_cannot_be_kept_ends_the_input)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(4), .max_unsent = 1);
	char *into = registered(q, 8, 0);
	struct muxq_event event;

	say(pair.peer, "headbodybody");
	event = expect(q, MUXQ_MESSAGE);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(0, muxq_receive(q, pair.source, PART(into + 4 * i, 4),
					  1, 0, 0));
	finish(q, &event);
	while ((event = next(q)).events != MUXQ_END) {
		ASSERT_NE(MUXQ_MESSAGE, event.events);
		finish(q, &event);
	}
	ASSERT_EQ(-ENOBUFS, event.error);
}

static unsigned int echo_or_die(struct muxq *q, const struct muxq_event *event,
				void *arg)
{
	if (event->events == MUXQ_MESSAGE && holds(event, "die"))
		pthread_exit(NULL);
	return echo(q, event, arg);
}

static void *run_one_worker(void *q)
{
	struct muxq_run_opts opts = { sizeof(opts), echo_or_die, .workers = 1 };

	muxq_run(q, &opts);
	return NULL;
}

/* The first to die is the caller of muxq_run(). */
TEST(a_handler_that_dies_ends_only_its_connection)
{
	struct muxq *q = open_engine(.buffers = 2);
	pthread_t thread = spawn(run_one_worker, q);
	struct pair good = attach_tcp(q);

	for (int i = 0; i < 3; i++) {
		struct pair bad = attach_tcp(q);

		say(bad.peer, "die");
		ASSERT_EQ(0, receive_all(bad.peer, &(char){ 0 }, 1));
		say(good.peer, "alive");
		ASSERT_TRUE(hears(good.peer, "alive"));
	}
	ASSERT_EQ(0, muxq_stop(q));
	pthread_join(thread, NULL);
}

TEST(the_messages_of_a_removed_source_hide_nothing_from_a_zero_timeout)
{
	struct muxq *q = open_engine();
	struct pair pair = attach_tcp(q, FIXED(1), .sharing = MUXQ_ANY_ORDER);
	struct muxq_event event;

	say(pair.peer, "0123456789abcdef");
	event = expect(q, MUXQ_MESSAGE);
	ASSERT_EQ(MUXQ_BUSY, muxq_remove(q, pair.source));
	ASSERT_EQ(0, muxq_post(q, 0, 0));
	ASSERT_EQ(1, muxq_wait(q, &event, 1, 0));
	ASSERT_EQ(MUXQ_POSTED, event.events);
}

TEST(memory_that_cannot_be_written_is_not_registered)
{
	char *page =
		mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct muxq *q = open_engine();

	ASSERT_EQ(-EFAULT, muxq_register(q, page, 4096));
	munmap(page, 4096);
	ASSERT_EQ(-EFAULT, muxq_register(q, page, 4096));
}

TEST_HARNESS_MAIN
