// SPDX-License-Identifier: MIT
/*
 * The same seeded calls on the module and on the epoll backend give the same results
 * and the same events. Each call is followed by waits until there are no more.
 */
#include <kselftest_harness.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>

#include "engine.h"

#define FILES 8
#define HELD 8
#define STEPS 500
#define ROUNDS 100

enum kind {
	TCP,
	STREAM,
	PACKETS,
	UDP,
	PIPE_IN,
	PIPE_OUT,
	EVENTFD,
	KINDS
};

struct file {
	enum kind kind;
	int fd, peer;
	muxq_source source, stale;
	bool attached;
	/* The last of its events, of which the first were finished. */
	struct muxq_event held[HELD];
	unsigned int taken;
	char story[4096]; /* of this step */
};

struct world {
	struct muxq *q;
	unsigned int seed;
	struct file files[FILES + 1]; /* the last has the posts and refusals */
	char *memory;
	long events;
};

#define roll(w, n) (rand_r(&(w)->seed) % (n))
#define pick(w, ...)                                            \
	({                                                      \
		const unsigned int choices[] = { __VA_ARGS__ }; \
		choices[roll(w, ARRAY_SIZE(choices))];          \
	})

static void __attribute__((format(printf, 2, 3)))
tell(struct file *f, const char *format, ...)
{
	size_t length = strlen(f->story);
	va_list args;

	va_start(args, format);
	vsnprintf(f->story + length, sizeof(f->story) - length, format, args);
	va_end(args);
}

static int told(struct file *f, const char *what, int result)
{
	tell(f, " %.14s=%d", what, result);
	return result;
}

#define call(f, ...) told(f, #__VA_ARGS__, __VA_ARGS__)

static void open_file(struct world *w, struct file *f)
{
	struct sockaddr_in own, other;
	int fds[2];

	f->kind = roll(w, KINDS);
	if (f->kind == TCP) {
		tcp_pair(fds);
		/* Or what has arrived would depend on when an ACK is sent. */
		must(!setsockopt(fds[0], SOL_TCP, TCP_NODELAY, &(int){ 1 },
				 sizeof(int)));
	} else if (f->kind <= PACKETS) {
		must(!socketpair(AF_UNIX,
				 f->kind == STREAM ? SOCK_STREAM :
						     SOCK_SEQPACKET,
				 0, fds));
	} else if (f->kind == UDP) {
		fds[0] = bound_socket(SOCK_DGRAM, &own);
		fds[1] = bound_socket(SOCK_DGRAM, &other);
		must(!connect(fds[0], (void *)&other, sizeof(other)));
		must(!connect(fds[1], (void *)&own, sizeof(own)));
	} else if (f->kind == EVENTFD) {
		fds[0] = new_eventfd(0);
		fds[1] = dup(fds[0]);
	} else {
		must(!pipe(fds));
	}
	f->fd = fds[f->kind == PIPE_OUT];
	f->peer = fds[f->kind != PIPE_OUT];
	must(!fcntl(f->fd, F_SETFL, O_NONBLOCK) &&
	     !fcntl(f->peer, F_SETFL, O_NONBLOCK));
	tell(f, " kind %d", f->kind);
}

static void replace_file(struct world *w, struct file *f)
{
	close(f->fd);
	close(f->peer);
	f->stale = f->source;
	f->source = 0;
	f->attached = false;
	open_file(w, f);
}

static uint32_t some_mask(struct world *w)
{
	return pick(w, POLLIN, POLLIN, POLLOUT, POLLIN | POLLOUT,
		    POLLIN | POLLRDHUP, POLLOUT | POLLRDHUP, POLLIN | POLLPRI,
		    POLLRDNORM, POLLIN | POLLRDNORM, 0) |
	       pick(w, 0, 0, 0, MUXQ_LEVEL);
}

static void make_source(struct world *w, struct file *f)
{
	struct muxq_attach_opts framings[] = { {},
					       {},
					       { FIXED(5) },
					       { LINES, .length = 30 },
					       { .framing = MUXQ_FRAMING_PREFIX,
						 .prefix_width = 1,
						 .length = 12 } };
	struct muxq_attach_opts opts = framings[roll(w, ARRAY_SIZE(framings))];

	opts.size = sizeof(opts);
	opts.sharing = roll(w, 3);
	opts.window = opts.sharing ? 3 : 0;
	opts.flags = pick(w, 0, 0, 0, MUXQ_PAUSED);
	if (roll(w, 2))
		f->attached = !call(f, muxq_attach(w->q, f->fd, &opts,
						   f - w->files, &f->source));
	else
		call(f, muxq_add(w->q, f->fd, some_mask(w), f - w->files,
				 &f->source));
}

static unsigned int hash(const void *data, size_t length)
{
	unsigned int sum = 0;

	while (length--)
		sum = sum * 31 + ((const unsigned char *)data)[length];
	return sum;
}

static void use_fds(struct world *w, struct file *f)
{
	char bytes[256] = "\3ab\r\n\1cdef\r\n\0\xff";
	int fd = f->attached || roll(w, 4) ? f->peer : f->fd, count;

	switch (roll(w, 12)) {
	case 0:
		call(f, shutdown(f->peer, SHUT_WR));
		break;
	case 1:
		if (roll(w, 2)) {
			call(f, close(f->peer));
			f->peer = -1;
		}
		break;
	case 2 ... 4:
		count = call(f, read(fd, bytes, sizeof(bytes)));
		tell(f, " %x", hash(bytes, count > 0 ? count : 0));
		break;
	default:
		call(f, write(fd, bytes, f->kind == EVENTFD ? 8 : roll(w, 15)));
	}
}

