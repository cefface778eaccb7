// SPDX-License-Identifier: MIT
/* The receive pool of gangs. Gangs "0" to "3" have those slots, and share 8 buffers. */
#include <kselftest_harness.h>
#include <signal.h>

#include "rdma.h"
#include "service.h"

#define PARAMETERS "/sys/module/muxq_rdma/parameters/"
#define SECOND_ADDR "198.51.100.1"
#define GANGS 4
#define NO_GANG GANGS
#define BUFFERS 8
/* A fragment that has waited for its credit. */
#define FULL 4092
#define WORDS 375
#define DEPTH 24
#define MAX_FDS 256
#define LONG_SLOT_S (MUXQ_SLOT_MAX_US / 1000000)

static const char *const names[] = { "0", "1", "2", "3", "" };

static long pool(const char *name)
{
	return read_key("", "/sys/class/misc/muxq_rdma/pool/%s", name);
}

static long saved(int gang)
{
	return read_key("", "/sys/kernel/muxq/gangs/%d/saved", gang);
}

static int set_parameter(const char *path, int value)
{
	int fd = open(path, O_WRONLY);
	int err = dprintf(fd, "%d", value) < 0 ? -errno : 0;

	must(!close(fd));
	return err;
}

static void set_slots(uint32_t count, uint32_t length_us)
{
	must(!administer(MUXQ_IOC_SET_SLOTS,
			 &(struct muxq_slots_config){ count, length_us }));
}

/* In the debug kernel a switch alone takes longer than 10 ms. */
static uint32_t short_slot_us(void)
{
	return access("/sys/kernel/debug/kmemleak", F_OK) ? 10000 : 100000;
}

static int set_gang(int gang, uint32_t flags)
{
	struct muxq_gang_config config = { { '0' + gang },
					   .slot = gang,
					   .flags = flags };

	return administer(MUXQ_IOC_SET_GANG, &config);
}

static void set_clock(time_t seconds, long ns)
{
	must(!clock_settime(CLOCK_REALTIME, &(struct timespec){ seconds, ns }));
}

/* Sets the clock to the start of a slot, and makes slots so long that it stays. */
static void go_to_slot(int slot)
{
	time_t cycle = time(NULL) / (GANGS * LONG_SLOT_S);

	set_clock((GANGS * cycle + slot) * LONG_SLOT_S, 0);
	set_slots(GANGS, MUXQ_SLOT_MAX_US);
}

/* So that nobody else runs in its slot. */
static void keep_busy(int gang)
{
	static struct service services[GANGS];

	setenv("MUXQ_GANG", names[gang], 1);
	service_start(&services[gang], "", 0, 1);
	unsetenv("MUXQ_GANG");
	job_post(&services[gang]);
}

static struct muxq *queue_in(int gang)
{
	struct muxq *q = open_queue(.gang = names[gang]);

	must(!muxq_engine_start(q, NULL));
	return q;
}

/* Numbered messages, which only the workers of its two queues send and check. */
struct stream {
	uint64_t id, (*messages)[WORDS];
	muxq_source source;
	atomic_long sent, received;
	atomic_bool stopping;
	atomic_int in_flight, error;
	struct muxq *from; /* until it is set going */
	int fd;
};

static struct stream *by_fd[MAX_FDS];

static uint64_t word(const struct stream *s, uint64_t number, uint64_t i)
{
	return s->id << 48 | number << 16 | i;
}

static void send_next(struct muxq *q, struct stream *s, int place)
{
	uint64_t *message = s->messages[place];

	for (int i = 0; i < WORDS; i++)
		message[i] = word(s, s->sent, i);
	s->sent++;
	must(!muxq_send(q, s->source, PART(message, 8 * WORDS), 1,
			MUXQ_MORE | (s->id % 2 ? MUXQ_ZEROCOPY : MUXQ_NOTIFY),
			place));
}

static unsigned int handle(struct muxq *q, const struct muxq_event *event,
			   void *arg)
{
	struct stream *s = by_fd[event->token];

	if (!(event->events & MUXQ_ENGINE_EVENTS)) {
		for (int place = 0; place < DEPTH; place++)
			send_next(q, s, place);
		return 0;
	}
	if (event->error) {
		s->error = event->error;
	} else if (event->events == MUXQ_MESSAGE) {
		for (int i = 0; i < WORDS; i++)
			must(((uint64_t *)event->data)[i] ==
			     word(s, s->received, i));
		s->received++;
	} else if (s->stopping) {
		s->in_flight--;
	} else {
		send_next(q, s, event->value);
	}
	must(!muxq_finish(q, event, MUXQ_MORE));
	return 0;
}

static struct muxq *served_queue(int gang)
{
	static struct crew crews[GANGS + 1];

	if (!crews[gang].q)
		crew_start(&crews[gang], queue_in(gang), 1, handle, NULL);
	return crews[gang].q;
}

static struct stream *stream_start(int from, int to)
{
	struct stream *s = calloc(1, sizeof(*s));
	struct muxq *q = served_queue(from);
	struct sockaddr_storage address;
	int listener = rdma_listener(&address), server;
	int client = muxq_rdma_connect(&address, 1);
	static int count;

	must(s && client >= 0 && client < MAX_FDS);
	s->id = ++count;
	s->in_flight = DEPTH;
	s->messages = registered(q, DEPTH * sizeof(*s->messages), 0);
	by_fd[client] = s;
	s->source = attach(q, client);
	server = next_request(listener);
	must(server < MAX_FDS && !close(listener));
	by_fd[server] = s;
	attach(served_queue(to), server, FIXED(8 * WORDS));
	s->from = q;
	s->fd = client;
	return s;
}

/* Not at its start, since a debug kernel connects very slowly beside a flood. */
static void set_going(struct stream *s)
{
	must(!s->from || !muxq_post(s->from, s->fd, 0));
	s->from = NULL;
}

/* Each message that is waited for has its own patience. */
static void reach(struct stream *s, long total)
{
	set_going(s);
	for (long n = s->received; n < total; n++)
		eventually(s->error || s->received > n);
	must(!s->error && pool("lent") <= pool("size"));
}

/* All advance, and in the end deliver exactly what was sent. */
static void run_streams(struct stream **streams, int count, long messages)
{
	for (int i = 0; i < count; i++)
		set_going(streams[i]);
	for (int i = 0; i < count; i++)
		reach(streams[i], messages);
	for (int i = 0; i < count; i++)
		streams[i]->stopping = true;
	for (int i = 0; i < count; i++) {
		eventually(!streams[i]->in_flight || streams[i]->error);
		reach(streams[i], streams[i]->sent);
		must(streams[i]->received == streams[i]->sent);
	}
}

FIXTURE(pool)
{
	time_t booted;
	long buffers, timeout_ms, recalls, replaced, disconnects;
};

FIXTURE_SETUP(pool)
{
	self->booted = time(NULL) - now_ns() / (1000 * MS);
	self->buffers = pool("size");
	self->timeout_ms = read_key("", PARAMETERS "recall_timeout_ms");
	self->recalls = pool("recalls");
	self->replaced = pool("replaced");
	self->disconnects = pool("disconnects");
	eventually(!set_parameter(PARAMETERS "pool_buffers", BUFFERS));
	set_slots(GANGS, short_slot_us());
	for (int i = 0; i < GANGS; i++)
		ASSERT_EQ(0, set_gang(i, 0));
}

FIXTURE_TEARDOWN_PARENT(pool)
{
	for (int i = 0; i < GANGS; i++)
		eventually(!set_gang(i, MUXQ_GANG_REMOVE));
	eventually(!set_parameter(PARAMETERS "pool_buffers", self->buffers));
	write_file(PARAMETERS "pool_parts", "1");
	write_file(PARAMETERS "recall_timeout_ms", "%ld", self->timeout_ms);
	set_slots(MUXQ_SLOTS_DEFAULT, MUXQ_SLOT_DEFAULT_US);
	set_clock(self->booted + now_ns() / (1000 * MS), 0);
	if (!access("/sys/class/net/second", F_OK))
		EXPECT_EQ(0, system("ip link delete second"));
	EXPECT_EQ(0, pool("lent"));
}

TEST_F(pool, four_gangs_stream_through_short_slots)
{
	struct stream *streams[2 * GANGS];

	for (int i = 0; i < 2 * GANGS; i++)
		streams[i] = stream_start(i / 2, i / 2);
	run_streams(streams, 2 * GANGS, 150);
	ASSERT_LT(0, saved(0) + saved(1) + saved(2) + saved(3));
	ASSERT_EQ(self->disconnects, pool("disconnects"));
}

TEST_F(pool, ends_that_never_run_together_make_progress)
{
	struct stream *streams[] = { stream_start(0, 1), stream_start(1, 0) };

	set_slots(2, 3 * short_slot_us());
	keep_busy(0);
	keep_busy(1);
	pause_ns(QUIET);
	run_streams(streams, 2, streams[0]->received + 150);
}