/* Mostly one of the last few, finished or not. */
static void end_event(struct world *w, struct file *f)
{
	struct muxq_event *event =
		&f->held[(f->taken - pick(w, 1, 1, 1, 2, 3)) % HELD];
	unsigned int flags =
		pick(w, 0, 0, 0, MUXQ_AGAIN, MUXQ_MORE, MUXQ_NOTIFY);
	int ret;

	switch (roll(w, 4)) {
	case 0:
		ret = call(f, muxq_release(w->q, event->source, flags));
		break;
	case 1:
		ret = call(f, muxq_reply(w->q, event,
					 PART(event->data,
					      event->data ? event->length : 0),
					 1, flags, 7));
		break;
	default:
		ret = call(f, muxq_finish(w->q, event, flags));
	}
	if (ret == MUXQ_GONE)
		replace_file(w, f);
}

static void use_source(struct world *w, struct file *f)
{
	muxq_source source = roll(w, 10) ? f->source : f->stale;
	struct muxq *q = w->q;

	switch (roll(w, 12)) {
	case 0:
		if (!call(f, muxq_remove(q, source)))
			replace_file(w, f);
		break;
	case 1:
		/* Or the time that it lingers would be part of the story. */
		if (f->attached && source == f->source)
			shutdown(f->peer, SHUT_WR);
		call(f, muxq_shutdown(q, source));
		break;
	case 2 ... 3:
		call(f, muxq_modify(q, source, some_mask(w)));
		break;
	case 4:
		call(f, muxq_pause(q, source));
		break;
	case 5 ... 6:
		call(f, muxq_resume(q, source));
		break;
	case 7:
		call(f, muxq_receive(q, source, PART(w->memory, 1 + roll(w, 9)),
				     1, 0, 8));
		break;
	case 8:
		call(f, muxq_post(q, FILES, roll(w, 100)));
		break;
	default:
		call(f, muxq_send(q, source, TEXT("hello"), 1,
				  pick(w, 0, MUXQ_MORE, MUXQ_NOTIFY), 9));
	}
}

static void take_events(struct world *w)
{
	struct muxq_event events[4], *event;
	int count, max = 1 + roll(w, 4);
	bool closed[FILES + 1] = {};

	while ((count = muxq_wait(w->q, events, max, 0))) {
		must(count > 0);
		for (event = events; event < events + count;
		     event++, w->events++) {
			struct file *f =
				&w->files[event->source ? event->token : FILES];

			must(!event->source || event->source == f->source);
			tell(f, " [%#x %d %d %d %x]", event->events,
			     event->error, (int)event->value,
			     (int)event->length,
			     hash(event->data,
				  event->data ? event->length : 0));
			f->held[f->taken++ % HELD] = *event;
			closed[f - w->files] |= event->events == MUXQ_CLOSED;
		}
	}
	for (int i = 0; i < FILES; i++)
		if (closed[i])
			replace_file(w, &w->files[i]);
}

static void step(struct world *w)
{
	struct file *f = &w->files[roll(w, FILES)];
	int what = roll(w, 8);

	for (int i = 0; i <= FILES; i++)
		w->files[i].story[0] = '\0';
	if (!f->source)
		make_source(w, f);
	else if (what < 3)
		use_fds(w, f);
	else if (what < 6)
		end_event(w, f);
	else
		use_source(w, f);
	take_events(w);
}

static void world_open(struct world *w, int backend, unsigned int seed)
{
	*w = (struct world){ open_queue(.backend = backend), seed };
	must(!muxq_engine_start(w->q, NULL));
	w->memory = registered(w->q, 16, 0);
	for (int i = 0; i < FILES; i++)
		open_file(w, &w->files[i]);
}

static void world_close(struct world *w)
{
	muxq_close(w->q);
	for (int i = 0; i < FILES; i++) {
		close(w->files[i].fd);
		close(w->files[i].peer);
	}
}

TEST(both_backends_tell_the_same_story)
{
	static struct world module, epoll;
	cpu_set_t one = {};
	long events = 0;

	/* On one CPU, loopback has delivered a packet when the send returns. */
	CPU_SET(0, &one);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(one), &one));
	/* Even when a slow host has made the kernel leave that to its thread. */
	ASSERT_EQ(0, system("chrt --fifo --pid 1 $(pgrep -x ksoftirqd/0)"));
	signal(SIGPIPE, SIG_IGN);
	for (unsigned int round = 0; round < ROUNDS; round++) {
		world_open(&module, MUXQ_BACKEND_KERNEL,
			   test_seed() * ROUNDS + round);
		world_open(&epoll, MUXQ_BACKEND_EPOLL,
			   test_seed() * ROUNDS + round);
		for (int n = 0; n < STEPS; n++) {
			step(&module);
			step(&epoll);
			for (int i = 0; i <= FILES; i++) {
				ASSERT_STREQ(module.files[i].story,
					     epoll.files[i].story)
				{
					TH_LOG("round %u, step %d, file %d of kind %d",
					       round, n, i,
					       module.files[i].kind);
				}
			}
		}
		events += module.events;
		world_close(&module);
		world_close(&epoll);
	}
	ASSERT_EQ(0, system("chrt --other --pid 0 $(pgrep -x ksoftirqd/0)"));
	ASSERT_LT(ROUNDS * STEPS / 20, events);
}

TEST_HARNESS_MAIN