TEST_F(pool, the_clock_steps_under_streams_to_and_from_no_gang)
{
	struct stream *streams[] = { stream_start(NO_GANG, 0),
				     stream_start(1, NO_GANG),
				     stream_start(2, 2) };
	long steps = sysfs("slots/clock_steps");

	for (int i = 0; i < 12; i++) {
		set_clock(time(NULL) + (i % 2 ? 100 : -100), i * 13 * MS);
		reach(streams[i % 3], streams[i % 3]->received + 10);
	}
	run_streams(streams, 3, 100);
	ASSERT_LT(steps, sysfs("slots/clock_steps"));
}

TEST_F(pool, a_gang_has_more_connections_than_buffers)
{
	struct stream *streams[BUFFERS + 5];

	keep_busy(0);
	for (int i = 0; i < BUFFERS + 5; i++)
		streams[i] = stream_start(NO_GANG, 0);
	for (int i = 0; i < BUFFERS + 4; i++)
		set_going(streams[i]);
	reach(streams[0], 1);
	/* The others are in full flow, and must still make room. */
	reach(streams[BUFFERS + 4], 30);
	run_streams(streams, BUFFERS + 5, 30);
}

/* Nobody waits on either queue during the switch, as if both were frozen. */
TEST_F(pool, the_module_alone_recalls_answers_and_saves)
{
	struct muxq *q = queue_in(0), *plain = queue_in(NO_GANG);
	char *data = registered(plain, 20 * FULL, 1);
	struct sockaddr_storage address;
	int listener = rdma_listener(&address);
	muxq_source client = attach(plain, muxq_rdma_connect(&address, 1));

	go_to_slot(0);
	keep_busy(0);
	keep_busy(1);
	attach(q, next_request(listener));
	ASSERT_EQ(-EBUSY, set_parameter(PARAMETERS "pool_buffers", 9));
	ASSERT_EQ(0, muxq_send(plain, client, PART(data, 3 * FULL), 1,
			       MUXQ_NOTIFY, 0));
	expect_done(plain, MUXQ_SENT);
	eventually(pool("lent") == BUFFERS);

	go_to_slot(1);
	eventually(!pool("lent") && saved(0) == 3);
	ASSERT_EQ(self->recalls + 1, pool("recalls"));

	/* No more than a window is ever kept for it, however many turns it has. */
	ASSERT_EQ(0, muxq_send(plain, client, PART(data + 3 * FULL, 16 * FULL),
			       1, MUXQ_NOTIFY, 0));
	expect_done(plain, MUXQ_SENT);
	for (int turn = 0; turn < 3; turn++) {
		go_to_slot(0);
		eventually(pool("lent") || turn == 2);
		pause_ns(QUIET);
		go_to_slot(1);
		eventually(!pool("lent"));
	}
	ASSERT_EQ(16, saved(0));
	go_to_slot(0);
	expect_bytes(q, data, 19 * FULL);
}

/* Returns the credits that came with the next message, which is of this type. */
static int peer_expect(struct peer *p, int type)
{
	size_t length;
	struct frame *frame = peer_receive(p, NULL, PATIENCE, &length);
	int credits;

	must(frame && ntohs(frame->type) == type && !length);
	credits = ntohs(frame->credits);
	peer_post(p, frame);
	return credits;
}

/* The peer takes the whole pool, and spends one credit. */
static void peer_borrow(struct peer *p)
{
	must(!memcmp(p->answer, "MUXQ\0\1\0\0\0\0\x10\0", 12));
	/* An earlier borrower counts for a while after its last message. */
	pause_ns(QUIET);
	peer_send(p, ASK, 0, 4);
	must(peer_expect(p, GIVE) == BUFFERS);
	peer_send(p, DATA, 0, 9);
}

TEST_F(pool, a_peer_that_keeps_its_credits_holds_nobody_up_and_is_disconnected)
{
	struct muxq *q = queue_in(0);
	static struct peer p;
	struct stream *s;

	go_to_slot(0);
	keep_busy(0);
	peer_start(&p, q, 0);
	peer_borrow(&p);
	go_to_slot(1);
	keep_busy(1);
	ASSERT_EQ(0, peer_expect(&p, RECALL));
	s = stream_start(1, 1);
	run_streams(&s, 1, 30);
	ASSERT_EQ(self->replaced + BUFFERS - 1, pool("replaced"));
	ASSERT_EQ(self->disconnects, pool("disconnects"));

	/* To be late is forgiven. */
	for (int i = 1; i < BUFFERS; i++)
		peer_send(&p, RETURN, 0, 4);
	go_to_slot(0);
	ASSERT_TRUE(delivers(q, "hello"));
	eventually(!pool("lent"));
	peer_borrow(&p);

	write_file(PARAMETERS "recall_timeout_ms", "100");
	go_to_slot(1);
	eventually(pool("disconnects") == self->disconnects + 1);
	go_to_slot(0);
	ASSERT_TRUE(delivers(q, "hello"));
	ASSERT_EQ(-ETIME, expect_done(q, MUXQ_END).error);
}

TEST_F(pool, a_peer_that_overruns_its_credits_loses_only_its_connection)
{
	static const struct {
		int borrows, type, times;
	} faults[] = { { 1, DATA, BUFFERS },
		       { 1, ASK, 1 },
		       { 1, RETURN, 1 },
		       { 0, DATA, 1 } };
	const char *hellos = "hellohellohellohellohellohellohellohello";
	static struct peer peers[ARRAY_SIZE(faults)];
	struct muxq *q = queue_in(0);
	struct stream *s = NULL;

	go_to_slot(0);
	keep_busy(0);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		peer_start(&peers[i], q, 0);
		if (faults[i].borrows)
			peer_borrow(&peers[i]);
		else
			set_going(s = stream_start(0, 0));
		for (int n = 0; n < faults[i].times; n++)
			peer_send(&peers[i], faults[i].type, 0,
				  faults[i].type == DATA ? 9 : 4);
		if (faults[i].borrows) {
			eventually(!pool("lent"));
			expect_bytes(q, hellos, 5 * faults[i].times);
		}
		ASSERT_EQ(-EPROTO, expect_done(q, MUXQ_END).error);
	}
	run_streams(&s, 1, 30);
}

TEST_F(pool, a_peer_is_killed_in_mid_switch)
{
	static struct peer p = { .hello = HELLO };
	int listener = rdma_listener(&p.address), ready = new_eventfd(0);
	pid_t child = fork();
	struct muxq *q;

	if (!child) {
		peer_connect(&p);
		peer_borrow(&p);
		ring(ready);
		peer_expect(&p, RECALL);
		peer_send(&p, RETURN, 0, 4);
		peer_send(&p, DATA, 0, 9);
		raise(SIGKILL);
	}
	q = queue_in(0);
	go_to_slot(0);
	keep_busy(0);
	keep_busy(1);
	attach(q, next_request(listener), FIXED(5));
	ASSERT_TRUE(readable(ready, PATIENCE));
	go_to_slot(1);
	ASSERT_EQ(128 + SIGKILL, reap(child));
	eventually(!pool("lent") && saved(0) == 2);
	ASSERT_EQ(self->disconnects, pool("disconnects"));

	go_to_slot(0);
	ASSERT_TRUE(delivers(q, "hello") && delivers(q, "hello"));
	ASSERT_EQ(-ECONNRESET, expect_done(q, MUXQ_END).error);
}

TEST_F(pool, two_devices_share_it_and_one_is_removed)
{
	struct stream *kept = stream_start(0, 0), *lost;

	ASSERT_EQ(0, system("ip link add second up type dummy"));
	ASSERT_EQ(0, system("ip address add " SECOND_ADDR "/24 dev second"));
	ASSERT_EQ(0, system("rdma link add second type rxe netdev second"));
	setenv("GUEST_ADDR", SECOND_ADDR, 1);
	lost = stream_start(1, 1);
	set_going(kept);
	reach(lost, 30);
	ASSERT_EQ(0, system("rdma link delete second"));
	eventually(lost->error);
	run_streams(&kept, 1, kept->received + 30);
	eventually(!pool("lent"));
}

TEST_F(pool, a_split_pool_gives_each_gang_a_part_to_keep)
{
	struct sockaddr_storage address;
	struct stream *streams[2];

	write_file(PARAMETERS "pool_parts", "2");
	for (int i = 0; i < 2; i++)
		streams[i] = stream_start(NO_GANG, i);
	run_streams(streams, 2, 50);
	eventually(pool("lent") == BUFFERS);
	ASSERT_EQ(self->recalls, pool("recalls"));

	rdma_listener(&address);
	ASSERT_EQ(-ENOSPC,
		  muxq_attach(queue_in(2), muxq_rdma_connect(&address, 1), NULL,
			      0, NULL));
	ASSERT_EQ(-EBUSY, set_parameter(PARAMETERS "pool_parts", 1));
}

TEST_HARNESS_MAIN
